"""The order of the passes."""

from __future__ import annotations

import functools
import itertools
import os
from collections.abc import Callable, Sequence
from pathlib import Path

from tfc.ir.graph import Function
from tfc.ir.passes.dead import remove_dead_ops
from tfc.ir.passes.fold import fold_constants
from tfc.ir.passes.hoist import hoist_loop_invariants
from tfc.ir.passes.refine import inline_calls
from tfc.ir.passes.share import forward_variable_reads, share_common_subexpressions
from tfc.ir.passes.simplify import simplify
from tfc.ir.passes.sink import sink_into_branches
from tfc.ir.verifier import verify

Pass = Callable[[Function], Function]
Observer = Callable[[str, Function], None]  # Takes the name of a pass, and its result.

# These follow `refine`, which has inlined calls and made every requirement an op.
PIPELINE: tuple[Pass, ...] = (
    forward_variable_reads,
    simplify,  # Before folding, which must not compute what is about to be thrown away.
    remove_dead_ops,
    fold_constants,
    hoist_loop_invariants,
    share_common_subexpressions,  # After hoisting, which brings equal ops into one region.
    sink_into_branches,  # After sharing, which shows who else needs a value.
)
BY_NAME = {each.__name__: each for each in (inline_calls, *PIPELINE)}

_dump_numbers = itertools.count()


def optimize(
    function: Function, passes: Sequence[Pass] = PIPELINE, observe: Observer | None = None
) -> Function:
    """With TFC_DUMP set to a directory, each pass's result is also verified and written there."""
    observers = [observe] if observe else []
    if directory := os.environ.get("TFC_DUMP"):
        observers.append(functools.partial(_dump, Path(directory)))
    for run_pass in passes:
        function = run_pass(function)
        for observer in observers:
            observer(run_pass.__name__, function)
    return function


def _dump(directory: Path, pass_name: str, function: Function) -> None:
    from tfc.ir.text import to_text

    directory.mkdir(parents=True, exist_ok=True)
    path = directory / f"{os.getpid()}-{next(_dump_numbers):04}-{pass_name}.mlir"
    path.write_text(to_text(function, constants={}), encoding="utf-8")
    verify(function, blame=pass_name)
