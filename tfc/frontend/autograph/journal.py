"""Notes the attributes, items and lists that change inside a branch or a loop of the graph.

Converted code reports each store before making it, also in the functions that it calls.
"""

from __future__ import annotations

import collections
import sys
from collections.abc import Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from types import FrameType
from typing import Any

from tfc.frontend import nest
from tfc.frontend.autograph.growing_list import Columns, GrowingList, view
from tfc.frontend.autograph.places import Attribute, Contents, Item, Missing, Place, item_of
from tfc.frontend.context import context, user_location
from tfc.frontend.control import carried
from tfc.frontend.errors import OperatorNotAllowedInGraphError
from tfc.frontend.state.variable import Variable
from tfc.frontend.tensors.tensor import SymbolicTensor


@dataclass
class Entry:
    before: Any
    is_direct: bool  # Whether the function that branches or loops made the store itself.


class Staged:
    """A branch or a loop body that is being traced."""

    def __init__(self, frame: FrameType) -> None:
        self.frame = frame
        self.journal = current_journal()
        self.opened_at = len(self.journal.owned)
        self.entries: dict[Place, Entry] = {}
        self._region: AbstractContextManager[Any] | None = None

    def enter_region(self, region: AbstractContextManager[Any]) -> None:
        region.__enter__()
        self._region = region
        self.journal.open.append(self)

    def leave_region(self) -> None:
        assert self._region and self.journal.open[-1] is self
        self.journal.open.pop()
        self._region.__exit__(None, None, None)

    def abandon(self, error: BaseException) -> None:
        self.leave_region()

    @property
    def has_other_path(self) -> bool:
        """Whether the function can also go on without what is being traced now."""
        return True

    def is_state(self, place: Place, now: Any) -> bool:
        """Whether a change must happen at run time, as opposed to once, while tracing."""
        entry = self.entries[place]
        is_owned = id(place.holder) in self.journal.owned
        if isinstance(place, Contents) and not is_owned:
            return False
        if _is_unchanged(entry.before, now):
            return False
        if holds_symbolic(now) or holds_symbolic(entry.before):
            return True
        if isinstance(now, Missing):
            return self.journal.owns_dict_of(place)
        leaves = list(carried.leaves(now))
        is_plain = all(carried.is_data(x) and not isinstance(x, Variable) for x in leaves)
        has_data = bool(leaves) or isinstance(place, Contents)
        return (entry.is_direct or is_owned) and is_plain and has_data


def _is_unchanged(before: Any, now: Any) -> bool:
    if type(before) is list and type(now) is list:
        return len(before) == len(now) and all(map(carried.is_same, before, now))
    return carried.is_same(before, now)


def holds_symbolic(value: Any) -> bool:
    return any(isinstance(leaf, SymbolicTensor | Columns) for leaf in carried.leaves(value))


class Journal:
    """AutoGraph's part of one trace."""

    def __init__(self) -> None:
        self.open: list[Staged] = []
        # The objects that converted code has made, by id, each with its place in that order.
        self.owned: dict[int, tuple[int, Any]] = {}
        self.has_growing_lists = False

    def own(self, value: Any) -> None:
        self.owned.setdefault(id(value), (len(self.owned), value))

    def owns_dict_of(self, place: Place) -> bool:
        return isinstance(place.holder, dict) and id(place.holder) in self.owned

    def forbid_change(self, container: Any) -> None:
        """For a container that no branch or loop can carry. One from outside changes only once."""
        made_at = self.owned.get(id(container), (len(self.owned),))[0]
        if any(made_at < staged.opened_at and staged.has_other_path for staged in self.open):
            problem = (
                f"A {type(container).__name__} cannot change under a condition or in a loop on a "
                "tensor. Use a list, a tf.TensorArray or a tensor of flags"
            )
            raise OperatorNotAllowedInGraphError(user_location().describe(problem))

    def will_change(self, place: Place, frame: FrameType | None = None) -> None:
        made_at = self.owned.get(id(place.holder), (-1,))[0]
        for staged in self.open:
            if made_at < staged.opened_at:  # What is made inside needs no undoing.
                if place not in staged.entries:
                    staged.entries[place] = Entry(place.read(), False)
                staged.entries[place].is_direct |= staged.frame is frame

    def contents(self, items: list[Any]) -> Contents:
        return Contents(items, self.will_change)

    def unwind(self, depth: int, error: BaseException) -> None:
        while len(self.open) > depth:
            self.open[-1].abandon(error)


def current_journal() -> Journal:
    trace = vars(context.graph)
    return trace.get("journal") or trace.setdefault("journal", Journal())


def watching() -> Journal | None:
    """The journal, if a branch or a loop body is being traced."""
    journal = context.graph and current_journal()
    return journal if journal and journal.open else None


def own(value: Any) -> Any:
    """Note that converted code has just made `value`."""
    if context.graph and not carried.is_data(value):
        current_journal().own(value)
    return value


def own_deeply(value: Any) -> Any:
    """Note that converted code has just made `value`, and every container in it."""
    pending = [value]
    while pending:
        item = pending.pop()
        if nest.is_nested(item) and id(item) not in current_journal().owned:
            pending += carried.parts(item).values()
        own(item)
    return value


def own_containers(value: Any) -> Any:
    """A copy of the containers in `value`, which converted code may go on to change."""
    if not nest.is_nested(value) or view(value) is not value:
        return value
    items = {key: own_containers(item) for key, item in carried.parts(value).items()}
    return own(carried.assemble(value, items))


def changing(holder: Any, name: str) -> Any:
    """`holder`, whose attribute is about to be assigned."""
    if journal := watching():
        journal.will_change(Attribute(holder, name, f".{name}"), sys._getframe(1))
    return holder


def setattr_(holder: Any, name: str, value: Any, /) -> None:
    if journal := watching():
        journal.will_change(Attribute(holder, name, f".{name}"), sys._getframe(1))
    setattr(holder, name, value)


def augmenting(holder: Any, name: str) -> Any:
    """`holder`, whose attribute is the target of `+=` or its like, and so may change in place."""
    if watching():
        will_mutate(getattr(holder, name, None))
    return holder


def items_of(holder: Any) -> Any:
    """Something to assign an item of `holder` through."""
    holder = view(holder)
    journal = watching()
    return _Items(holder, journal) if journal and isinstance(holder, list | dict) else holder


class _Items:
    def __init__(self, holder: Any, journal: Journal) -> None:
        self._holder, self._journal = holder, journal

    def __getitem__(self, key: Any) -> Any:
        will_mutate(item := self._holder[key])  # Only `+=` and its like read through this.
        return item

    def __setitem__(self, key: Any, value: Any) -> None:
        if place := item_of(self._holder, key, f"[{key!r}]"):
            self._journal.will_change(place, sys._getframe(1))
        else:
            will_mutate(self._holder)
        self._holder[key] = value

    def __delitem__(self, key: Any) -> None:
        will_mutate(self._holder)
        del self._holder[key]


def will_mutate(container: Any, new_keys: Iterable[Any] = ()) -> None:
    """Any part of a container is about to change."""
    journal = watching()
    if journal and isinstance(container, list):
        journal.will_change(journal.contents(container))
    elif journal and isinstance(container, dict):
        for key in (*container, *new_keys):
            journal.will_change(Item(container, key, f"[{key!r}]"))
    elif journal and isinstance(container, set | collections.deque):
        journal.forbid_change(container)


def extended(target: Any, addition: Any) -> Any:
    """`target += addition`, for a variable that may hold a list."""
    if isinstance(view(target), GrowingList):
        view(target).extend(addition)
        return target
    will_mutate(target)
    target += addition
    return target


def united(target: Any, addition: Any) -> Any:
    """`target |= addition`, for a variable that may hold a dict or a set."""
    will_mutate(target, addition if isinstance(addition, dict) else ())
    target |= addition
    return target
