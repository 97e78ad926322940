"""Random programs give the same results compiled as they do in eager mode.

TFC_RANDOM_PROGRAMS=1000 runs that many, and TFC_RANDOM_PROGRAMS=500:600 runs those seeds.
"""

import contextlib
import os
import random
import types

import numpy as np
import pytest
from python_programs import define, random_program

import tfc as tf

SEEDS = range(*map(int, os.environ.get("TFC_RANDOM_PROGRAMS", "25").split(":")))


def outcome(function, arguments, counter):
    counter.assign(0)
    results = function(*map(tf.constant, arguments), counter)
    return [np.asarray(each).tolist() for each in (*results, counter)]


@pytest.mark.parametrize("seed", SEEDS)
def test_compiled_equals_eager(seed):
    source = random_program(seed)
    program = define(source, "program", tf=tf, types=types, contextlib=contextlib)
    compiled, counter, draw = tf.function(program), tf.Variable(0), random.Random(seed).randrange
    for _ in range(6):
        arguments = draw(9), draw(9), [draw(9) for _ in range(3)]
        expected = outcome(program, arguments, counter)
        assert outcome(compiled, arguments, counter) == expected, f"{arguments}\n{source}"
