"""`tf.dtypes`: the element types, and casts between them."""

from tfc.api_support import missing_name
from tfc.ir.dtypes import (
    DType,
    as_dtype,
    float16,
    float32,
    float64,
    int8,
    int16,
    int32,
    int64,
    string,
    uint8,
    uint16,
    uint32,
    uint64,
)
from tfc.ir.dtypes import bool_ as bool
from tfc.ops.casts import cast, saturate_cast

half, double = float16, float64

__all__ = [
    "DType",
    "as_dtype",
    "bool",
    "cast",
    "double",
    "float16",
    "float32",
    "float64",
    "half",
    "int8",
    "int16",
    "int32",
    "int64",
    "saturate_cast",
    "string",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
]

__getattr__ = missing_name(__name__)
