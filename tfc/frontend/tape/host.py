"""The gradient of `tf.py_function`, whose Python code runs under a tape of its own."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from tfc.frontend.context import context, scoped
from tfc.frontend.functions.host import EagerCallback
from tfc.frontend.tape.recording import Recording
from tfc.frontend.tensors.tensor import EagerTensor, Tensor, handle_to
from tfc.ir import prims
from tfc.ir.autodiff.cotangents import is_differentiable, zeros_like
from tfc.ir.autodiff.host import DifferentiableHostFunction
from tfc.ir.autodiff.steps import chosen
from tfc.ir.dtypes import DType


@dataclass
class _Record:
    recording: Recording
    inputs: Sequence[Tensor]
    results: Sequence[Tensor]


class TapedFunction(DifferentiableHostFunction):
    """A host function on eager tensors."""

    run: EagerCallback

    def forward(self) -> TapedFunction:
        def run(*operands: Tensor) -> list[Tensor]:
            recording = Recording()
            inputs = list(map(_passed_on, operands))
            for tensor in inputs:
                recording.watch(tensor)
            with scoped(recorders=(*context.recorders, recording)):
                results = self.run.on_tensors(*inputs)
            return [*results, handle_to(_Record(recording, inputs, results))]

        return TapedFunction(self.name, EagerCallback(run, self.run.dtypes))

    def backward(self, given: int, wanted: int, dtypes: Sequence[DType]) -> TapedFunction:
        def run(handle: EagerTensor, *tensors: Tensor) -> list[Tensor]:
            record = handle.payload[()]
            floats = [tensor for tensor in record.inputs if is_differentiable(tensor.type)]
            for outer in context.recorders:
                # For a higher derivative: show how the recorded tensors depend on the operands.
                for old, new in zip(floats, tensors, strict=False):
                    outer.record(prims.unbox, [new], {"shape": None}, [old])
                for step in record.recording.steps:
                    outer.add(step)
            seeds = zip(chosen(record.results, given), tensors[len(floats) :], strict=True)
            sources = chosen(record.inputs, wanted)
            pairs = zip(sources, record.recording.gradients(list(seeds), sources), strict=True)
            return [zeros_like(source) if found is None else found for source, found in pairs]

        return TapedFunction(f"the gradient of {self.name}", EagerCallback(run, dtypes))


def _passed_on(tensor: Tensor) -> Tensor:
    """A tensor of its own, which the tapes of higher derivatives still follow."""
    return prims.unbox(tensor, shape=None) if is_differentiable(tensor.type) else tensor
