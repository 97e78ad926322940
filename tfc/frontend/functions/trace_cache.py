"""The traces of one function, and the choice among them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tfc.frontend.functions.concrete import ConcreteFunction
from tfc.frontend.trace_types.python_types import Container, Weak

_RECENT_LIMIT = 1024


class TraceCache:
    def __init__(self) -> None:
        self._traces: dict[Container, ConcreteFunction] = {}
        self._weak_references: dict[Container, Sequence[Weak]] = {}
        self._recent: dict[Container, ConcreteFunction] = {}

    @property
    def traces(self) -> list[ConcreteFunction]:
        return list(self._traces.values())

    @property
    def entries(self) -> list[tuple[Container, ConcreteFunction]]:
        return list(self._traces.items())

    def find(self, inputs: Container) -> ConcreteFunction | None:
        """The most specific trace that can serve `inputs`."""
        if found := self._traces.get(inputs) or self._recent.get(inputs):
            return found
        best: Any = None
        for candidate, concrete in list(self._traces.items()):
            if inputs.is_subtype_of(candidate) and (not found or candidate.is_subtype_of(best)):
                best, found = candidate, concrete
        if found:
            if len(self._recent) >= _RECENT_LIMIT:
                self._recent = {}
            self._recent[inputs] = found
        return found

    def add(self, inputs: Container, concrete: ConcreteFunction, weak: Sequence[Weak]) -> None:
        for key, references in list(self._weak_references.items()):
            if any(each.reference() is None for each in references):  # It can never match again.
                del self._traces[key], self._weak_references[key]
        self._traces[inputs] = concrete
        if weak:
            self._weak_references[inputs] = weak
        self._recent = {}

    def generalize(self, inputs: Container) -> Container:
        """`inputs`, widened to cover every trace so far that it can."""
        for other in list(self._traces):
            inputs = inputs.most_specific_common_supertype([other]) or inputs  # type: ignore[assignment]
        return inputs

    def stands_alone(self, concrete: ConcreteFunction) -> bool:
        """Whether no other trace can take a call that fits `concrete`."""
        own = concrete.function_type.inputs
        return not any(
            other is not concrete and own.most_specific_common_supertype([inputs]) is not None
            for inputs, other in list(self._traces.items())
        )
