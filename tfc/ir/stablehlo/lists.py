"""Lists. One becomes tensors when an index is computed, or when a branch or a loop carries it."""

from __future__ import annotations

import itertools
from typing import Any

import numpy as np

from tfc.ir import dims, dtypes, prims
from tfc.ir.dtypes import DType
from tfc.ir.stablehlo.indexing import gather, scatter, take
from tfc.ir.stablehlo.items import Item, Loose, Stacked, solid
from tfc.ir.stablehlo.rules import ExportError, UnsizedError, exports
from tfc.ir.stablehlo.scope import Scope
from tfc.ir.stablehlo.shapes import concatenate, unbox
from tfc.ir.stablehlo.writer import Sizes, Term
from tfc.ir.types import ListType, Pattern

_FIX_LENGTH = (
    "and StableHLO is exported with fixed sizes. Give a TensorArray a constant size, without "
    "dynamic_size, and a loop that appends or is differentiated a constant number of iterations"
)

List = Loose | Stacked


class ShapeLearned(Exception):
    """A list was stacked before its entries' shape was known, so the export must start again."""


def settle(scope: Scope, items: Stacked, shape: Sizes) -> None:
    if items.unshaped:
        scope.entry_shapes[items.unshaped] = shape
        raise ShapeLearned


def _require_alike(entry: Item, shape: Sizes | None) -> Term:
    if not isinstance(entry := solid(entry), Term):
        raise UnsizedError(f"this needs a list of lists, {_FIX_LENGTH}")
    if shape not in (None, entry.shape):
        raise UnsizedError(
            f"a list has entries of the shapes {list(shape or ())} and {list(entry.shape)}, so "
            "they cannot be kept in one tensor"
        )
    return entry


def stacked(scope: Scope, items: List, expected: Pattern = None) -> Stacked:
    """`expected` is what a reader says of the entries' shape."""
    if isinstance(items, Stacked):
        if expected is not None and dims.is_static(expected):
            settle(scope, items, expected)  # type: ignore[arg-type]
        return items
    dtype = items.origin.result.type.element
    if isinstance(dtype, ListType):
        raise UnsizedError(f"this needs a list of lists, {_FIX_LENGTH}")
    first = next((entry for entry in items.entries if entry is not None), None)
    shape = _require_alike(first, None).shape if first else scope.entry_shapes.get(items.origin)
    pieces = []
    for is_blank, group in itertools.groupby(items.entries, lambda entry: entry is None):
        run: list[Any] = list(group)
        if is_blank:
            pieces.append(scope.full((len(run), *(shape or ())), 0, dtype))
        else:
            pieces += (scope.reshape(_require_alike(x, shape), (1, *x.shape)) for x in run)
    pieces = pieces or [scope.full((0, *(shape or ())), 0, dtype)]
    written = scope.constant(np.array([entry is not None for entry in items.entries], bool))
    unshaped = items.origin if shape is None else None
    return stacked(scope, Stacked(concatenate(scope, *pieces, axis=0), written, unshaped), expected)


def _loosened(scope: Scope, items: List) -> Loose | None:
    if isinstance(items, Loose):
        return items
    if items.written.known is None:
        return None
    entries = (
        take(scope, items.entries, scope.full((), at, dtypes.int32), 0) if is_written else None
        for at, is_written in enumerate(items.written.known)
    )
    return Loose(tuple(entries), scope.op)


def _position(items: List, index: Term) -> int | None:
    """The index, if it is a constant and in range."""
    is_inside = index.known is not None and 0 <= index.known < items.length
    return int(index.known) if is_inside else None  # type: ignore[arg-type]


def _shaped(scope: Scope, items: List, shape: Pattern) -> Term:
    items = stacked(scope, items, shape)
    if items.unshaped:
        raise UnsizedError("this reads a list before anything has shown the shape of its entries")
    return items.entries


@exports(prims.list_new)
def list_new(scope: Scope, length: Term, *, element: DType | ListType) -> Loose:
    if length.known is None:
        raise UnsizedError(f"the length of this list depends on the data, {_FIX_LENGTH}")
    if length.known < 0:
        raise ExportError(f"a list cannot have {length.known} entries")
    return Loose((None,) * int(length.known), scope.op)


@exports(prims.list_length)
def list_length(scope: Scope, items: List) -> Term:
    return scope.full((), items.length, dtypes.int32)


@exports(prims.list_has)
def list_has(scope: Scope, items: List, index: Term) -> Term:
    if isinstance(items, Loose):
        mask: Any = np.array([entry is not None for entry in items.entries], bool)
    else:
        mask = items.written.known
    if mask is not None and index.known is not None:
        at = _position(items, index)
        return scope.full((), at is not None and mask[at], dtypes.bool_)
    written = items.written if isinstance(items, Stacked) else scope.constant(mask)
    return gather(scope, written, index, axis=0)


@exports(prims.list_write)
def list_write(scope: Scope, items: List, index: Term, item: Item, *, grow: bool) -> List:
    at = _position(items, index)
    if grow and index.known is not None and index.known >= 0:
        at = int(index.known)
    if at is not None and (loose := _loosened(scope, items)) is not None:
        gap = (None,) * (at - loose.length)
        return loose._replace(entries=(*loose.entries[:at], *gap, item, *loose.entries[at + 1 :]))
    if grow and at is None:
        raise UnsizedError(f"this list grows by an amount that depends on the data, {_FIX_LENGTH}")
    if at is None:
        scope.skip_check()
    items = stacked(scope, items, _require_alike(item, None).shape)
    updates = _require_alike(item, items.entries.shape[1:]), scope.full((), True, dtypes.bool_)
    parts = []
    for part, update in zip(items[:2], updates, strict=True):
        if at is not None and at >= items.length:
            more = scope.full((at + 1 - items.length, *update.shape), 0, update.dtype)
            part = concatenate(scope, part, more, axis=0)
        parts.append(scatter(scope, part, index, update, axis=0, combine="replace"))
    return Stacked(parts[0], parts[1])


@exports(prims.list_read)
def list_read(
    scope: Scope, items: List, index: Term, *, element: DType | ListType, shape: Pattern
) -> Item:
    at = _position(items, index)
    if at is None:
        scope.skip_check()
    elif isinstance(items, Loose):
        entry: Any = items.entries[at]
        if isinstance(element, ListType):
            return Loose((), scope.op) if entry is None else entry
        if entry is not None:
            return unbox(scope, entry, shape=shape)
    return unbox(scope, gather(scope, _shaped(scope, items, shape), index, axis=0), shape=shape)


@exports(prims.list_stack)
def list_stack(scope: Scope, items: List, *, element: DType, shape: Pattern) -> Item:
    if not items.length:
        sizes = [size if isinstance(size, int) else 0 for size in shape or ()]
        return scope.full((0, *sizes), 0, element)
    return unbox(
        scope, _shaped(scope, items, shape), shape=None if shape is None else (None, *shape)
    )


@exports(prims.list_unstack)
def list_unstack(scope: Scope, x: Term) -> Stacked:
    written = scope.full(x.shape[:1], True, dtypes.bool_)
    return Stacked(x, Term(written.name, written.dtype, written.shape, np.ones(x.shape[0], bool)))
