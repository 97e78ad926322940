"""Runs an IR function on eager tensors."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tfc.frontend.composite import compose_recipe, expand
from tfc.frontend.dispatch import payloads
from tfc.frontend.tensor import Tensor, eager
from tfc.ir import prims
from tfc.ir.graph import Function
from tfc.ir.interpreter import interpret
from tfc.ir.passes.refine import refine
from tfc.ir.rewriter import Rewriter
from tfc.ir.values import HostFunction
from tfc.ir.verifier import verify


class Executor:
    """Runs `function`, whose last parameters are always the `captures`."""

    def __init__(self, function: Function, captures: Sequence[Tensor] = ()) -> None:
        self.function, self.captures = function, captures

    def run(self, tensors: Sequence[Tensor]) -> list[Tensor]:
        everything = [*tensors, *self.captures]
        arguments = payloads(everything)
        verify(self.function)
        function = refine(self.function, [x.type for x in everything], expand=expand)
        results = interpret(_Late().rewrite(function), arguments)
        return [eager(x, y.type) for x, y in zip(results, function.results, strict=True)]

    def shortcut(self, *_: Any) -> None:
        return None


class _Late(Rewriter):
    def apply(self, primitive: Any, operands: Any, attributes: Any) -> Any:
        if primitive is not prims.deferred:
            return super().apply(primitive, operands, attributes)
        location = self.location

        def run(*arrays: Any) -> Any:
            types = [prims.constant.infer(value=x) for x in arrays]
            return interpret(
                compose_recipe(attributes["recipe"], types, arrays, location)[0], arrays
            )

        return prims.host_call(
            *operands, function=HostFunction("deferred", run), results=attributes["results"]
        )
