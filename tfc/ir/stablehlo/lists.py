"""A list of a fixed length as two tensors: its entries stacked, and which have been written."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from tfc.ir import dims, dtypes, prims
from tfc.ir.dtypes import DType
from tfc.ir.graph import Op
from tfc.ir.stablehlo.indexing import gather, scatter
from tfc.ir.stablehlo.rules import ExportError, UnsizedError, exports
from tfc.ir.stablehlo.scope import Scope
from tfc.ir.stablehlo.shapes import concatenate, unbox
from tfc.ir.stablehlo.writer import Sizes, Term
from tfc.ir.types import ListType, Pattern

_FIX_LENGTH = (
    "and StableHLO is exported with fixed sizes. Give a TensorArray a constant size, without "
    "dynamic_size, and a loop that appends or is differentiated a constant number of iterations"
)


class Stacked(NamedTuple):
    entries: Term
    written: Term
    unshaped: Op | None = None  # The op that made it, for as long as its entries have no shape.

    @property
    def length(self) -> int:
        return self.entries.shape[0]


class ShapeLearned(Exception):
    """A list was made before its entries' shape was known, so the export must start again."""


def settle(scope: Scope, items: Stacked, shape: Sizes) -> None:
    if items.unshaped:
        scope.entry_shapes[items.unshaped] = shape
        raise ShapeLearned


def _blank(scope: Scope, length: int, shape: Sizes, dtype: DType) -> list[Term]:
    return [scope.full((length, *shape), 0, dtype), scope.constant(np.zeros(length, bool))]


def _check_index(scope: Scope, items: Stacked, index: Term) -> None:
    if index.known is None or not 0 <= index.known < items.length:
        scope.skip_check()


def _expect(scope: Scope, items: Stacked, shape: Pattern) -> None:
    if shape is not None and dims.is_static(shape):
        settle(scope, items, shape)  # type: ignore[arg-type]
    if items.unshaped:
        raise ExportError("this reads a list before anything has shown the shape of its entries")


@exports(prims.list_new)
def list_new(scope: Scope, length: Term, *, element: DType | ListType) -> Stacked:
    if isinstance(element, ListType):
        raise ExportError("this needs a list of lists, as the gradient of nested loops does")
    if length.known is None:
        raise UnsizedError(f"the length of this list depends on the data, {_FIX_LENGTH}")
    if length.known < 0:
        raise ExportError(f"a list cannot have {length.known} entries")
    shape = scope.entry_shapes.get(scope.op)
    entries, written = _blank(scope, int(length.known), shape or (), element)
    return Stacked(entries, written, scope.op if shape is None else None)


@exports(prims.list_length)
def list_length(scope: Scope, items: Stacked) -> Term:
    return scope.full((), items.length, dtypes.int32)


@exports(prims.list_has)
def list_has(scope: Scope, items: Stacked, index: Term) -> Term:
    return gather(scope, items.written, index, axis=0)


@exports(prims.list_write)
def list_write(scope: Scope, items: Stacked, index: Term, item: Term, *, grow: bool) -> Stacked:
    settle(scope, items, item.shape)
    if item.shape != items.entries.shape[1:]:
        shapes = f"{list(items.entries.shape[1:])} and {list(item.shape)}"
        raise ExportError(f"this list has entries of the shapes {shapes}, so it is not a tensor")
    parts = [items.entries, items.written]
    if not grow:
        _check_index(scope, items, index)
    elif index.known is None:
        raise UnsizedError(f"this list grows by an amount that depends on the data, {_FIX_LENGTH}")
    elif index.known >= items.length:
        more = _blank(scope, int(index.known) + 1 - items.length, item.shape, item.dtype)
        parts = [concatenate(scope, *pair, axis=0) for pair in zip(parts, more, strict=True)]
    entries, written = (
        scatter(scope, part, index, update, axis=0, combine="replace")
        for part, update in zip(parts, (item, scope.full((), True, dtypes.bool_)), strict=True)
    )
    return Stacked(entries, written)


@exports(prims.list_read)
def list_read(scope: Scope, items: Stacked, index: Term, *, element: DType, shape: Pattern) -> Term:
    _expect(scope, items, shape)
    _check_index(scope, items, index)
    return unbox(scope, gather(scope, items.entries, index, axis=0), shape=shape)


@exports(prims.list_stack)
def list_stack(scope: Scope, items: Stacked, *, element: DType, shape: Pattern) -> Term:
    if not items.length and items.unshaped:
        sizes = [size if isinstance(size, int) else 0 for size in shape or ()]
        return scope.full((0, *sizes), 0, element)
    _expect(scope, items, shape)
    return unbox(scope, items.entries, shape=None if shape is None else (None, *shape))


@exports(prims.list_unstack)
def list_unstack(scope: Scope, x: Term) -> Stacked:
    return Stacked(x, scope.full(x.shape[:1], True, dtypes.bool_))
