"""Finds expressions like `name.attribute[key]` in compiled Python code."""

from __future__ import annotations

import dis
import functools
from collections.abc import Iterator, Sequence
from types import CodeType
from typing import Any, NamedTuple

from tfc.frontend.autograph.names import SUPPORT, is_generated

_KINDS = {
    "LOAD_GLOBAL": "global",
    "LOAD_DEREF": "local",
    "LOAD_ATTR": "attribute",
    "LOAD_METHOD": "attribute",
    "LOAD_CONST": "constant",
    "LOAD_SMALL_INT": "constant",
    "BINARY_SUBSCR": "item",
    "CALL": "call",
}
_FILLERS = ("EXTENDED_ARG", "PRECALL", "PUSH_NULL", "NOP")
# AutoGraph wraps operands in these calls, which return their first argument.
_WRAPPERS = ("view", "ready")


class Step(NamedTuple):
    """An attribute, an item under a constant key, or an item whose key is in a variable."""

    kind: str
    key: Any


class Expression(NamedTuple):
    name: str
    is_global: bool
    steps: tuple[Step, ...]


@functools.lru_cache(1024)
def expressions_in(code: CodeType) -> dict[int, list[Expression]]:
    """The expressions that start at each offset."""
    pairs = list(_instructions(code))
    instructions = [instruction for _, instruction in pairs]
    found: dict[int, list[Expression]] = {}
    for at, (offset, (kind, name)) in enumerate(pairs):
        if kind in ("global", "local") and not is_generated(name):
            steps = tuple(_steps(instructions, at + 1, _wrappers_before(instructions, at)))
            if steps or kind == "global" or name in code.co_freevars:
                found.setdefault(offset, []).append(Expression(name, kind == "global", steps))
    return found


def _instructions(code: CodeType) -> Iterator[tuple[int, Step]]:
    """In a form that is the same for every version of Python."""
    prefix: int | None = None
    for each in dis.get_instructions(code):
        # A tracer may be told of an instruction at the offset of its EXTENDED_ARG.
        offset = each.offset if prefix is None else prefix
        prefix = offset if each.opname == "EXTENDED_ARG" else None
        if each.opname in _FILLERS:
            continue
        if "LOAD_FAST" in each.opname:
            names = each.argval if isinstance(each.argval, tuple) else (each.argval,)
            for name in names[each.opname.startswith("STORE") :]:
                yield offset, Step("local", name)
        else:
            is_item = each.opname == "BINARY_OP" and each.argrepr == "[]"
            yield offset, Step("item" if is_item else _KINDS.get(each.opname, ""), each.argval)


def _wrappers_before(instructions: Sequence[Step], at: int) -> int:
    count = 0
    while at >= 2 and instructions[at - 2] == ("local", SUPPORT):
        if instructions[at - 1].key not in _WRAPPERS:
            break
        count, at = count + 1, at - 2
    return count


def _steps(instructions: Sequence[Step], at: int, wrappers: int) -> Iterator[Step]:
    while True:
        match instructions[at : at + 2]:
            case [("attribute", name), *_]:
                yield Step("attribute", name)
                at += 1
            case [("constant" | "local" | "global" as kind, key), ("item", _)]:
                yield Step("item" if kind == "constant" else kind, key)
                at += 2
            case [("call", 1), *_] if wrappers:
                at, wrappers = at + 1, wrappers - 1
            case [("constant", _), ("call", 2)] if wrappers:
                at, wrappers = at + 2, wrappers - 1
            case _:
                return
