"""Reductions, running totals and sorting."""

from __future__ import annotations

from typing import Any

import numpy as np

from tfc.ir import dtypes
from tfc.ir.dims import Shape
from tfc.ir.dtypes import DType
from tfc.ir.errors import DTypeError, ShapeError
from tfc.ir.primitive import Primitive, primitive
from tfc.ir.primitives import elementwise
from tfc.ir.primitives.elementwise import NUMBERS, cast, equal, masked, select
from tfc.ir.primitives.shapes import Axes, broadcast, reshape, slice_axis
from tfc.ir.primitives.sources import scalar
from tfc.ir.requirements import require, require_axes, require_dtype
from tfc.ir.types import TensorType

# What the `combine` attribute may name: each is an elementwise primitive.
COMBINERS = ("add", "multiply", "maximum", "minimum", "and", "or")


def require_combiner(combine: str, x: TensorType) -> None:
    if combine not in COMBINERS:
        raise DTypeError(f"{combine!r} is not a way to combine elements")
    require_dtype((dtypes.bool_,) if combine in ("and", "or") else NUMBERS, x)


def ufunc(combine: str) -> np.ufunc:
    rule = Primitive.registry[combine].reference_rule
    assert isinstance(rule, np.ufunc)
    return rule


def identity(combine: str, dtype: DType) -> Any:
    """The element that changes nothing when it is combined with another."""
    if combine == "maximum":
        return -np.inf if dtype.is_floating else dtype.min
    if combine == "minimum":
        return np.inf if dtype.is_floating else dtype.max
    return int(combine in ("multiply", "and"))


def _wide(x: np.ndarray) -> np.dtype[Any]:
    """References accumulate floats in float64. Integers stay as they are, and wrap."""
    return np.dtype(np.float64) if x.dtype.kind == "f" else x.dtype


@primitive()
def reduce(x: TensorType, *, axes: Axes, combine: str) -> TensorType:
    """Combine the elements along `axes`, in any order."""
    require_combiner(combine, x)
    require_axes(x, *axes)
    return x.with_shape([size for axis, size in enumerate(x.shape) if axis not in axes])


@reduce.reference
def reduce_array(x: np.ndarray, *, axes: Axes, combine: str) -> np.ndarray:
    initial = identity(combine, dtypes.BY_NUMPY[x.dtype])
    return ufunc(combine).reduce(x, axes, _wide(x), initial=initial)


@reduce.symbolic
def _(x: np.ndarray, *, axes: Axes, combine: str) -> Any:
    return {"add": np.sum, "multiply": np.prod}.get(combine, lambda *_: None)(x, axes)


def spread(reduced: Any, shape: Shape, axes: Axes) -> Any:
    """Stretch the result of a reduction back over `axes`."""
    kept = tuple(1 if axis in axes else size for axis, size in enumerate(shape))
    return broadcast(reshape(reduced, shape=kept), shape=shape)


@reduce.gradient
def _(dy: Any, y: Any, x: Any, *, axes: Axes, combine: str) -> tuple[Any]:
    def back(reduced: Any) -> Any:
        return spread(reduced, x.type.shape, axes)

    def count(condition: Any) -> Any:
        return reduce(cast(condition, dtype=x.type.dtype), axes=axes, combine="add")

    if combine == "add":
        return (back(dy),)
    if combine == "multiply":
        # The product of the others, without dividing by a zero.
        is_zero = equal(x, scalar(0, x))
        nonzero = select(is_zero, scalar(1, x), x)
        others = back(reduce(nonzero, axes=axes, combine=combine)) / nonzero
        other_zeros = back(count(is_zero)) - cast(is_zero, dtype=x.type.dtype)
        return (masked(equal(other_zeros, scalar(0, x)), back(dy) * others),)
    chosen = equal(x, back(y))  # Ties share the gradient.
    return (cast(chosen, dtype=x.type.dtype) * back(dy / count(chosen)),)


@primitive()
def unbroadcast(x: TensorType, *, shape: Shape) -> TensorType:
    """The transpose of `broadcast`: sums over the axes along which `shape` would be stretched."""
    require_dtype(NUMBERS, x)
    if len(shape) > x.rank:
        raise ShapeError(f"cannot sum a tensor of rank {x.rank} to rank {len(shape)}")
    for size, source in zip(reversed(shape), reversed(x.shape), strict=False):
        require([size - source, size - 1], "cannot sum the shape ", x.shape, " to ", shape)
    return x.with_shape(shape)


@unbroadcast.reference
def _(x: np.ndarray, *, shape: Axes) -> np.ndarray:
    padded = (1,) * (x.ndim - len(shape)) + shape
    axes = tuple(axis for axis, size in enumerate(padded) if size != x.shape[axis])
    return x.sum(axes, _wide(x)).reshape(shape) if axes else x.reshape(shape)


unbroadcast.gradient(lambda dy, y, x, *, shape: (broadcast(dy, shape=x.type.shape),))


@primitive()
def cumulative(x: TensorType, *, axis: int, combine: str) -> TensorType:
    """The running total along `axis`, each element included."""
    require_combiner(combine, x)
    require_axes(x, axis)
    return x


cumulative.reference(lambda x, *, axis, combine: ufunc(combine).accumulate(x, axis, _wide(x)))


def reverse(x: Any, axis: int) -> Any:
    size = x.type.shape[axis]
    return slice_axis(x, axis, size - 1, size, -1)


@cumulative.gradient
def _(dy: Any, y: Any, x: Any, *, axis: int, combine: str) -> tuple[Any]:
    def running(z: Any, how: str = "add") -> Any:
        return cumulative(z, axis=axis, combine=how)

    def sum_of_later(z: Any) -> Any:
        return reverse(running(reverse(z, axis)), axis)

    if combine == "add":
        return (sum_of_later(dy),)
    if combine != "multiply":
        raise LookupError(f"A running {combine} has no gradient.")
    # The first zero counts as one for its own gradient. Everything after it gets none.
    is_zero = equal(x, scalar(0, x))
    zeros_so_far = running(cast(is_zero, dtype=dtypes.int32))
    is_first = elementwise.and_(is_zero, equal(zeros_so_far, scalar(1, zeros_so_far)))
    at_first = sum_of_later(dy * running(select(is_first, scalar(1, x), x), combine))
    return (select(is_first, at_first, sum_of_later(dy * y) / select(is_zero, scalar(1, x), x)),)


@primitive()
def sort(x: TensorType) -> TensorType:
    """The positions that put the last axis in ascending order. Stable, and NaN comes last."""
    require_dtype((*NUMBERS, dtypes.string), x)
    require_axes(x, x.rank - 1)
    return TensorType(dtypes.int64, x.shape)


sort.reference(lambda x: np.argsort(x, kind="stable"))
