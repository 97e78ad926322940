"""The cotangent of a list.

It is a list of any length, which holds each entry's cotangent as a flat vector. An entry that is
missing or empty is zero. So no rule needs the original list, whose length and shapes may change
with every write, and a loop never has to save it.
"""

from __future__ import annotations

from typing import Any

from tfc.ir import dims, dtypes, prims
from tfc.ir.autodiff.staging import Staging
from tfc.ir.dims import Dim
from tfc.ir.dtypes import DType
from tfc.ir.types import ListType


def empty_list(element: DType | ListType) -> Any:
    return prims.list_new(prims.scalar(0, dtypes.int32), element=element)


def zero_entry(element: DType | ListType) -> Any:
    if isinstance(element, ListType):
        return empty_list(element.element)
    return prims.full((0,), 0, element)


def read_entry(staging: Staging, cotangent: Any, index: Any) -> Any:
    element = cotangent.type.element
    shape = None if isinstance(element, ListType) else (None,)
    return staging.branch(
        prims.list_has(cotangent, index),
        lambda: prims.list_read(cotangent, index, element=element, shape=shape),
        lambda: zero_entry(element),
    )


def widen(entry: Any, size: Dim) -> Any:
    """A flat entry with all its elements, even if it was empty."""
    if entry.type.shape == (size,):
        return entry
    return prims.pad(entry, prims.scalar(0, entry), starts=(0,), steps=(1,), shape=(size,))


def add_to_entry(staging: Staging, cotangent: Any, index: Any, addend: Any) -> Any:
    entry = read_entry(staging, cotangent, index)
    if isinstance(entry.type, ListType):
        entry = add_lists(staging, addend, entry)
    else:
        size = dims.maximum(entry.type.size, addend.type.size)
        entry = prims.add(widen(entry, size), widen(addend, size))
    return prims.list_write(cotangent, index, entry, grow=True)


def add_lists(staging: Staging, total: Any, addend: Any) -> Any:
    """The sum, in time that follows the length of `addend`."""

    def add_one(index: Any, partial: Any) -> list[Any]:
        return [add_to_entry(staging, partial, index, read_entry(staging, addend, index))]

    return staging.repeat(prims.list_length(addend), [total], add_one)[0]
