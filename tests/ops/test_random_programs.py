"""Compiled code against eager mode, on random programs.

TFC_TEST_SEEDS=1000:5000 tries that range of seeds in place of the first few.
"""

import os

import pytest
from random_programs import TEMPLATES, Excerpt, Program

SEEDS = range(*map(int, os.environ.get("TFC_TEST_SEEDS", "40").split(":")))


@pytest.mark.parametrize("seed", SEEDS)
def test_compiled_equals_eager(seed):
    program = Program(seed)
    whole = Excerpt(program, program.outputs)
    if whole.fault():
        smallest = whole.shrunk()
        pytest.fail(f"{smallest.source()}\n{smallest.fault()}", pytrace=False)


def test_programs_reach_every_template_and_the_edge_sizes():
    values = [value for seed in range(400) for value in Program(seed).values]
    assert {value.template for value in values if value.source} == set(TEMPLATES)
    assert {0, 1} <= {size for value in values for size in value.tensor.shape}
