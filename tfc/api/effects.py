"""Printing, host calls and assertions."""

from tfc.ops.assertions import Assert, assert_equal, assert_greater, assert_less
from tfc.ops.host_calls import numpy_function, py_function
from tfc.ops.printing import print
from tfc.ops.shape_assertions import assert_rank

__all__ = [
    "Assert",
    "assert_equal",
    "assert_greater",
    "assert_less",
    "assert_rank",
    "numpy_function",
    "print",
    "py_function",
]
