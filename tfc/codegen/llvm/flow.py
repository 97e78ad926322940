"""Branches, loops, mutable locals and atomics in the function being written."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from tfc.codegen.llvm.module import current
from tfc.codegen.llvm.values import I64, POINTER, Val, as_val, type_name
from tfc.ir.dtypes import DType


def stack_memory(size: int, alignment: int = 16) -> Val:
    return _alloca(f"[{size} x i8], align {alignment}")


def _alloca(description: str) -> Val:
    function = current.function
    name = function.name()
    function.allocas.append(f"  {name} = alloca {description}")
    return Val(POINTER, name)


class Local:
    """A mutable variable. LLVM turns it into registers and phis."""

    def __init__(self, dtype: DType, lanes: int = 1) -> None:
        self.dtype, self.lanes = dtype, lanes
        self._slot = _alloca(type_name(dtype, lanes))

    @property
    def value(self) -> Val:
        loaded = f"load {type_name(self.dtype, self.lanes)}, {self._slot}"
        return self._slot.computed(loaded, self.dtype, self.lanes)

    @value.setter
    def value(self, value: Val | float) -> None:
        current.function.emit(f"store {as_val(value, self.dtype).splat(self.lanes)}, {self._slot}")


def local(initial: Val | int) -> Local:
    initial = as_val(initial)
    variable = Local(initial.dtype, initial.lanes)
    variable.value = initial
    return variable


def _branch(condition: Val, taken: str, other: str, rarely: bool) -> None:
    weights = ', !prof !{!"branch_weights", i32 1, i32 2000}' if rarely else ""
    current.function.emit(f"br {condition}, label %{taken}, label %{other}{weights}")


@contextmanager
def _block(label: str, after: str) -> Iterator[None]:
    current.function.start(label)
    yield
    current.function.emit(f"br label %{after}")


@contextmanager
def if_(condition: Val, rarely: bool = False) -> Iterator[None]:
    function = current.function
    taken, after = function.name("b"), function.name("b")
    _branch(condition, taken, after, rarely)
    with _block(taken, after):
        yield
    function.start(after)


@contextmanager
def if_else(condition: Val) -> Iterator[tuple[AbstractContextManager[None], ...]]:
    """Yields the two branches. Enter each exactly once."""
    function = current.function
    taken, other, after = (function.name("b") for _ in range(3))
    _branch(condition, taken, other, False)
    yield _block(taken, after), _block(other, after)
    function.start(after)


class Exit:
    def __init__(self) -> None:
        self.label = current.function.name("b")

    def when(self, condition: Val) -> None:
        onward = current.function.name("b")
        _branch(condition, self.label, onward, False)
        current.function.start(onward)


@contextmanager
def forever() -> Iterator[Exit]:
    function = current.function
    top, leave = function.name("b"), Exit()
    function.emit(f"br label %{top}")
    with _block(top, top):
        yield leave
    function.start(leave.label)


@contextmanager
def loop(start: Val | int, stop: Val | int, step: Val | int = 1) -> Iterator[Val]:
    """Like `range`, with a positive step. The test comes last, so an iteration has one branch."""
    first, limit = as_val(start), as_val(stop)
    counter = local(first)
    with if_(first < limit), forever() as leave:
        index = counter.value
        yield index
        counter.value = following = index.computed(f"add nsw {index}, {as_val(step).text}")
        leave.when(following >= limit)


def return_(value: Val | None = None) -> None:
    current.function.terminate("ret void" if value is None else f"ret {value}")


def atomic_load(pointer: Val) -> Val:
    return pointer.computed(f"load atomic i64, {pointer} seq_cst, align 8", I64)


def atomic(operation: str, pointer: Val, value: Any) -> Val:
    """An "add" or an "xchg" on an int64. Returns what was there before."""
    return pointer.computed(f"atomicrmw {operation} {pointer}, {as_val(value)} seq_cst", I64)
