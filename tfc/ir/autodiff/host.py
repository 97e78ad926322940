"""Python code that a gradient can pass through."""

from __future__ import annotations

from collections.abc import Sequence

from tfc.ir.dtypes import DType
from tfc.ir.values import HostFunction


class DifferentiableHostFunction(HostFunction):
    """The front end supplies both halves, so that the Python code itself runs only once."""

    def forward(self) -> HostFunction:
        """Gives the same results, and then a handle to a record of how they came about."""
        raise NotImplementedError

    def backward(self, given: int, wanted: int, dtypes: Sequence[DType]) -> HostFunction:
        """Maps the handle, the float operands and the `given` cotangents to the `wanted` ones.

        `dtypes` are those of all its arguments.
        """
        raise NotImplementedError
