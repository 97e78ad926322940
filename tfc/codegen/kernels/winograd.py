"""3x3 convolutions in fewer multiplications.

Winograd's F(m, 3) gets an m by m patch of outputs from (m + 2)^2 products in place of 9 m^2. A task
transforms a block of patches, does one small matrix product for each point of the transform,
transforms back, and runs the kernel's epilogue. All of that stays in the task's scratch memory.
Constant weights are transformed once. Others are transformed by each task, as it needs them.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Hashable, Sequence

import numpy as np

from tfc.codegen.kernels.expressions import Expressions, odometer
from tfc.codegen.kernels.loops import Plan
from tfc.codegen.kernels.nodes import Axis, Kernel
from tfc.codegen.kernels.packing import Allocator, constant_view, pack_panels, stride
from tfc.codegen.kernels.products import emit_epilogue, round_up, size_of
from tfc.codegen.kernels.tiles import CACHE_LINE, RightOperand, Tiles, choose_tile
from tfc.codegen.llvm.flow import if_, loop, stack_memory
from tfc.codegen.llvm.values import BOOL, F32, Val, const, multiply_add, select, smaller
from tfc.ir import dims
from tfc.ir.dims import Dim

# Where the polynomials are evaluated, besides infinity. These lose fewer bits than 0, 1 and 2 do.
_POINTS = {2: (0, 1, -1), 4: (0, 0.625, -0.625, 1.5, -1.5)}
_FEWEST_CHANNELS = 32
_BLOCK_BYTES = 400 * 1024  # Of transformed inputs.
# Transformed weights are larger. Fetching one costs as much as using it for this many patches.
_PATCHES_PER_FETCH = 24
_PATCHES_PER_TRANSFORM = 8  # The same for transforming one at run time, in every block.
_ASSUMED_SIZE = 64  # Of an image whose size is not known.


@functools.cache
def transforms(size: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The matrices for inputs, weights and outputs, by the Toom-Cook construction."""
    points = np.array(_POINTS[size], np.float64)

    def evaluation(terms: int) -> np.ndarray:
        return np.vstack([np.vander(points, terms, increasing=True), np.eye(terms)[-1]])

    inputs = np.linalg.inv(evaluation(size + 2)).T.round(12)
    # Moving each row's scale to the weights leaves more ones, which cost no multiplication.
    scales = np.array([row[np.flatnonzero(row)[-1]] for row in inputs])[:, None]
    return (inputs / scales).round(9), evaluation(3) * scales, evaluation(size).T


def _combine(matrix: np.ndarray, vectors: Sequence[Val]) -> list[Val]:
    results = []
    for row in matrix:
        (factor, total), *terms = sorted(
            ((factor, vector) for factor, vector in zip(row, vectors, strict=True) if factor),
            key=lambda term: term[0] != 1,
        )
        total = total if factor == 1 else total * factor
        for factor, vector in terms:
            total = total + vector if factor == 1 else multiply_add(vector, factor, total)
        results.append(total)
    return results


def _both_ways(
    matrix: np.ndarray,
    lanes: int,
    load: Callable[[int, Val], Val],
    store: Callable[[Val, int, Val], None],
) -> None:
    """matrix @ X @ matrix.T, for a square X of vectors."""
    outputs, inputs = matrix.shape
    halfway = stack_memory(outputs * inputs * lanes * F32.size, CACHE_LINE)
    with loop(0, inputs) as x:
        for y, vector in enumerate(_combine(matrix, [load(y, x) for y in range(inputs)])):
            halfway.store(vector, (x + y * inputs) * lanes)
    with loop(0, outputs) as row:
        vectors = [halfway.load(F32, (row * inputs + x) * lanes, lanes) for x in range(inputs)]
        for column, vector in enumerate(_combine(matrix, vectors)):
            store(row, column, vector)


def _entry(numbers: np.ndarray, index: Val) -> Val:
    chosen = const(float(numbers[0]), F32)
    for at, number in enumerate(numbers[1:], 1):
        chosen = select(index == at, const(float(number), F32), chosen)
    return chosen


def _patch_size(height: Dim, width: Dim, has_constant_weights: bool) -> int | None:
    sizes = [size if isinstance(size, int) else _ASSUMED_SIZE for size in (height, width)]

    def cost(size: int) -> float:
        patches = math.prod(math.ceil(each / size) for each in sizes)
        charged = max(patches, _PATCHES_PER_FETCH)
        if not has_constant_weights:
            charged = patches + _PATCHES_PER_TRANSFORM * math.ceil(patches / _PATCHES_PER_FETCH)
        return 1.4 * (size + 2) ** 2 * charged  # With the transforms of inputs and outputs.

    best = min(_POINTS, key=cost)
    return best if cost(best) < 0.8 * 9 * math.prod(sizes) else None


def as_winograd(kernel: Kernel) -> WinogradKernel | None:
    """Recognises a convolution by its strides: a step in the window is a step in the output."""
    assert kernel.product
    (left, right), depth, (*rows, column) = kernel.product.loads, kernel.product.axes, kernel.axes
    if (
        kernel.product.dtype is not F32
        or [axis.extent for axis in depth[:-1]] != [3, 3]
        or len(rows) < 2
    ):
        return None
    fits = (
        stride(left, depth[2]) == 1
        and all(dims.at_least(axis.extent, _FEWEST_CHANNELS) for axis in (depth[2], column))
        and all(stride(right, axis) == 0 for axis in rows)
        and [stride(left, axis) for axis in rows[-2:]] == [stride(left, axis) for axis in depth[:2]]
    )
    if not (fits and dims.is_static([depth[2].extent, column.extent])):
        return None
    weights = constant_view(right, [*depth, column], [*kernel.axes, *depth])
    if weights is None and stride(right, column) != 1:
        return None
    size = _patch_size(rows[-2].extent, rows[-1].extent, weights is not None)
    return WinogradKernel(kernel, weights, size) if size else None


class WinogradKernel:
    def __init__(self, kernel: Kernel, weights: np.ndarray | None, size: int) -> None:
        assert kernel.product
        self.kernel, self.product, self.weights, self.size = kernel, kernel.product, weights, size
        self.left, self.right = self.product.loads
        *self.images, self.y, self.x, self.column = kernel.axes
        channels, filters = self.product.axes[2].extent, self.column.extent
        assert isinstance(channels, int) and isinstance(filters, int)
        self.channels, self.filters = channels, filters
        self.points = (size + 2) ** 2
        self.grid = [Axis.over(dims.ceildiv(axis.extent, size)) for axis in (self.y, self.x)]
        self.patch_count = size_of([*self.images, *self.grid])
        self.tile = tile = choose_tile(F32, self.patch_count, self.filters)
        self.row_size = round_up(self.channels, tile.lanes)
        fitting = _BLOCK_BYTES // (self.points * self.row_size * F32.size)
        self.most_patches = round_up(min(max(fitting, _PATCHES_PER_FETCH), 64), tile.rows)
        self.blocks = Axis.over(dims.ceildiv(self.patch_count, self.most_patches))
        self.panels = Axis.over(math.ceil(self.filters / tile.width))
        # The spare vector keeps the points from all falling into one set of the cache.
        self.input_step = self.most_patches * self.row_size + tile.lanes
        self.output_step = self.most_patches * tile.width + tile.lanes

    @property
    def layout(self) -> Hashable:
        assert self.weights is not None
        origin = dims.substitute(self.right.offset, dict.fromkeys(self.right.free, 0))
        return (
            "winograd",
            self.size,
            self.weights.shape,
            self.weights.strides,
            origin,
            self.tile.width,
        )

    def packed_weights(self, allocate: Allocator) -> np.ndarray:
        """For each panel, the matrix of each point."""
        assert self.weights is not None
        matrix = transforms(self.size)[1]
        points = np.kron(matrix, matrix) @ self.weights.reshape(9, -1).astype(np.float64)
        return pack_panels(
            points.astype(np.float32).reshape(1, -1, self.filters), self.tile, allocate
        )

    def plan(self) -> Plan:
        scratch = self.points * (self.input_step + self.output_step) * F32.size
        if self.weights is None:
            scratch += (self.size + 2) * self.channels * self.tile.width * F32.size
        vectors = math.ceil(self.filters / self.tile.lanes)
        work = self.patch_count * self.points * self.channels * vectors
        return Plan(size_of([self.blocks, self.panels]), work, scratch, self.emit)

    def emit(self, expressions: Expressions, begin: Val, end: Val, scratch: Val) -> None:
        tile, products = self.tile, scratch.at(self.points * self.input_step, F32)
        offsets = stack_memory(8 * tile.rows)
        for at in range(tile.rows):
            offsets.store(const(at * self.row_size), at)
        share = dims.ceildiv(self.patch_count, dims.maximum(self.blocks.extent, 1))
        size, total = (
            expressions.dim(x)
            for x in (dims.ceildiv(share, tile.rows) * tile.rows, self.patch_count)
        )
        tiles = Tiles(tile, self.patch_count, self.filters, 1, RightOperand.PACKED)
        with odometer(expressions, [self.blocks, self.panels], begin, end) as task:
            first = expressions.dim(self.blocks.symbol.dim) * size
            count = smaller(size, total - first)
            first_column = expressions.dim(self.panels.symbol.dim) * tile.width
            columns = smaller(self.filters - first_column, tile.width)
            vectors = tile.vectors_for(columns)
            width = vectors * tile.lanes
            patches = [*self.images, *self.grid]
            with (
                if_((task == begin) | (first_column == 0)),
                expressions.scope(),
                odometer(expressions, patches, first, first + count) as patch,
            ):
                self._transform_input(expressions, scratch.at((patch - first) * self.row_size, F32))
            spare = products.at(self.points * self.output_step, F32)
            with loop(0, self.points) as point:
                right = self._weights_of(expressions, point, first_column, columns, width, spare)
                with loop(0, count, tile.rows) as row:
                    left = scratch.at(point * self.input_step + row * self.row_size, F32)
                    place = products.at(point * self.output_step + row * tile.width, F32)
                    operands = left, offsets, const(1), right, width, const(self.channels)
                    height = smaller(count - row, tile.rows)
                    tiles.multiply(row, height, vectors, *operands, place, const(0, BOOL))
            with odometer(expressions, patches, first, first + count) as patch:
                self._finish(
                    expressions,
                    products.at((patch - first) * tile.width, F32),
                    first_column,
                    columns,
                )

    def _weights_of(
        self,
        expressions: Expressions,
        point: Val,
        first_column: Val,
        columns: Val,
        width: Val,
        spare: Val,
    ) -> Val:
        """A panel's matrix for one point. At run time, `spare` holds those of a row of points."""
        span, matrix_size = self.size + 2, width * self.channels
        if self.weights is not None:
            panel = first_column * (self.points * self.channels)
            return expressions.inputs[self.product].at(panel + point * matrix_size, F32)
        with if_(point % span == 0), expressions.scope():
            self._transform_weights(expressions, point / span, first_column, columns, width, spare)
        return spare.at(point % span * matrix_size, F32)

    def _transform_weights(
        self,
        expressions: Expressions,
        row: Val,
        first_column: Val,
        columns: Val,
        width: Val,
        destination: Val,
    ) -> None:
        """One row of matrix @ W @ matrix.T. All the rows at once would not stay in the cache."""
        matrix, lanes, depth = transforms(self.size)[1], self.tile.lanes, self.product.axes
        factors = [_entry(numbers, row) for numbers in matrix.T]
        with expressions.scope({axis.symbol: const(0) for axis in (self.column, *depth)}):
            weights = expressions.address(self.right)
        y_step, x_step, channel_step = (expressions.dim(stride(self.right, x)) for x in depth)

        def transform() -> None:
            column, mask = expressions.lanes.first, expressions.lanes.mask
            window, halfway = weights.at(channel * channel_step + column, F32), []
            for x in range(3):
                taps = [window.load(F32, y * y_step + x * x_step, lanes, mask) for y in range(3)]
                total = multiply_add(taps[1], factors[1], taps[0] * factors[0])
                halfway.append(multiply_add(taps[2], factors[2], total))
            for x, vector in enumerate(_combine(matrix, halfway)):
                place = (channel + x * self.channels) * width + column - first_column
                destination.store(vector, place)

        with loop(0, self.channels) as channel:
            expressions.sweep(self.column, first_column, first_column + columns, lanes, transform)

    def _transform_input(self, expressions: Expressions, destination: Val) -> None:
        lanes, span = self.tile.lanes, self.size + 2
        with expressions.scope({x.symbol: const(0) for x in (self.y, self.x, *self.product.axes)}):
            image = expressions.address(self.left)
        # A patch that hangs over the edge repeats the last pixel, for outputs that are not kept.
        (top, bottom, y_step), (left, right, x_step) = (
            map(
                expressions.dim,
                (patch.symbol.dim * self.size, axis.extent + 1, stride(self.left, axis)),
            )
            for patch, axis in zip(self.grid, (self.y, self.x), strict=True)
        )
        rows = [image.at(smaller(top + y, bottom) * y_step, F32) for y in range(span)]

        def transform() -> None:
            channel, mask = expressions.lanes.first, expressions.lanes.mask
            _both_ways(
                transforms(self.size)[0],
                lanes,
                lambda y, x: rows[y].load(
                    F32, smaller(left + x, right) * x_step + channel, lanes, mask
                ),
                lambda y, x, vector: destination.store(
                    vector, (y * span + x) * self.input_step + channel
                ),
            )

        expressions.sweep(
            Axis.over(self.channels), const(0), const(self.channels), lanes, transform
        )

    def _finish(
        self, expressions: Expressions, products: Val, first_column: Val, columns: Val
    ) -> None:
        tile, size = self.tile, self.size
        sums = stack_memory(size * size * tile.width * F32.size, CACHE_LINE)
        with loop(0, columns, tile.lanes) as at:
            _both_ways(
                transforms(size)[2],
                tile.lanes,
                lambda y, x: products.load(
                    F32, (x + y * (size + 2)) * self.output_step + at, tile.lanes
                ),
                lambda y, x, vector: sums.store(vector, (y * size + x) * tile.width + at),
            )
        top, left = (expressions.dim(patch.symbol.dim * size) for patch in self.grid)
        height, width = (
            smaller(expressions.dim(self.y.extent) - top, size),
            smaller(expressions.dim(self.x.extent) - left, size),
        )
        with (
            loop(0, height) as y,
            loop(0, width) as x,
            expressions.scope({self.y.symbol: top + y, self.x.symbol: left + x}),
        ):
            row = sums.at((y * size + x) * tile.width, F32)
            emit_epilogue(expressions, self.kernel, self.column, tile, row, first_column, columns)
