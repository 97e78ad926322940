"""Python code on eager tensors, which runs under a tape of its own when it is differentiated."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tfc.frontend.context import context, scoped
from tfc.frontend.tape.recording import Recording
from tfc.frontend.tensor import EagerTensor, Tensor, handle_to
from tfc.ir import prims
from tfc.ir.autodiff.cotangents import is_differentiable, zeros_like
from tfc.ir.autodiff.host import DifferentiableHostFunction
from tfc.ir.autodiff.steps import chosen


@dataclass
class _Record:
    recording: Recording
    inputs: Sequence[Tensor]
    results: Sequence[Tensor]


class TensorFunction(DifferentiableHostFunction):
    """The function of a `host_call`, where `on_tensors` maps eager tensors to a list of them."""

    on_tensors: Callable[..., Sequence[Any]]

    def __init__(self, name: str, on_tensors: Callable[..., Sequence[Any]]) -> None:
        def run(*arrays: np.ndarray) -> list[Any]:
            with scoped(graph=None, recorders=(), op_name=""):
                return [result.payload for result in on_tensors(*map(_as_tensor, arrays))]

        super().__init__(name, run)
        object.__setattr__(self, "on_tensors", on_tensors)

    def forward(self) -> TensorFunction:
        def run(*inputs: Tensor) -> list[Tensor]:
            recording = Recording()
            for tensor in inputs:
                recording.watch(tensor)
            with scoped(recorders=(*context.recorders, recording)):
                results = self.on_tensors(*inputs)
            return [*results, handle_to(_Record(recording, inputs, results))]

        return TensorFunction(self.name, run)

    def backward(self, given: int, wanted: int) -> TensorFunction:
        def run(handle: EagerTensor, *tensors: Tensor) -> list[Tensor]:
            record = handle.payload[()]
            floats = [tensor for tensor in record.inputs if is_differentiable(tensor.type)]
            for outer in context.recorders:
                # For a higher derivative: show how the recorded tensors depend on the operands.
                for old, new in zip(floats, tensors, strict=False):
                    outer.record(prims.reshape, [new], {"shape": old.type.shape}, [old])
                for step in record.recording.steps:
                    outer.add(step)
            seeds = zip(chosen(record.results, given), tensors[len(floats) :], strict=True)
            sources = chosen(record.inputs, wanted)
            pairs = zip(sources, record.recording.gradients(list(seeds), sources), strict=True)
            return [zeros_like(source) if found is None else found for source, found in pairs]

        return TensorFunction(f"the gradient of {self.name}", run)


def _as_tensor(array: np.ndarray) -> Tensor:
    is_handle = array.dtype == object and array.ndim == 0 and not isinstance(array[()], bytes)
    return handle_to(array[()]) if is_handle else EagerTensor(array.view())
