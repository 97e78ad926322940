"""Calls that the native entry point cannot make: with strings, lists, handles or host calls."""

from __future__ import annotations

import ctypes
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from tfc.codegen.jit import entry
from tfc.codegen.jit.process import fill, support
from tfc.codegen.program.resources import HostCall
from tfc.codegen.support import memory, objects, strings
from tfc.codegen.support.context import Context, TensorView
from tfc.codegen.support.memory import Block
from tfc.codegen.support.pages import IS_GUARDED, guarded_copy
from tfc.ir import dtypes
from tfc.ir.dtypes import DType
from tfc.ir.primitives.effects import call_host
from tfc.ir.types import ListType, ReferenceType, TensorType, Type
from tfc.ir.values import Cell, ListValue
from tfc.runtime import errors

_WORD = np.dtype(np.int64)
_calls: dict[int, Call] = {}  # Those in progress, by the address of their context.


def plain_array(array: np.ndarray) -> np.ndarray:
    """The same array if compiled code can read it as it is, and otherwise a copy that it can."""
    dtype = dtypes.BY_NUMPY[array.dtype].numpy
    if array.flags.c_contiguous and array.flags.aligned and type(array) is np.ndarray:
        return array if array.dtype is dtype else array.view(dtype)
    return np.array(array, dtype, order="C")


def prepare_cell(cell: Cell, is_assigned: bool) -> None:
    """Before compiled code writes to a variable, no tensor may share its memory."""
    is_shared = sys.getrefcount(cell.holder[0]) > 2 or not cell.array.flags.owndata
    if is_assigned and (is_shared or not cell.array.flags.writeable):
        cell.holder = (cell.array.astype(dtypes.BY_NUMPY[cell.array.dtype].numpy, order="C"),)
    elif plain_array(cell.array) is not cell.array:
        cell.holder = (plain_array(cell.array).copy(),)


def _word(address: int) -> int:
    return ctypes.c_int64.from_address(address).value


def _element(type_: Type) -> DType | ListType:
    assert isinstance(type_, TensorType | ListType)
    return type_.dtype if isinstance(type_, TensorType) else type_


class Call:
    """One call. Arguments and results are arrays, `Cell`s and `ListValue`s."""

    def __init__(self, host_calls: Sequence[HostCall], assigned: set[int]) -> None:
        self.host_calls, self.assigned = host_calls, assigned
        self.native = support().call
        self.handles: list[Any] = []
        self.alive: list[Any] = []  # What compiled code has pointers into.
        self.variables: dict[int, tuple[Cell, DType]] = {}
        self.holders: dict[int, tuple[np.ndarray]] = {}
        self.raised: BaseException | None = None

    def run(
        self,
        function: int,
        constants: int,
        parameters: Sequence[Type],
        arguments: Sequence[Any],
        results: Sequence[Type],
    ) -> list[Any]:
        self.context = self.native(entry.open_context)
        _calls[self.context], failed = self, True
        try:
            fill(Context, self.context, on_host_call=_HOST_CALLBACK_ADDRESS)
            self.views = np.zeros((len(arguments), TensorView.size // 8), _WORD)
            lists = self._pass_arguments(parameters, arguments)
            boxes = np.zeros(len(results), _WORD)
            try:
                addresses = function, constants, self.views.ctypes.data, boxes.ctypes.data
                self.native(entry.run_function, self.context, *addresses)
            finally:
                if not self.raised:
                    self._store_string_variables()
            if self.raised:
                raise self.raised
            values = []
            for box, type_ in zip(boxes.tolist(), results, strict=True):
                values.append(self._read(box, _element(type_)))
                self.native(memory.release, self.context, box)
            for block in lists:
                self.native(memory.release, self.context, block)
            failed = False
            return values
        finally:
            del _calls[self.context]
            self.raised = None
            self.native(entry.close_context, self.context, failed)

    def _pass_arguments(self, parameters: Sequence[Type], arguments: Sequence[Any]) -> list[int]:
        lists = []
        for number, (type_, argument) in enumerate(zip(parameters, arguments, strict=True)):
            if isinstance(type_, ReferenceType):
                self.variables[number] = argument, type_.content.dtype
            elif isinstance(type_, TensorType):
                array, shape = self._encode(argument, type_.dtype), np.array(argument.shape, _WORD)
                array = guarded_copy(array) if IS_GUARDED else array
                self.alive += array, shape
                self.views[number, :2] = array.ctypes.data, shape.ctypes.data
            else:
                lists.append(self._write(argument, _element(type_)))
                self.views[number, 0] = lists[-1]
        self._point_at_variables()
        return lists

    def _point_at_variables(self) -> None:
        self.holders.clear()
        for number, (cell, dtype) in self.variables.items():
            if dtype is dtypes.string:
                self.holders[number] = (self._encode(cell.array, dtype),)
            else:
                prepare_cell(cell, number in self.assigned)
                self.holders[number] = cell.holder
            self.views[number, 0] = self.holders[number][0].ctypes.data

    def _store_string_variables(self) -> None:
        for number, (cell, dtype) in self.variables.items():
            if dtype is dtypes.string and number in self.assigned:
                cell.holder = (self._decode(self.holders[number][0], dtype),)

    def _allocated(self, address: int) -> int:
        if not address:
            raise errors.ResourceExhaustedError(
                "memory ran out while passing a value to compiled code"
            )
        return address

    def _encode(self, array: np.ndarray, dtype: DType) -> np.ndarray:
        if dtype is dtypes.handle:
            self.handles.append(array)
            return np.array(len(self.handles) - 1, _WORD)
        if dtype is not dtypes.string:
            return plain_array(np.asarray(array, dtype.numpy))
        texts = [strings.encode_text(item) for item in array.flat]
        self.alive.append(joined := np.frombuffer(b"".join(texts), _WORD).copy())
        starts = np.cumsum([joined.ctypes.data, *map(len, texts)], dtype=_WORD)
        return starts[:-1].reshape(array.shape)

    def _decode(self, array: np.ndarray, dtype: DType) -> np.ndarray:
        if dtype is dtypes.handle:
            return self.handles[int(array)]
        if dtype is not dtypes.string:
            return array
        decoded = np.empty(array.shape, object)
        decoded.ravel()[:] = [
            ctypes.string_at(text + strings.Text.size, _word(text)) if text else b""
            for text in array.ravel().tolist()
        ]
        return decoded

    def _read(self, block: int, element: DType | ListType, may_move: bool = True) -> Any:
        if isinstance(element, ListType):
            entries = (ctypes.c_int64 * _word(block + Block.children.offset)).from_address(
                block + Block.size
            )
            return ListValue(
                self._read(entry, element.element, False) if entry else None for entry in entries
            )
        stored = _WORD if element.numpy.hasobject else element.numpy
        arguments = self.context, block, id(stored), stored.itemsize, may_move
        return self._decode(
            self.native(entry.array_from_box, *arguments, returns_object=True), element
        )

    def _write(self, value: Any, element: DType | ListType) -> int:
        if isinstance(element, ListType):
            block = self._allocated(self.native(objects.new_list, self.context, len(value)))
            entries = (ctypes.c_int64 * len(value)).from_address(block + Block.size)
            entries[:] = [
                0 if item is None else self._write(item, element.element) for item in value.items()
            ]
            return block
        array = self._encode(value, element)
        shape = np.array(array.shape, _WORD)
        arguments = array.ctypes.data, array.nbytes, array.ndim, shape.ctypes.data
        return self._allocated(self.native(objects.box_of_copy, self.context, *arguments))

    def serve(self, number: int, operands: Any, answers: Any) -> None:
        function, operand_types, result_types, location = self.host_calls[number]
        self._store_string_variables()
        values = [
            self.variables[type_][0]
            if isinstance(type_, int)
            else self._read(operands[at], _element(type_))
            for at, type_ in enumerate(operand_types)
        ]
        try:
            results = call_host(*values, function=function, results=())
        except errors.OpError as error:
            error.args = (location.describe(error.message),)
            raise
        for at, (result, type_) in enumerate(zip(results, result_types, strict=True)):
            answers[at] = self._write(result, _element(type_))
        del values, results
        self._point_at_variables()


@ctypes.CFUNCTYPE(
    ctypes.c_int32, ctypes.c_int64, ctypes.c_int64, *[ctypes.POINTER(ctypes.c_int64)] * 2
)
def _host_callback(context: int, number: int, operands: Any, answers: Any) -> int:
    call = _calls[context]
    try:
        call.serve(number, operands, answers)
    except BaseException as error:  # It cannot cross compiled code, so it waits until that returns.
        call.raised = error
        return entry.PYTHON_RAISED
    return errors.OK


_HOST_CALLBACK_ADDRESS = ctypes.cast(_host_callback, ctypes.c_void_p).value or 0
