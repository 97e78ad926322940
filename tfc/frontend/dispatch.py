"""Sends each primitive that is called on tensors to the current trace, or runs it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tfc.frontend.context import context
from tfc.frontend.graph import leaked
from tfc.frontend.tensor import SymbolicTensor, Tensor, eager
from tfc.ir.interpreter import evaluate
from tfc.ir.primitive import Primitive, set_default_emitter


def payloads(tensors: Sequence[Any]) -> list[Any]:
    for tensor in tensors:
        if isinstance(tensor, SymbolicTensor):
            raise leaked(tensor)
    return [tensor.payload for tensor in tensors]


class Dispatcher:
    def apply(
        self, primitive: Primitive, operands: Sequence[Tensor], attributes: dict[str, Any]
    ) -> Sequence[Tensor]:
        if context.graph:
            results = context.graph.apply(primitive, operands, attributes)
        else:
            arrays, types = payloads(operands), primitive.result_types(operands, attributes)
            results = list(map(eager, evaluate(primitive, arrays, attributes, types), types))
        for recorder in context.recorders:
            recorder.record(primitive, operands, attributes, results)
        return results


dispatcher = Dispatcher()
set_default_emitter(dispatcher)
