"""Elimination, substitution and Cholesky's method, on stacks of shape [batch, rows, columns].

Each is one loop that subtracts an outer product from the whole stack. Written so, a step's gradient
needs only two vectors, and derivatives of every order come from the primitives' rules.
"""

from __future__ import annotations

from tfc.frontend.tensors.indexing import positions_along
from tfc.frontend.tensors.operators import stretch
from tfc.frontend.tensors.tensor import Tensor
from tfc.ir import dtypes, prims
from tfc.ops.iteration import for_each_index
from tfc.ops.reductions import argmax


def _subtract_outer(stack: Tensor, column: Tensor, row: Tensor) -> Tensor:
    return prims.subtract(stack, prims.dot(column, row, batch=((0,), (0,)), contract=((), ())))


def _divide_by(vectors: Tensor, divisors: Tensor) -> Tensor:
    """Each vector of a batch over its own divisor."""
    return vectors / prims.reshape(divisors, shape=(vectors.type.shape[0], 1))


def _row_numbers(stack: Tensor) -> Tensor:
    return positions_along(stack.type.shape[:2], 1)


def _swap_rows(stack: Tensor, k: Tensor, others: Tensor) -> Tensor:
    """Row `k` of each matrix, exchanged with that matrix's entry in `others`."""
    batch, rows, columns = stack.type.shape
    positions = prims.iota(size=batch, dtype=dtypes.int64) * prims.from_dim(rows) + others
    flat = prims.reshape(stack, shape=(batch * rows, columns))
    chosen, displaced = prims.gather(flat, positions, axis=0), prims.gather(stack, k, axis=1)
    flat = prims.scatter(flat, positions, displaced, axis=0, combine="replace")
    stack = prims.reshape(flat, shape=stack.type.shape)
    return prims.scatter(stack, k, chosen, axis=1, combine="replace")


def eliminate(stack: Tensor) -> tuple[Tensor, Tensor]:
    """Gaussian elimination with row pivoting. Columns beyond the square are carried along.

    Gives the upper triangles, with rounding noise below them, and each permutation's sign.
    """

    def step(k: Tensor, stack: Tensor, signs: Tensor) -> tuple[Tensor, Tensor]:
        sizes = abs(prims.gather(stack, k, axis=2))
        best = argmax(prims.select(_row_numbers(stack) >= k, sizes, prims.scalar(-1, sizes)), 1)
        stack = _swap_rows(stack, k, prims.maximum(best, k))  # NaN alone could pick an earlier row.
        row, column = prims.gather(stack, k, axis=1), prims.gather(stack, k, axis=2)
        pivots = prims.gather(row, k, axis=1)
        # Below a pivot of zero there are only zeros, and so nothing to eliminate.
        pivots = prims.select(pivots == 0, prims.scalar(1, pivots), pivots)
        factors = _divide_by(prims.masked(_row_numbers(stack) > k, column), pivots)
        return _subtract_outer(stack, factors, row), prims.select(best > k, -signs, signs)

    batch, rows, _ = stack.type.shape
    triangles, signs = for_each_index(rows, step, stack, prims.full((batch,), 1, stack))
    return triangles, signs


def substitute(triangles: Tensor, sides: Tensor, lower: bool) -> Tensor:
    """Solve `triangles @ result = sides`. The other half of each matrix is not read."""
    shape = sides.type.shape

    def step(index: Tensor, sides: Tensor) -> tuple[Tensor]:
        k = index if lower else prims.from_dim(shape[1] - 1) - index
        pending = _row_numbers(sides) > k if lower else _row_numbers(sides) < k
        column = prims.gather(triangles, k, axis=2)
        solved = _divide_by(prims.gather(sides, k, axis=1), prims.gather(column, k, axis=1))
        reduced = _subtract_outer(sides, prims.masked(pending, column), solved)
        # Zero times an infinite `solved` must not spoil the rows that are finished.
        pending = stretch(prims.reshape(pending, shape=(*shape[:2], 1)), shape)
        sides = prims.select(pending, reduced, sides)
        return (prims.scatter(sides, k, solved, axis=1, combine="replace"),)

    return for_each_index(shape[1], step, sides)[0]


def cholesky_factors(stack: Tensor) -> Tensor:
    """Lower triangles `L` with `L @ transpose(L) = stack`. The upper half is not read."""

    def step(k: Tensor, stack: Tensor) -> tuple[Tensor]:
        column = prims.masked(_row_numbers(stack) >= k, prims.gather(stack, k, axis=2))
        column = _divide_by(column, prims.sqrt(prims.gather(column, k, axis=1)))
        rest = _subtract_outer(stack, column, column)
        return (prims.scatter(rest, k, column, axis=2, combine="replace"),)

    return for_each_index(stack.type.shape[1], step, stack)[0]
