"""The CPU code for a kernel with a matrix product: cache blocks around the micro-kernel.

A task is one panel of columns for a block of rows. The left operand is read where it lies, through
a table of row offsets, so a convolution needs no copy of its windows. The right operand is packed
into panels: once and for all if it is a constant, and otherwise by each task. The rest of the
kernel, its epilogue, runs on each tile while that is still in the first-level cache.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace

import numpy as np

from tfc.codegen.kernels.access import linear_offset
from tfc.codegen.kernels.expressions import Expressions, odometer
from tfc.codegen.kernels.loops import Plan, merged_loops
from tfc.codegen.kernels.nodes import Axis, Kernel, Load, merge_axes, stride_along
from tfc.codegen.kernels.tiles import CACHE_LINE, choose_tile, micro_kernel
from tfc.codegen.kernels.widths import loop_width
from tfc.codegen.llvm.flow import if_, local, loop
from tfc.codegen.llvm.values import BOOL, I64, Val, call, const, select, smaller
from tfc.ir import dims, prims
from tfc.ir.dims import Dim

_PANEL_BYTES = 64 * 1024  # Of the right operand, for one block of the depth.
_BLOCK_ROWS = 256
_BLOCK_ROWS_IF_FEW_PANELS = 48


def _stride(load: Load, axis: Axis) -> Dim:
    stride = stride_along(load.offset, axis.symbol)
    assert stride is not None
    return stride


def _size(axes: Sequence[Axis]) -> Dim:
    return dims.product(axis.extent for axis in axes)


def _static(dim: Dim) -> int | None:
    return dim if isinstance(dim, int) else None


class ProductKernel:
    def __init__(self, kernel: Kernel) -> None:
        assert kernel.product
        self.kernel, self.product = kernel, kernel.product
        left, right = self.product.operands
        assert isinstance(left, Load) and isinstance(right, Load)
        self.left, self.right, self.dtype = left, right, self.product.dtype
        (*outer, self.column), self.dropped = merged_loops(kernel)
        self.rows = [axis for axis in outer if _stride(right, axis) == 0]
        self.batch = [axis for axis in outer if axis not in self.rows]
        *self.segments, self.depth = merge_axes(self.product.axes, [left, right], frozenset())
        kept = {axis.symbol for axis in (*self.segments, self.depth)}
        self.dropped |= {x.symbol: const(0) for x in self.product.axes if x.symbol not in kept}

        self.row_count = _size(self.rows)
        self.tile = tile = choose_tile(self.dtype, self.row_count, self.column.extent)
        self.panels = Axis.over(dims.ceildiv(self.column.extent, tile.width))
        few_panels = dims.at_least(3, self.panels.extent * _size(self.batch))
        most_rows = (
            _BLOCK_ROWS_IF_FEW_PANELS if few_panels and self.weights is not None else _BLOCK_ROWS
        )
        self.most_rows = -(-most_rows // tile.rows) * tile.rows
        self.blocks = Axis.over(dims.ceildiv(self.row_count, self.most_rows))
        most_depth = _PANEL_BYTES // (tile.width * self.dtype.size)
        self.depth_block = most_depth
        if isinstance(self.depth.extent, int) and self.depth.extent:
            self.depth_block = -(-self.depth.extent // -(-self.depth.extent // most_depth))

    @functools.cached_property
    def weights(self) -> np.ndarray | None:
        """The right operand as [*batch, *depth, columns], if it is known now."""
        producer = self.right.source and self.right.source.producer
        axes = [*self.batch, *self.segments, self.depth, self.column]
        shape: Any
        strides: Any
        shape, strides = (
            [axis.extent for axis in axes],
            [_stride(self.right, axis) for axis in axes],
        )
        origin: Any = self._origin
        if not (producer and producer.primitive is prims.constant):
            return None
        if not dims.is_static([*shape, *strides, origin]) or 0 in shape or 0 in strides:
            return None
        flat = np.ascontiguousarray(producer.attributes["value"]).ravel()
        ends = [
            origin + sum(pick(0, (n - 1) * step) for n, step in zip(shape, strides, strict=True))
            for pick in (min, max)
        ]
        if ends[0] < 0 or ends[1] >= flat.size:  # A requirement fails before the kernel runs.
            return None
        steps = [stride * flat.itemsize for stride in strides]
        return np.lib.stride_tricks.as_strided(flat[origin:], shape, steps, writeable=False)

    @property
    def layout(self) -> Hashable:
        """Tells one packing of a constant from another."""
        axes = [*self.batch, *self.segments, self.depth, self.column]
        walk = tuple((axis.extent, _stride(self.right, axis)) for axis in axes)
        return walk, len(self.batch), self._origin, self.tile.width

    @property
    def _origin(self) -> Dim:
        loops = [*self.kernel.axes, *self.product.axes]
        return dims.substitute(self.right.offset, {axis.symbol: 0 for axis in loops})

    def packed_weights(self) -> np.ndarray:
        """For each batch, the panels one after another. The last is only as wide as it must be."""
        assert self.weights is not None
        columns, tile = self.weights.shape[-1], self.tile
        matrices = self.weights.reshape(
            math.prod(self.weights.shape[: len(self.batch)]), -1, columns
        )
        panels = []
        for start in range(0, columns, tile.width):
            panel = matrices[..., start : start + tile.width]
            if missing := -panel.shape[-1] % tile.lanes:
                panel = np.pad(panel, [(0, 0), (0, 0), (0, missing)])
            panels.append(panel.reshape(len(matrices), -1))
        size = sum(panel.nbytes for panel in panels)
        memory = np.empty(size + CACHE_LINE, np.uint8)  # No vector may straddle two cache lines.
        packed = memory[-memory.ctypes.data % CACHE_LINE :][:size].view(self.dtype.numpy)
        return np.concatenate(panels, axis=1, out=packed.reshape(len(matrices), -1))

    def plan(self) -> Plan:
        tile, size = self.tile, self.dtype.size
        self.table_bytes = -(-self.most_rows * 8 // CACHE_LINE) * CACHE_LINE
        self.totals_bytes = self.most_rows * tile.width * size
        packing = 0 if self.weights is not None else self.depth_block * tile.width * size
        scratch = self.table_bytes * (1 + len(self.rows)) + self.totals_bytes + packing
        vectors = _size(self.batch) * dims.ceildiv(self.column.extent, tile.lanes)
        # With few rows, the time goes into reading the right operand.
        work = vectors * (self.row_count + 3) * (_size([*self.segments, self.depth]) + 4)
        return Plan(_size([*self.batch, self.blocks, self.panels]), work, scratch, self.emit)

    def emit(self, expressions: Expressions, begin: Val, end: Val, scratch: Val) -> None:
        tile = self.tile
        block_size = (
            dims.ceildiv(
                dims.ceildiv(self.row_count, dims.maximum(self.blocks.extent, 1)), tile.rows
            )
            * tile.rows
        )
        with expressions.scope(self.dropped):
            size, row_count = expressions.dim(block_size), expressions.dim(self.row_count)
            with odometer(expressions, [*self.batch, self.blocks, self.panels], begin, end) as task:
                first_row = expressions.dim(self.blocks.symbol.dim) * size
                rows = smaller(size, row_count - first_row)
                panel = expressions.dim(self.panels.symbol.dim)
                with if_(rows > 0):
                    with if_((task == begin) | (panel == 0)):
                        self._tabulate_rows(expressions, first_row, rows, scratch)
                    self._emit_panel(expressions, panel * tile.width, rows, scratch)

    def _table(self, scratch: Val, number: int) -> Val:
        """Table 0 has each row's offset in the left operand. The others have its coordinates."""
        return scratch.at(number * self.table_bytes)

    def _tabulate_rows(
        self, expressions: Expressions, first: Val, count: Val, scratch: Val
    ) -> None:
        offset = sum(_stride(self.left, axis) * axis.symbol.dim for axis in self.rows)
        with odometer(expressions, self.rows, first, first + count) as row:
            for number, formula in enumerate([offset, *(axis.symbol.dim for axis in self.rows)]):
                self._table(scratch, number).store(expressions.dim(formula), row - first)
        with loop(count, (count + (self.tile.rows - 1)) / self.tile.rows * self.tile.rows) as spare:
            scratch.store(scratch.load(I64, count - 1), spare)  # A last tile repeats the last row.

    def _emit_panel(
        self, expressions: Expressions, first_column: Val, rows: Val, scratch: Val
    ) -> None:
        tile, dtype = self.tile, self.dtype
        totals = self._table(scratch, 1 + len(self.rows))
        columns = smaller(expressions.dim(self.column.extent) - first_column, tile.width)
        vectors = (columns + (tile.lanes - 1)) / tile.lanes
        # There is always one block, so that a sum of nothing still gives zeros.
        blocks = Axis.over(dims.maximum(dims.ceildiv(self.depth.extent, self.depth_block), 1))
        steps = dims.maximum(_size([*self.segments, blocks]), 1)
        depth = expressions.dim(self.depth.extent * dims.minimum(_size(self.segments), 1))
        last_step, left_step = expressions.dim(steps - 1), _stride(self.left, self.depth)
        left_stride = expressions.dim(left_step)

        with odometer(expressions, [*self.segments, blocks], const(0), last_step + 1) as step:
            first_k = expressions.dim(blocks.symbol.dim) * self.depth_block
            count = smaller(depth - first_k, self.depth_block)
            with expressions.scope(
                {self.depth.symbol: first_k} | {x.symbol: const(0) for x in self.rows}
            ):
                left = expressions.inputs[self.left.source].at(
                    expressions.dim(self.left.offset), dtype
                )
            if self.weights is None:
                packing = totals.at(self.totals_bytes)
                right, right_stride = self._pack(
                    expressions, first_k, count, first_column, columns, packing
                )
            else:
                right, right_stride = self._packed(expressions, first_k, first_column, vectors)
            multiply = self._micro_kernels(vectors, _static(left_step))
            next_block = right.at(count * right_stride, dtype)

            with loop(0, rows, tile.rows) as row:
                height = smaller(rows - row, tile.rows)
                place = totals if steps == 1 else totals.at(row * tile.width, dtype)
                # The first few tiles each fetch a part of the weights that come next.
                ahead = row / tile.rows * CACHE_LINE
                is_useful = (ahead < tile.width * dtype.size) & const(
                    self.weights is not None, BOOL
                )
                upcoming = select(is_useful, next_block.at(ahead * count), right)
                operands = left, scratch.at(row, I64), left_stride, right, right_stride, count
                call(multiply(height), [*operands, place, step > 0, upcoming])
                with if_(step == last_step), loop(0, height) as at:
                    sums = place.at(at * tile.width - first_column, dtype)
                    self._emit_epilogue(expressions, scratch, row + at, sums, first_column, columns)

    def _packed(
        self, expressions: Expressions, first_k: Val, first_column: Val, vectors: Val
    ) -> tuple[Val, Val]:
        def flattened(axes: Sequence[Axis]) -> Dim:
            return linear_offset([x.symbol.dim for x in axes], tuple(x.extent for x in axes))

        lanes, whole_depth = self.tile.lanes, _size([*self.segments, self.depth])
        batch_size = whole_depth * dims.ceildiv(self.column.extent, lanes) * lanes
        k = expressions.dim(flattened(self.segments) * self.depth.extent) + first_k
        offset = expressions.dim(flattened(self.batch) * batch_size) + first_column * whole_depth
        stride = vectors * lanes
        return expressions.inputs[self.product].at(offset + k * stride, self.dtype), stride

    def _pack(
        self,
        expressions: Expressions,
        first_k: Val,
        count: Val,
        first_column: Val,
        columns: Val,
        packing: Val,
    ) -> tuple[Val, Val]:
        """A panel's address and its stride. One tile alone reads a whole panel where it lies."""
        tile, dtype = self.tile, self.dtype
        pointer, stride = local(packing), local(tile.width)
        in_place = const(0, BOOL)
        if _stride(self.right, self.column) == 1 and not dims.at_least(
            self.row_count, tile.rows + 1
        ):
            in_place = (expressions.dim(self.row_count) <= tile.rows) & (columns == tile.width)
            with (
                if_(in_place),
                expressions.scope({self.depth.symbol: first_k, self.column.symbol: first_column}),
            ):
                pointer.value = expressions.inputs[self.right.source].at(
                    expressions.dim(self.right.offset), dtype
                )
                stride.value = expressions.dim(_stride(self.right, self.depth))
        with (
            if_(~in_place),
            loop(0, count) as k,
            expressions.scope({self.depth.symbol: first_k + k}),
        ):
            row = packing.at(k * tile.width - first_column, dtype)

            def copy() -> None:
                # Lanes past the last column are stored too, as zeros, so no garbage slows the sums.
                row.store(expressions.load(self.right).splat(tile.lanes), expressions.lanes.first)

            expressions.sweep(self.column, first_column, first_column + columns, tile.lanes, copy)
        return pointer.value, stride.value

    def _micro_kernels(self, vectors: Val, left_step: int | None) -> Callable[[Val], Val]:
        """Picks, for a tile's height, the smallest micro-kernel that covers it."""
        tile, column_count = self.tile, _static(self.column.extent)
        if column_count is None:
            widths = {1, min(2, tile.vectors), tile.vectors}
        else:
            total = -(-column_count // tile.lanes)
            widths = {min(total, tile.vectors), total % tile.vectors} - {0} or {1}
        if isinstance(self.row_count, int):
            heights = {tile.rows, self.row_count % tile.rows} - {0}
        else:
            heights = {1, min(2, tile.rows), min(4, tile.rows), tile.rows}

        def variant(height: int, width: int) -> Val:
            right_step = None if self.weights is None else width * tile.lanes
            shape = replace(tile, rows=height, vectors=width)
            return micro_kernel(shape, tile.width, left_step, right_step)

        by_height = {
            height: _smallest(vectors, {width: variant(height, width) for width in sorted(widths)})
            for height in sorted(heights)
        }
        return lambda height: _smallest(height, by_height)

    def _emit_epilogue(
        self,
        expressions: Expressions,
        scratch: Val,
        row: Val,
        sums: Val,
        first_column: Val,
        columns: Val,
    ) -> None:
        def finish() -> None:
            _, first, width, _, _ = expressions.lanes
            expressions.known[self.product] = sums.load(self.dtype, first, width)
            expressions.value(self.kernel.body)

        width = min(loop_width(self.kernel, self.column), self.tile.lanes)
        coordinates = {
            axis.symbol: self._table(scratch, 1 + number).load(I64, row)
            for number, axis in enumerate(self.rows)
        }
        with expressions.scope(coordinates):
            expressions.hoist(self.kernel.body)
            expressions.sweep(self.column, first_column, first_column + columns, width, finish)


def _smallest(needed: Val, choices: dict[int, Val]) -> Val:
    *smaller_ones, (_, chosen) = sorted(choices.items(), key=lambda choice: choice[0])
    for size, choice in reversed(smaller_ones):
        chosen = select(needed <= size, choice, chosen)
    return chosen
