"""Reductions and running totals.

`axis` is one axis, a list of them, or None for all. `keepdims` leaves each with size 1.
"""

from __future__ import annotations

from typing import Any

from tfc.frontend.composing.composite import op
from tfc.frontend.composing.static import normalize_axes, normalize_axis
from tfc.frontend.tensors.conversion import convert_to_tensor
from tfc.frontend.tensors.indexing import positions_along
from tfc.frontend.tensors.tensor import Tensor
from tfc.ir import dims, dtypes, prims
from tfc.ir.dtypes import DType, as_dtype
from tfc.ir.requirements import require_at_least, require_dtype
from tfc.ir.types import TensorType
from tfc.ops.casts import cast
from tfc.ops.elementwise import as_floats, is_finite


def _reduce(value: Any, axis: Any, keepdims: bool, combine: str) -> Tensor:
    x = convert_to_tensor(value, dtype_hint=dtypes.bool_ if combine in ("and", "or") else None)
    if axis is None and x.type.sizes is None and not keepdims:
        x = prims.ravel(x)  # The result is a scalar whatever the rank, so nothing is deferred.
    axes = normalize_axes(axis, x.type.rank)
    prims.require_combiner(combine, x.type)
    result = prims.reduce(x, axes=tuple(sorted(axes)), combine=combine) if axes else x
    if keepdims:
        shape = tuple(1 if at in axes else size for at, size in enumerate(x.type.shape))
        return prims.reshape(result, shape=shape)
    return result


def index_dtype(dtype: Any) -> DType:
    """The dtype that the user asks indices or counts to have."""
    return require_dtype(dtypes.INTEGERS, TensorType(as_dtype(dtype), ()))


@op("math.reduce_sum")
def reduce_sum(
    input_tensor: Any, axis: Any = None, keepdims: bool = False, name: str | None = None
) -> Tensor:
    """The sum along `axis`, or of everything. Integers wrap."""
    return _reduce(input_tensor, axis, keepdims, "add")


@op("math.reduce_prod")
def reduce_prod(
    input_tensor: Any, axis: Any = None, keepdims: bool = False, name: str | None = None
) -> Tensor:
    """The product along `axis`, or of everything."""
    return _reduce(input_tensor, axis, keepdims, "multiply")


@op("math.reduce_max")
def reduce_max(
    input_tensor: Any, axis: Any = None, keepdims: bool = False, name: str | None = None
) -> Tensor:
    """The largest element along `axis`. Of none, it is -inf or the lowest integer."""
    return _reduce(input_tensor, axis, keepdims, "maximum")


@op("math.reduce_min")
def reduce_min(
    input_tensor: Any, axis: Any = None, keepdims: bool = False, name: str | None = None
) -> Tensor:
    """The smallest element along `axis`. Of none, it is inf or the highest integer."""
    return _reduce(input_tensor, axis, keepdims, "minimum")


@op("math.reduce_all")
def reduce_all(
    input_tensor: Any, axis: Any = None, keepdims: bool = False, name: str | None = None
) -> Tensor:
    """Whether every element along `axis` is true."""
    return _reduce(input_tensor, axis, keepdims, "and")


@op("math.reduce_any")
def reduce_any(
    input_tensor: Any, axis: Any = None, keepdims: bool = False, name: str | None = None
) -> Tensor:
    """Whether some element along `axis` is true."""
    return _reduce(input_tensor, axis, keepdims, "or")


@op("math.reduce_mean")
def reduce_mean(
    input_tensor: Any, axis: Any = None, keepdims: bool = False, name: str | None = None
) -> Tensor:
    """The mean along `axis`, or of everything. That of integers is rounded toward zero."""
    x = convert_to_tensor(input_tensor)
    require_dtype(prims.NUMBERS, x.type)
    wide = _summing_dtype(x.dtype)
    count = dims.product(x.type.shape[at] for at in normalize_axes(axis, x.type.rank))
    total = reduce_sum(cast(x, wide), axis, keepdims)
    return cast(prims.divide(total, cast(prims.from_dim(count), wide)), x.dtype)


def _summing_dtype(dtype: DType) -> DType:
    """A dtype in which a sum does not overflow where the mean would not."""
    if dtype.is_integer:
        return dtypes.uint64 if dtype.is_unsigned else dtypes.int64
    return dtypes.float32 if dtype is dtypes.float16 else dtype


@op("math.reduce_variance")
def reduce_variance(
    input_tensor: Any, axis: Any = None, keepdims: bool = False, name: str | None = None
) -> Tensor:
    """The mean squared distance from the mean, along `axis`."""
    x = as_floats(input_tensor)
    deviation = x - reduce_mean(x, axis, keepdims=True)
    return reduce_mean(deviation * deviation, axis, keepdims)


@op("math.reduce_std")
def reduce_std(
    input_tensor: Any, axis: Any = None, keepdims: bool = False, name: str | None = None
) -> Tensor:
    """The square root of `reduce_variance`."""
    return prims.sqrt(reduce_variance(input_tensor, axis, keepdims))


@op("math.reduce_euclidean_norm")
def reduce_euclidean_norm(
    input_tensor: Any, axis: Any = None, keepdims: bool = False, name: str | None = None
) -> Tensor:
    """The square root of the sum of squares along `axis`."""
    x = as_floats(input_tensor)
    squares = reduce_sum(x * x, axis, keepdims)
    nonzero = squares != 0  # The root of zero would make the gradient NaN rather than zero.
    return prims.masked(nonzero, prims.sqrt(prims.select(nonzero, squares, prims.scalar(1, x))))


@op("math.reduce_logsumexp")
def reduce_logsumexp(
    input_tensor: Any, axis: Any = None, keepdims: bool = False, name: str | None = None
) -> Tensor:
    """`log(sum(exp(x)))` along `axis`, without overflow."""
    x = as_floats(input_tensor)
    peak = reduce_max(prims.stop_gradient(x), axis, keepdims=True)
    shift = prims.masked(is_finite(peak), peak)
    result = prims.log(reduce_sum(prims.exp(x - shift), axis, keepdims))
    return result + prims.reshape(shift, shape=result.type.shape)


@op("math.count_nonzero")
def count_nonzero(
    input: Any,
    axis: Any = None,
    keepdims: bool | None = None,
    dtype: Any = dtypes.int64,
    name: str | None = None,
) -> Tensor:
    """How many elements along `axis` are not zero, false or the empty string."""
    x = convert_to_tensor(input)
    nonzero = x != b"" if x.dtype is dtypes.string else cast(x, dtypes.bool_)
    return cast(reduce_sum(cast(nonzero, dtypes.int64), axis, bool(keepdims)), dtype)


def _first_extreme(value: Any, axis: Any, output_type: Any, combine: str) -> Tensor:
    x = convert_to_tensor(value)
    x = prims.stop_gradient(cast(x, dtypes.uint8) if x.dtype.is_bool else x)
    shape = x.type.shape
    axis = normalize_axis(0 if axis is None else axis, len(shape))
    size = shape[axis]
    require_at_least(size, 1, f"axis {axis} of the shape ", shape, " is empty")
    if x.dtype.is_floating:
        x = prims.select(x == x, x, prims.scalar(prims.identity(combine, x.dtype), x))
    # Narrow positions put more of them in a vector.
    dtype = dtypes.int32 if dims.bounds(size)[1] <= dtypes.int32.max else dtypes.int64
    wins = x == _reduce(x, axis, True, combine)
    winners = prims.select(
        wins, positions_along(shape, axis, dtype), prims.scalar(dtype.max, dtype)
    )
    return cast(reduce_min(winners, axis), index_dtype(output_type))


@op("math.argmax")
def argmax(
    input: Any, axis: Any = None, output_type: Any = dtypes.int64, name: str | None = None
) -> Tensor:
    """The index of the first largest element along `axis`, by default 0. NaN is passed over."""
    return _first_extreme(input, axis, output_type, "maximum")


@op("math.argmin")
def argmin(
    input: Any, axis: Any = None, output_type: Any = dtypes.int64, name: str | None = None
) -> Tensor:
    """The index of the first smallest element along `axis`, by default 0. NaN is passed over."""
    return _first_extreme(input, axis, output_type, "minimum")


def _running(value: Any, axis: Any, exclusive: bool, reverse: bool, combine: str) -> Tensor:
    x = convert_to_tensor(value)
    shape = x.type.shape
    axis = normalize_axis(axis, len(shape))
    if reverse:
        x = prims.reverse(x, axis)
    if exclusive:  # Shift rather than subtract afterwards, which an infinity would spoil.
        prims.require_combiner(combine, x.type)
        first = prims.full(
            (*shape[:axis], 1, *shape[axis + 1 :]), prims.identity(combine, x.dtype), x
        )
        x = prims.slice_axis(prims.concatenate(first, x, axis=axis), axis, 0, shape[axis])
    result = prims.cumulative(x, axis=axis, combine=combine)
    return prims.reverse(result, axis) if reverse else result


@op("math.cumsum")
def cumsum(
    x: Any, axis: Any = 0, exclusive: bool = False, reverse: bool = False, name: str | None = None
) -> Tensor:
    """The running sum along `axis`.

    `exclusive` leaves each element out of its own total, and `reverse` starts at the far end.
    """
    return _running(x, axis, exclusive, reverse, "add")


@op("math.cumprod")
def cumprod(
    x: Any, axis: Any = 0, exclusive: bool = False, reverse: bool = False, name: str | None = None
) -> Tensor:
    """The running product along `axis`.

    `exclusive` leaves each element out of its own total, and `reverse` starts at the far end.
    """
    return _running(x, axis, exclusive, reverse, "multiply")
