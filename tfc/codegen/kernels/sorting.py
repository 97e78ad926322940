"""A stable merge sort of positions, one row to a task."""

from __future__ import annotations

from tfc.codegen.kernels import half
from tfc.codegen.llvm.flow import forever, if_, local, loop
from tfc.codegen.llvm.values import I64, POINTER, Val, select, smaller
from tfc.codegen.support.memory import copy_bytes
from tfc.codegen.support.strings import compare_strings
from tfc.ir import dtypes
from tfc.ir.dtypes import DType


def _precedes(a: Val, b: Val) -> Val:
    if a.dtype is dtypes.string:
        return compare_strings(a, b) < 0
    if a.dtype is dtypes.float16:
        a, b = half.widen(a), half.widen(b)
    return (a < b) | ((b != b) & (a == a)) if a.dtype.is_floating else a < b


def emit_sort(dtype: DType, arguments: Val, begin: Val, end: Val, scratch: Val) -> None:
    """The arguments are the output, the keys and the length of a row. Scratch is a row of int64."""
    output, keys, length = (
        arguments.load(POINTER),
        arguments.load(POINTER, 1),
        arguments.load(I64, 2),
    )
    with loop(begin, end) as row:
        result, row_keys = output.at(row * length, I64), keys.at(row * length, dtype)
        with loop(0, length) as at:
            result.store(at, at)
        source, target, run = local(result), local(scratch), local(1)
        with forever() as done:
            done.when(run.value >= length)
            with loop(0, length, run.value * 2) as start:
                middle = smaller(start + run.value, length)
                stop = smaller(middle + run.value, length)
                _merge(dtype, row_keys, source.value, target.value, start, middle, stop)
            source.value, target.value = target.value, source.value
            run.value *= 2
        with if_(source.value != result):
            copy_bytes(result, source.value, length * 8)


def _merge(
    dtype: DType, keys: Val, source: Val, target: Val, start: Val, middle: Val, stop: Val
) -> None:
    left, right = local(start), local(middle)
    with loop(start, stop) as at:
        a = source.load(I64, smaller(left.value, middle - 1))
        b = source.load(I64, smaller(right.value, stop - 1))
        is_smaller = _precedes(keys.load(dtype, b), keys.load(dtype, a))
        takes_right = (left.value >= middle) | ((right.value < stop) & is_smaller)
        target.store(select(takes_right, b, a), at)
        right.value += takes_right.to(I64)
        left.value += (~takes_right).to(I64)
