"""Whether the path that is being traced has jumped."""

from __future__ import annotations

from typing import Any, NamedTuple

from tfc.frontend.autograph.liveness import NOTHING, Live
from tfc.frontend.autograph.names import Names


class Exit(NamedTuple):
    """Each flag is True, False or a tensor, and implies the one before it.

    Flags that must be equal are the same object, which is how jumps that never occur cost nothing.
    """

    stopped: Any  # By `continue`, `break` or `return`.
    left: Any  # By `break` or `return`.
    returned: Any

    def needs(self, live: Live) -> Names:
        """The variables that this path may go on to read."""
        return NOTHING.union(
            live.here if self.stopped is not True else (),
            live.on_continue if self.stopped is not self.left else (),
            live.on_break if self.left is not self.returned else (),
            live.on_return if self.returned is not False else (),
        )

    def given_stopped(self) -> Exit:
        return Exit(*(True if flag is self.stopped else flag for flag in self))

    def after_iteration(self) -> Exit:
        return self if self is RAISED else Exit(self.left, self.left, self.returned)

    def after_loop(self) -> Exit:
        return self if self is RAISED else Exit(self.returned, self.returned, self.returned)


RUNNING = Exit(False, False, False)
CONTINUED = Exit(True, False, False)
BROKE = Exit(True, True, False)
RETURNED = Exit(True, True, True)
RAISED = Exit(True, True, True)  # Told apart by identity. Nothing on such a path matters.
