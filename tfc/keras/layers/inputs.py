"""`Input`, which tells a `Sequential` model what to build its weights for."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tfc import api as tf
from tfc.keras.support import refuse_options


class Input:
    """The shape and dtype of a model's input. `shape` leaves out the batch axis."""

    def __init__(
        self,
        shape: Sequence[int | None] | None = None,
        batch_size: int | None = None,
        dtype: Any = None,
        sparse: bool | None = None,
        ragged: bool | None = None,
        batch_shape: Sequence[int | None] | None = None,
        name: str | None = None,
        tensor: Any = None,
        optional: bool = False,
    ) -> None:
        refuse_options(self, sparse=sparse, ragged=ragged, tensor=tensor, optional=optional)
        if batch_shape is None and isinstance(shape, Sequence | tf.TensorShape):
            batch_shape = (batch_size, *shape)
        elif batch_shape is None or shape is not None or batch_size is not None:
            raise ValueError("An Input takes either a shape, such as (32,), or a batch_shape.")
        self.shape = tuple(tf.TensorShape(batch_shape))
        self.dtype, self.name = tf.as_dtype(dtype or tf.float32).name, name


class InputLayer(Input):
    """`Input`, under the name and with the arguments that it has among the layers."""

    def __init__(
        self,
        shape: Sequence[int | None] | None = None,
        batch_size: int | None = None,
        dtype: Any = None,
        sparse: bool | None = None,
        ragged: bool | None = None,
        batch_shape: Sequence[int | None] | None = None,
        input_tensor: Any = None,
        optional: bool = False,
        name: str | None = None,
        input_shape: Sequence[int | None] | None = None,
    ) -> None:
        shape = input_shape if shape is None else shape
        super().__init__(
            shape, batch_size, dtype, sparse, ragged, batch_shape, name, input_tensor, optional
        )
