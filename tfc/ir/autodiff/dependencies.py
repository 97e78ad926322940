"""Which inputs of an op the cotangent of each of its results can reach."""

from __future__ import annotations

import weakref
from collections.abc import Mapping, Sequence

from tfc.ir import prims
from tfc.ir.autodiff.cotangents import is_differentiable
from tfc.ir.autodiff.host import DifferentiableHostFunction
from tfc.ir.autodiff.rules import Application
from tfc.ir.autodiff.steps import chosen, mask_of, union
from tfc.ir.graph import Op, Region, Value
from tfc.ir.types import TensorType

_known: weakref.WeakKeyDictionary[Op, Sequence[int]] = weakref.WeakKeyDictionary()


def application_of(op: Op) -> Application:
    return Application(op.primitive, op.operands, op.attributes, op.results, op.location)


def dependencies(op: Op) -> Sequence[int]:
    """For each result, a mask over `op.inputs`."""
    if op not in _known:
        _known[op] = _find(op)
    return _known[op]


def own_bits(values: Sequence[Value]) -> list[int]:
    return [is_differentiable(value.type) << at for at, value in enumerate(values)]


def follow(region: Region, start: Mapping[Value, int]) -> list[int]:
    """The masks of a region's results, from those of its parameters and captures."""
    masks = dict(start)
    for op in region.ops:
        incoming = [masks.get(value, 0) for value in op.inputs]
        if any(incoming):
            for result, inputs in zip(op.results, dependencies(op), strict=True):
                masks[result] = union(chosen(incoming, inputs))
    return [masks.get(result, 0) for result in region.results]


def _find(op: Op) -> Sequence[int]:
    bits, count = own_bits(op.inputs), len(op.operands)
    captures = dict(zip(op.inputs[count:], bits[count:], strict=True))
    if op.primitive is prims.cond:
        branches = [follow(branch, captures) for branch in op.regions]
        return list(map(union, zip(*branches, strict=True)))
    if op.primitive is prims.while_:
        body, state = op.attributes["body"], bits[1:count]
        while True:
            later = follow(body, captures | dict(zip(body.parameters, state, strict=True)))[1:]
            widened = list(map(union, zip(state, later, strict=True)))
            if widened == state:
                return state
            state = widened
    if isinstance(op.attributes.get("function"), DifferentiableHostFunction):
        floats = mask_of(
            isinstance(x.type, TensorType) and is_differentiable(x.type) for x in op.operands
        )
        return [floats if is_differentiable(result.type) else 0 for result in op.results]
    return application_of(op).dependencies
