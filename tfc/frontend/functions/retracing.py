"""Why each trace of a function was made, and a warning when there are too many."""

from __future__ import annotations

import collections
import inspect
import weakref
from collections.abc import Sequence
from types import CodeType
from typing import NamedTuple

from tfc.frontend.errors import RetracingWarning, warn_user
from tfc.frontend.trace_types.python_types import Container
from tfc.frontend.trace_types.type_differences import Difference, differences
from tfc.ir.graph import Location

TRACES_BEFORE_WARNING = 5
_MOST_KEPT = 200
_MOST_COMPARED = 32
_MOST_DIFFERENCES = 8

# For each Python function, how many tf.functions of it were first called from each line.
_first_calls: weakref.WeakKeyDictionary[CodeType, collections.Counter[Location]] = (
    weakref.WeakKeyDictionary()
)


class _Reason(NamedTuple):
    number: int
    caller: Location
    nearest: int | None  # The trace that it was compared with.
    differences: Sequence[Difference]

    def __str__(self) -> str:
        heading = f"Trace {self.number}, for {self.caller.file}:{self.caller.line}"
        if self.nearest is None:
            return f"{heading}: {'the first' if self.number == 1 else 'the cache was empty'}."
        lines = [f"  `{each.path}`: {each.how}." for each in self.differences]
        if (hidden := len(lines) - _MOST_DIFFERENCES) > 0:
            lines[_MOST_DIFFERENCES:] = [f"  There are {hidden} more differences."]
        return "\n".join([f"{heading}, differs from trace {self.nearest}:", *lines])


class TraceHistory:
    """Holds only words about the arguments, so it keeps none of them alive."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._reasons: collections.deque[_Reason] = collections.deque(maxlen=_MOST_KEPT)
        self._numbers: weakref.WeakKeyDictionary[object, int] = weakref.WeakKeyDictionary()
        self._count = 0
        self._unasked: list[Difference] = []  # A cause for each retrace that a call made.
        self._has_warned = False

    def add(
        self,
        trace: object,
        inputs: Container,
        earlier: Sequence[tuple[Container, object]],
        signature: inspect.Signature,
        caller: Location,
    ) -> None:
        """Explain `trace` by the earlier one that came nearest to serving `inputs`."""
        parameters = signature.parameters.values()
        candidates = [
            (self._numbers[other], differences(parameters, types, inputs))
            for types, other in reversed(earlier[-_MOST_COMPARED:])
        ]
        nearest, found = min(candidates, key=lambda pair: len(pair[1]), default=(None, []))
        self._numbers[trace] = self._count = self._count + 1
        self._reasons.append(_Reason(self._count, caller, nearest, found[:_MOST_KEPT]))

    def warn_if_repeated(self) -> None:
        """Count the latest trace as one that the caller did not ask for."""
        if self._has_warned or not self._reasons[-1].differences:
            return
        self._unasked.append(self._reasons[-1].differences[0])
        if len(self._unasked) + 1 >= TRACES_BEFORE_WARNING:
            self._has_warned = True
            counts = collections.Counter(each.path for each in self._unasked)
            cause = max(reversed(self._unasked), key=lambda each: counts[each.path])
            warn_user(
                RetracingWarning(
                    f"`{self._name}` has been traced {self._count} times, and each trace is "
                    f"compiled anew. The main cause is `{cause.path}`: {cause.how}. {cause.remedy} "
                    "Its explain_retraces() lists every trace."
                )
            )

    def explain(self) -> str:
        if not self._count:
            return f"`{self._name}` has not been traced."
        times = "once" if self._count == 1 else f"{self._count} times"
        shown = f" These are the last {_MOST_KEPT}." if self._count > _MOST_KEPT else ""
        reasons = list(self._reasons)
        remedies = {each.remedy: each.path for x in reasons for each in x.differences[:1]}
        return "\n".join(
            [
                f"`{self._name}` has been traced {times}.{shown}",
                *map(str, reasons),
                *(f"To avoid retracing for `{path}`: {fix}" for fix, path in remedies.items()),
            ]
        )


def warn_if_made_in_loop(name: str, code: CodeType, caller: Location) -> None:
    """Count the first call of a tf.function of `code`."""
    counts = _first_calls.setdefault(code, collections.Counter())
    counts[caller] += 1
    if counts[caller] == TRACES_BEFORE_WARNING:
        warn_user(
            RetracingWarning(
                f"`{name}` has been traced {TRACES_BEFORE_WARNING} times for this line, because it "
                "is a new tf.function each time. Apply tf.function once, outside the loop or the "
                "function that calls it."
            )
        )
