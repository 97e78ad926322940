"""What variables, lists and host functions are when NumPy runs a program."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

# The seed, and the number of draws so far. Compiled code shares this memory.
RANDOM_STATE = np.array([np.random.SeedSequence().generate_state(1, np.uint64)[0], 0], np.uint64)


class Cell:
    """The storage of a variable.

    Compiled code writes in place only to an array that nothing but `holder` refers to. It keeps
    the holder alive during a call, which leaves the array's own reference count at one.
    """

    __slots__ = ("holder",)

    def __init__(self, array: np.ndarray) -> None:
        self.holder = (array,)

    @property
    def array(self) -> np.ndarray:
        return self.holder[0]


class ListValue:
    """An immutable list whose unwritten entries are None, and whose `write` is O(1).

    The newest version owns the Python list. An older one holds the change that leads back to it.
    """

    _lock = threading.Lock()

    def __init__(self, items: Iterable[Any] = ()) -> None:
        self._items = list(items)
        self._length = len(self._items)
        self._undo: tuple[ListValue, int, Any] | None = None

    def __len__(self) -> int:
        return self._length

    def _own_items(self) -> list[Any]:
        if self._undo:
            changes, version = [], self
            while version._undo:
                version, *change = version._undo
                changes.append(change)
            items = list(version._items)
            for index, item in reversed(changes):
                items[index] = item
            self._items, self._undo = items[: self._length], None
        return self._items

    def __getitem__(self, index: int) -> Any:
        with self._lock:
            return self._own_items()[index]

    def write(self, index: int, item: Any) -> ListValue:
        with self._lock:
            items = self._own_items()
            items.extend([None] * (index + 1 - len(items)))
            newer = ListValue()
            newer._items, newer._length = items, len(items)
            self._items, self._undo = [], (newer, index, items[index])
            items[index] = item
            return newer

    def items(self) -> list[Any]:
        with self._lock:
            return list(self._own_items())


@dataclass(frozen=True, eq=False)
class HostFunction:
    """Python code that a function calls, from NumPy values to a sequence of them.

    Only the name survives a save, so `run` is None in a function that was read from text.
    """

    name: str
    run: Callable[..., Sequence[Any]] | None = None
