"""Functions and control flow under a tape.

Each runs as a forward version that also returns its residuals, and becomes a single step. A branch,
a loop or a host call is first made into a function of its own.
"""

from __future__ import annotations

import functools
import threading
import weakref
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tfc.frontend.composite import expand
from tfc.frontend.context import context, scoped, user_location
from tfc.frontend.execution import Executor
from tfc.frontend.tensor import EagerTensor, Tensor, eager
from tfc.ir import dims, prims
from tfc.ir.autodiff.cotangents import Cotangents, is_box
from tfc.ir.autodiff.linearization import Linearization
from tfc.ir.autodiff.residuals import loosened, outline
from tfc.ir.autodiff.staging import Stage, count_down, is_positive, symbols_of
from tfc.ir.autodiff.steps import Step, chosen, mask_of, union
from tfc.ir.graph import Function, Region, Value
from tfc.ir.primitive import Primitive, emitting_to
from tfc.ir.types import ReferenceType, TensorType, Type, from_pattern, static_pattern


class _Runner:
    """A function that autodiff made. Eagerly, it is compiled on its first call."""

    def __init__(self, function: Function) -> None:
        self.function = function

    @functools.cached_property
    def _executor(self) -> Executor:
        return Executor(self.function)

    def unrecorded(self, arguments: Sequence[Tensor]) -> Sequence[Tensor]:
        with scoped(recorders=()):
            if context.graph:
                return prims.call(*arguments, callee=self.function)
            return list(map(distinct, self._executor.run(list(arguments))))

    def __call__(self, arguments: Sequence[Tensor]) -> Sequence[Tensor]:
        results = run_function(self.function, arguments)
        return self.unrecorded(arguments) if results is None else results


def distinct(tensor: Any) -> Tensor:
    """A tape tells tensors apart by identity, and a function may return one twice."""
    payload = tensor.payload
    return eager(payload.view() if isinstance(payload, np.ndarray) else payload, tensor.type)


class _Derivative:
    def __init__(self, linearization: Linearization) -> None:
        self.linearization = linearization
        self.forward = _Runner(linearization.forward)
        self._backward: dict[tuple[int, int], _Runner] = {}
        self._lock = threading.Lock()

    def backward(self, given: int, wanted: int) -> _Runner:
        with self._lock:
            if (given, wanted) not in self._backward:
                self._backward[given, wanted] = _Runner(self.linearization.backward(given, wanted))
            return self._backward[given, wanted]


class _Call(Step):
    def __init__(
        self, derivative: _Derivative, arguments: Sequence[Tensor], results: Sequence[Tensor]
    ) -> None:
        self.derivative, self.inputs, self.results = derivative, arguments, results
        self.dependencies = derivative.linearization.dependencies

    def pull_back(self, given: Sequence[Any], wanted: int, totals: Cotangents) -> None:
        present = mask_of(cotangent is not None for cotangent in given)
        edges = [*self.inputs, *self.results]
        saved = [edges[position] for position in self.derivative.linearization.saved]
        cotangents = self.derivative.backward(present, wanted)([*saved, *chosen(given, present)])
        for source, cotangent in zip(chosen(self.inputs, wanted), cotangents, strict=True):
            totals.add(source, cotangent)


class _Cache:
    """What is kept for a function, for as long as that lives."""

    def __init__(self, function: Function) -> None:
        self.constants = _float_constants([function.body])
        self.derivatives: dict[Any, _Derivative] = {}


_caches: weakref.WeakKeyDictionary[Function, _Cache] = weakref.WeakKeyDictionary()


def _cache_of(function: Function) -> _Cache:
    return _caches.get(function) or _caches.setdefault(function, _Cache(function))


def _float_constants(regions: Sequence[Region]) -> list[np.ndarray]:
    arrays = []
    for op in (op for region in regions for op in region.walk()):
        if op.primitive is prims.constant and op.result.type.dtype.is_floating:
            arrays.append(op.attributes["value"])
        elif op.primitive is prims.call:
            arrays += _cache_of(op.attributes["callee"]).constants
    return list({id(array): array for array in arrays}.values())


def _tracked_literals(constants: Sequence[np.ndarray]) -> list[EagerTensor]:
    """A trace takes in a small eager tensor as a constant, but a tape may be watching it."""
    found = (tape.literal(array) for array in constants for tape in context.recorders)
    return list({id(tensor): tensor for tensor in found if tensor is not None}.values())


def _tracked(tensors: Sequence[Tensor]) -> int:
    return union(tape.tracked_among(tensors) for tape in context.recorders)


def _pattern(parameter: Value, argument: Tensor) -> Any:
    """What is assumed of an argument's shape. Eagerly, a new size must not mean new code."""
    if not isinstance(argument.type, TensorType):
        return None
    if context.graph:
        return static_pattern(argument.type)
    return (
        (None,) * argument.type.rank if is_box(parameter.type) else static_pattern(parameter.type)
    )


def run_function(function: Function, arguments: Sequence[Tensor]) -> Sequence[Tensor] | None:
    """Run and record a call. Returns None, having done nothing, if no tape has a use for it."""
    if not context.recorders:
        return None
    cache = _cache_of(function)
    literals = _tracked_literals(cache.constants)
    inputs = [*arguments, *literals]
    if not (active := _tracked(inputs)):
        return None
    patterns = tuple(map(_pattern, function.parameters, arguments))
    lifted = [literal.payload for literal in literals]
    key = (patterns, active, *map(id, lifted))
    if key not in cache.derivatives:
        types: list[Type] = [
            from_pattern(x.type.dtype, pattern) if isinstance(x.type, TensorType) else x.type
            for x, pattern in zip(function.parameters, patterns, strict=True)
        ]
        cache.derivatives[key] = _Derivative(Linearization(function, types, active, lifted, expand))
    derivative = cache.derivatives[key]
    if not any(derivative.linearization.dependencies):
        return None
    results = derivative.forward.unrecorded(inputs)
    step = _Call(derivative, inputs, results)
    for tape in context.recorders:
        tape.add(step)
    return results[: len(function.results)]


def tensors_for(values: Sequence[Value]) -> list[Tensor]:
    """The tensors that tapes know these values of the current trace by."""
    trace = context.graph
    captured = {trace.value_of(tensor): tensor for tensor in trace.captures}
    return [captured[value] if value in captured else trace.wrap(value) for value in values]


def run_nested(
    primitive: Primitive, operands: Sequence[Tensor], attributes: dict[str, Any]
) -> Sequence[Tensor] | None:
    """Like `run_function`, for a call, a branch, a loop or a host call in the current trace."""
    if primitive is prims.call:
        return None if attributes.get("gradient") else run_function(attributes["callee"], operands)
    trace, stage = context.graph, Stage()
    regions = [each for each in attributes.values() if isinstance(each, Region)]
    captures = [value for region in regions for value in region.captures]
    announce_variables(captures)
    if not (
        _tracked([*operands, *tensors_for(captures)])
        or _tracked_literals(_float_constants(regions))
    ):
        return None
    values = list(map(trace.value_of, operands))
    stage.strict, stage.location = True, user_location()
    with emitting_to(stage), stage.region() as alone:
        alone.results = list(primitive(*values, **attributes))
    with emitting_to(trace.builder):
        function, arguments = outline(primitive.name, alone)
    originals = dict(zip(values, operands, strict=True))
    pairs = zip(arguments, tensors_for(arguments), strict=True)
    results = run_function(function, [originals.get(value, tensor) for value, tensor in pairs])
    if results is None:
        return None
    return [
        _with_sizes(x, model.type, alone) for x, model in zip(results, alone.results, strict=True)
    ]


def announce_variables(captures: Sequence[Value]) -> None:
    """Tapes do not see into a region, so they have not heard of the variables used only there."""
    references = [value for value in captures if isinstance(value.type, ReferenceType)]
    trace = context.graph
    for handle in tensors_for(references):
        for variable in list(trace.used_variables.values()):
            if variable.handle is handle or _same_value(variable.handle, handle):
                variable._accessed()


def _same_value(first: Tensor, second: Tensor) -> bool:
    return getattr(first, "value", first) is getattr(second, "value", second)


def _with_sizes(result: Tensor, type_: Type, region: Region) -> Tensor:
    """Restore what the trace knew of a result's sizes, which its passage through a call hid."""
    if not isinstance(type_, TensorType) or type_.sizes in (None, result.type.sizes):
        return result
    local = region.local_symbols
    pattern = tuple(x if local.isdisjoint(dims.symbols_in(x)) else None for x in type_.shape)
    return prims.unbox(result, shape=pattern)


class TensorStaging:
    """`Staging` for tensors: Python's control flow when eager, and regions in a trace."""

    def branch(
        self, predicate: Tensor, if_true: Callable[[], Tensor], if_false: Callable[[], Tensor]
    ) -> Tensor:
        if not (trace := context.graph):
            return if_true() if predicate else if_false()
        regions = {}
        for name, body in (("if_true", if_true), ("if_false", if_false)):
            with trace.inside(Region()) as regions[name]:
                regions[name].results = [trace.value_of(body())]
        return prims.cond(predicate, **regions)[0]

    def repeat(
        self, count: Any, state: Sequence[Tensor], body: Callable[..., Sequence[Tensor]]
    ) -> Sequence[Tensor]:
        if not (trace := context.graph):
            for index in reversed(range(int(count))):
                state = body(prims.scalar(index, count), *state)
            return state
        region = Region([Value(loosened(tensor.type)) for tensor in (count, *state)])
        region.defines = symbols_of(region.parameters)
        with trace.inside(region):
            results = count_down(body, *map(trace.wrap, region.parameters))
            region.results = list(map(trace.value_of, results))
        return prims.while_(is_positive(count), count, *state, body=region)[1:]

    def call(self, function: Function, arguments: Sequence[Tensor]) -> Sequence[Tensor]:
        return prims.call(*arguments, callee=function)
