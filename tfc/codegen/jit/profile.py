"""Where the time of a call goes, kernel by kernel."""

from __future__ import annotations

import time
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from tfc.codegen.jit.executable import Executable
from tfc.ir.graph import Function, Op


class KernelProfile(NamedTuple):
    """The totals of one kernel over one call of the function."""

    ops: Sequence[Op]  # What was fused into it. The last one gives its result.
    calls: int
    seconds: float
    operations: int
    bytes: int


def profile(function: Function, arguments: Sequence[Any], seconds: float) -> list[KernelProfile]:
    """Call a refined function for about `seconds`. Each kernel gets its best time."""
    executable = Executable(function, is_profiled=True)
    best = [np.full(4, np.iinfo(np.int64).max) for _ in executable.profile]
    executable.call(arguments)
    deadline = time.perf_counter() + seconds
    while True:
        for _, counters in executable.profile:
            counters[:] = 0
        executable.call(arguments)
        best = [
            now.copy() if now[1] < before[1] else before
            for (_, now), before in zip(executable.profile, best, strict=True)
        ]
        if time.perf_counter() > deadline:
            break
    return [
        KernelProfile(step.members, int(calls), nanoseconds / 1e9, int(operations), int(moved))
        for (step, _), (calls, nanoseconds, operations, moved) in zip(
            executable.profile, best, strict=True
        )
        if calls
    ]
