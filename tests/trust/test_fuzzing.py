"""The first seeds of `make fuzz`, and that it would notice a fault."""

import collections
import os
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from fuzzing import campaign, damaged_files, templates
from fuzzing.comparison import compiled_fault
from fuzzing.generator import THEMES, Writer, generate
from fuzzing.isolation import results_of
from fuzzing.shrinking import shrink

from tfc.ir import prims
from tfc.ir.passes import simplify


def run_guarded(*arguments):
    settings = {"TFC_GUARD_PAGES": "1", "PYTHONPATH": os.pathsep.join(sys.path)}
    command, folder = [sys.executable, *arguments], Path(__file__).parent
    return subprocess.run(
        command, cwd=folder, env=os.environ | settings, capture_output=True, text=True
    )


def test_programs_under_guard_pages():
    finished = run_guarded("-m", "fuzzing", "programs", "30")
    assert "30 done, 0 faults" in finished.stdout, finished.stdout + finished.stderr


def test_programs_through_the_native_entry_point():
    assert not "\n\n".join(campaign.faults(range(30, 60)))


@pytest.mark.parametrize("theme", THEMES)
def test_each_theme(theme):
    program = generate(1, theme)
    assert not compiled_fault(program), program.source()


def test_every_template_suits_some_input():
    def suits(template, seed):
        writer = Writer(seed, "ops")
        shape = [3, 4, 4, 4][: seed % 5] or [1]
        writer.add_given("v", shape, ("float32", "int32", "bool")[seed % 3])
        return writer.try_step(template)

    assert not [x for x in templates.TEMPLATES if not any(suits(x, seed) for seed in range(200))]


def test_damaged_files():
    tally = collections.Counter()
    assert not "\n\n".join(damaged_files.faults(range(200), tally))
    assert all(tally[f"{reader.__name__} refused"] for reader in damaged_files.READERS)


def test_a_crash_and_a_hang_are_put_down_to_their_cases():
    def attempt(number):
        while number == 3:
            pass
        return os.kill(os.getpid(), signal.SIGKILL) if number == 1 else number

    results = dict(results_of(attempt, range(5), seconds=0.2))
    assert results == {0: 0, 1: "crash: SIGKILL", 2: 2, 3: "hang", 4: 4}


def test_a_bug_in_a_pass_is_caught_and_shrunk(monkeypatch):
    monkeypatch.setitem(simplify._RULES, prims.negate, [lambda x: x])
    programs = (generate(seed, "ops") for seed in range(1000))
    program = next(
        replace(each, outputs=tuple(step.name for step in each.steps))
        for each in programs
        if len(each.steps) > 2 and each.steps[1].template == "-{x}" and each.given["v0"].array.any()
    )
    smallest, fault = shrink(program, compiled_fault)
    assert fault.startswith("disagreement")
    assert len(smallest.steps) == 1


def test_guard_pages_catch_a_vector_tail_without_its_mask():
    script = """if True:
        import numpy as np, tfc as tf
        from tfc.codegen.llvm.values import Val
        load = Val.load
        Val.load = lambda x, dtype, index=0, lanes=1, mask=None: load(x, dtype, index, lanes)
        tf.function(lambda x: x + 1, [tf.TensorSpec([None])])(np.ones(37, np.float32))
    """
    assert run_guarded("-c", script).returncode in (-signal.SIGSEGV, -signal.SIGBUS)


def test_a_tail_of_one_narrowed_element_stores_no_more_than_that():
    script = """if True:
        import numpy as np, tfc as tf
        def narrow(x):
            return [tf.cast(x, dtype) for dtype in (tf.float16, tf.int16, tf.int8, tf.bool)]
        for size in (17, 65, 20_001):
            assert all(np.all(x) for x in tf.function(narrow)(np.ones(size, np.int32)))
            assert np.all(tf.function(lambda x: x + x)(np.ones(size, np.float16)) == 2)
    """
    assert run_guarded("-c", script).returncode == 0
