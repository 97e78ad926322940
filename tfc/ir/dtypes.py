"""Element types."""

from __future__ import annotations

import builtins
from typing import Any, Literal

import numpy as np

Kind = Literal["bool", "signed", "unsigned", "float", "string", "handle"]


class DType:
    """The type of a tensor's elements. There is one instance of each."""

    def __init__(self, name: str, kind: Kind, number: int, mlir: str) -> None:
        self.name = name
        self.kind = kind
        self.as_datatype_enum = number
        self.mlir = mlir
        self.numpy: np.dtype[Any] = np.dtype(object if kind in ("string", "handle") else name)
        self.size = self.numpy.itemsize
        self.is_bool = kind == "bool"
        self.is_floating = kind == "float"
        self.is_unsigned = kind == "unsigned"
        self.is_integer = kind in ("signed", "unsigned")
        self.is_numeric = self.is_integer or self.is_floating
        self.is_complex = self.is_quantized = False

    @property
    def as_numpy_dtype(self) -> type:
        return self.numpy.type

    @property
    def base_dtype(self) -> DType:
        return self

    real_dtype = base_dtype

    @property
    def min(self) -> Any:
        return self._limits().min

    @property
    def max(self) -> Any:
        return self._limits().max

    def _limits(self) -> Any:
        if not self.is_numeric:
            raise TypeError(f"{self.name} has no smallest or largest value.")
        return np.finfo(self.numpy) if self.is_floating else np.iinfo(self.numpy)

    def is_compatible_with(self, other: Any) -> bool:
        return self is as_dtype(other)

    def __eq__(self, other: object) -> bool:
        try:
            return self is other or self is as_dtype(other)
        except TypeError:
            return False

    def __hash__(self) -> int:
        return self.as_datatype_enum

    def __reduce__(self) -> tuple[Any, ...]:
        return as_dtype, (self.name,)

    def __repr__(self) -> str:
        return f"tf.{self.name}"

    def __str__(self) -> str:
        return f"<dtype: '{self.name}'>"


bool_ = DType("bool", "bool", 10, "i1")
int8 = DType("int8", "signed", 6, "i8")
int16 = DType("int16", "signed", 5, "i16")
int32 = DType("int32", "signed", 3, "i32")
int64 = DType("int64", "signed", 9, "i64")
uint8 = DType("uint8", "unsigned", 4, "ui8")
uint16 = DType("uint16", "unsigned", 17, "ui16")
uint32 = DType("uint32", "unsigned", 22, "ui32")
uint64 = DType("uint64", "unsigned", 23, "ui64")
float16 = DType("float16", "float", 19, "f16")
float32 = DType("float32", "float", 1, "f32")
float64 = DType("float64", "float", 2, "f64")
string = DType("string", "string", 7, "!tfc.string")
# An opaque host object, such as a dataset or an iterator. Only scalars have this dtype.
handle = DType("variant", "handle", 21, "!tfc.handle")

INTEGERS = (int8, int16, int32, int64, uint8, uint16, uint32, uint64)
FLOATS = (float16, float32, float64)
ALL = (bool_, *INTEGERS, *FLOATS, string, handle)

BY_NUMPY = {dtype.numpy: dtype for dtype in ALL if dtype is not handle}
_BY_SPELLING: dict[object, DType] = {
    **{dtype.name: dtype for dtype in ALL},
    **{dtype.as_datatype_enum: dtype for dtype in ALL},
    "half": float16,
    "float": float32,
    "double": float64,
    builtins.float: float32,
}


def zero(dtype: DType) -> Any:
    """What an element is where nothing was written: zero, false or the empty string."""
    return b"" if dtype is string else 0


def as_dtype(type_value: Any) -> DType:
    """The DType for a name, a NumPy dtype, a Python type or a `DataType` number."""
    if isinstance(type_value, DType):
        return type_value
    if isinstance(type_value, str | int | type) and type_value in _BY_SPELLING:
        return _BY_SPELLING[type_value]
    if isinstance(type_value, np.dtype | type):
        numpy = np.dtype(type_value)
        if numpy.kind in "SU":
            return string
        if found := BY_NUMPY.get(numpy.newbyteorder("=")):
            return found
    raise TypeError(f"{type_value!r} is not a dtype that tfc supports.")
