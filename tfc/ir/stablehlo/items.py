"""What stands for an IR value that is not simply one StableHLO tensor."""

from __future__ import annotations

from typing import Any, NamedTuple, TypeAlias

from tfc.ir.graph import Op
from tfc.ir.stablehlo.rules import UnsizedError
from tfc.ir.stablehlo.writer import Term


class Loose(NamedTuple):
    """A list that has met only constant indices. It exists only during the export."""

    entries: tuple[Item | None, ...]
    origin: Op

    @property
    def length(self) -> int:
        return len(self.entries)


class Stacked(NamedTuple):
    """A list as two tensors: its entries along a first axis, and which have been written."""

    entries: Term
    written: Term
    unshaped: Op | None = None  # The op that made it, for as long as its entries have no shape.

    @property
    def length(self) -> int:
        return self.entries.shape[0]


class Hollow(NamedTuple):
    """The result of a `cond` that is empty in one branch, where `term` is zeros instead.

    A gradient saves such values, and asserts their shape before it uses them. Anything else that
    is done with one raises `error`.
    """

    term: Term
    error: UnsizedError


Item: TypeAlias = Term | Loose | Stacked | Hollow


def solid(item: Any) -> Any:
    if isinstance(item, Hollow):
        raise item.error
    return item
