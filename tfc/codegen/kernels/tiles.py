"""The register-tiled micro-kernel that every matrix product and convolution runs on."""

from __future__ import annotations

from dataclasses import dataclass

from tfc.codegen.llvm.flow import if_, local, loop
from tfc.codegen.llvm.module import current
from tfc.codegen.llvm.routines import c_function, define_private
from tfc.codegen.llvm.values import BOOL, I32, I64, POINTER, Val, const, multiply_add
from tfc.ir import dims
from tfc.ir.dims import Dim
from tfc.ir.dtypes import DType

CACHE_LINE = 64
_MOST_ROWS = 8  # Each row needs a general register for its pointer.
_MOST_VECTORS = 4


@dataclass(frozen=True)
class Tile:
    """A block of the result that stays in registers: `rows` by `vectors` vectors."""

    dtype: DType
    rows: int
    vectors: int
    lanes: int

    @property
    def width(self) -> int:
        return self.vectors * self.lanes


def choose_tile(dtype: DType, rows: Dim, columns: Dim) -> Tile:
    """The shape that spends the fewest cycles on a row of the result."""
    target = current.function.module.target
    lanes = target.vector_bytes // max(dtype.size, 4)

    def tile(vectors: int) -> Tile:
        # One register for each vector of the right operand, and one for an element of the left.
        fitting = min((target.registers - vectors - 1) // vectors, _MOST_ROWS)
        return Tile(dtype, int(min(fitting, max(dims.bounds(rows)[1], 1))), vectors, lanes)

    def cycles(candidate: Tile) -> float:
        count = -(-columns // lanes) if isinstance(columns, int) else 12
        panels = [candidate.vectors] * (count // candidate.vectors) + [count % candidate.vectors]
        height = candidate.rows
        # Two multiply-adds issue in a cycle and take four. Loads and the loop cost a little too.
        steps = (max(height * each / 2, 4) + (height + each + 4) / 6 for each in panels if each)
        return sum(steps) / height

    return min(map(tile, range(_MOST_VECTORS, 0, -1)), key=cycles)


def micro_kernel(
    tile: Tile, total_width: int, left_step: int | None, right_step: int | None
) -> Val:
    """A function that multiplies `tile.rows` rows of the left operand by a panel of the right one.

    A step that is given here is built into the code, and the argument for it is ignored.
    """
    dtype, lanes = tile.dtype, tile.lanes

    def body(
        left: Val,
        row_offsets: Val,
        left_stride: Val,
        right: Val,
        right_stride: Val,
        depth: Val,
        totals: Val,
        accumulate: Val,
        upcoming: Val,
    ) -> None:
        rows = [left.at(row_offsets.load(I64, row), dtype) for row in range(tile.rows)]
        zero = const(0, dtype).splat(lanes)
        sums = {(row, at): local(zero) for row in range(tile.rows) for at in range(tile.vectors)}
        with loop(0, depth) as k:
            panel = right.at(k * (right_stride if right_step is None else right_step), dtype)
            columns = [panel.load(dtype, at * lanes, lanes) for at in range(tile.vectors)]
            _prefetch(upcoming.at(k * CACHE_LINE))
            along = k * (left_stride if left_step is None else left_step)
            for row, pointer in enumerate(rows):
                element = pointer.load(dtype, along).splat(lanes)
                for at, column in enumerate(columns):
                    sums[row, at].value = multiply_add(element, column, sums[row, at].value)
        # Each block of the depth starts from zero, which keeps long sums accurate.
        with if_(accumulate):
            for (row, at), total in sums.items():
                total.value += totals.load(dtype, row * total_width + at * lanes, lanes)
        for (row, at), total in sums.items():
            totals.store(total.value, row * total_width + at * lanes)

    parameters = [POINTER, POINTER, I64, POINTER, I64, I64, POINTER, BOOL, POINTER]
    cache, key = current.function.module.memo, (tile, total_width, left_step, right_step)
    if key not in cache:
        cache[key] = define_private("tile", None, parameters, body)
    return cache[key]


def _prefetch(address: Val) -> None:
    """For reading, into the second-level cache."""
    c_function("llvm.prefetch.p0", None, address, const(0, I32), const(2, I32), const(1, I32))
