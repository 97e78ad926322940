"""NumPy arrays into a library's `tfc_tensor`s, and back."""

from __future__ import annotations

import ctypes
import math
from typing import Any

import numpy as np

from tfc.runtime import abi
from tfc.runtime.errors import InvalidArgumentError

_NUMPY = {name: np.dtype(name) for name in abi.DTYPE_NUMBERS if name != "string"}
# The kinds of Python number that an input of each kind takes.
_ACCEPTS = {"b": "b", "i": "iu", "u": "iu", "f": "iuf"}


def fill(tensor: abi.Tensor, value: Any, name: str, dtype: str) -> object:
    """Point `tensor` at `value`. Returns what must stay alive for as long as it does."""
    try:
        if dtype == "string":
            array = np.asarray(value, object)
            elements, storage = _pack_strings(array)
        else:
            storage = elements = array = _numbers(value, _NUMPY[dtype])
    except (TypeError, ValueError, OverflowError) as error:
        raise InvalidArgumentError(f"The input {name!r} must be {dtype}: {error}.") from None
    shape = (ctypes.c_int64 * array.ndim)(*array.shape)
    tensor.data, tensor.shape = elements.ctypes.data, shape
    tensor.rank, tensor.dtype = array.ndim, abi.DTYPE_NUMBERS[dtype]
    return elements, storage, shape


def _numbers(value: Any, dtype: np.dtype[Any]) -> np.ndarray:
    """An array must have the dtype already. Python's own numbers take it, if they fit."""
    array = np.asarray(value)
    if array.dtype != dtype:
        is_plain = isinstance(value, int | float | list | tuple) and not hasattr(value, "dtype")
        if is_plain and (array.dtype.kind in _ACCEPTS[dtype.kind] or not array.size):
            array = np.asarray(array.tolist(), dtype).reshape(array.shape)
        elif array.dtype.newbyteorder("=") != dtype:
            raise TypeError(f"it is {array.dtype.name}")
    if array.dtype == dtype and array.flags.c_contiguous and array.flags.aligned:
        return array
    return np.array(array, dtype, order="C")


def _pack_strings(array: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The `tfc_string`s, and the bytes that they point into."""
    strings = [item.encode() if isinstance(item, str) else item for item in array.flat]
    for item in strings:
        if not isinstance(item, bytes):
            raise TypeError(f"it holds a value of type {type(item).__name__}")
    storage = np.frombuffer(b"".join(strings) + b"\0", np.uint8)
    sizes = np.fromiter(map(len, strings), np.int64, len(strings))
    elements = np.empty(len(strings), np.dtype([("data", np.uintp), ("size", np.int64)], True))
    elements["data"], elements["size"] = sizes.cumsum() - sizes + storage.ctypes.data, sizes
    return elements, storage


def copy_out(tensor: abi.Tensor, dtype: str) -> np.ndarray:
    """An array of its own, since the model reuses an output's memory on its next call."""
    shape = tensor.shape[: tensor.rank] if tensor.rank else []
    if dtype == "string":
        elements = ctypes.cast(tensor.data, ctypes.POINTER(abi.String))[: math.prod(shape)]
        strings = [ctypes.string_at(x.data, x.size) if x.size else b"" for x in elements]
        return np.array(strings, object).reshape(shape)
    array = np.empty(shape, _NUMPY[dtype])
    if array.size:
        ctypes.memmove(array.ctypes.data, tensor.data, array.nbytes)
    return array
