"""How a rule is declared.

A rule is a function. It takes the op's inputs by position, with a list for one that holds several
tensors. Each further parameter takes the attribute of its name. It returns the op's outputs,
as one flat list or alone. tests/tensorflow_models/record_definitions.py must be run for a new op.
"""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

import tfc as tf
from tfc.frontend.tensors.shape import TensorShape
from tfc.frontend.tensors.tensor import Tensor
from tfc.ir.types import TensorType

Function = TypeVar("Function", bound=Callable[..., Any])


@dataclass(frozen=True)
class Rule:
    translate: Callable[..., Any]
    only: Mapping[str, Collection[Any]]  # For an attribute, the values that the rule can honour.
    takes_handles: bool  # Whether variables and lists may stand where the op takes any dtype.

    @functools.cached_property
    def parameters(self) -> list[str]:
        return list(inspect.signature(self.translate).parameters)


RULES: dict[str, Rule] = {}


def rule(
    *ops: str, takes_handles: bool = False, **only: Collection[Any]
) -> Callable[[Function], Function]:
    def register(translate: Function) -> Function:
        for op in ops:
            assert op not in RULES, f"{op} has two rules"
            RULES[op] = Rule(translate, only, takes_handles)
        return translate

    return register


def rules(**translations: Callable[..., Any]) -> None:
    for op, translate in translations.items():
        rule(op)(translate)


def is_plain(value: Any) -> bool:
    """Whether it is a tensor, as opposed to a variable or a list."""
    return isinstance(value, Tensor) and isinstance(value.type, TensorType)


def ranked(value: Any, recorded: TensorShape) -> Any:
    """`value`, with the rank that TensorFlow inferred if tfc could infer none.

    TensorFlow never checks the sizes that it records, and some are wrong, so they are not used.
    """
    if is_plain(value) and value.shape.rank is None and recorded.rank is not None:
        return tf.ensure_shape(value, [None] * recorded.rank)
    return value
