"""Moves work that only one branch needs into that branch."""

from __future__ import annotations

from tfc.ir import prims
from tfc.ir.graph import Function, Op, Region, Value
from tfc.ir.rewriter import Rewriter


def _sinkable(region: Region) -> dict[Region, list[Op]]:
    """For each branch of a `cond` in `region`, the earlier ops that serve nothing else."""
    users: dict[Value, set[Region]] = {result: {region} for result in region.results}
    found: dict[Region, list[Op]] = {}
    for op in reversed(region.ops):
        places = set().union(*(users.get(result, ()) for result in op.results))
        can_move = len(places) == 1 and not (op.effects or op.defines or op.regions)
        home = places.pop() if can_move else region
        if home is not region:
            found.setdefault(home, []).insert(0, op)
        for value in op.operands:
            users.setdefault(value, set()).add(home)
        for inner in op.regions:
            for value in inner.captures:
                users.setdefault(value, set()).add(inner if op.primitive is prims.cond else region)
    # Scalars cost next to nothing, and outside they leave the branch short enough to be a select.
    return {branch: ops for branch, ops in found.items() if any(map(_computes_tensor, ops))}


def _computes_tensor(op: Op) -> bool:
    return any(getattr(operand.type, "sizes", ()) != () for operand in op.operands)


class _Sinker(Rewriter):
    def __init__(self) -> None:
        super().__init__()
        self.arrivals: dict[Region, list[Op]] = {}

    def copy_ops(self, region: Region) -> list[Value]:
        whole = Region(ops=[*self.arrivals.get(region, ()), *region.ops], results=region.results)
        departures = _sinkable(whole)
        self.arrivals |= departures
        leaving = {op for ops in departures.values() for op in ops}
        whole.ops = [op for op in whole.ops if op not in leaving]
        return super().copy_ops(whole)


def sink_into_branches(function: Function) -> Function:
    has_branches = any(op.primitive is prims.cond for op in function.body.walk())
    return _Sinker().rewrite(function) if has_branches else function
