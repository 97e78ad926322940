"""A place that a trace read, and what it held."""

from __future__ import annotations

import collections
import inspect
import types
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from tfc.frontend.captures import snapshots
from tfc.frontend.captures.bytecode import Step
from tfc.frontend.errors import StaleCaptureWarning, warn_user
from tfc.ir.graph import Location

MISSING = object()
_MOST_NAMED = 5
_FIELDS = (types.MemberDescriptorType, type(collections.namedtuple("Pair", "first").first))  # type: ignore[attr-defined]
_ARRAY_FIELDS = ("dtype", "ndim", "shape", "size")


def follow(holder: Any, step: Step) -> Any:
    """One step, or MISSING if it would fail or would run the user's code."""
    kind = type(holder)
    if step.kind == "item":
        if issubclass(kind, dict) and type(step.key) in (str, int, bytes, bool, float):
            return dict.get(holder, step.key, MISSING)
        is_index = issubclass(kind, list | tuple) and type(step.key) is int
        return holder[step.key] if is_index and -len(holder) <= step.key < len(holder) else MISSING
    if kind is np.ndarray and step.key in _ARRAY_FIELDS:
        return getattr(holder, step.key)
    found = inspect.getattr_static(holder, step.key, MISSING)
    if type(found) in _FIELDS:
        return getattr(holder, step.key, MISSING)
    is_bound = hasattr(type(found), "__get__") and not issubclass(kind, type | types.ModuleType)
    return MISSING if is_bound and found is inspect.getattr_static(kind, step.key, None) else found


def spelled(step: Step) -> str:
    return f"[{step.key!r}]" if step.kind == "item" else f".{step.key}"


class Read:
    """`root()` gives the value of `name` now, or MISSING once nobody can change it."""

    def __init__(
        self, noun: str, name: str, root: Callable[[], Any], steps: Sequence[Step], at: Location
    ) -> None:
        self.noun, self.name, self.root, self.steps, self.location = noun, name, root, steps, at
        self._seen: dict[str, tuple[Any, str]] = {}

    def walk(self) -> tuple[str, Any, Sequence[Step]]:
        """The path that can be followed, the value at its end, and the steps that are left."""
        path, value = self.name, self.root()
        for at, step in enumerate(self.steps):
            if (found := follow(value, step)) is MISSING:
                return path, value, self.steps[at:]
            path, value = path + spelled(step), found
        return path, value, ()

    def _parts(self) -> Iterator[tuple[str, Any]]:
        path, value, left = self.walk()
        if value is not MISSING:
            yield from snapshots.parts(value, path)
        if left and left[0].kind == "attribute":  # A method can be replaced too.
            method = inspect.getattr_static(type(value), left[0].key, None)
            if type(method) is types.FunctionType:
                yield path + spelled(left[0]), method

    def remember(self) -> bool:
        """Returns whether there is anything to watch."""
        self._seen = {
            path: (snapshots.fingerprint(value), snapshots.summary(value))
            for path, value in self._parts()
        }
        return bool(self._seen)

    def change(self) -> tuple[str, str] | None:
        """The first part that has changed, and how."""
        if self.root() is MISSING:
            return None
        now = dict(self._parts())
        for path, (fingerprint, before) in self._seen.items():
            if path not in now:
                if not any(other.startswith(path) for other in now):
                    return path, f"was {before}, and is now gone"
            elif snapshots.fingerprint(now[path]) != fingerprint:
                after = snapshots.summary(now[path])
                if after != before:
                    return path, f"was {before}, and is now {after}"
                is_array = issubclass(type(now[path]), np.ndarray)
                how = "now has other elements" if is_array else "is now another"
                return path, f"was {before}, and {how}"
        return None


def warn_of_changes(function_name: str, reads: Iterable[Read]) -> None:
    changes: dict[str, str] = {}
    for read in reads:
        if change := read.change():
            path, how = change
            place = f"{read.location.file}:{read.location.line}"
            changes.setdefault(path, f"\n  The {read.noun} `{path}`, read at {place}, {how}.")
    if changes:
        hidden = len(changes) - _MOST_NAMED
        warn_user(
            StaleCaptureWarning(
                f"`{function_name}` still uses values that have changed since it was traced."
                + "".join(list(changes.values())[:_MOST_NAMED])
                + (f"\n  {hidden} more have changed." if hidden > 0 else "")
                + "\nPass such a value as an argument, or keep it in a tf.Variable and assign to "
                "that. To trace again, call clear_traces()."
            )
        )
