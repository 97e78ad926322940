"""Builds syntax from snippets of Python."""

from __future__ import annotations

import ast
from typing import Any


def statements(template: str, at: Any, **holes: Any) -> list[ast.stmt]:
    """The template, with a node, a block or a constant in place of each name in `holes`.

    What the template itself adds is placed at the start of the node `at`.
    """
    tree = ast.parse(template)
    is_one_line = at.end_lineno == at.lineno
    for node in ast.walk(tree):
        if hasattr(node, "lineno"):
            placed: Any = ast.copy_location(node, at)
            if not is_one_line:
                placed.end_lineno, placed.end_col_offset = at.lineno, at.col_offset
    return _Filler(holes).visit(tree).body


def expression(template: str, at: Any, **holes: Any) -> ast.expr:
    (statement,) = statements(template, at, **holes)
    assert isinstance(statement, ast.Expr)
    return statement.value


class _Filler(ast.NodeTransformer):
    def __init__(self, holes: dict[str, Any]) -> None:
        self.holes = holes

    def visit_Expr(self, node: ast.Expr) -> Any:
        block = self.holes.get(getattr(node.value, "id", ""))
        return block if isinstance(block, list) else self.generic_visit(node)

    def visit_Name(self, node: ast.Name) -> Any:
        filling = self.holes.get(node.id, node)
        if isinstance(filling, ast.AST):
            return filling
        return ast.copy_location(ast.Constant(filling), node)
