"""AutoGraph: Python control flow on tensors becomes control flow in the graph."""

from collections.abc import Callable
from typing import Any


def convert(function: Callable[..., Any], features: Any = None) -> Callable[..., Any]:
    return function
