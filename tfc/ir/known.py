"""Follows small tensors through the graph, so that `tf.shape(x)[0]` stays the same dimension."""

from __future__ import annotations

import numpy as np

from tfc.ir import dims
from tfc.ir.graph import Op, Value
from tfc.ir.types import TensorType

LARGEST_KNOWN = 64


def constant_elements(value: Value) -> np.ndarray | None:
    """The elements of a small tensor, if none of them waits for run time."""
    known = value.known
    return known if known is not None and known.dtype == value.type.dtype.numpy else None


def known_elements(op: Op) -> np.ndarray | None:
    primitive, type_ = op.primitive, op.result.type
    if primitive.effects or not _is_small(type_):
        return None
    constants = [constant_elements(operand) for operand in op.operands]
    is_static = not dims.symbols_in(tuple(op.attributes.values()))
    if is_static and primitive.reference_rule and all(each is not None for each in constants):
        try:
            with np.errstate(all="ignore"):
                result = primitive.reference_rule(*constants, **op.attributes)
        except (ValueError, IndexError):  # A requirement before the op fails at run time.
            return None
        result = np.asarray(result, type_.dtype.numpy)
        return result if result.shape == type_.shape else None
    if primitive.symbolic_rule and type_.dtype.kind == "signed" and (is_static or not op.operands):
        return _known_dims(op)
    return None


def _is_small(type_: object) -> bool:
    size = type_.static_size if isinstance(type_, TensorType) else None
    return size is not None and size <= LARGEST_KNOWN


def _known_dims(op: Op) -> np.ndarray | None:
    if not all(_is_small(x.type) and x.type.dtype.kind == "signed" for x in op.operands):
        return None
    if op.operands and all(operand.known is None for operand in op.operands):
        return None
    arrays = [
        np.full(x.type.shape, None) if x.known is None else x.known.astype(object)
        for x in op.operands
    ]
    assert op.primitive.symbolic_rule
    try:
        result = np.asarray(op.primitive.symbolic_rule(*arrays, **op.attributes), object)
    except (TypeError, ValueError, IndexError):  # Arithmetic met an unknown element.
        return None
    if result.shape != op.result.type.shape:
        return None
    if dims.is_static(result.flat):
        wrapped = [each % 2**64 for each in result.flat]
        return np.array(wrapped, np.uint64).astype(op.result.type.dtype.numpy).reshape(result.shape)
    return result
