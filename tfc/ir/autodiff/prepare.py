"""Makes the private copy of a function that is then differentiated."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any

import numpy as np

from tfc.ir import prims
from tfc.ir.dims import Symbol
from tfc.ir.graph import Function, Op, Region, Value
from tfc.ir.passes.refine import Expander
from tfc.ir.primitive import Effect, Primitive
from tfc.ir.rewriter import Rewriter, build_loop_body
from tfc.ir.types import Type


def prepare(
    function: Function, types: Sequence[Type], lifted: Sequence[np.ndarray], expand: Expander | None
) -> Function:
    """`function` for arguments of these types. The `lifted` constants become last parameters."""
    flattener = _Flattener(expand)

    def body(*parameters: Value) -> list[Value]:
        flattener.lifted = dict(zip(map(id, lifted), parameters[len(types) :], strict=True))
        return flattener.inline(function, parameters[: len(types)])

    every_type = [*types, *(prims.constant.infer(value=array) for array in lifted)]
    return _Hoister().rewrite(flattener.function(function.name, every_type, body))


class _Flattener(Rewriter):
    """Inlines every call that has no gradient of its own, and expands what deferred ops it can."""

    def __init__(self, expand: Expander | None) -> None:
        super().__init__()
        self.expand = expand
        self.lifted: dict[int, Value] = {}

    def apply(
        self, primitive: Primitive, operands: Sequence[Value], attributes: dict[str, Any]
    ) -> Sequence[Value]:
        if primitive is prims.constant and id(attributes["value"]) in self.lifted:
            return [self.lifted[id(attributes["value"])]]
        if primitive is prims.call and not attributes.get("gradient"):
            return self.inline(attributes["callee"], operands)
        if primitive is prims.unbox and attributes["shape"] in (None, operands[0].type.sizes):
            return operands
        expand = self.expand if primitive is prims.deferred else None
        if expand and (composed := expand(attributes["recipe"], operands, self.location)):
            pairs = zip(self.inline(composed, operands), attributes["results"], strict=True)
            return [prims.unbox(value, shape=pattern) for value, (_, pattern) in pairs]
        return super().apply(primitive, operands, attributes)


class _Hoister(Rewriter):
    """Takes out of loops the state, the reads and the rearrangements that never change.

    The loop then saves none of them, and their cotangents are rearranged once, after it.
    Arithmetic stays: outside a loop that never runs, its derivative could turn a zero into NaN.
    """

    def __init__(self) -> None:
        super().__init__()
        self.depths: dict[Value | Symbol, int] = {}
        self.loops: list[tuple[int, Op]] = []  # Those that are open, and the depth around each.
        self.requirement_count = 0

    def region(
        self, types: Sequence[Type] = (), defines: frozenset[Symbol] = frozenset()
    ) -> AbstractContextManager[Region]:
        region = Region(list(map(Value, types)), defines=defines)
        self.depths.update(dict.fromkeys([*region.parameters, *defines], len(self.regions)))
        return self.inside(region)

    def apply(
        self, primitive: Primitive, operands: Sequence[Value], attributes: dict[str, Any]
    ) -> Sequence[Value]:
        self.requirement_count += primitive is prims.require_zero
        count = self.requirement_count
        results = super().apply(primitive, operands, attributes)
        if results and results[0] not in self.depths and (op := results[0].producer):
            depth = len(self.regions) - 1
            if count == self.requirement_count:  # An op must stay behind its checks.
                depth = self._outermost_depth(op, depth)
            self.regions[depth].ops.append(self.regions[-1].ops.pop())
            self.depths.update(dict.fromkeys([*results, *op.defines], depth))
        return results

    def _outermost_depth(self, op: Op, here: int) -> int:
        rearranges = op.primitive.moves_data and op.primitive not in (
            prims.broadcast,
            prims.windows,
        )
        if not (rearranges or op.primitive in (prims.constant, prims.read)):
            return here
        used: list[Value | Symbol] = [*op.operands, *op.symbols]
        deepest = max((self.depths[item] for item in used), default=0)
        for depth, loop in self.loops:
            is_stale = op.primitive is prims.read and _may_assign(loop, op.operands[0])
            if depth >= deepest and not is_stale:
                return depth
        return here

    def copy_while(self, op: Op, operands: Sequence[Value]) -> Sequence[Value]:
        old, initial = op.attributes["body"], operands[1:]
        changing = [at for at, x in enumerate(old.parameters) if old.results[at + 1] is not x]

        def merged(state: Sequence[Value]) -> list[Value]:
            changed = dict(zip(changing, state, strict=True))
            return [changed.get(at, first) for at, first in enumerate(initial)]

        def body(*state: Value) -> list[Value]:
            self.define(old.parameters, merged(state), old.defines)
            again, *later = self.copy_ops(old)
            return [again, *(later[at] for at in changing)]

        self.loops.append((len(self.regions) - 1, op))
        state = [initial[at] for at in changing]
        region = build_loop_body(self, [value.type for value in state], body)
        self.loops.pop()
        self.location = op.location
        return merged(prims.while_(operands[0], *state, body=region))


def _may_assign(loop: Op, variable: Value) -> bool:
    """Any two variables of one type may turn out to be the same."""
    return any(
        op.operands[0].type == variable.type if op.primitive is prims.assign else not op.regions
        for op in loop.attributes["body"].walk()
        if op.effects & Effect.WRITES
    )
