"""Errors that only tracing can raise."""


class OperatorNotAllowedInGraphError(TypeError):
    """Python asked for the value of a symbolic tensor, which has none."""


class InaccessibleTensorError(TypeError, ValueError):
    """A symbolic tensor was used outside the function, branch or loop that made it."""
