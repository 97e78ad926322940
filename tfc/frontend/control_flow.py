"""`tf.cond` and `tf.while_loop`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from tfc.frontend import nest
from tfc.frontend.context import context
from tfc.frontend.conversion import convert_to_tensor
from tfc.frontend.shape import TensorShape, pattern_of
from tfc.frontend.tensor import Tensor
from tfc.ir import dims, dtypes, prims
from tfc.ir.graph import Region, Value
from tfc.ir.types import TensorType, dims_of, from_pattern


def as_predicate(value: Any) -> Tensor:
    """A scalar bool from a tensor of one element, which is true if it is not zero."""
    tensor = convert_to_tensor(value)
    if tensor.type.sizes != ():
        tensor = prims.reshape(prims.ravel(tensor), shape=())
    if tensor.dtype is dtypes.string:
        tensor = prims.string_length(tensor)
    return tensor if tensor.dtype.is_bool else prims.cast(tensor, dtype=dtypes.bool_)


def cond(
    pred: Any, true_fn: Callable[[], Any], false_fn: Callable[[], Any], name: str | None = None
) -> Any:
    """The result of `true_fn()` if `pred` holds, and of `false_fn()` if not."""
    trace = context.graph
    if not trace:
        return true_fn() if pred else false_fn()
    predicate = as_predicate(pred)
    regions, results = {"if_true": Region(), "if_false": Region()}, []
    for region, branch in zip(regions.values(), (true_fn, false_fn), strict=True):
        with trace.inside(region):
            results.append(branch())
            leaves = nest.flatten(results[-1], expand_composites=True)
            region.results = [trace.value_of(convert_to_tensor(x)) for x in leaves if x is not None]
    nest.assert_same_structure(*results)
    merged = iter(prims.cond(predicate, **regions))
    return nest.pack_sequence_as(
        results[1], [x if x is None else next(merged) for x in leaves], True
    )


def stage_loop(
    predicate: Tensor,
    state: Sequence[Tensor],
    shapes: Sequence[TensorShape],
    body: Callable[[list[Tensor]], tuple[Tensor, Sequence[Tensor]]],
) -> list[Tensor]:
    """Record a loop. `body` is traced once, and returns the next predicate and the next state.

    Every size that `shapes` leaves open is a new symbol. `refine` later finds those that are kept.
    """
    trace = context.graph
    types = [
        from_pattern(x.dtype, pattern_of(shape)) if isinstance(x.type, TensorType) else x.type
        for x, shape in zip(state, shapes, strict=True)
    ]
    region = Region(list(map(Value, types)), defines=dims.symbols_in(tuple(map(dims_of, types))))
    with trace.inside(region):
        again, later = body([trace.wrap(parameter) for parameter in region.parameters])
        region.results = [trace.value_of(tensor) for tensor in (again, *later)]
    return prims.while_(predicate, *state, body=region)


def while_loop(cond: Callable[..., Any], body: Callable[..., Any], loop_vars: Sequence[Any]) -> Any:
    """Repeat `loop_vars = body(*loop_vars)` while `cond(*loop_vars)` holds."""
    if not context.graph:
        while cond(*loop_vars):
            loop_vars = body(*loop_vars)
        return loop_vars
    state = [convert_to_tensor(leaf) for leaf in nest.flatten(loop_vars, True)]

    def pack(tensors: Sequence[Tensor]) -> Any:
        return nest.pack_sequence_as(loop_vars, tensors, True)

    def step(tensors: list[Tensor]) -> tuple[Tensor, list[Tensor]]:
        later = [convert_to_tensor(leaf) for leaf in nest.flatten(body(*pack(tensors)), True)]
        return as_predicate(cond(*pack(later))), later

    return pack(stage_loop(as_predicate(cond(*pack(state))), state, [x.shape for x in state], step))
