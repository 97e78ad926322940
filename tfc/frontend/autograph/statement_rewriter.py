"""Rewrites functions, and the statements that branch, loop and jump.

No block becomes a function. Each stays where it is, and the `Flow` of its frame says when to run
it: `flow__.if_` and `flow__.else_` both hold for a tensor, and `flow__.for_` gives one element.
"""

from __future__ import annotations

import ast
from collections.abc import Sequence
from typing import Any

from tfc.frontend.autograph import names
from tfc.frontend.autograph.expression_rewriter import ExpressionRewriter
from tfc.frontend.autograph.matching import MatchRewriter
from tfc.frontend.autograph.plan import GROWING_METHODS, Plan, Planner
from tfc.frontend.autograph.templates import expression, statements

_CONTROL = ast.If, ast.For, ast.While
_Definition = ast.FunctionDef | ast.AsyncFunctionDef


class Rewriter(ExpressionRewriter):
    def __init__(self, class_name: str, file: str) -> None:
        super().__init__(class_name)
        self.file = file
        self.plans: list[Plan] = []
        self.planner: Any = None
        self.in_try = False
        self._mentions: list[ast.Tuple] = []  # To be filled with what the plan comes to mention.

    def visit_FunctionDef(self, node: _Definition) -> ast.AST:
        has_docstring = ast.get_docstring(node, clean=False) is not None
        node.args = self.visit(node.args)
        matches = MatchRewriter(self.new_name)
        node.body = _flattened([matches.visit(statement) for statement in node.body])
        body = node.body[has_docstring:]
        if not body:
            return node
        planner = Planner(node, self.class_name, self.file)
        self.plans.append(planner.plan)
        inherited = self.list_names - planner.mentioned
        with self.setting(
            planner=planner,
            list_names=inherited | _list_names(body),
            unsure_names=self.unsure_names | planner.unsure,
            has_flow=False,
            in_try=False,
            _mentions=[],
        ):
            is_coroutine = isinstance(node, ast.AsyncFunctionDef)
            if is_coroutine or names.suspends(body) or not _needs_flow(node):
                node.body[has_docstring:] = self.block(body)
            else:
                node.body[has_docstring:] = self._with_flow(body, returns=True)
            for mention in self._mentions:
                mention.elts = [expression(name, mention) for name in sorted(planner.mentioned)]
        return node

    visit_AsyncFunctionDef = visit_FunctionDef

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.AST:
        """Only its methods. The rest of a class body runs once, as plain Python."""
        with self.setting(class_name=node.name):
            node.body = [self.visit(x) if isinstance(x, _Definition) else x for x in node.body]
        return node

    def _with_flow(self, block: list[ast.stmt], returns: bool) -> list[ast.stmt]:
        first, last = block[0], block[-1]
        with self.setting(has_flow=True):
            body = self.block(block)
        if returns:
            body += statements("return flow__.finish()", last)
        mention: Any = expression("()", first)
        self._mentions.append(mention)
        template = "with tfc__.Flow(plans__[N], lambda: NAMES) as flow__:\n BODY"
        number = next(at for at, plan in enumerate(self.plans) if plan is self.planner.plan)
        return statements(template, first, N=number, NAMES=mention, BODY=body)

    def block(self, block: Sequence[ast.stmt]) -> list[ast.stmt]:
        """What follows a statement that may jump is run only if the flow is still running."""
        result: list[ast.stmt] = []
        current, may_have_jumped = result, False
        for statement in block:
            if may_have_jumped:
                (guard,) = statements("if flow__.running(): pass", statement)
                assert isinstance(guard, ast.If)
                result.append(guard)
                current = guard.body = []
            may_have_jumped = self.has_flow and _may_jump(statement)
            if not self.has_flow and isinstance(statement, _CONTROL) and _is_closed(statement):
                # A generator cannot stop inside a branch, but may hold whole ones.
                current += self._with_flow([statement], returns=False)
            else:
                current += _flattened([self.visit(statement)])
        return result

    def _plain(self, node: Any, *fields: str) -> ast.AST:
        """A statement that stays Python's own. Only its parts are rewritten."""
        for name in fields:
            setattr(node, name, self.visit(getattr(node, name)))
        node.body, node.orelse = self.block(node.body), self.block(node.orelse)
        return node

    def visit_If(self, node: ast.If) -> Any:
        if not self.has_flow:
            return self._plain(node, "test")
        site = self.planner.branch(node)
        at = node.test
        return self._choice(site, at, self.condition(node.test), node.body, node.orelse)

    def _choice(
        self, site: int, at: ast.AST, test: ast.expr, body: list[ast.stmt], orelse: list[ast.stmt]
    ) -> list[ast.stmt]:
        second = "if flow__.else_(N):\n ELSE\n" if orelse else ""
        template = f"if flow__.if_(N, TEST):\n BODY\n{second}flow__.end_if(N)"
        return statements(
            template, at, N=site, TEST=test, BODY=self.block(body), ELSE=self.block(orelse)
        )

    def _loop_else(self, node: ast.For | ast.While, at: ast.AST) -> list[ast.stmt]:
        if not node.orelse:
            return []
        completed = expression("flow__.completed", at)
        return self._choice(self.planner.branch(node), at, completed, node.orelse, [])

    def visit_For(self, node: ast.For) -> ast.AST:
        if not self.has_flow:
            return self._plain(node, "target", "iter")
        site, at = self.planner.loop(node), node.iter
        node.orelse = self._loop_else(node, at)
        node.iter = expression("flow__.for_(N, X)", at, N=site, X=self.iterable(node.iter))
        node.target, node.body = self.visit(node.target), self.block(node.body)
        return node

    def visit_AsyncFor(self, node: ast.AsyncFor) -> ast.AST:
        return self._plain(node, "target", "iter")

    def visit_While(self, node: ast.While) -> ast.AST:
        if not self.has_flow:
            return self._plain(node, "test")
        site, at = self.planner.loop(node), node.test
        orelse = self._loop_else(node, at)
        template = (
            "for flow__.testing in flow__.while_(N):\n"
            " if flow__.testing: flow__.condition = TEST\n"
            " else: BODY"
        )
        loop: Any = statements(
            template, at, N=site, TEST=self.condition(node.test), BODY=self.block(node.body)
        )[0]
        loop.orelse = orelse
        return loop

    def visit_Break(self, node: ast.Break) -> Any:
        return self._jump("if flow__.break_(): JUMP", node)

    def visit_Continue(self, node: ast.Continue) -> Any:
        return self._jump("if flow__.continue_(): JUMP", node)

    def _jump(self, template: str, node: ast.stmt) -> Any:
        return statements(template, node, JUMP=[node]) if self.has_flow else node

    def visit_Return(self, node: ast.Return) -> Any:
        self.generic_visit(node)
        if not self.has_flow:
            return node
        template = "if flow__.return_(X, LINE): return flow__.result"
        return statements(template, node, X=node.value, LINE=node.lineno)

    def visit_Raise(self, node: ast.Raise) -> Any:
        self.generic_visit(node)
        if not self.has_flow or self.in_try or node.exc is None:
            return node
        error, node.exc = node.exc, expression("flow__.error", node)
        return statements("if flow__.raise_(X): RAISE", node, X=error, RAISE=[node])

    def _manager(self, block: list[ast.stmt], kind: str = "block") -> ast.withitem | None:
        """What ends the branches that a block leaves open, also when it raises."""
        if not self.has_flow:
            return None
        return ast.withitem(expression(f"flow__.{kind}(N)", block[0], N=self.planner.block(block)))

    def _enclosed(self, block: list[ast.stmt], kind: str = "block") -> list[ast.stmt]:
        manager = block and self._manager(block, kind)
        if not manager:
            return self.block(block)
        template = "with MANAGER:\n BODY"
        return statements(template, block[0], MANAGER=manager.context_expr, BODY=self.block(block))

    def visit_With(self, node: ast.With | ast.AsyncWith) -> ast.AST:
        manager = self._manager(node.body)
        node.items = [*map(self.visit, node.items), *([manager] if manager else [])]
        node.body = self.block(node.body)
        return node

    visit_AsyncWith = visit_With

    def visit_Try(self, node: ast.Try | ast.TryStar) -> ast.AST:
        with self.setting(in_try=True):
            node.body = self._enclosed(node.body)
        with self.setting(in_try=self.in_try or bool(node.finalbody)):
            for handler in node.handlers:
                handler.body = self._enclosed(handler.body, "handler")
            if node.orelse and self.has_flow:
                (guarded,) = self._enclosed(node.orelse)
                assert isinstance(guarded, ast.With)
                guarded.body = statements("if flow__.running(): BODY", guarded, BODY=guarded.body)
                node.orelse = [guarded]
            else:
                node.orelse = self.block(node.orelse)
        may_overrule = self.has_flow and any(map(_may_jump, node.finalbody))
        node.finalbody = self._enclosed(node.finalbody, "finally_")
        if may_overrule:
            return statements("with flow__.overruling(): TRY", node, TRY=[node])[0]
        return node

    visit_TryStar = visit_Try


def _flattened(results: Sequence[Any]) -> list[ast.stmt]:
    return [x for result in results for x in (result if isinstance(result, list) else [result])]


def _needs_flow(function: _Definition) -> bool:
    shares = any(isinstance(node, ast.Nonlocal) for node in ast.walk(function))
    return shares or names.contains(function.body, *_CONTROL, ast.Global, ast.NamedExpr)


def _may_jump(statement: ast.stmt) -> bool:
    return names.contains(statement, ast.Return, ast.Raise) or names.jumps_out(statement)


def _is_closed(statement: ast.stmt) -> bool:
    """Whether control leaves the statement only at its end, or with an exception."""
    leaves = names.contains(statement, ast.Return) or names.jumps_out(statement)
    return not (leaves or names.suspends(statement))


def _list_names(body: list[ast.stmt]) -> frozenset[str]:
    found = set()
    for node in names.walk(body):
        match node:
            case ast.Attribute(ast.Name(name), method) if method in GROWING_METHODS:
                found.add(name)
            case ast.Attribute(ast.Attribute(attr=name), method) if method in GROWING_METHODS:
                found.add(f".{name}")
            case (
                ast.Assign([ast.Name(name)], ast.List())
                | ast.AnnAssign(ast.Name(name), value=ast.List())
                | ast.AugAssign(ast.Name(name), ast.Add(), ast.List())
            ):
                found.add(name)
    return frozenset(found)
