"""What a value holds, in a form that can be compared later and keeps few objects alive."""

from __future__ import annotations

import collections
import numbers
import reprlib
import types
import weakref
import zlib
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from tfc.frontend.state.variable import Variable
from tfc.frontend.tensors.tensor import EagerTensor
from tfc.ir.known import LARGEST_KNOWN

SEQUENCES = (list, tuple, collections.deque)
_BY_VALUE = (str, bytes, range, slice, frozenset, types.NoneType)


def loosely_held(value: Any) -> Callable[[], Any]:
    """A weak reference, if the value allows one."""
    try:
        return weakref.ref(value)
    except TypeError:
        return lambda: value


class _Identity:
    def __init__(self, value: Any) -> None:
        self.reference = loosely_held(value)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Identity) and self.reference() is other.reference()


def parts(value: Any, path: str, around: tuple[int, ...] = ()) -> Iterator[tuple[str, Any]]:
    """The value and, at any depth, each item in it, with the expression that reaches it."""
    yield path, value
    if id(value) in around:
        return
    if issubclass(type(value), dict):
        items = list(dict.items(value))
    else:
        items = list(enumerate(value)) if issubclass(type(value), SEQUENCES) else []
    for key, item in items:
        yield from parts(item, f"{path}[{key!r}]", (*around, id(value)))


def fingerprint(value: Any) -> Any:
    """Equal for two values that a trace cannot tell apart, leaving aside their `parts`."""
    kind = type(value)
    if kind is EagerTensor and value.payload.size <= LARGEST_KNOWN:
        return kind, fingerprint(value.payload)
    if issubclass(kind, np.ndarray):
        array = np.ascontiguousarray(value)
        contents = repr(array.tolist()).encode() if array.dtype.hasobject else array.tobytes()
        return value.shape, value.dtype, zlib.crc32(contents)
    if issubclass(kind, numbers.Number | np.generic):
        return kind, repr(value)  # So that NaN equals itself, and -0.0 differs from 0.0.
    if issubclass(kind, _BY_VALUE):
        return kind, value
    if issubclass(kind, set | bytearray):
        return kind, value.copy()
    if issubclass(kind, (dict, *SEQUENCES)):
        return kind, tuple(map(repr, value)) if issubclass(kind, dict) else len(value)
    if kind is types.MethodType:
        return _Identity(value.__func__), _Identity(value.__self__)
    return _Identity(value)


def summary(value: Any) -> str:
    """A few words for a value. It runs none of the user's code."""
    kind = type(value)
    if kind is EagerTensor or issubclass(kind, np.ndarray):
        array = value.payload if kind is EagerTensor else value
        noun = "a tensor" if kind is EagerTensor else "an array"
        if array.size <= 6:
            return f"{noun} {np.array2string(array.reshape(-1).squeeze(), separator=', ')}"
        return f"{noun} of {array.dtype}{list(array.shape)}"
    if issubclass(kind, dict):
        return f"a {kind.__name__} with the keys {reprlib.repr(list(value))}"
    if issubclass(kind, SEQUENCES):
        return f"a {kind.__name__} of length {len(value)}"
    if issubclass(kind, (numbers.Number, np.generic, set, *_BY_VALUE)):
        return reprlib.repr(value)
    if kind in (types.FunctionType, types.MethodType):
        return f"the function {value.__qualname__}"
    return "a tf.Variable" if issubclass(kind, Variable) else f"an object of {kind.__name__}"
