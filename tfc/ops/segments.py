"""Reductions over rows that share an id, and counts of integers."""

from __future__ import annotations

from typing import Any

from tfc.frontend.composing.checks import check, check_indices
from tfc.frontend.composing.composite import op
from tfc.frontend.composing.static import as_dim, as_size, static_value
from tfc.frontend.tensors.conversion import convert_to_tensor
from tfc.frontend.tensors.indexing import positions_along
from tfc.frontend.tensors.tensor import Tensor
from tfc.ir import dims, dtypes, prims
from tfc.ir.dims import Dim
from tfc.ir.errors import ShapeError
from tfc.ir.requirements import require_at_least, require_dtype, require_rank, require_same_shape
from tfc.ops.casts import cast
from tfc.ops.elementwise import as_floats
from tfc.ops.reductions import reduce_max, reduce_min


def _ids(value: Any) -> Tensor:
    ids = convert_to_tensor(value, dtype_hint=dtypes.int64)
    require_dtype(dtypes.INTEGERS, ids.type)
    return cast(ids, dtypes.int64)


def _check_not_negative(ids: Tensor, what: str) -> None:
    lowest = reduce_min(ids)
    check(lowest >= 0, f"{what} may not be negative, but one is ", lowest)


def _count_needed(ids: Tensor) -> Dim:
    """One more than the largest id, or zero if there are none."""
    return dims.maximum(as_dim(reduce_max(ids)) + 1, 0)


def _combine(data: Tensor, ids: Tensor, count: Dim, combine: str, initial: Any = 0) -> Tensor:
    """Row `i` combines `initial` with the data whose id is `i`. Other ids are dropped."""
    shape, rank = data.type.shape, ids.type.rank
    problem = ("the ids have the shape ", ids.type.shape, ", which is not the start of ", shape)
    require_same_shape(shape[:rank], ids.type.shape, *problem)
    start = prims.full((count, *shape[rank:]), initial, data)
    return prims.scatter(start, ids, data, axis=0, combine=combine)


def _populations(ids: Tensor, totals: Tensor) -> Tensor:
    """How many rows each segment has, in a shape that broadcasts against its totals."""
    count = totals.type.shape[0]
    counts = _combine(prims.full(ids.type.shape, 1, ids), ids, count, "add")
    return prims.reshape(counts, shape=(count, *(1,) * (totals.type.rank - 1)))


def _divisors(ids: Tensor, totals: Tensor) -> Tensor:
    return cast(prims.maximum(_populations(ids, totals), prims.scalar(1, ids)), totals.dtype)


def _sorted_segments(data: Any, segment_ids: Any, combine: str) -> tuple[Tensor, Tensor]:
    x, ids = convert_to_tensor(data), _ids(segment_ids)
    require_rank(ids.type, 1, "segment_ids")
    prims.require_combiner(combine, x.type)
    _check_not_negative(ids, "segment ids")
    in_order = ids == prims.cumulative(ids, axis=0, combine="maximum")
    check(in_order, "the segment ids must be sorted. The unsorted_segment ops take any order")
    return _combine(x, ids, _count_needed(ids), combine, prims.identity(combine, x.dtype)), ids


def _sorted_extremes(data: Any, segment_ids: Any, combine: str) -> Tensor:
    extremes, ids = _sorted_segments(data, segment_ids, combine)
    is_used = prims.broadcast(_populations(ids, extremes) > 0, shape=extremes.type.shape)
    return prims.masked(is_used, extremes)


@op("math.segment_sum")
def segment_sum(data: Any, segment_ids: Any, name: str | None = None) -> Tensor:
    """Row `i` is the sum of the rows of `data` whose id is `i`. The ids must be sorted."""
    return _sorted_segments(data, segment_ids, "add")[0]


@op("math.segment_mean")
def segment_mean(data: Any, segment_ids: Any, name: str | None = None) -> Tensor:
    """Row `i` is the mean of the rows whose id is `i`, or zero. The ids must be sorted."""
    totals, ids = _sorted_segments(data, segment_ids, "add")
    return prims.divide(totals, prims.broadcast(_divisors(ids, totals), shape=totals.type.shape))


@op("math.segment_max")
def segment_max(data: Any, segment_ids: Any, name: str | None = None) -> Tensor:
    """Row `i` is the maximum of the rows whose id is `i`, or zero. The ids must be sorted."""
    return _sorted_extremes(data, segment_ids, "maximum")


@op("math.segment_min")
def segment_min(data: Any, segment_ids: Any, name: str | None = None) -> Tensor:
    """Row `i` is the minimum of the rows whose id is `i`, or zero. The ids must be sorted."""
    return _sorted_extremes(data, segment_ids, "minimum")


def _unsorted_segments(data: Any, segment_ids: Any, num_segments: Any, combine: str) -> Tensor:
    x, ids = convert_to_tensor(data), _ids(segment_ids)
    count = as_size(num_segments, "num_segments")
    prims.require_combiner(combine, x.type)
    largest = reduce_max(ids)
    in_range = largest < prims.from_dim(count)
    check(in_range, "segment id ", largest, " is out of range [0, ", count, ")")
    initial = {"add": 0, "maximum": x.dtype.min, "minimum": x.dtype.max}[combine]
    return _combine(x, ids, count, combine, initial)


@op("math.unsorted_segment_sum")
def unsorted_segment_sum(
    data: Any, segment_ids: Any, num_segments: Any, name: str | None = None
) -> Tensor:
    """Row `i` is the sum of the data whose id is `i`. Data with a negative id is dropped."""
    return _unsorted_segments(data, segment_ids, num_segments, "add")


@op("math.unsorted_segment_mean")
def unsorted_segment_mean(
    data: Any, segment_ids: Any, num_segments: Any, name: str | None = None
) -> Tensor:
    """Like `unsorted_segment_sum`, for the mean. An empty segment gives zero."""
    totals = unsorted_segment_sum(data, segment_ids, num_segments)
    return totals / _divisors(_ids(segment_ids), totals)


@op("math.unsorted_segment_sqrt_n")
def unsorted_segment_sqrt_n(
    data: Any, segment_ids: Any, num_segments: Any, name: str | None = None
) -> Tensor:
    """`unsorted_segment_sum`, divided by the square root of each segment's size."""
    totals = unsorted_segment_sum(as_floats(data), segment_ids, num_segments)
    return totals / prims.sqrt(_divisors(_ids(segment_ids), totals))


@op("math.unsorted_segment_max")
def unsorted_segment_max(
    data: Any, segment_ids: Any, num_segments: Any, name: str | None = None
) -> Tensor:
    """Like `unsorted_segment_sum`, for the maximum. An empty segment gives `dtype.min`."""
    return _unsorted_segments(data, segment_ids, num_segments, "maximum")


@op("math.unsorted_segment_min")
def unsorted_segment_min(
    data: Any, segment_ids: Any, num_segments: Any, name: str | None = None
) -> Tensor:
    """Like `unsorted_segment_sum`, for the minimum. An empty segment gives `dtype.max`."""
    return _unsorted_segments(data, segment_ids, num_segments, "minimum")


@op("math.bincount")
def bincount(
    arr: Any,
    weights: Any = None,
    minlength: Any = None,
    maxlength: Any = None,
    dtype: Any = dtypes.int32,
    name: str | None = None,
    axis: Any = None,
    binary_output: bool = False,
) -> Tensor:
    """How often each integer occurs, or the sum of its `weights`. `axis=-1` counts row by row.

    Values of `maxlength` or more are dropped. `binary_output` gives 1 for any count but 0.
    """
    if weights is not None and binary_output:
        raise ValueError("tf.math.bincount takes weights or binary_output, but not both.")
    ids, axis = _ids(arr), static_value(axis)
    if axis not in (None, 0, -1):
        raise ValueError(f"The axis of tf.math.bincount must be None, 0 or -1, not {axis}.")
    _check_not_negative(ids, "the values")
    shape, count = ids.type.shape, _count_needed(ids)
    least = 0 if minlength is None else as_size(minlength, "minlength")
    count = dims.maximum(count, least)
    if maxlength is not None:
        most = as_size(maxlength, "maxlength")
        require_at_least(most, least, "maxlength is ", most, ", but minlength is ", least)
        count = dims.minimum(count, most)
    amounts = _amounts(weights, ids, dtype)
    combine = "maximum" if binary_output else "add"
    if axis != -1 or len(shape) < 2:
        return _combine(amounts, ids, count, combine)
    if len(shape) > 2:
        raise ShapeError(f"counting row by row needs a matrix, but the shape is {ids.shape}")
    width = prims.from_dim(count)
    cells = prims.select(
        ids < width, positions_along(shape, 0) * width + ids, prims.scalar(-1, ids)
    )
    return prims.reshape(
        _combine(amounts, cells, shape[0] * count, combine), shape=(shape[0], count)
    )


def _amounts(weights: Any, ids: Tensor, dtype: Any) -> Tensor:
    """What each id adds to its count."""
    if weights is None:
        return prims.full(ids.type.shape, 1, dtypes.as_dtype(dtype))
    amounts = convert_to_tensor(weights)
    problem = ("the weights have the shape ", amounts.type.shape, " but need ", ids.type.shape)
    require_same_shape(amounts.type.shape, ids.type.shape, *problem)
    return amounts


@op("math.confusion_matrix")
def confusion_matrix(
    labels: Any,
    predictions: Any,
    num_classes: Any = None,
    weights: Any = None,
    dtype: Any = dtypes.int32,
    name: str | None = None,
) -> Tensor:
    """Element `[i, j]` counts the examples with label `i` and prediction `j`, or sums weights."""
    actual, predicted = cast(labels, dtypes.int64), cast(predictions, dtypes.int64)
    actual, predicted = (
        _without_extra_axis(actual, predicted),
        _without_extra_axis(predicted, actual),
    )
    require_same_shape(actual.type.shape, predicted.type.shape)
    if num_classes is None:
        count = dims.maximum(_count_needed(actual), _count_needed(predicted))
    else:
        count = as_size(num_classes, "num_classes")
    check_indices(actual, count, "label")
    check_indices(predicted, count, "prediction")
    cells = prims.add(actual * prims.from_dim(count), predicted)
    amounts = cast(_amounts(weights, cells, dtype), dtype)
    return prims.reshape(_combine(amounts, cells, count * count, "add"), shape=(count, count))


def _without_extra_axis(x: Tensor, other: Tensor) -> Tensor:
    """A column counts as a vector beside one."""
    shape = x.type.shape
    if len(shape) == other.type.rank + 1:
        require_same_shape(shape, (*other.type.shape, 1))
        return prims.reshape(x, shape=shape[:-1])
    return x
