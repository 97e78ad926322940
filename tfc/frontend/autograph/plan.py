"""What converted code knows about its own source when it runs."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from tfc.frontend.autograph import names
from tfc.frontend.autograph.liveness import NOTHING, Live, Liveness
from tfc.frontend.autograph.names import Names

_READS_ANY_VARIABLE = frozenset({"locals", "vars", "eval", "exec", "breakpoint"})
GROWING_METHODS = ("append", "extend")


class Path(NamedTuple):
    """An expression such as `a.b["c"][k]`, which has no effects to speak of.

    A step is ("attribute", name), ("constant", key) or ("variable", the name of the key).
    """

    root: str
    steps: tuple[tuple[str, Any], ...]

    @property
    def variables(self) -> Names:
        return frozenset({self.root, *(key for kind, key in self.steps if kind == "variable")})


@dataclass(frozen=True)
class Site:
    """A branch, or the end of a block."""

    line: int
    live: Live  # Where its paths meet.
    spans: tuple[range, range] | None = None  # The lines of each branch.


@dataclass(frozen=True)
class LoopSite:
    line: int
    span: range
    live: Live  # At the end of an iteration.
    live_between: Names  # Once the loop has decided whether to go on.
    # These two decide what is an error, so they leave out what is only just possible.
    read_in_body: Names
    read_after: Names
    assigned: Names
    stores: tuple[Path, ...]  # The attributes and items that the body visibly assigns.
    appends: tuple[Path, ...]
    indexed: tuple[Path, ...]  # What the body indexes with the loop's own counter.
    has_else: bool
    has_plain_test: bool  # That of a `while`, if it depends on nothing but variables.
    is_endless: bool  # Whether it is a `while True`.
    unpacking: Any


@dataclass
class Plan:
    """One function. Names are as Python stores them, so private ones hold their class."""

    file: str
    variables: Names  # Its own.
    shared: Names  # Those that it declares `global` or `nonlocal`.
    always_live: Names
    unsure: Names  # Those that may hold an `Unsure`, which each read of them looks for.
    lines: dict[str, list[int]]  # Where each variable is assigned.
    sites: list[Any] = field(default_factory=list)


def unpacking_of(target: ast.expr) -> Any:
    """For `a, (b, c)` that is `(None, (None, None))`. It is None without a fixed length."""
    if not isinstance(target, ast.Tuple | ast.List):
        return None
    is_starred = any(isinstance(item, ast.Starred) for item in target.elts)
    return None if is_starred else tuple(map(unpacking_of, target.elts))


class Planner:
    """Makes the plan of a function. Ask for each site before its syntax is rewritten."""

    def __init__(
        self, function: ast.FunctionDef | ast.AsyncFunctionDef, class_name: str, file: str
    ) -> None:
        self.class_name = class_name
        body = function.body
        self._liveness = self._likely = Liveness(body, with_may_swallow=True)
        if names.contains(body, ast.With):
            self._likely = Liveness(body, with_may_swallow=False)
        lines: dict[str, list[int]] = {x.arg: [x.lineno] for x in names.parameters(function)}
        for name, line in sorted(names.bindings(body)):
            lines.setdefault(name, []).append(line)
        shared = names.declared(body, ast.Global, ast.Nonlocal) & set(lines)
        reads_anything = names.read(body) & _READS_ANY_VARIABLE
        self.mentioned = set(lines)  # The names that converted code must be able to reach.
        always_live = frozenset(lines) if reads_anything else names.captured(body)
        self.unsure = NOTHING if reads_anything else self._first_set_in_loops(body) - shared
        self.plan = Plan(
            file,
            variables=self._stored(frozenset(lines) - shared),
            shared=self._stored(shared),
            always_live=self._stored(always_live),
            unsure=self._stored(self.unsure),
            lines={names.mangle(name, class_name): each for name, each in lines.items()},
        )

    def _first_set_in_loops(self, body: Sequence[ast.stmt]) -> Names:
        """A guess at the variables that are read after a loop, and have no value before it."""
        nodes, found = list(names.walk(body)), NOTHING
        values = [x for x in nodes if isinstance(x, ast.Assign) and not _is_none(x.value)]
        for loop in (node for node in nodes if isinstance(node, ast.For | ast.While)):
            live = NOTHING.union(*self._liveness.after[loop], names.read(loop.orelse))
            earlier = names.bound([x for x in values if x.lineno < loop.lineno and x in body])
            found |= (names.bound(loop) - earlier) & (
                live | self._liveness.before[loop] | names.captured(body)
            )
        return found

    def _stored(self, written: Names) -> Names:
        return frozenset(names.mangle(name, self.class_name) for name in written)

    def _live(self, live: Live) -> Live:
        return Live(*map(self._stored, live))

    def _add(self, site: Site | LoopSite) -> int:
        self.plan.sites.append(site)
        return len(self.plan.sites) - 1

    def branch(self, node: ast.If | ast.For | ast.While) -> int:
        """An `if`, or the choice whether to run the `else` of a loop."""
        blocks = (node.body, node.orelse) if isinstance(node, ast.If) else (node.orelse, node.body)
        spans = _span(blocks[0]), _span(blocks[1])
        return self._add(Site(node.lineno, self._live(self._liveness.after[node]), spans))

    def block(self, block: Sequence[ast.stmt]) -> int:
        return self._add(Site(block[0].lineno, self._live(self._liveness.after_block[block[0]])))

    def loop(self, node: ast.For | ast.While) -> int:
        header = node.test if isinstance(node, ast.While) else node.target
        repeated = [header, *node.body]
        assigned = names.bound(repeated)
        targets = names.surely_bound(header) if isinstance(node, ast.For) else NOTHING
        counters = targets or (names.read(header) & assigned)

        def in_body_and_after(liveness: Liveness) -> tuple[Names, Names]:
            after = liveness.after[node]
            in_else = liveness.before[node.orelse[0]] if node.orelse else NOTHING
            in_body = liveness.before[node.body[0]] - targets
            return self._stored(in_body), self._stored(after.here | after.on_return | in_else)

        read_in_body, read_after = in_body_and_after(self._likely)
        nodes = list(names.walk(repeated))
        stores = [x for x in nodes if isinstance(getattr(x, "ctx", None), ast.Store)]
        methods = [x for x in nodes if isinstance(x, ast.Attribute) and x.attr in GROWING_METHODS]
        indexed = [
            x for x in nodes if isinstance(x, ast.Subscript) and counters & names.read(x.slice)
        ]
        return self._add(
            LoopSite(
                node.lineno,
                _span([node]),
                live=self._live(self._liveness.after_block[node.body[0]]),
                live_between=NOTHING.union(*in_body_and_after(self._liveness)),
                read_in_body=read_in_body,
                read_after=read_after,
                assigned=self._stored(assigned),
                stores=tuple(x for x in self._paths(stores, assigned) if x.steps),
                appends=tuple(self._paths([x.value for x in methods], assigned)),
                indexed=tuple(self._paths([x.value for x in indexed], NOTHING)),
                has_else=bool(node.orelse),
                has_plain_test=not names.contains(header, ast.Call, ast.NamedExpr, ast.Subscript),
                is_endless=isinstance(header, ast.Constant) and bool(header.value),
                unpacking=unpacking_of(header),
            )
        )

    def _paths(self, nodes: Sequence[ast.AST], changing: Names) -> Iterator[Path]:
        for node in nodes:
            if (path := self._path(node)) and not names.read(node) & changing:
                self.mentioned |= names.read(node)
                yield path

    def _path(self, node: ast.AST) -> Path | None:
        match node:
            case ast.Name(name):
                return Path(names.mangle(name, self.class_name), ())
            case ast.Attribute(base, name):
                step: tuple[str, Any] = "attribute", names.mangle(name, self.class_name)
            case ast.Subscript(base, ast.Name(name)):
                step = "variable", names.mangle(name, self.class_name)
            case ast.Subscript(base, ast.Constant(key)):
                step = "constant", key
            case ast.Subscript(base, ast.UnaryOp(ast.USub(), ast.Constant(int(from_end)))):
                step = "constant", -from_end
            case _:
                return None
        start = self._path(base)
        return start and Path(start.root, (*start.steps, step))


def _is_none(node: ast.expr) -> bool:
    return any(
        isinstance(x, ast.Constant) and x.value is None for x in getattr(node, "elts", [node])
    )


def _span(block: Sequence[ast.stmt]) -> range:
    return range(block[0].lineno, (block[-1].end_lineno or 0) + 1) if block else range(0)
