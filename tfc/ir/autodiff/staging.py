"""The control flow that gradient code needs, and the builder that emits it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol

from tfc.ir import prims
from tfc.ir.dims import Dim, Symbol
from tfc.ir.graph import Function, Op, Region, Value, symbols_of
from tfc.ir.primitive import Effect
from tfc.ir.rewriter import Rewriter, build_loop_body


class Staging(Protocol):
    """Rules run on IR values and on front-end tensors. Each kind has its own control flow."""

    def branch(
        self, predicate: Any, if_true: Callable[[], Any], if_false: Callable[[], Any]
    ) -> Any:
        """The one result of either callable."""

    def repeat(
        self, count: Any, state: Sequence[Any], body: Callable[..., Sequence[Any]]
    ) -> Sequence[Any]:
        """`state = body(index, *state)`, for each index from `count - 1` down to zero."""

    def call(self, function: Function, arguments: Sequence[Any]) -> Sequence[Any]: ...


def is_positive(count: Any) -> Any:
    return prims.less(prims.scalar(0, count), count)


def count_down(body: Callable[..., Sequence[Any]], remaining: Any, *state: Any) -> list[Any]:
    """One iteration of `Staging.repeat`, as the results of a loop's body."""
    index = prims.subtract(remaining, prims.scalar(1, remaining))
    return [is_positive(index), index, *body(index, *state)]


class _Renaming(dict[Value, Value]):
    def __missing__(self, value: Value) -> Value:
        return value


class Stage(Rewriter):
    """`Staging` for IR values."""

    def branch(
        self, predicate: Value, if_true: Callable[[], Value], if_false: Callable[[], Value]
    ) -> Value:
        regions = {}
        for name, body in (("if_true", if_true), ("if_false", if_false)):
            with self.region() as regions[name]:
                regions[name].results = [body()]
        return prims.cond(predicate, **regions)[0]

    def repeat(
        self, count: Value, state: Sequence[Value], body: Callable[..., Sequence[Value]]
    ) -> Sequence[Value]:
        types = [value.type for value in (count, *state)]
        region = build_loop_body(self, types, lambda *carried: count_down(body, *carried))
        return prims.while_(is_positive(count), count, *state, body=region)[1:]

    def call(self, function: Function, arguments: Sequence[Value]) -> Sequence[Value]:
        return self.inline(function, arguments)

    def transplant(
        self, region: Region, values: Mapping[Value, Value], symbols: Mapping[Symbol, Dim]
    ) -> list[Value]:
        """Copy the ops of `region` here. What the mappings do not name stays as it is."""
        saved = self.values, self.symbols, self.location
        self.values, self.symbols = _Renaming(values), dict(symbols)
        try:
            return self.copy_ops(region)
        finally:
            self.values, self.symbols, self.location = saved


def pruned(region: Region, before: Sequence[Op] = ()) -> Region:
    """`region`, after the ops `before`, without those that nothing needs."""
    needed: set[Value | Symbol] = {*region.results, *symbols_of(region.results)}
    kept = []
    for op in reversed([*before, *region.ops]):
        must_run = op.effects & (Effect.ORDERED | Effect.WRITES)
        if must_run or not needed.isdisjoint([*op.results, *op.defines]):
            needed.update(op.inputs, op.symbols)
            kept.append(op)
    return Region(region.parameters, kept[::-1], region.results, region.defines)
