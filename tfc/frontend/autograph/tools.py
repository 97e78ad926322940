"""The public functions of `tf.autograph`."""

from __future__ import annotations

import enum
import functools
from collections.abc import Callable
from typing import Any

from tfc.frontend.autograph import calls, compiling
from tfc.frontend.autograph.source import NoSource


class Feature(enum.Enum):
    """What TensorFlow converts only on request. tfc always converts it."""

    ALL = "ALL"
    ASSERT_STATEMENTS = "ASSERT_STATEMENTS"
    BUILTIN_FUNCTIONS = "BUILTIN_FUNCTIONS"
    EQUALITY_OPERATORS = "EQUALITY_OPERATORS"
    LISTS = "LISTS"


def _python_function(entity: Any, recursive: bool) -> Any:
    if not recursive:
        raise NotImplementedError("AutoGraph always converts the functions that a function calls.")
    function = getattr(entity, "python_function", entity)
    if not hasattr(function, "__code__"):
        raise ValueError(f"AutoGraph converts functions and methods, not {entity!r}.")
    return function


def to_code(entity: Any, recursive: bool = True, experimental_optional_features: Any = None) -> str:
    """The source that AutoGraph makes of a function."""
    function = _python_function(entity, recursive)
    try:
        return compiling.converted_text(function.__code__, function.__globals__)
    except NoSource as reason:
        raise ValueError(f"`{function.__name__}` cannot be converted, because {reason}.") from None


def to_graph(
    entity: Any, recursive: bool = True, experimental_optional_features: Any = None
) -> Callable[..., Any]:
    """The converted function. A method takes its instance as the first argument."""
    function = _python_function(entity, recursive)
    to_code(function)  # For its error.
    return calls.convert_callable(getattr(function, "__func__", function))


def do_not_convert(func: Callable[..., Any] | None = None) -> Any:
    """A decorator. AutoGraph leaves the function, and whatever that calls, as plain Python."""
    if func is None:
        return do_not_convert

    @functools.wraps(func)
    def unconverted(*args: Any, **kwargs: Any) -> Any:
        return func(*args, **kwargs)

    return unconverted


def trace(*args: Any) -> None:
    """Print the arguments while tracing."""
    print(*args)


def set_verbosity(level: int, alsologtostdout: bool = False) -> None:
    """Only a hint: AutoGraph logs nothing. `to_code` shows what it makes."""
