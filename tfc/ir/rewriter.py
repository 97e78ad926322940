"""Copies functions through a builder. Every pass that changes ops is such a copy.

Types are inferred again on the way, so whatever a pass learns reaches every later op.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from tfc.ir import dims, prims
from tfc.ir.builder import Builder
from tfc.ir.dims import Dim, Symbol
from tfc.ir.graph import Function, Op, Region, Value
from tfc.ir.known import constant_elements
from tfc.ir.primitives.control import bind_parameters, fits
from tfc.ir.types import Type, dims_of, join, match_symbols


class Rewriter(Builder):
    """Override `apply` to see each op with its new operands, or `copy` to see the old op too."""

    strict = False

    def __init__(self) -> None:
        super().__init__()
        self.values: dict[Value, Value] = {}
        self.symbols: dict[Symbol, Dim] = {}

    def rewrite(self, function: Function, types: Sequence[Type] | None = None) -> Function:
        """A copy of `function`, whose parameters may be given more specific types."""
        types = [x.type for x in function.parameters] if types is None else types
        copy = self.function(function.name, types, lambda *values: self.inline(function, values))
        for old, new in zip(function.parameters, copy.parameters, strict=True):
            new.name = old.name
        return copy

    def inline(self, callee: Function, arguments: Sequence[Value]) -> list[Value]:
        saved = self.values, self.symbols, self.location
        self.values = {}
        self.symbols = bind_parameters(callee, [argument.type for argument in arguments])
        try:
            self.values.update(zip(callee.parameters, arguments, strict=True))
            return self.copy_ops(callee.body)
        finally:
            self.values, self.symbols, self.location = saved

    def copy_ops(self, region: Region) -> list[Value]:
        """Append the ops of `region` to the current one. Returns its results."""
        for op in region.ops:
            self.location = op.location
            self.define(op.results, self.copy(op), op.defines)
        return [self.values[result] for result in region.results]

    def define(
        self, old: Sequence[Value], new: Sequence[Value], symbols: frozenset[Symbol]
    ) -> None:
        for before, after in zip(old, new, strict=True):
            self.values[before] = after
            if symbols:
                self.symbols |= match_symbols(before.type, after.type, symbols)

    def copy(self, op: Op) -> Sequence[Value]:
        operands = [self.values[operand] for operand in op.operands]
        if op.primitive is prims.cond:
            return self.copy_cond(op, operands[0])
        if op.primitive is prims.while_:
            return self.copy_while(op, operands)
        return self.apply(op.primitive, operands, self.attributes_of(op))

    def attributes_of(self, op: Op) -> dict[str, Any]:
        return {key: dims.substitute(item, self.symbols) for key, item in op.attributes.items()}

    def copy_cond(self, op: Op, predicate: Value) -> Sequence[Value]:
        # A branch that cannot be taken need not even be well typed any more.
        if (known := constant_elements(predicate)) is not None:
            return self.copy_ops(op.attributes["if_true" if known else "if_false"])
        branches = {}
        for name, branch in op.attributes.items():
            with self.region() as branches[name]:
                branches[name].results = self.copy_ops(branch)
        self.location = op.location
        return self.apply(prims.cond, [predicate], branches)

    def state_in_body(self, op: Op, operands: Sequence[Value], state: Sequence[Value]) -> Any:
        """What the copy of a loop's body uses for the loop's variables."""
        return state

    def copy_while(self, op: Op, operands: Sequence[Value]) -> Sequence[Value]:
        old = op.attributes["body"]

        def body(*state: Value) -> list[Value]:
            self.define(old.parameters, self.state_in_body(op, operands, state), old.defines)
            return self.copy_ops(old)

        region = build_loop_body(self, [operand.type for operand in operands[1:]], body)
        self.location = op.location
        return self.apply(prims.while_, operands, {"body": region})


def build_loop_body(
    builder: Builder, types: Sequence[Type], body: Callable[..., Sequence[Value]]
) -> Region:
    """Call `body` on ever wider state types, until it provably preserves them."""
    outer = dims.symbols_in(tuple(map(dims_of, types)))
    while True:
        defines = dims.symbols_in(tuple(map(dims_of, types))) - outer
        with builder.region(types, defines) as region:
            region.results = list(body(*region.parameters))
        pairs = list(zip(types, (result.type for result in region.results[1:]), strict=True))
        if all(fits(later, carried, defines) for carried, later in pairs):
            return region
        types = [join(carried, later) for carried, later in pairs]
