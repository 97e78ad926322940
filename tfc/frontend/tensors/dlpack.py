"""Exchanges tensors with other array libraries."""

from __future__ import annotations

from typing import Any

import numpy as np

from tfc.frontend.tensors.conversion import convert_to_tensor, from_array
from tfc.frontend.tensors.tensor import EagerTensor, Tensor
from tfc.ir.dtypes import as_dtype

_CPU = (1, 0)


class _Capsule:
    """NumPy takes only objects that make capsules."""

    def __init__(self, capsule: Any) -> None:
        self._capsule = capsule

    def __dlpack__(self, **options: Any) -> Any:
        return self._capsule

    def __dlpack_device__(self) -> tuple[int, int]:
        return _CPU


def to_dlpack(tf_tensor: Any) -> Any:
    """A DLPack capsule with a copy of the tensor. A consumer of `__dlpack__` needs no copy."""
    tensor = convert_to_tensor(tf_tensor)
    if not isinstance(tensor, EagerTensor):
        raise TypeError("A symbolic tensor has no memory to share. Use tf.py_function.")
    return tensor.__dlpack__()


def from_dlpack(dlcapsule: Any) -> Tensor:
    """A tensor from a DLPack capsule, or from an object with `__dlpack__`.

    It shares the memory of a capsule, and of an object that says that its memory is read-only.
    """
    is_capsule = type(dlcapsule).__name__ == "PyCapsule"
    if not is_capsule and not hasattr(dlcapsule, "__dlpack__"):
        raise TypeError(f"{dlcapsule!r} is no DLPack capsule, and has no __dlpack__ method.")
    array = np.from_dlpack(_Capsule(dlcapsule) if is_capsule else dlcapsule)
    as_dtype(array.dtype)
    flags = array.flags
    if (flags.writeable and not is_capsule) or not (flags.c_contiguous and flags.aligned):
        return from_array(array.copy())
    array.flags.writeable = False
    return from_array(array)
