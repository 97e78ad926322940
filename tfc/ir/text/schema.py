"""The attributes that a primitive takes, as the annotations of its type rule state them."""

from __future__ import annotations

import functools
import inspect
import types
import typing
from typing import Any

from tfc.ir.graph import Region
from tfc.ir.primitive import Primitive


@functools.cache
def _declared(primitive: Primitive) -> list[inspect.Parameter]:
    parameters = inspect.signature(primitive.infer, eval_str=True).parameters.values()
    return [each for each in parameters if each.kind is each.KEYWORD_ONLY]


def region_names(primitive: Primitive) -> list[str]:
    """The attributes that are regions, in the order that text has them."""
    return [each.name for each in _declared(primitive) if each.annotation is Region]


def check_attributes(primitive: Primitive, attributes: dict[str, Any]) -> None:
    """Type rules trust their callers to pass the right kind of value. Text earns no such trust."""
    declared = {each.name: each for each in _declared(primitive)}
    if unknown := sorted(attributes.keys() - declared.keys()):
        raise TypeError(f"it has no attribute {unknown[0]}")
    for name, parameter in declared.items():
        if name not in attributes:
            if parameter.default is parameter.empty:
                raise TypeError(f"it needs the attribute {name}")
        elif not _conforms(attributes[name], parameter.annotation):
            raise TypeError(f"its attribute {name} cannot be {attributes[name]!r}")


def _conforms(value: Any, annotation: Any) -> bool:
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin in (types.UnionType, typing.Union):
        return any(_conforms(value, each) for each in arguments)
    if origin is tuple:
        if not isinstance(value, tuple):
            return False
        wanted = arguments[:1] * len(value) if ... in arguments else arguments
        return len(wanted) == len(value) and all(map(_conforms, value, wanted))
    if origin is typing.Literal:
        return value in arguments
    return annotation is Any or type(value) is (origin or annotation)
