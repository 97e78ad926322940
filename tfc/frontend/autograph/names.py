"""Which names a piece of syntax reads and binds."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence
from typing import TypeAlias

Function: TypeAlias = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
Scope: TypeAlias = Function | ast.ClassDef
Comprehension: TypeAlias = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
Loop: TypeAlias = ast.For | ast.AsyncFor | ast.While
Names: TypeAlias = frozenset[str]
Syntax: TypeAlias = ast.AST | Sequence[ast.AST] | None

# What converted code adds. No leading underscores, which a class would rewrite.
SUPPORT, PLANS, FLOW, TEMPORARY = "tfc__", "plans__", "flow__", "temporary__"


def is_generated(name: str) -> bool:
    return name in (SUPPORT, PLANS, FLOW) or name.startswith(TEMPORARY)


def mangle(name: str, class_name: str) -> str:
    """The name that Python stores for `name` inside a class."""
    owner = class_name.lstrip("_")
    return f"_{owner}{name}" if owner and name[:2] == "__" and name[-2:] != "__" else name


def body_of(scope: Scope) -> list[ast.AST]:
    return [scope.body] if isinstance(scope, ast.Lambda) else list(scope.body)


def _as_list(syntax: Syntax) -> list[ast.AST]:
    return [syntax] if isinstance(syntax, ast.AST) else list(syntax or ())


def walk(syntax: Syntax) -> Iterator[ast.AST]:
    """Every node, except those in the bodies of nested functions and classes."""
    pending = _as_list(syntax)
    while pending:
        node = pending.pop()
        yield node
        children = list(ast.iter_child_nodes(node))
        if isinstance(node, Scope):
            inside = body_of(node)
            children = [child for child in children if child not in inside]
        pending.extend(children)


def contains(syntax: Syntax, *kinds: type) -> bool:
    return any(isinstance(node, kinds) for node in walk(syntax))


def suspends(syntax: Syntax) -> bool:
    """Whether running this can hand control to the caller, and go on later."""
    kinds = ast.Yield, ast.YieldFrom, ast.Await, ast.AsyncFor, ast.AsyncWith
    return any(isinstance(x, kinds) or getattr(x, "is_async", False) for x in walk(syntax))


def bindings(syntax: Syntax) -> Iterator[tuple[str, int]]:
    """Each name that this assigns or deletes in its own scope, and the line where it does."""
    nodes = list(walk(syntax))
    private = {
        x for each in nodes if isinstance(each, ast.comprehension) for x in walk(each.target)
    }
    for node in nodes:
        match node:
            case ast.Name(name, ast.Store() | ast.Del()) if node not in private:
                yield name, node.lineno
            case ast.alias(name, other_name):
                yield other_name or name.partition(".")[0], node.lineno
            case (
                ast.FunctionDef(name=name)
                | ast.AsyncFunctionDef(name=name)
                | ast.ClassDef(name=name)
                | ast.ExceptHandler(name=str(name))
                | ast.MatchAs(name=str(name))
                | ast.MatchStar(name=str(name))
                | ast.MatchMapping(rest=str(name))
            ):
                yield name, node.lineno


def bound(syntax: Syntax) -> Names:
    return frozenset(name for name, _ in bindings(syntax))


def surely_bound(syntax: Syntax) -> Names:
    """Leaves out `:=`, which may stand in an operand that is skipped."""
    return bound(syntax) - {x.target.id for x in walk(syntax) if isinstance(x, ast.NamedExpr)}


def parameters(function: Function) -> list[ast.arg]:
    arguments = function.args
    variadic = [each for each in (arguments.vararg, arguments.kwarg) if each]
    return [*arguments.posonlyargs, *arguments.args, *arguments.kwonlyargs, *variadic]


def declared(syntax: Syntax, *kinds: type[ast.Global | ast.Nonlocal]) -> Names:
    return frozenset(name for x in walk(syntax) if isinstance(x, kinds) for name in x.names)


def read(syntax: Syntax) -> Names:
    """The names whose values this needs, also for the functions that it defines."""
    found: set[str] = set()
    pending = _as_list(syntax)
    while pending:
        node = pending.pop()
        children = list(ast.iter_child_nodes(node))
        match node:
            case ast.Name(name, ast.Load() | ast.Del()) | ast.AugAssign(ast.Name(name)):
                found.add(name)
        if isinstance(node, Comprehension):
            found |= read(children) - bound([each.target for each in node.generators])
            children = [node.generators[0].iter]
        elif isinstance(node, Scope):
            found |= _free(node)
            inside = body_of(node)
            children = [child for child in children if child not in inside]
        pending.extend(children)
    return frozenset(found)


def _free(scope: Scope) -> Names:
    body = body_of(scope)
    if isinstance(scope, ast.ClassDef):
        return read(body)
    own = bound(body) | {parameter.arg for parameter in parameters(scope)}
    return (read(body) - own) | declared(body, ast.Nonlocal)


def captured(syntax: Syntax) -> Names:
    """The names that a closure holds, and so may read at any later time."""
    return frozenset().union(
        *(_free(node) for node in walk(syntax) if isinstance(node, Scope)),
        *(read(node) for node in walk(syntax) if isinstance(node, ast.GeneratorExp)),
    )


def jumps_out(syntax: Syntax) -> bool:
    """Whether a `break` or a `continue` in here belongs to a loop outside."""
    return any(
        isinstance(node, ast.Break | ast.Continue)
        or jumps_out(node.orelse if isinstance(node, Loop) else list(ast.iter_child_nodes(node)))
        for node in _as_list(syntax)
        if not isinstance(node, Scope | ast.expr)
    )
