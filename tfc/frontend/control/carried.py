"""The Python values that leave a branch or go round a loop, and how two of them can disagree."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from tfc.frontend import nest
from tfc.frontend.tensors.conversion import convert_to_tensor
from tfc.frontend.tensors.tensor import Arithmetic, Tensor
from tfc.frontend.trace_types.specs import TypeSpec
from tfc.ir import dims, dtypes, prims
from tfc.ir.dims import Symbol
from tfc.ir.types import ListType, TensorType, Type

# Makes a Python value from the results of the op, once there is one.
Rebuild = Callable[[Sequence[Tensor]], Any]

_PLAIN_DATA = bool | int | float | str | bytes | np.ndarray | np.generic


class _Unused:
    def __repr__(self) -> str:
        return "UNUSED"


# Stands for a value on a path that never reads it, so that any value will do.
UNUSED: Any = _Unused()


class Mismatch(Exception):
    """Two values cannot be one. Whoever catches this knows their names, and words the error."""

    def __init__(self, aspect: str, path: str, first: Any, second: Any) -> None:
        self.aspect = aspect  # "type", "shape", "structure" or "value".
        self.path = path  # From the whole value to the part that differs, such as "[0]['a']".
        self.first, self.second = first, second

    @property
    def error(self) -> type[Exception]:
        if self.aspect == "structure":
            return StructureError
        return TypeError if self.aspect == "type" else ValueError


class StructureError(TypeError, ValueError):
    """Two values are nested differently. TensorFlow raises either base, depending on how."""


def is_data(value: Any) -> bool:
    """Whether `value` is a tensor, or one leaf that can become a tensor."""
    return isinstance(value, Arithmetic | _PLAIN_DATA)


def spec_of(value: Any) -> Any:
    """The spec of a value that is made of tensors, such as a `TensorArray`, or else None."""
    spec = None if is_data(value) else getattr(value, "_type_spec", None)
    return spec if isinstance(spec, TypeSpec) else None


def common_spec(first: Any, second: Any) -> Any:
    """One spec for two values that are made of tensors, or None."""
    ours, theirs = spec_of(first), spec_of(second)
    if ours is None or type(ours) is not type(theirs):
        return None
    if hasattr(ours, "_joined_with"):
        return ours._joined_with(theirs)
    return ours.most_specific_common_supertype([theirs])


def is_same(first: Any, second: Any) -> bool:
    """Whether the two are interchangeable, so that nothing needs to choose between them."""
    if first is second:
        return True
    if type(first) is not type(second) or nest.is_nested(first) or spec_of(first):
        return False
    try:
        hash((first, second))  # What is mutable, or holds a tensor, is the same only as itself.
    except TypeError:
        return False
    return repr(first) == repr(second) if is_data(first) else (first == second) is True


def parts(value: Any) -> dict[Any, Any]:
    """The items of a container, by key or by position."""
    return dict(value.items() if isinstance(value, Mapping) else enumerate(nest.children(value)))


def assemble(like: Any, items: dict[Any, Any]) -> Any:
    if isinstance(like, Mapping):
        return nest.mapping_like(like, items)
    return nest.rebuild(like, list(items.values()))


def rebuild_container(like: Any, items: Mapping[Any, Rebuild]) -> Rebuild:
    return lambda results: assemble(like, {key: item(results) for key, item in items.items()})


def rebuild_composite(spec: Any, pieces: Sequence[Rebuild]) -> Rebuild:
    return lambda results: spec.from_tensors(piece(results) for piece in pieces)


def paired_parts(first: Any, second: Any, path: str) -> Iterator[tuple[Any, str, Any, Any]]:
    """The key, the path and both items, for each place in two containers of one form."""
    is_alike = nest.is_nested(first) and nest.is_nested(second) and _kind(first) == _kind(second)
    if not is_alike or parts(first).keys() != parts(second).keys():
        raise Mismatch("structure", path, first, second)
    others = parts(second)
    for key, item in parts(first).items():
        yield key, f"{path}[{key!r}]", item, others[key]


def _kind(container: Any) -> Any:
    """Lists and tuples are interchangeable, and so are all mappings."""
    return type(container) if nest.is_record(container) else isinstance(container, Mapping)


def leaves(value: Any) -> Iterator[Any]:
    """Like `nest.flatten` with composites expanded, but keys need not be sortable."""
    if spec := spec_of(value):
        yield from spec.to_tensors(value)
    elif nest.is_nested(value):
        for item in parts(value).values():
            yield from leaves(item)
    else:
        yield value


def as_tensor_like(value: Any, other: Any) -> Tensor:
    """`value` as a tensor. A Python number takes on the dtype of `other` if it can."""
    if isinstance(other, float | np.ndarray | np.generic):
        other = convert_to_tensor(other)
    if hint := getattr(other, "dtype", None):
        return convert_to_tensor(value, dtype_hint=hint)
    if type(value) is int and type(other) is int and not -(2**31) <= other < 2**31:
        return convert_to_tensor(value, dtypes.int64)
    return convert_to_tensor(value)


def blank(type_: Type, hidden: frozenset[Symbol]) -> Tensor:
    """Any value of this type, for a path that never reads it. `hidden` symbols are out of reach."""
    if isinstance(type_, ListType):
        return prims.list_new(prims.scalar(0, dtypes.int32), element=type_.element)
    assert isinstance(type_, TensorType)
    filler = None if type_.dtype is dtypes.handle else dtypes.zero(type_.dtype)
    zero = prims.scalar(filler, type_.dtype)
    shape = tuple(x if hidden.isdisjoint(dims.symbols_in(x)) else 0 for x in type_.sizes or ())
    return prims.broadcast(zero, shape=shape) if shape else zero


def describe(value: Any) -> str:
    """A few words on the type of `value`, for an error."""
    if isinstance(value, Arithmetic):
        tensor: Any = value
        sizes = "*" if tensor.shape.rank is None else ", ".join(map(str, tensor.shape))
        return f"{tensor.dtype.name}[{sizes}]"
    if is_data(value):
        return describe(convert_to_tensor(value))
    if isinstance(value, Mapping):
        return f"a {type(value).__name__} with the keys {list(value)}"
    if nest.is_nested(value):
        return f"a {type(value).__name__} of {len(parts(value))}"
    return repr(spec_of(value) or value)
