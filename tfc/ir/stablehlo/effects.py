"""Variables and random draws, which become values, and symbols with what they must satisfy."""

from __future__ import annotations

from typing import Any

import numpy as np

from tfc.ir import dims, dtypes, prims
from tfc.ir.errors import ShapeError
from tfc.ir.graph import Value
from tfc.ir.requirements import raise_if_false
from tfc.ir.stablehlo.indexing import take
from tfc.ir.stablehlo.rules import ExportError, exports
from tfc.ir.stablehlo.scope import RANDOM, Scope
from tfc.ir.stablehlo.writer import Term


@exports(prims.read)
def read(scope: Scope, variable: Value) -> Term:
    return scope.state[variable]


@exports(prims.assign)
def assign(scope: Scope, variable: Value, value: Term) -> tuple[()]:
    scope.state[variable] = value
    return ()


@exports(prims.random_draw)
def random_draw(scope: Scope) -> list[Term]:
    state = scope.state[RANDOM]
    scope.state[RANDOM] = scope.apply("add", state, scope.constant(np.array([0, 1], np.uint64)))
    return [take(scope, state, scope.full((), at, dtypes.int32), 0) for at in (0, 1)]


@exports(prims.bind)
def bind(scope: Scope, x: Term, *, signed: bool) -> Term | int:
    lowest = -prims.LARGEST_DIM if signed else 0
    if x.known is not None:
        return min(max(int(x.known), lowest), prims.LARGEST_DIM)
    bounded = scope.apply("maximum", scope.convert(x, dtypes.int64), lowest)
    return scope.apply("minimum", bounded, prims.LARGEST_DIM)


@exports(prims.require_zero)
def require_zero(scope: Scope, *, any_of: dims.Shape, message: Any) -> tuple[()]:
    try:
        raise_if_false(any_of=any_of, message=message)
    except ShapeError as error:
        raise ExportError(f"this fails whenever it runs: {error}") from None
    if 0 not in any_of:
        scope.skip_check()
    return ()
