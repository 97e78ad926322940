"""Finds all that tfc lacks for a function before translating it, so that one message lists it."""

from __future__ import annotations

from collections.abc import Iterator

from tfc.saved_model.tensorflow import values
from tfc.saved_model.tensorflow.graphs import Library, Node, listed
from tfc.saved_model.tensorflow.rules import RULES

Gaps = dict[str, list[str]]  # For each thing that tfc lacks, the places that use it.

# These attributes change how fast TensorFlow runs an op, or what it checks, but not its results.
_HINTS = {
    *("config", "config_proto", "executor_type", "parallel_iterations", "use_cudnn_on_gpu"),
    *("grad_a", "grad_b", "grad_x", "grad_y", "a_is_sparse", "b_is_sparse", "output_shapes"),
    *("use_locking", "validate_indices", "validate_shape"),
}
_PLACES_SHOWN = 3


def survey(library: Library, function: str) -> Gaps:
    gaps: Gaps = {}
    seen: set[str] = set()

    def visit(name: str, callers: tuple[str, ...]) -> None:
        seen.add(name)
        for node in library[name].nodes:
            is_call = node.op in library
            found = [] if is_call else list(_gaps_of(node))
            for callee in [node.op] if is_call else node.callees():
                if callee in (*callers, name):
                    found.append("a recursive call")
                elif callee not in seen:
                    visit(callee, (*callers, name))
            for gap in dict.fromkeys(found):
                gaps.setdefault(gap, []).append(f"{node.name} in {name}")

    visit(function, ())
    return gaps


def _gaps_of(node: Node) -> Iterator[str]:
    if node.op not in RULES:
        yield node.op
        return
    rule, declared = RULES[node.op], node.definition.attributes
    for name, (kind, content) in node.attributes.items():
        if name.startswith("_") or name in _HINTS:
            continue
        if name not in declared:
            yield f"{node.op} with the attribute {name}"
        elif kind == "type":
            yield from _dtype_gaps(node, listed(content))
            if name in rule.only and content not in rule.only[name] and content in values.DTYPES:
                yield f"{node.op} with {name}={values.DTYPES[content].name}"
        elif name in rule.only:
            if content not in rule.only[name]:
                yield f"{node.op} with {name}={content!r}"
        elif name not in rule.parameters and (default := declared[name]) and content != default[1]:
            yield f"{node.op} with {name}={content!r}"  # The rule would ignore it.


def _dtype_gaps(node: Node, numbers: list[int]) -> Iterator[str]:
    for number in numbers:
        try:
            values.dtype_of(number)
        except values.UnsupportedError as error:
            if number not in (values.RESOURCE, values.VARIANT):
                yield str(error)
            elif not RULES[node.op].takes_handles:
                yield f"{node.op} on {error}"


def describe(gaps_by_function: dict[str, Gaps]) -> str:
    """One line for each gap, and below it the first few places."""
    lines = []
    for gap in sorted({gap for gaps in gaps_by_function.values() for gap in gaps}):
        users = [name for name, gaps in gaps_by_function.items() if gap in gaps]
        places = list(dict.fromkeys(x for name in users for x in gaps_by_function[name][gap]))
        lines.append(f"  {gap}, needed by {', '.join(users)}")
        lines += [f"    at {place}" for place in places[:_PLACES_SHOWN]]
        if len(places) > _PLACES_SHOWN:
            lines.append(f"    and {len(places) - _PLACES_SHOWN} more places")
    return "\n".join(lines)
