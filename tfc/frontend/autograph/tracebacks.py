"""Keeps what the user sees of an error to the user's own code."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from types import TracebackType

from tfc.frontend.context import is_own_file
from tfc.frontend.errors import OperatorNotAllowedInGraphError
from tfc.runtime.errors import InternalError, OpError

_IN_A_BRANCH = (
    "This was raised while tracing a branch or a loop on a tensor. Each is traced once, whichever "
    "way the function goes when it runs."
)
# From inside tfc, any other kind of error is likely a fault of its own, and is shown in full.
_USER_ERRORS = (TypeError, ValueError, OpError, NotImplementedError, RecursionError)


def entries(traceback: TracebackType | None) -> Iterator[TracebackType]:
    while traceback:
        yield traceback
        traceback = traceback.tb_next


def _is_ours(entry: TracebackType) -> bool:
    return is_own_file(entry.tb_frame.f_code.co_filename)


def users_entries(error: BaseException) -> list[TracebackType]:
    return [entry for entry in entries(error.__traceback__) if not _is_ours(entry)]


def _raised_by_user(error: BaseException) -> bool:
    return not _is_ours(list(entries(error.__traceback__))[-1])


def hide_own_frames(error: BaseException) -> None:
    """Take tfc's frames out of the traceback, unless TFC_FULL_TRACEBACK is set."""
    is_mistake = isinstance(error, _USER_ERRORS) and not isinstance(error, InternalError)
    if os.environ.get("TFC_FULL_TRACEBACK") or not (is_mistake or _raised_by_user(error)):
        return
    traceback = None
    for entry in reversed(users_entries(error)):
        if not traceback or traceback.tb_frame is not entry.tb_frame:  # A `Flow` raised it anew.
            traceback = TracebackType(traceback, entry.tb_frame, entry.tb_lasti, entry.tb_lineno)
    error.__traceback__ = traceback


def unbound_name(error: BaseException) -> str:
    """The variable that a NameError is about, or an empty string."""
    found = isinstance(error, NameError) and re.search(r"variable '(\w+)'", str(error))
    return found[1] if found else ""


def note_branch(error: BaseException) -> None:
    """Note that the user's code raised `error` under a condition on a tensor."""
    is_news = _IN_A_BRANCH not in getattr(error, "__notes__", ())
    if is_news and isinstance(error, Exception) and _raised_by_user(error):
        error.add_note(_IN_A_BRANCH)


def forbid_catching(error: BaseException | None) -> None:
    """A handler would run on every path, though only one of them raised."""
    if _IN_A_BRANCH in getattr(error, "__notes__", ()):
        raise OperatorNotAllowedInGraphError(
            f"This `except` catches a {type(error).__name__} that was raised under a condition on "
            "a tensor, but compiled code cannot catch exceptions. Use `if` and `else` instead."
        ) from error
