"""Errors found by type rules, and faults in the compiler itself."""

from tfc.runtime.errors import InternalError, InvalidArgumentError


# TensorFlow raises the first base eagerly and the second while tracing. One class serves both.
class ShapeError(InvalidArgumentError, ValueError):
    """Shapes or axes do not fit an op."""


class DTypeError(InvalidArgumentError, TypeError):
    """Dtypes do not fit an op."""


class NotStaticError(ValueError):
    """An op needs a rank, a size or a value that is known only at run time."""


class InvalidIRError(InternalError):
    """A function breaks the rules of the IR."""
