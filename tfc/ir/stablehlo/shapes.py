"""Sources of tensors, and the primitives that rearrange elements."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from tfc.ir import dims, prims
from tfc.ir.dims import Shape
from tfc.ir.dtypes import DType
from tfc.ir.errors import ShapeError
from tfc.ir.stablehlo.items import Hollow
from tfc.ir.stablehlo.rules import RULES, ExportError, exports
from tfc.ir.stablehlo.scope import Scope, static
from tfc.ir.stablehlo.writer import Sizes, Term, integers
from tfc.ir.types import Pattern

RULES[prims.transpose] = Scope.transpose
RULES[prims.stop_gradient] = lambda scope, x: x
RULES[prims.broadcast] = lambda scope, x, *, shape: scope.broadcast(x, scope.shape)
RULES[prims.ravel] = lambda scope, x: scope.reshape(x, [math.prod(x.shape)])
RULES[prims.reshape_like] = lambda scope, x, model: scope.reshape(x, model.shape)
RULES[prims.iota] = lambda scope, *, size, dtype: scope.iota(scope.shape, 0, dtype)


@exports(prims.constant)
def constant(scope: Scope, *, value: np.ndarray) -> Term:
    return scope.constant(value)


@exports(prims.sizes)
def sizes(scope: Scope, *, values: Shape, shape: Sizes, dtype: DType) -> Term:
    vector = concatenate(scope, *(scope.reshape(scope.dim(x), [1]) for x in values), axis=0)
    return scope.reshape(scope.convert(vector, dtype), shape)


@exports(prims.reshape)
def reshape(scope: Scope, x: Term | Hollow, *, shape: Shape) -> Term:
    if isinstance(x, Hollow) and dims.product(shape) != math.prod(x.term.shape):
        raise x.error
    return scope.reshape(x.term if isinstance(x, Hollow) else x, scope.shape)


@exports(prims.concatenate)
def concatenate(scope: Scope, *pieces: Term, axis: int) -> Term:
    shape = list(pieces[0].shape)
    shape[axis] = sum(piece.shape[axis] for piece in pieces)
    return scope.emit("concatenate", pieces, shape, dimension=f"{axis} : i64")


@exports(prims.unbox)
def unbox(scope: Scope, x: Term | Hollow, *, shape: Pattern) -> Term | Hollow:
    if isinstance(x, Hollow):
        return x.term if shape == x.term.shape else x
    if shape is not None and not dims.is_static(size for size in shape if size is not None):
        scope.skip_check()
        shape = tuple(size if isinstance(size, int) else None for size in shape)
    try:
        prims.require_pattern(x.shape, shape)
    except ShapeError as error:
        raise ExportError(f"this fails whenever it runs: {error}") from None
    return x


class _Strided:
    """A slice as a dense box, which starts at its lowest element and runs forward."""

    def __init__(self, starts: Shape, sizes: Sizes, steps: Shape) -> None:
        strides = static(steps, "its step")
        self.backward = [axis for axis, step in enumerate(strides) if step < 0]
        self.strides = [abs(step) for step in strides]
        reaches = [(size - 1) * step for size, step in zip(sizes, strides, strict=True)]
        self.spans = [abs(reach) + 1 for reach in reaches]
        self.corner: list[Any] = [x + min(far, 0) for x, far in zip(starts, reaches, strict=True)]

    def turn(self, scope: Scope, x: Term) -> Term:
        if not self.backward:
            return x
        return scope.emit("reverse", [x], dimensions=integers(self.backward))


@exports(prims.slice_)
def slice_(scope: Scope, x: Term, *, starts: Shape, sizes: Shape, steps: Shape) -> Term:
    box = _Strided(starts, scope.shape, steps)
    corner = box.corner
    if not dims.is_static(corner):
        operands = [x, *map(scope.dim, corner)]
        x = scope.emit("dynamic_slice", operands, box.spans, slice_sizes=integers(box.spans))
        corner = [0] * x.rank
    x = scope.emit(
        "slice",
        [x],
        scope.shape,
        start_indices=integers(corner),
        limit_indices=integers(map(sum, zip(corner, box.spans, strict=True))),
        strides=integers(box.strides),
    )
    return box.turn(scope, x)


@exports(prims.pad)
def pad(scope: Scope, x: Term, fill: Term, *, starts: Shape, steps: Shape, shape: Shape) -> Term:
    if 0 in x.shape:
        return scope.broadcast(fill, scope.shape)
    box = _Strided(starts, x.shape, steps)
    is_fixed = dims.is_static(box.corner)
    corner, outer = (box.corner, scope.shape) if is_fixed else ([0] * x.rank, tuple(box.spans))
    padded = scope.emit(
        "pad",
        [box.turn(scope, x), fill],
        outer,
        edge_padding_low=integers(corner),
        edge_padding_high=integers(np.subtract(outer, corner) - box.spans),
        interior_padding=integers(stride - 1 for stride in box.strides),
    )
    if is_fixed:
        return padded
    operands = [scope.broadcast(fill, scope.shape), padded, *map(scope.dim, box.corner)]
    return scope.emit("dynamic_update_slice", operands)
