"""`tf.Variable`."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from typing import Any

import numpy as np

from tfc.frontend import operators
from tfc.frontend.context import context, init_scope
from tfc.frontend.conversion import convert_to_tensor
from tfc.frontend.dispatch import payloads
from tfc.frontend.shape import TensorShape
from tfc.frontend.tensor import Arithmetic, EagerTensor, OpaqueTensor, Tensor
from tfc.ir import prims
from tfc.ir.dtypes import DType
from tfc.ir.types import ReferenceType
from tfc.ir.values import Cell

_update_lock = threading.RLock()


class Variable(Arithmetic):
    """A tensor that can be assigned. Its dtype and shape never change.

    In a `tf.function`, reads and assignments happen in program order on every call.
    """

    def __init__(
        self,
        initial_value: Any = None,
        trainable: bool | None = None,
        validate_shape: bool = True,
        caching_device: Any = None,
        name: str | None = None,
        variable_def: Any = None,
        dtype: Any = None,
        import_scope: Any = None,
        constraint: Any = None,
        synchronization: Any = None,
        aggregation: Any = None,
        shape: Any = None,
    ) -> None:
        if initial_value is None:
            raise ValueError("A variable needs an initial value.")
        if (caching_device, variable_def, import_scope, synchronization, aggregation) != (
            None,
        ) * 5:
            raise NotImplementedError("tfc's variables live on one CPU, and have no protos.")
        if not validate_shape or not (shape is None or TensorShape(shape).is_fully_defined()):
            raise NotImplementedError("tfc's variables keep the shape of their initial value.")
        if callable(initial_value):
            with init_scope():
                initial_value = initial_value()
        first = convert_to_tensor(initial_value, dtype)
        if context.graph:
            first = EagerTensor(context.graph.evaluate_now(first))
        first.shape.assert_is_compatible_with(shape)
        cell = Cell(payloads([first])[0])
        self.handle: Tensor = OpaqueTensor(cell, ReferenceType(first.type))
        self.trainable = True if trainable is None else trainable
        self.name = f"{name or 'Variable'}:0"
        self.constraint = constraint
        trace = context.graph
        while trace:
            trace.created_variables.append(self)
            trace = trace.outer

    @classmethod
    def _from_handle(cls, handle: Tensor, trainable: bool, name: str = "Variable:0") -> Variable:
        """A variable with existing storage, or the stand-in for an argument of a trace."""
        variable = cls.__new__(cls)
        vars(variable).update(handle=handle, trainable=trainable, name=name, constraint=None)
        return variable

    @property
    def dtype(self) -> DType:
        return self.handle.type.content.dtype

    @property
    def shape(self) -> TensorShape:
        return TensorShape(self.handle.type.content.shape)

    def get_shape(self) -> TensorShape:
        return self.shape

    def _accessed(self) -> Tensor:
        """The handle. Tapes and the current trace learn that this variable is in use."""
        for recorder in context.recorders:
            recorder.saw_variable(self)
        if context.graph:
            context.graph.used_variables[id(self.handle)] = self
        return self.handle

    def read_value(self) -> Tensor:
        """The value now. Later assignments do not change it."""
        return prims.read(self._accessed())

    value = read_value

    def assign(
        self, value: Any, use_locking: bool = False, name: Any = None, read_value: bool = True
    ) -> Any:
        """Replace the value. Returns the new one."""
        tensor = convert_to_tensor(value, self.dtype)
        if tensor.type.sizes is None:
            tensor = prims.unbox(tensor, shape=self.handle.type.content.shape)
        prims.assign(self._accessed(), tensor)
        if not read_value:
            return None
        return prims.read(self.handle)

    def assign_add(
        self, delta: Any, use_locking: bool = False, name: Any = None, read_value: bool = True
    ) -> Any:
        """Add to the value. Returns the new one."""
        return self._update(operators.add, delta, read_value)

    def assign_sub(
        self, delta: Any, use_locking: bool = False, name: Any = None, read_value: bool = True
    ) -> Any:
        """Subtract from the value. Returns the new one."""
        return self._update(operators.subtract, delta, read_value)

    def _update(self, combine: Any, delta: Any, read_value: bool) -> Any:
        delta = convert_to_tensor(delta, self.dtype)
        self.shape.assert_is_compatible_with(delta.shape)
        with _update_lock:
            return self.assign(combine(prims.read(self.handle), delta), read_value=read_value)

    def numpy(self) -> Any:
        """A copy of the value."""
        return self._eager_value().numpy()

    def _eager_value(self) -> Any:
        if context.graph:
            raise NotImplementedError("A variable has no Python value while a function is traced.")
        return EagerTensor(payloads([self.handle])[0].array)

    def __tf_tensor__(self, dtype: Any = None, name: Any = None) -> Tensor:
        return self.read_value()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return self._eager_value().__array__(dtype, copy)

    def __bool__(self) -> bool:
        return bool(self.read_value())

    def __int__(self) -> int:
        return int(self._eager_value())

    def __float__(self) -> float:
        return float(self._eager_value())

    def __index__(self) -> int:
        return self._eager_value().__index__()

    def __iter__(self) -> Iterator[Tensor]:
        return iter(self.read_value())

    def __copy__(self) -> Variable:
        return self._from_handle(self.handle, self.trainable, self.name)

    def __repr__(self) -> str:
        is_eager = isinstance(self.handle, EagerTensor) and not context.graph
        shown = f", numpy={self._eager_value()._shown(repr)}" if is_eager else ""
        return f"<tf.Variable '{self.name}' shape={self.shape} dtype={self.dtype.name}{shown}>"
