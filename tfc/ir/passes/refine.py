"""Inlines calls, and infers every type again from more specific arguments."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from tfc.ir import limits, prims
from tfc.ir.graph import Function, Location, Value
from tfc.ir.primitive import Primitive
from tfc.ir.rewriter import Rewriter
from tfc.ir.types import Type

# Composes the op of a `deferred` recipe for these operands, or returns None if it cannot yet.
Expander = Callable[[str, Sequence[Value], Location], Function | None]


class _Inliner(Rewriter):
    def __init__(self, expand: Expander | None = None) -> None:
        super().__init__()
        self.expand = expand

    def apply(
        self, primitive: Primitive, operands: Sequence[Value], attributes: dict[str, Any]
    ) -> Sequence[Value]:
        if primitive is prims.call:
            return self.inline(attributes["callee"], operands)
        if primitive is prims.deferred and self.expand:
            composed = self.expand(attributes["recipe"], operands, self.location)
            if composed is not None:
                results = zip(self.inline(composed, operands), attributes["results"], strict=True)
                return [prims.unbox(result, shape=shape) for result, (_, shape) in results]
        if primitive is prims.unbox and attributes["shape"] is None:
            return operands
        return super().apply(primitive, operands, attributes)


def inline_calls(function: Function) -> Function:
    return _Inliner().rewrite(function)


def refine(
    function: Function,
    types: Sequence[Type],
    constants: Mapping[int, np.ndarray] | None = None,
    aliases: Mapping[int, int] | None = None,
    expand: Expander | None = None,
) -> Function:
    """`function` with its calls inlined, for arguments of the given types.

    `constants` gives the values of some arguments, by position, and `aliases` says that an
    argument is the same variable as an earlier one. Both kinds stop being parameters. A constant
    for a variable freezes it, so the function must not assign that one.
    """
    limits.check_op_count(function.name, function.body.op_count)
    constants, aliases = constants or {}, aliases or {}
    kept = [at for at in range(len(types)) if at not in constants and at not in aliases]
    inliner = _Freezer(expand)

    def body(*parameters: Value) -> list[Value]:
        arguments = dict(zip(kept, parameters, strict=True))
        for at in kept:
            arguments[at].name = function.parameters[at].name
        for at, array in constants.items():
            arguments[at] = inliner.freeze(types[at], array)
        return inliner.inline(
            function, [arguments[aliases.get(at, at)] for at in range(len(types))]
        )

    return inliner.function(function.name, [types[at] for at in kept], body)


class _Freezer(_Inliner):
    def __init__(self, expand: Expander | None) -> None:
        super().__init__(expand)
        self.frozen: dict[Value, Value] = {}

    def freeze(self, type_: Type, array: np.ndarray) -> Value:
        constant = prims.constant(value=array)
        if type_ == constant.type:
            return constant
        variable = Value(type_)
        self.frozen[variable] = constant
        return variable

    def apply(
        self, primitive: Primitive, operands: Sequence[Value], attributes: dict[str, Any]
    ) -> Sequence[Value]:
        if primitive is prims.read and operands[0] in self.frozen:
            return [self.frozen[operands[0]]]
        return super().apply(primitive, operands, attributes)


def assigned_parameters(function: Function) -> set[int]:
    """The positions of the variables that `function`, or anything that it calls, may assign."""
    assigned: set[Value] = set()
    for op in function.body.walk():
        if op.primitive is prims.assign:
            assigned.add(op.operands[0])
        elif op.primitive is prims.call and op.effects:
            assigned.update(op.operands[at] for at in assigned_parameters(op.attributes["callee"]))
    return {at for at, parameter in enumerate(function.parameters) if parameter in assigned}
