"""The support code of this process: compiled once, and shared by every function."""

from __future__ import annotations

import ctypes
import math
import os
from pathlib import Path
from typing import Any

import numpy as np

from tfc.codegen.jit import entry
from tfc.codegen.jit.cache import cached_object_code
from tfc.codegen.llvm import machine
from tfc.codegen.llvm.module import Module
from tfc.codegen.llvm.routines import Record, Routine
from tfc.codegen.llvm.values import I32
from tfc.codegen.support import threads
from tfc.codegen.target import Target
from tfc.ir.values import RANDOM_STATE, Cell
from tfc.runtime import errors

_METH_FASTCALL = 0x80
# Places in NumPy's table of C functions.
_NEW_FROM_DESCRIPTOR, _SET_BASE_OBJECT = 94, 282
_ERROR_CLASSES = tuple(
    map(errors.exception_type_from_error_code, range(errors.UNAUTHENTICATED + 1))
)


def python_function(name: str, result: Any, *parameters: Any) -> Any:
    return ctypes.PYFUNCTYPE(result, *parameters)((name, ctypes.pythonapi))


def fill(record: type[Record], address: int, **fields: int) -> None:
    """Set 8-byte fields of a native structure."""
    for name, value in fields.items():
        ctypes.c_int64.from_address(address + getattr(record, name).offset).value = value


def slot_offset(instance: Any, name: str) -> int:
    """Where in an object its slot is."""
    words = (ctypes.c_size_t * (type(instance).__basicsize__ // 8)).from_address(id(instance))
    return 8 * list(words).index(id(getattr(instance, name)))


def thread_count() -> int:
    """TFC_NUM_THREADS, or else as many as the process's affinity and CPU quota allow."""
    if setting := os.environ.get("TFC_NUM_THREADS"):
        if not setting.isdecimal() or int(setting) < 1:
            raise ValueError(f"TFC_NUM_THREADS must be a positive integer, not {setting!r}.")
        return min(int(setting), threads.MOST_THREADS)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    try:
        quota, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text().split())
        return min(cores or 1, math.ceil(quota / period), threads.MOST_THREADS)
    except (OSError, ValueError):
        return min(cores or 1, threads.MOST_THREADS)


class Support:
    def __init__(self) -> None:
        count, module = thread_count(), Module(Target.host(), holds_support=False)
        for routine in Routine.all:
            routine.define(module, "")
        self._code = machine.LoadedCode(
            cached_object_code(module.text(), module.target), module.target
        )
        self._callables: dict[Routine, Any] = {}
        for routine in Routine.all:
            machine.provide_symbol(routine.name, self._code.address(routine.name))
        # Results that were handed to NumPy call back into this code, so it must never go away.
        python_function("Py_IncRef", None, ctypes.py_object)(self)

        unwrap = python_function(
            "PyCapsule_GetPointer", ctypes.c_void_p, ctypes.py_object, ctypes.c_void_p
        )
        table = unwrap(np._core._multiarray_umath._ARRAY_API, None)  # type: ignore[attr-defined]
        numpy_functions = ctypes.cast(table, ctypes.POINTER(ctypes.c_size_t))
        fill(
            entry.Process,
            self.call(entry.process_settings),
            threads=count,
            random_state=RANDOM_STATE.ctypes.data,
            array_type=id(np.ndarray),
            new_array=numpy_functions[_NEW_FROM_DESCRIPTOR],
            set_array_base=numpy_functions[_SET_BASE_OBJECT],
            not_implemented=id(NotImplemented),
            error_classes=id(_ERROR_CLASSES),
            cell_offset=slot_offset(Cell(np.zeros(())), "holder"),
        )
        self._name = ctypes.create_string_buffer(b"compiled_function")
        address = self._code.address(entry.python_entry.name)
        self._method = (ctypes.c_size_t * 4)(
            ctypes.addressof(self._name), address, _METH_FASTCALL, 0
        )
        pointer, any_object = ctypes.c_void_p, ctypes.py_object
        self._new_function = python_function(
            "PyCFunction_NewEx", any_object, pointer, any_object, pointer
        )
        os.register_at_fork(after_in_child=lambda: self.call(threads.forget_workers))

    def call(self, routine: Routine, *arguments: int, returns_object: bool = False) -> Any:
        """Call a routine whose parameters are all 64 bits wide, keeping the interpreter's lock."""
        if routine not in self._callables:
            number = ctypes.c_int32 if routine.result is I32 else ctypes.c_int64
            result: Any = ctypes.py_object if returns_object else routine.result and number
            prototype = ctypes.PYFUNCTYPE(result, *[ctypes.c_int64] * len(arguments))
            self._callables[routine] = prototype(self._code.address(routine.name))
        return self._callables[routine](*arguments)

    def entry_point(self, state: tuple[Any, ...]) -> Any:
        return self._new_function(self._method, state, None)


_support: list[Support] = []


def support() -> Support:
    if not _support:
        with machine.lock:
            if not _support:
                _support.append(Support())
    return _support[0]
