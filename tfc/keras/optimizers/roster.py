"""Recognises an optimizer's variables, also as the arguments of a traced function."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from tfc import api as tf


def _storage(variable: tf.Variable) -> Any:
    """The variable's handle. For an argument of a trace, that of the call that caused the trace."""
    handle: Any = variable.handle
    while tf.is_symbolic_tensor(handle) and handle.value in handle.graph.arguments:
        handle = handle.graph.arguments[handle.value]
    return handle


def _original(variable: tf.Variable) -> tf.Variable:
    """One that outlives the trace, if this is a stand-in for an argument."""
    handle = _storage(variable)
    if handle is variable.handle:
        return variable
    return tf.Variable._from_handle(handle, variable.trainable, variable.name)


class Roster:
    """A list of variables that a module can hold without owning them."""

    def __init__(self, variables: Iterable[tf.Variable]) -> None:
        self.variables = list(map(_original, variables))

    def find(self, variable: tf.Variable) -> int | None:
        wanted = _storage(variable)
        return next((at for at, own in enumerate(self.variables) if own.handle is wanted), None)
