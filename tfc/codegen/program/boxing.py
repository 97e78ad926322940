"""Moves tensors into boxes and out again."""

from __future__ import annotations

from collections.abc import Sequence

from tfc.codegen.llvm.flow import stack_memory
from tfc.codegen.llvm.values import I64, NULL, Val, const
from tfc.codegen.program.frame import Frame, Held, is_ranked, is_scalar
from tfc.codegen.support import objects
from tfc.codegen.support.memory import retain
from tfc.codegen.support.objects import Box
from tfc.ir import dims
from tfc.ir.dims import Dim, Symbol
from tfc.ir.graph import Value
from tfc.ir.types import TensorType, Type


def shape_in_memory(frame: Frame, shape: Sequence[Dim | None]) -> Val:
    return frame.in_memory([const(-1) if size is None else frame.dim(size) for size in shape])


def box(frame: Frame, type_: Type, held: Held) -> Val:
    """A box or a list that takes over the reference of `held`."""
    if not is_ranked(type_):
        return held.owner
    assert isinstance(type_, TensorType)
    if is_scalar(type_):
        data = frame.in_memory([held.data])
        return frame.checked(objects.box_of_copy(frame.context, data, type_.dtype.size, 0, NULL))
    shape = shape_in_memory(frame, type_.shape)
    return frame.checked(objects.new_box(frame.context, held.owner, held.data, type_.rank, shape))


def take_boxed(frame: Frame, value: Value) -> Val:
    return box(frame, value.type, frame.take(value))


def shape_text(shape: Val, rank: Val | int) -> Val:
    return objects.shape_text(stack_memory(objects.SHAPE_TEXT_SIZE), shape, rank)


def require_shape(frame: Frame, boxed: Box, pattern: Sequence[Dim | None]) -> None:
    wanted = shape_in_memory(frame, pattern)
    with frame.failing_if(
        ~objects.shape_fits(boxed.shape, boxed.rank, wanted, len(pattern))
    ) as fail:
        texts = shape_text(boxed.shape, boxed.rank), shape_text(wanted, len(pattern))
        fail("the shape [%s] does not match [%s]", *texts)


def unbox(frame: Frame, pointer: Val, type_: Type, defines: frozenset[Symbol]) -> Held:
    """A new reference to what a box or a list holds, as a `type_`. Defines its new symbols."""
    if not is_ranked(type_):
        retain(pointer)
        return Held(NULL, pointer)
    assert isinstance(type_, TensorType)
    boxed = Box(pointer)
    require_shape(frame, boxed, [None if dims.as_symbol(x) in defines else x for x in type_.shape])
    frame.bind_sizes(type_, defines, lambda axis: boxed.shape.load(I64, axis))
    if is_scalar(type_):
        return Held(boxed.data.load(type_.dtype))
    retain(owner := boxed.owner)
    return Held(boxed.data, owner)
