"""Checks that a function obeys the rules of the IR."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tfc.ir import dims
from tfc.ir.dims import Symbol
from tfc.ir.errors import InvalidIRError
from tfc.ir.graph import Function, Op, Region, Value
from tfc.ir.primitive import Primitive, emitting_to
from tfc.ir.types import dims_of, match_symbols, substitute_type


def verify(function: Function, blame: str = "") -> None:
    """Raise InvalidIRError at the first fault. `blame` names whatever made the function."""
    try:
        with emitting_to(_IgnoreRequirements()):
            _Scope(set()).check_region(function.body)
    except InvalidIRError as error:
        source = f" after {blame}" if blame else ""
        raise InvalidIRError(f"@{function.name} is invalid{source}: {error}") from None


class _IgnoreRequirements:
    """Compilation starts by inferring every type again, which restores a missing requirement."""

    def apply(self, primitive: Primitive, operands: Sequence[Any], attributes: Any) -> tuple[()]:
        return ()


class _Scope:
    def __init__(self, verified: set[Function]) -> None:
        self.verified = verified
        self.visible: set[Value | Symbol] = set()

    def check_region(self, region: Region) -> None:
        self.define(region.parameters, region.defines, "a parameter")
        self.require([], region.parameters, frozenset(), "a parameter")
        for op in region.ops:
            self.check_op(op)
        self.require(region.results, region.results, frozenset(), "a region's result")
        self.visible.difference_update(region.parameters, region.local_symbols)
        self.visible.difference_update(result for op in region.ops for result in op.results)

    def check_op(self, op: Op) -> None:
        self.require(op.operands, [], op.symbols, repr(op))
        for region in op.regions:
            self.check_region(region)
        for attribute in op.attributes.values():
            if isinstance(attribute, Function) and attribute not in self.verified:
                self.verified.add(attribute)
                _Scope(self.verified).check_region(attribute.body)
        first_new = dims.next_serial()
        try:
            inferred = op.primitive.result_types(op.operands, op.attributes)
        except (TypeError, ValueError, AttributeError, IndexError) as error:
            raise InvalidIRError(f"{op!r} is ill-typed: {error}") from None
        stated = [result.type for result in op.results]
        mentioned = dims.symbols_in(tuple(map(dims_of, inferred)))
        new = frozenset(symbol for symbol in mentioned if symbol.serial > first_new)
        names: dict[Symbol, Any] = {}
        for ours, theirs in zip(inferred, stated, strict=False):
            names |= match_symbols(ours, theirs, new)
        same_symbols = {dims.as_symbol(dim) for dim in names.values()} == op.defines
        if [substitute_type(type_, names) for type_ in inferred] != stated or not same_symbols:
            raise InvalidIRError(f"{op!r} gives {inferred}, not {stated}")
        self.define(op.results, op.defines, repr(op))

    def define(self, values: Sequence[Value], symbols: frozenset[Symbol], what: str) -> None:
        if not self.visible.isdisjoint([*values, *symbols]):
            raise InvalidIRError(f"{what} defines a value or a symbol again")
        whole_sizes = {dims.as_symbol(dim) for value in values for dim in dims_of(value.type)}
        if not symbols <= whole_sizes:
            raise InvalidIRError(f"{what} defines a symbol that is not one of its sizes")
        self.visible.update(values, symbols)

    def require(
        self, used: Sequence[Value], typed: Sequence[Value], symbols: frozenset[Symbol], what: str
    ) -> None:
        symbols |= dims.symbols_in(tuple(dims_of(value.type) for value in typed))
        for item in (*used, *symbols):
            if item not in self.visible:
                raise InvalidIRError(f"{what} uses {item!r}, which is not defined there")
