"""String primitives. `add`, `equal` and everything that moves data take strings too."""

from __future__ import annotations

import re
from typing import Any

import numpy as np

from tfc.ir import dtypes
from tfc.ir.errors import DTypeError
from tfc.ir.primitive import primitive
from tfc.ir.primitives.elementwise import NUMBERS, define
from tfc.ir.requirements import require_axes, require_dtype
from tfc.ir.types import TensorType

string_length = define(
    "string_length", 1, (dtypes.string,), np.frompyfunc(len, 1, 1), result=dtypes.int32
)
character_count = define(
    "character_count",
    1,
    (dtypes.string,),
    np.frompyfunc(lambda text: sum(byte & 0xC0 != 0x80 for byte in text), 1, 1),
    result=dtypes.int32,
)


@primitive(elementwise=True, cost=200)
def format_number(x: TensorType, *, conversion: str) -> TensorType:
    """Each number as printf writes it. `conversion` is like "%04d" or "%.2f". NaN has no sign."""
    require_dtype(NUMBERS, x)
    tail = r"(\.\d{1,4})?[efg]" if x.dtype.is_floating else "d"
    if not re.fullmatch(r"%[-+ #0]?\d{0,4}" + tail, conversion):
        raise DTypeError(f"{conversion!r} is not a format for {x.dtype.name}")
    return TensorType(dtypes.string, x.shape)


@format_number.reference
def _(x: np.ndarray, *, conversion: str) -> Any:
    def text(number: float) -> bytes:
        # printf pads inf and nan with spaces, never with zeros.
        used = conversion if np.isfinite(number) else conversion.replace("%0", "%")
        return (used % number).encode()

    return np.frompyfunc(text, 1, 1)(x)


@primitive()
def string_join(x: TensorType, separator: TensorType) -> TensorType:
    """The strings along the last axis, with a scalar separator between them."""
    require_dtype((dtypes.string,), x, separator)
    require_axes(x, x.rank - 1)
    if separator.rank:
        raise DTypeError("the separator must be a scalar")
    return x.with_shape(x.shape[:-1])


@string_join.reference
def _(x: np.ndarray, separator: np.ndarray) -> np.ndarray:
    result = np.empty(x.shape[:-1], object)
    for index in np.ndindex(result.shape):
        result[index] = separator.item().join(x[index])
    return result
