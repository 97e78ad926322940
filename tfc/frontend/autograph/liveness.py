"""Which variables may still be read at each point where two paths meet."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from typing import NamedTuple

from tfc.frontend.autograph import names
from tfc.frontend.autograph.names import Names

NOTHING: Names = frozenset()


class Live(NamedTuple):
    """The variables that matter at some point, for each way of going on from it."""

    here: Names = NOTHING
    on_continue: Names = NOTHING
    on_break: Names = NOTHING
    on_return: Names = NOTHING
    on_raise: Names = NOTHING

    def at(self, here: Names) -> Live:
        return self._replace(here=here | self.on_raise)


class Liveness:
    """Works backwards through a function. A block is known by its first statement."""

    def __init__(self, body: Sequence[ast.stmt], with_may_swallow: bool) -> None:
        self._with_may_swallow = with_may_swallow  # An exception, that is.
        self.before: dict[ast.stmt, Names] = {}
        self.after: dict[ast.stmt, Live] = {}
        self.after_block: dict[ast.stmt, Live] = {}
        self._block(body, Live())

    def _block(self, block: Sequence[ast.stmt], live: Live) -> Names:
        if block:
            self.after_block[block[0]] = live
        for statement in reversed(block):
            self.after[statement] = live
            live = live.at(self._statement(statement, live))
            self.before[statement] = live.here
        return live.here

    def _statement(self, node: ast.stmt, live: Live) -> Names:
        match node:
            case ast.If(test, body, orelse):
                return names.read(test) | self._block(body, live) | self._block(orelse, live)
            case ast.For() | ast.AsyncFor() | ast.While():
                return self._loop(node, live)
            case ast.With(items, body) | ast.AsyncWith(items, body):
                if self._with_may_swallow:
                    live = live._replace(on_raise=live.on_raise | live.here)
                inside = self._block(body, live)
                return names.read(items) | (inside - names.surely_bound(items))
            case ast.Try() | ast.TryStar():
                return self._try(node, live)
            case ast.Match(subject, cases):
                parts = [part for x in cases for part in (x.pattern, x.guard) if part]
                bodies = [self._block(case.body, live) for case in cases]
                return live.here.union(names.read([subject, *parts]), *bodies)
            case ast.Break():
                return live.on_break
            case ast.Continue():
                return live.on_continue
            case ast.Return():
                return names.read(node) | live.on_return
            case ast.Raise():
                return names.read(node)
            case ast.AnnAssign(value=None):
                return live.here | names.read(node.target)
        return names.read(node) | (live.here - names.surely_bound(node))

    def _loop(self, node: names.Loop, live: Live) -> Names:
        is_while = isinstance(node, ast.While)
        header = node.test if isinstance(node, ast.While) else node.target
        head = self._block(node.orelse, live) | names.read(header)
        while True:
            inside = self._block(
                node.body, live._replace(on_continue=head, on_break=live.here).at(head)
            )
            wider = head | (inside if is_while else inside - names.surely_bound(header))
            if wider == head:
                return head | names.read(getattr(node, "iter", None))
            head = wider

    def _try(self, node: ast.Try | ast.TryStar, live: Live) -> Names:
        if node.finalbody:
            every_way = NOTHING.union(*live)
            needed = self._block(node.finalbody, live.at(NOTHING))
            self._block(node.finalbody, live.at(every_way))
            live = Live(*(each | needed for each in live))
        handled = [names.read(x.type) | self._block(x.body, live) for x in node.handlers]
        inside = live._replace(on_raise=live.on_raise.union(*handled))
        return self._block(node.body, inside.at(self._block(node.orelse, live)))
