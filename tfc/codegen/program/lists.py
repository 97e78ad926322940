"""The instructions for the list primitives."""

from __future__ import annotations

from typing import Any

from tfc.codegen.llvm.flow import if_, if_else, local
from tfc.codegen.llvm.values import BOOL, I32, I64, NULL, POINTER, Val, const
from tfc.codegen.program import boxing
from tfc.codegen.program.frame import Frame, Held
from tfc.codegen.program.ops import emits
from tfc.codegen.support import objects
from tfc.codegen.support.memory import Block, allocate, release, retain, zero_bytes
from tfc.codegen.support.objects import Box
from tfc.ir import prims
from tfc.ir.dtypes import DType
from tfc.ir.graph import Op, Value
from tfc.ir.types import ListType, Pattern, TensorType


def _block(frame: Frame, items: Value) -> Block:
    return Block(frame.held(items).owner)


def _checked_index(frame: Frame, items: Value, index: Value, grow: bool = False) -> Val:
    position, length = frame.data(index).to(I64), _block(frame, items).children
    with frame.failing_if(position < 0 if grow else (position < 0) | (position >= length)) as fail:
        fail("index %lld is out of range for a list of %lld", position, length)
    return position


@emits(prims.list_new)
def _(frame: Frame, op: Op, length: Value, **attributes: Any) -> Held:
    count = frame.data(length).to(I64)
    with frame.failing_if(count < 0) as fail:
        fail("a list cannot have %lld entries", count)
    return Held(NULL, frame.checked(objects.new_list(frame.context, count)))


@emits(prims.list_length)
def _(frame: Frame, op: Op, items: Value) -> Held:
    return Held(_block(frame, items).children.to(I32))


@emits(prims.list_has)
def _(frame: Frame, op: Op, items: Value, index: Value) -> Held:
    block, position, found = _block(frame, items), frame.data(index).to(I64), local(const(0, BOOL))
    with if_((position >= 0) & (position < block.children)):
        found.value = block.data.load(POINTER, position) != NULL
    return Held(found.value)


@emits(prims.list_write)
def _(frame: Frame, op: Op, items: Value, index: Value, item: Value, *, grow: bool) -> Held:
    position, entry = _checked_index(frame, items, index, grow), boxing.take_boxed(frame, item)
    written = objects.write_list(frame.context, frame.take(items).owner, position, entry)
    return Held(NULL, frame.checked(written))


def _box_of_zeros(frame: Frame, type_: TensorType) -> Val:
    size, shape = frame.byte_size(type_), boxing.shape_in_memory(frame, type_.shape)
    data, owner = frame.adopt(allocate(frame.context, size))
    zero_bytes(data, size)
    return frame.checked(objects.new_box(frame.context, owner, data, type_.rank, shape))


@emits(prims.list_read)
def _(
    frame: Frame, op: Op, items: Value, index: Value, *, element: DType | ListType, shape: Pattern
) -> Held:
    position = _checked_index(frame, items, index)
    entry = local(_block(frame, items).data.load(POINTER, position))
    retain(entry.value)
    if isinstance(element, DType) and (shape is None or None in shape):
        with frame.failing_if(entry.value == NULL) as fail:
            fail("entry %lld was never written, and its shape is not known", position)
    else:
        with if_(entry.value == NULL, rarely=True), frame.scope():
            if isinstance(element, ListType):
                entry.value = frame.checked(objects.new_list(frame.context, 0))
            else:
                entry.value = _box_of_zeros(frame, op.result.type)
    result = boxing.unbox(frame, entry.value, op.result.type, op.defines)
    release(frame.context, entry.value)
    return result


@emits(prims.list_stack)
def _(frame: Frame, op: Op, items: Value, *, element: DType, shape: Pattern) -> Held:
    block, context = _block(frame, items), frame.context
    model = local(objects.first_written(block))
    with if_else(model.value == NULL) as (unwritten, written):
        with unwritten, frame.scope():
            sizes = boxing.shape_in_memory(frame, [0 if x is None else x for x in shape or ()])
            model.value = frame.checked(
                objects.new_box(context, NULL, NULL, len(shape or ()), sizes)
            )
        with written, frame.scope():
            retain(model.value)
            if shape is not None:
                boxing.require_shape(frame, Box(model.value), shape)
    first = Box(model.value)
    stacked = Box(
        frame.checked(objects.box_for_stack(context, first, block.children, element.size))
    )
    entry_size = objects.element_count(first) * element.size
    odd = Box(objects.stack_entries(block, first, stacked.data, entry_size))
    with frame.failing_if(odd.address != NULL) as fail:
        texts = (boxing.shape_text(each.shape, each.rank) for each in (odd, first))
        fail("the shape [%s] does not match [%s]", *texts)
    result = boxing.unbox(frame, stacked.address, op.result.type, op.defines)
    release(context, first)
    release(context, stacked)
    return result


@emits(prims.list_unstack)
def _(frame: Frame, op: Op, x: Value) -> Held:
    row_size = frame.byte_size(x.type.with_shape(x.type.shape[1:]))
    shape = boxing.shape_in_memory(frame, x.type.shape)
    rows = objects.unstack_rows(frame.context, frame.data(x), row_size, x.type.rank, shape)
    return Held(NULL, frame.checked(rows))
