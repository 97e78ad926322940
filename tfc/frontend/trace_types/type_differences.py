"""Says where and how the types of two calls differ, and what would let them share a trace."""

from __future__ import annotations

import inspect
import numbers
import reprlib
from collections import OrderedDict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from tfc.frontend.trace_types.python_types import Container, Literal, Record, Weak
from tfc.frontend.trace_types.specs import TensorSpec, VariableSpec

_OPEN_SIZES = (
    "Give it an input_signature with None for the sizes that vary, or set reduce_retracing=True."
)
_OPEN_RANK = "Reshape it to one rank, or give it an input_signature with shape=None."
_ONE_DTYPE = "Cast it to one dtype before the call."
_AS_TENSOR = "Each Python value gets a trace of its own: pass a tensor, as in tf.constant(value)."
_ONE_STRUCTURE = "Keep its structure the same, or stack its items into one tensor."
_SAME_OBJECT = (
    "Pass the same object each time, or give its class __eq__ and __hash__, or __tf_tracing_type__."
)
_SAME_TYPE = "Pass the same kind of value each time."


class Difference(NamedTuple):
    path: str  # Such as `batch['ids'][0]`.
    how: str
    remedy: str


def differences(
    parameters: Iterable[inspect.Parameter], before: Container, now: Container
) -> list[Difference]:
    """Why the trace for `before` cannot serve `now`."""
    return [
        difference
        for parameter, old, new in zip(parameters, before.items, now.items, strict=True)
        for difference in _compare(parameter.name, old, new)
    ]


def describe(type_: Any) -> str:
    """A few words for a trace type."""
    if isinstance(type_, TensorSpec | VariableSpec):
        noun = "tensor" if isinstance(type_, TensorSpec) else "variable"
        return f"a {noun} of {type_.dtype.name} and shape {type_.shape}"
    if isinstance(type_, Literal):
        return reprlib.repr(type_.value)
    if isinstance(type_, Weak):
        value = type_.reference()
        if value is None:
            return "an object that has since been freed"
        name = getattr(value, "__qualname__", None) if callable(value) else None
        return f"the callable {name}" if name else f"an object of {type(value).__name__}"
    if isinstance(type_, Record):
        return f"an object of {type_._class.__name__}"
    if isinstance(type_, Container):
        return f"a {type(type_.structure).__name__} of length {len(type_.items)}"
    return reprlib.repr(type_) if type(type_).__repr__ is not object.__repr__ else _unnamed(type_)


def _unnamed(type_: Any) -> str:
    return f"a value of the trace type {type(type_).__name__}"


def _compare(path: str, old: Any, new: Any) -> Iterator[Difference]:
    if new.is_subtype_of(old):
        return
    if isinstance(old, Container) and old._is_like(new):
        for part, ours, theirs in zip(_part_names(old), old.items, new.items, strict=True):
            yield from _compare(path + part, ours, theirs)
    elif type(old) is type(new) and isinstance(old, TensorSpec | VariableSpec):
        yield from (Difference(path, *each) for each in _compare_specs(old, new))
    elif type(old) is type(new) and isinstance(old, Container):
        yield Difference(path, *_compare_structures(old, new))
    else:
        yield Difference(path, *_compare_others(old, new))


def _part_names(container: Container) -> list[str]:
    fields = getattr(container.structure, "_fields", None)
    if isinstance(container, Record):
        fields = [each.name for each in getattr(container._class, "__attrs_attrs__", ())]
        if len(fields) != len(container.items):
            return [f" (component {key})" for key in container.keys]
    return [f".{name}" for name in fields] if fields else [f"[{key!r}]" for key in container.keys]


def _compare_specs(old: Any, new: Any) -> Iterator[tuple[str, str]]:
    if old.dtype is not new.dtype:
        yield f"its dtype was {old.dtype.name}, and is now {new.dtype.name}", _ONE_DTYPE
    if not new.shape.is_subtype_of(old.shape):
        remedy = _OPEN_SIZES if old.shape.rank == new.shape.rank else _OPEN_RANK
        if isinstance(old, VariableSpec):
            remedy = "A variable's shape is part of its type: pass its value, if it is only read."
        yield f"its shape was {old.shape}, and is now {new.shape}", remedy
    if isinstance(old, TensorSpec):
        if old.name and new.name and old.name != new.name:
            yield f"its spec was named {old.name!r}, and is now {new.name!r}", "Use one name."
        return
    if old.trainable != new.trainable:
        yield f"`trainable` was {old.trainable}, and is now {new.trainable}", _SAME_TYPE
    if old.alias_id != new.alias_id:
        yield "it differs in which of the arguments are the same variable", _SAME_TYPE


def _compare_structures(old: Container, new: Container) -> tuple[str, str]:
    ours, theirs = old.structure, new.structure
    if isinstance(old, Record) and isinstance(new, Record):
        if old._class is not new._class:
            return _compare_others(old, new)
        was, now = reprlib.repr(old._metadata), reprlib.repr(new._metadata)
        if was != now:
            return f"its metadata was {was}, and is now {now}", "Keep what varies in tensors."
    elif isinstance(ours, Mapping) and isinstance(theirs, Mapping):
        was, now = reprlib.repr(list(ours)), reprlib.repr(list(theirs))
        gained, lost = [x for x in theirs if x not in ours], [x for x in ours if x not in theirs]
        if gained or lost:
            changes = [("gained", gained), ("lost", lost)]
            words = [f"{verb} the keys {reprlib.repr(keys)}" for verb, keys in changes if keys]
            return f"it {' and '.join(words)}", "Pass the same keys each time."
        if was != now and isinstance(ours, OrderedDict) == isinstance(theirs, OrderedDict):
            return f"its keys were {was}, and are now {now}", "Pass the same keys each time."
    elif type(ours) is type(theirs):
        return f"its length was {len(ours)}, and is now {len(theirs)}", _ONE_STRUCTURE
    return _compare_others(old, new)


def _compare_others(old: Any, new: Any) -> tuple[str, str]:
    was, now = describe(old), describe(new)
    how = f"it was {was}, and is now {'another' if was == now else now}"
    if isinstance(new, Literal) and isinstance(new.value, numbers.Number | str | bytes):
        return how, _AS_TENSOR
    return how, _SAME_OBJECT if isinstance(new, Weak) else _SAME_TYPE
