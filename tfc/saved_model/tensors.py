"""Arrays in a safetensors file. They are mapped when read, and may hold strings."""

from __future__ import annotations

import itertools
import json
import math
import mmap
from collections.abc import Mapping

import numpy as np
import safetensors.numpy

from tfc.ir import dtypes

_DTYPES = {"BOOL": dtypes.bool_.numpy} | {
    f"{dtype.numpy.kind.upper()}{8 * dtype.size}": dtype.numpy
    for dtype in (*dtypes.INTEGERS, *dtypes.FLOATS)
}


def serialize(arrays: Mapping[str, np.ndarray]) -> bytes:
    """A string array KEY becomes KEY.bytes, and KEY.ends, which has the array's shape."""
    plain = {}
    for key, array in arrays.items():
        if array.dtype == object:
            lengths = np.fromiter(map(len, array.flat), np.int64, array.size)
            plain[f"{key}.ends"] = lengths.cumsum().reshape(array.shape)
            plain[f"{key}.bytes"] = np.frombuffer(b"".join(array.flat), np.uint8)
        else:
            plain[key] = np.asarray(array, order="C")  # safetensors ignores strides.
    return safetensors.numpy.save(plain)


def deserialize(data: mmap.mmap | bytes) -> dict[str, np.ndarray]:
    """Views of `data`, where safetensors' own reader would copy. Raises ValueError if malformed."""
    start = 8 + int.from_bytes(data[:8], "little")
    try:
        header = json.loads(data[8:start])
        header.pop("__metadata__", None)
        entries = sorted(header.items(), key=lambda item: item[1]["data_offsets"])
        arrays, position = {}, start
        for key, entry in entries:
            dtype, shape = _DTYPES[entry["dtype"]], entry["shape"]
            count = math.prod(shape)
            end = position + count * dtype.itemsize
            fits = entry["data_offsets"] == [position - start, end - start] and end <= len(data)
            if not fits or min(shape, default=0) < 0:
                raise ValueError(f"the tensor {key!r} does not lie where it should")
            array = np.frombuffer(data, dtype, count, position).reshape(shape)
            arrays[key], position = np.require(array, requirements="A"), end
        for key in [key.removesuffix(".ends") for key in arrays if key.endswith(".ends")]:
            arrays[key] = _strings(arrays.pop(f"{key}.ends"), arrays.pop(f"{key}.bytes").tobytes())
    except (LookupError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        raise ValueError(f"its header is malformed ({error!r})") from None
    return arrays


def _strings(ends: np.ndarray, data: bytes) -> np.ndarray:
    bounds = [0, *ends.ravel().tolist()]
    if bounds != sorted(bounds) or bounds[-1] != len(data):
        raise ValueError("the ends of its strings are out of order")
    strings = [data[start:end] for start, end in itertools.pairwise(bounds)]
    return np.array(strings, object).reshape(ends.shape)
