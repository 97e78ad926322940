"""`tf.IndexedSlices`."""

from __future__ import annotations

from typing import Any

from tfc.frontend.composing.checks import check_indices
from tfc.frontend.composing.composite import op
from tfc.frontend.composing.static import as_shape
from tfc.frontend.tensors.conversion import convert_to_tensor
from tfc.frontend.tensors.operators import stretch
from tfc.frontend.tensors.tensor import Tensor
from tfc.ir import dtypes, prims
from tfc.ir.errors import ShapeError


class IndexedSlices:
    """Rows of a larger tensor, for `Variable.scatter_update` and its like. Gradients are dense."""

    def __init__(self, values: Any, indices: Any, dense_shape: Any = None) -> None:
        self.values, self.indices, self.dense_shape = values, indices, dense_shape

    def __tf_tensor__(self, dtype: Any = None, name: Any = None) -> Tensor:
        if self.dense_shape is None:
            raise ValueError("IndexedSlices without a dense_shape cannot become a tensor.")
        values = convert_to_tensor(self.values, dtype)
        zeros = prims.full(as_shape(self.dense_shape), 0, values)
        return scatter_rows(zeros, self.indices, values, "add")

    def __repr__(self) -> str:
        return f"IndexedSlices(indices={self.indices}, values={self.values})"


@op("Variable.scatter")
def scatter_rows(x: Tensor, indices: Any, values: Any, combine: str) -> Tensor:
    """`x` with `values`, or one scalar, combined into the rows at `indices`."""
    indices = convert_to_tensor(indices, dtype_hint=dtypes.int32)
    values = convert_to_tensor(values, x.dtype)
    if not x.type.rank:
        raise ShapeError("cannot scatter into a scalar")
    check_indices(indices, x.type.shape[0])
    if not values.type.rank:
        values = stretch(values, indices.type.shape + x.type.shape[1:])
    if combine == "subtract":
        values, combine = prims.negate(values), "add"
    return prims.scatter(x, indices, values, axis=0, combine=combine)
