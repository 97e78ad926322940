"""The inputs, outputs and attributes of each op that has a rule.

A SavedModel leaves out attributes that have their default, and its own list of definitions misses
the ops that only loop bodies and branches use. So tfc carries a record of them.
"""

from __future__ import annotations

import functools
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tfc.saved_model.tensorflow import schema

RECORD = Path(__file__).with_name("definitions.json")

# One tensor is given by its dtype: a number, or the attribute that holds one. A list of tensors is
# `[count attribute, dtype]`, or `[attribute that lists the dtypes]`.
Argument = int | str | list[Any]
Attribute = tuple[str, Any]  # A kind, and one value of that kind or a list of them.

_KINDS = ("s", "i", "f", "b", "type", "shape", "tensor", "func")


@dataclass(frozen=True)
class Definition:
    inputs: list[Argument]
    outputs: dict[str, Argument]
    attributes: dict[str, Attribute | None]  # The default of each, if it has one.


@functools.cache
def definitions() -> dict[str, Definition]:
    return {op: Definition(**entry) for op, entry in json.loads(RECORD.read_bytes()).items()}


def definition_of_call(function: schema.OpDef) -> Definition:
    inputs: list[Argument] = [each.type for each in function.input_arg]
    return Definition(inputs, {each.name: each.type for each in function.output_arg}, {})


def unpack(value: schema.AttrValue) -> Attribute:
    """Text is a `str` unless it has bytes beyond ASCII."""
    for kind in _KINDS:
        content = getattr(value.list or value, kind)
        if isinstance(content, bytes) and content.isascii():
            return kind, content.decode()
        if content not in (None, []):
            return kind, content
    return "", []
