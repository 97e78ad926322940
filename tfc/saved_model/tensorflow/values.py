"""Dtypes, shapes, tensors and nested structures, from the messages that describe them."""

from __future__ import annotations

import collections
import math
from typing import Any

import numpy as np

from tfc.frontend.tensors.shape import TensorShape
from tfc.frontend.trace_types.specs import TensorSpec
from tfc.ir import dtypes
from tfc.ir.dtypes import DType
from tfc.saved_model.tensorflow.schema import StructuredValue, TensorProto, TensorShapeProto
from tfc.saved_model.tensorflow.wire import MalformedError

RESOURCE, VARIANT = 20, 21
DTYPES = {dtype.as_datatype_enum: dtype for dtype in dtypes.ALL if dtype is not dtypes.handle}

_OTHER_DTYPES = {8: "complex64", 14: "bfloat16", 18: "complex128"}
_OTHER_DTYPES |= {11: "qint8", 12: "quint8", 13: "qint32", 15: "qint16", 16: "quint16"}
_OTHER_DTYPES |= {RESOURCE: "resource", VARIANT: "variant"}
_VALUE_FIELDS = {"float16": "half_val", "float32": "float_val", "float64": "double_val"}


class UnsupportedError(Exception):
    """The model is sound, but uses what tfc lacks. The message is a name for that."""


def dtype_of(number: int) -> DType:
    if number not in DTYPES:
        raise UnsupportedError(f"the dtype {_OTHER_DTYPES.get(number, f'number {number}')}")
    return DTYPES[number]


def shape_of(shape: TensorShapeProto) -> TensorShape:
    if shape.unknown_rank:
        return TensorShape(None)
    return TensorShape([None if each.size < 0 else each.size for each in shape.dim])


def sizes_of(shape: TensorShapeProto) -> tuple[int, ...]:
    """The shape of a stored tensor, which has no unknown part."""
    sizes = tuple(each.size for each in shape.dim)
    if shape.unknown_rank or min(sizes, default=0) < 0:
        raise MalformedError("a stored tensor has an unknown shape")
    return sizes


def array_from_bytes(data: bytes, dtype: DType, sizes: tuple[int, ...]) -> np.ndarray:
    if dtype is dtypes.string or len(data) != math.prod(sizes) * dtype.numpy.itemsize:
        raise MalformedError(f"{len(data)} bytes cannot be a {dtype.name} tensor of shape {sizes}")
    # Any byte but 0 and 1 in a bool would mislead native code.
    stored = np.uint8 if dtype.is_bool else dtype.numpy.newbyteorder("<")
    return np.frombuffer(data, stored).astype(dtype.numpy).reshape(sizes)


def array_of(tensor: TensorProto) -> np.ndarray:
    """A tensor that is one value repeated is a view of that value."""
    dtype, sizes = dtype_of(tensor.dtype), sizes_of(tensor.tensor_shape)
    if tensor.tensor_content:
        return array_from_bytes(tensor.tensor_content, dtype, sizes)
    field = _VALUE_FIELDS.get(dtype.name, f"{dtype.name}_val")
    listed = getattr(tensor, field if hasattr(tensor, field) else "int_val")
    if dtype is dtypes.float16:
        values = np.array(listed, np.int64).astype(np.uint16).view(np.float16)
    else:
        values = np.array(listed, dtype.numpy)
    if len(values) > max(math.prod(sizes), 1):
        raise MalformedError(f"a tensor of shape {sizes} has {len(values)} values")
    if not len(values):
        values = np.array([b"" if dtype is dtypes.string else 0], dtype.numpy)
    if len(values) == 1:
        return np.broadcast_to(values.reshape(()), sizes)
    # The last value stands for all that are left out.
    return np.pad(values, (0, math.prod(sizes) - len(values)), "edge").reshape(sizes)


def structure_of(value: StructuredValue) -> Any:
    """The arguments or results of a function, with specs in place of tensors."""
    for plain in (value.float64_value, value.int64_value, value.string_value, value.bool_value):
        if plain is not None:
            return plain
    if value.none_value:
        return None
    if spec := value.tensor_spec_value:
        return TensorSpec(shape_of(spec.shape), dtype_of(spec.dtype), spec.name or None)
    if value.tensor_shape_value:
        return shape_of(value.tensor_shape_value)
    if value.tensor_dtype_value is not None:
        return dtype_of(value.tensor_dtype_value)
    if sequence := value.list_value or value.tuple_value:
        return (list if value.list_value else tuple)(map(structure_of, sequence.values))
    if value.dict_value:
        return {key: structure_of(item) for key, item in value.dict_value.fields.items()}
    if record := value.named_tuple_value:
        class_: Any = collections.namedtuple(record.name, record.values, rename=True)  # type: ignore[misc]
        return class_(*map(structure_of, record.values.values()))
    raise UnsupportedError("a ragged, sparse or other composite argument or result")
