"""Printing, host calls and assertions."""

from tfc.ops.host_calls import numpy_function, py_function

__all__ = ["numpy_function", "py_function"]
