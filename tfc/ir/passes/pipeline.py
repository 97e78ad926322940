"""The order of the passes."""

from __future__ import annotations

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


def optimize(function: Function, passes: Sequence[Pass] = PIPELINE) -> Function:
    """With TFC_DUMP set to a directory, each pass's result is verified and written there."""
    directory = os.environ.get("TFC_DUMP")
    for run_pass in passes:
        function = run_pass(function)
        if directory:
            _dump(function, run_pass.__name__, Path(directory))
    return function


def _dump(function: Function, pass_name: str, directory: Path) -> None:
    from tfc.ir.text import to_text

    directory.mkdir(parents=True, exist_ok=True)
    path = directory / f"{os.getpid()}-{next(_dump_numbers):04}-{pass_name}.mlir"
    path.write_text(to_text(function, constants={}), encoding="utf-8")
    verify(function, blame=pass_name)
