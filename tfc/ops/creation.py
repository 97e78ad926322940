"""Ops that make tensors from shapes and scalars."""

from __future__ import annotations

from typing import Any

from tfc.frontend.composing.checks import check, reduce_fully
from tfc.frontend.composing.composite import op
from tfc.frontend.composing.static import (
    as_dim,
    as_scalar,
    as_shape,
    as_size,
    get_static_value,
    normalize_axis,
)
from tfc.frontend.tensors.conversion import convert_to_tensor, convert_together
from tfc.frontend.tensors.indexing import is_negative, positions_along
from tfc.frontend.tensors.operators import broadcast_together, common_shape, stretch, truediv
from tfc.frontend.tensors.tensor import Arithmetic, Tensor
from tfc.ir import dims, dtypes, prims
from tfc.ir.dims import Dim, Shape
from tfc.ir.dtypes import DType, as_dtype
from tfc.ir.errors import DTypeError, ShapeError
from tfc.ir.requirements import require_at_least, require_dtype
from tfc.ops.casts import cast

_RANGE_PROMOTION = (dtypes.int8, dtypes.int16, dtypes.int32, dtypes.int64, *dtypes.FLOATS)


class _ConstantShapeError(ShapeError, TypeError):
    """TensorFlow raises a TypeError for a constant whose values do not fill its shape."""


@op("constant", may_return_operand=True)
def constant(value: Any, dtype: Any = None, shape: Any = None, name: str = "Const") -> Tensor:
    """A tensor of `value`. With `shape`, one value fills it and several are reshaped to it."""
    tensor = convert_to_tensor(value, dtype)
    if shape is None:
        return tensor
    wanted, count = as_shape(shape), tensor.type.size
    if count == 1:
        return stretch(prims.reshape(tensor, shape=()), wanted)
    if dims.is_static((count, *wanted)) and count != dims.product(wanted):
        raise _ConstantShapeError(f"{count} values do not fill the shape {list(wanted)}")
    return prims.reshape(tensor, shape=wanted)


def zero_of(dtype: DType) -> Tensor:
    """A scalar zero, false or empty string."""
    return prims.scalar(dtypes.zero(dtype), dtype)


def _one_of(dtype: DType) -> Tensor:
    if dtype is dtypes.string:
        raise DTypeError("there is no string that stands for one")
    return prims.scalar(1, dtype)


@op("zeros")
def zeros(shape: Any, dtype: Any = dtypes.float32, name: str | None = None) -> Tensor:
    """A tensor of zeros. Strings are empty."""
    return stretch(zero_of(as_dtype(dtype)), as_shape(shape))


@op("ones")
def ones(shape: Any, dtype: Any = dtypes.float32, name: str | None = None) -> Tensor:
    """A tensor of ones."""
    return stretch(_one_of(as_dtype(dtype)), as_shape(shape))


def _filled_like(model: Tensor, value: Tensor) -> Tensor:
    if model.type.sizes is None:
        return prims.reshape_like(stretch(value, prims.ravel(model).type.shape), model)
    return stretch(value, model.type.shape)


@op("zeros_like")
def zeros_like(input: Any, dtype: Any = None, name: str | None = None) -> Tensor:
    """Zeros in the shape of `input`, and by default of its dtype."""
    model = convert_to_tensor(input)
    return _filled_like(model, zero_of(as_dtype(model.dtype if dtype is None else dtype)))


@op("ones_like")
def ones_like(input: Any, dtype: Any = None, name: str | None = None) -> Tensor:
    """Ones in the shape of `input`, and by default of its dtype."""
    model = convert_to_tensor(input)
    return _filled_like(model, _one_of(as_dtype(model.dtype if dtype is None else dtype)))


@op("fill")
def fill(dims: Any, value: Any, name: str | None = None) -> Tensor:
    """A tensor of the shape `dims`, full of the scalar `value`."""
    return stretch(as_scalar(value, "the value"), as_shape(dims))


@op("range")
def range_(
    start: Any, limit: Any = None, delta: Any = 1, dtype: Any = None, name: str = "range"
) -> Tensor:
    """The numbers from `start` up to but without `limit`, `delta` apart. `range(n)` starts at 0.

    Without `dtype`, the result has the widest dtype of the three.
    """
    given = (0, start, delta) if limit is None else (start, limit, delta)
    tensors = [
        _bound(convert_to_tensor(x, None if isinstance(x, Arithmetic) else dtype)) for x in given
    ]
    if dtype is None:
        found = [require_dtype(_RANGE_PROMOTION, tensor.type) for tensor in tensors]
        dtype = max(found, key=_RANGE_PROMOTION.index)
    dtype = as_dtype(dtype)
    start, limit, delta = (cast(tensor, dtype) for tensor in tensors)
    require_dtype(prims.NUMBERS, start.type)
    if dtype.is_integer:
        result = prims.iota(size=_integer_count(start, limit, delta), dtype=dtype)
    else:
        steps = prims.iota(size=_float_count(start, limit, delta), dtype=dtypes.int64)
        result = prims.cast(steps, dtype=dtype)
    if get_static_value(delta) != 1:
        result = prims.multiply(result, delta)
    return result if get_static_value(start) == 0 else prims.add(start, result)


def _bound(x: Tensor) -> Tensor:
    return prims.reshape(x, shape=()) if x.type.sizes == (1,) else as_scalar(x, "each bound")


def _integer_count(start: Tensor, limit: Tensor, delta: Tensor) -> Dim:
    if start.dtype.size < 8 or get_static_value(start) == 0:
        distance = as_dim(limit) - as_dim(start)
    else:  # Dimensions saturate well below the ends of int64.
        distance = as_dim(limit - start)
    step = as_dim(delta)
    magnitude = dims.maximum(step, -step)
    require_at_least(magnitude, 1, "delta cannot be zero")
    forward = distance * (1 - 2 * is_negative(step))
    require_at_least(forward, 0, "a delta of ", step, " leads away from the limit")
    return dims.ceildiv(dims.maximum(forward, 0), magnitude)


def _float_count(start: Tensor, limit: Tensor, delta: Tensor) -> Dim:
    check(delta != 0, "delta cannot be zero")
    steps = (limit - start) / delta
    check((steps >= 0) & (steps < float("inf")), "delta does not lead from start to limit")
    return dims.maximum(as_dim(prims.cast(prims.ceil(steps), dtype=dtypes.int64)), 0)


@op("linspace")
def linspace(start: Any, stop: Any, num: Any, name: str | None = None, axis: Any = 0) -> Tensor:
    """`num` evenly spaced values from `start` to `stop`, both included, along a new `axis`."""
    start, stop = convert_together(start, stop)
    ends = common_shape(start.type.shape, stop.type.shape)
    axis, count = normalize_axis(axis, len(ends) + 1), as_size(num, "num")
    raised, shape = ((*ends[:axis], size, *ends[axis:]) for size in (1, count))
    start, stop = (prims.reshape(stretch(end, ends), shape=raised) for end in (start, stop))
    last = prims.from_dim(dims.maximum(count - 1, 1))
    delta = truediv(stop - start, cast(last, start.dtype))
    steps = positions_along(shape, axis)
    start, stop = cast(start, delta.dtype), cast(stop, delta.dtype)
    inner = start + delta * cast(steps, delta.dtype)
    chosen = prims.select(*broadcast_together(steps == 0, start, inner))
    return prims.select(*broadcast_together(steps == last, stop, chosen))


@op("eye")
def eye(
    num_rows: Any,
    num_columns: Any = None,
    batch_shape: Any = None,
    dtype: Any = dtypes.float32,
    name: str | None = None,
) -> Tensor:
    """A matrix with ones on its diagonal and zeros elsewhere, or a batch of them."""
    rows = as_size(num_rows, "num_rows")
    columns = rows if num_columns is None else as_size(num_columns, "num_columns")
    shape = (*(() if batch_shape is None else as_shape(batch_shape)), rows, columns)
    diagonal = positions_along(shape, len(shape) - 2) == positions_along(shape, len(shape) - 1)
    return cast(diagonal, as_dtype(dtype))


@op("meshgrid")
def meshgrid(*args: Any, indexing: str = "xy", name: str = "meshgrid") -> list[Tensor]:
    """Each vector, repeated over the grid of them all. "xy" swaps the grid's first two axes."""
    if indexing not in ("xy", "ij"):
        raise ValueError(f"indexing must be 'xy' or 'ij', not {indexing!r}.")
    vectors = [prims.ravel(x) for x in convert_together(*args)] if args else []
    axes = list(range(len(vectors)))
    if indexing == "xy":
        axes[:2] = axes[:2][::-1]
    grid: Shape = tuple(vectors[at].type.size for at in axes)
    return [
        prims.spread(vector, grid, tuple(other for other in range(len(grid)) if other != axis))
        for vector, axis in zip(vectors, axes, strict=True)
    ]


@op("one_hot")
def one_hot(
    indices: Any,
    depth: Any,
    on_value: Any = None,
    off_value: Any = None,
    axis: Any = None,
    dtype: Any = None,
    name: str | None = None,
) -> Tensor:
    """`on_value` at each index along a new axis of size `depth`, and `off_value` elsewhere.

    An index out of range gives only `off_value`.
    """
    indices = convert_to_tensor(indices, dtype_hint=dtypes.int64)
    require_dtype(dtypes.INTEGERS, indices.type)
    on, off = (
        None if x is None else as_scalar(convert_to_tensor(x, dtype_hint=dtype), "a value")
        for x in (on_value, off_value)
    )
    if dtype is None:
        dtype = next((x.dtype for x in (on, off) if x is not None), dtypes.float32)
    on = _one_of(as_dtype(dtype)) if on is None else convert_to_tensor(on, dtype)
    off = zero_of(as_dtype(dtype)) if off is None else convert_to_tensor(off, dtype)
    given = indices.type.shape
    axis = normalize_axis(-1 if axis is None else axis, len(given) + 1)
    shape = (*given[:axis], as_size(depth, "depth"), *given[axis:])
    wide = dtypes.int32 if indices.dtype is dtypes.int32 else dtypes.int64
    wanted = prims.spread(cast(indices, wide), shape, (axis,))
    return prims.select(wanted == positions_along(shape, axis, wide), on, off)


@op("sequence_mask")
def sequence_mask(
    lengths: Any, maxlen: Any = None, dtype: Any = dtypes.bool_, name: str | None = None
) -> Tensor:
    """True at the first `lengths[...]` places of a new last axis, of size `maxlen`."""
    lengths = cast(lengths, dtypes.int64)
    if maxlen is None:
        width = dims.maximum(as_dim(reduce_fully(lengths, "maximum")), 0)
    else:
        width = as_size(maxlen, "maxlen")
    shape, axis = (*lengths.type.shape, width), lengths.type.rank
    mask = positions_along(shape, axis) < prims.spread(lengths, shape, (axis,))
    return cast(mask, as_dtype(dtype))
