"""Gather, scatter and sort."""

from __future__ import annotations

import math

from tfc.ir import dtypes, prims
from tfc.ir.stablehlo.rules import exports
from tfc.ir.stablehlo.scope import Scope
from tfc.ir.stablehlo.writer import Term, integers


def _other_axes(x: Term, indices: Term, axis: int) -> list[int]:
    """Where the axes of `x` that are not indexed stand among the gathered ones."""
    return [*range(axis), *range(axis + indices.rank, x.rank - 1 + indices.rank)]


def take(scope: Scope, x: Term, indices: Term, axis: int) -> Term:
    """StableHLO's own gather, which moves an index that is out of range to the nearest end."""
    before, after = x.shape[:axis], x.shape[axis + 1 :]
    return scope.emit(
        "gather",
        [x, indices],
        (*before, *indices.shape, *after),
        dimension_numbers=(
            f"#stablehlo.gather<offset_dims = {_other_axes(x, indices, axis)}, "
            f"collapsed_slice_dims = [{axis}], start_index_map = [{axis}], "
            f"index_vector_dim = {indices.rank}>"
        ),
        slice_sizes=integers((*before, 1, *after)),
    )


@exports(prims.gather)
def gather(scope: Scope, x: Term, indices: Term, *, axis: int) -> Term:
    if 0 in x.shape:
        return scope.full((*x.shape[:axis], *indices.shape, *x.shape[axis + 1 :]), 0, x.dtype)
    taken = take(scope, x, indices, axis)
    inside = scope.apply(
        "and", scope.compare(indices, "GE", 0), scope.compare(indices, "LT", x.shape[axis])
    )
    return scope.select(scope.broadcast(inside, taken.shape, axis), taken, 0)


@exports(prims.scatter)
def scatter(
    scope: Scope, x: Term, indices: Term, updates: Term, *, axis: int, combine: str
) -> Term:
    if 0 in x.shape or 0 in updates.shape:
        return x
    if combine == "replace" and math.prod(indices.shape) > 1:
        indices = _last_of_each(scope, indices, x.shape[axis])
    return scope.emit(
        "scatter",
        [x, indices, updates],
        blocks=[scope.combiner(combine, x.dtype)],
        scatter_dimension_numbers=(
            f"#stablehlo.scatter<update_window_dims = {_other_axes(x, indices, axis)}, "
            f"inserted_window_dims = [{axis}], scatter_dims_to_operand_dims = [{axis}], "
            f"index_vector_dim = {indices.rank}>"
        ),
    )


def _last_of_each(scope: Scope, indices: Term, size: int) -> Term:
    """Puts each index that a later one repeats out of range: StableHLO scatters in any order."""
    order = scope.reshape(scope.iota([math.prod(indices.shape)], 0, dtypes.int64), indices.shape)
    blank = scope.full([size], -1, dtypes.int64)
    latest = scatter(scope, blank, indices, order, axis=0, combine="maximum")
    return scope.select(scope.compare(take(scope, latest, indices, 0), "EQ", order), indices, -1)


@exports(prims.sort)
def sort(scope: Scope, x: Term) -> Term:
    def precedes(a: Term, b: Term, *positions: Term) -> list[Term]:
        less = scope.compare(a, "LT", b)
        if not a.dtype.is_floating:
            return [less]
        before_nan = scope.apply("and", scope.compare(a, "EQ", a), scope.compare(b, "NE", b))
        return [scope.apply("or", less, before_nan)]

    operands = [x, scope.iota(x.shape, x.rank - 1, dtypes.int64)]
    order = scope.block([Term("", each.dtype, ()) for each in operands for _ in "ab"], precedes)
    last = f"{x.rank - 1} : i64"
    return scope.emit_many("sort", operands, operands, [order], dimension=last, is_stable="true")[1]
