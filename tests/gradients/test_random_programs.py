"""Gradients through random nests of loops and branches agree with the eager tape."""

import random

import numpy as np
import pytest
from gradient_checks import assert_all_close, gradient_of, open_specs, tensors

import tfc as tf
from tfc.ir.interpreter import interpret
from tfc.ir.verifier import verify

# A program's state is two vectors, one vector of changing length, a table and a TensorArray.
STATEMENTS = [
    lambda s, i, xs, w: {"a": tf.sin(s["a"] * s["b"])},
    lambda s, i, xs, w: {"a": s["b"], "b": s["a"]},
    lambda s, i, xs, w: {"b": tf.tanh(s["a"] + xs[i % 4])},
    lambda s, i, xs, w: {"b": s["b"] * tf.cos(w) + 0.25},
    lambda s, i, xs, w: {"a": xs[0] * w},
    lambda s, i, xs, w: {"b": tf.ones_like(s["b"])},
    lambda s, i, xs, w: {"a": s["a"] + tf.reduce_sum(tf.sin(xs[i % 4 :]), 0) / 2},
    lambda s, i, xs, w: {"b": tf.sin(tf.transpose(xs)[:, i % 4] * s["b"])},
    lambda s, i, xs, w: {"trail": tf.concat([tf.sin(s["trail"]), s["a"][:1]], 0)},
    lambda s, i, xs, w: {"trail": tf.boolean_mask(s["trail"], s["trail"] > -0.31) * w},
    lambda s, i, xs, w: {"b": s["b"] * tf.cos(tf.reduce_sum(s["trail"]))},
    lambda s, i, xs, w: {"table": tf.tensor_scatter_nd_update(s["table"], [[i % 4]], [s["a"]])},
    lambda s, i, xs, w: {"a": tf.sin(s["table"][(i + 1) % 4] * s["a"] + w)},
    lambda s, i, xs, w: {"array": s["array"].write(i % 4, s["a"] * s["b"])},
    lambda s, i, xs, w: {"b": tf.sin(s["array"].read((i + 3) % 4) + s["b"])},
    lambda s, i, xs, w: {"a": s["a"] + tf.reduce_mean(s["array"].stack(), 0)},
]


def random_block(chooser, depth):
    def loop(body, extra):
        def run(state, i, *constants):
            shapes = {key: getattr(x, "shape", None) for key, x in state.items()}
            return tf.while_loop(
                lambda j, _: j < (i + extra) % 4,
                lambda j, s: (j + 1, body(s, i + j, *constants)),
                (tf.constant(0), state),
                (tf.TensorShape([]), shapes | {"trail": tf.TensorShape([None])}),
            )[1]

        return run

    def branch(first, second):
        return lambda s, *rest: tf.cond(
            s["a"][0] + s["b"][1] > 0.37, lambda: first(s, *rest), lambda: second(s, *rest)
        )

    def statement():
        kind = chooser.random() if depth else 1
        if kind < 0.35:
            return loop(random_block(chooser, depth - 1), chooser.randint(1, 3))
        if kind < 0.6:
            return branch(random_block(chooser, depth - 1), random_block(chooser, depth - 1))
        return chooser.choice(STATEMENTS)

    statements = [statement() for _ in range(chooser.randint(2, 3))]

    def block(state, *rest):
        for each in statements:
            state = state | each(state, *rest)
        return state

    return block


def random_program(seed, depth):
    chooser = random.Random(seed)
    block = random_block(chooser, depth)
    kept = chooser.sample(["a", "b", "trail", "table", "array"], 3)

    def program(xs, w):
        xs = tf.ensure_shape(xs, [None, 2])
        array = tf.TensorArray(tf.float64, 4, clear_after_read=False).unstack(xs)
        state = {"a": xs[1], "b": xs[2] * w, "trail": xs[3], "table": xs, "array": array}
        state = block(state, tf.constant(0), xs, w)
        return [state[key].stack() if key == "array" else state[key] for key in kept]

    return program, [np.random.default_rng(seed).normal(size=(4, 2)), np.array(0.7)]


def traced(f, specs=None):
    return tf.function(f, specs, autograph=False)


@pytest.mark.parametrize("seed", range(2))
def test_tape_around_the_compiled_program(seed):
    program, arrays = random_program(seed, depth=2)
    expected = gradient_of(program)(*tensors(arrays))
    assert_all_close(gradient_of(traced(program))(*tensors(arrays)), expected, 1e-9)


@pytest.mark.parametrize("seed", range(2, 18))
def test_tapes_inside_the_trace(seed):
    """These run on the interpreter, which keeps many programs cheap."""
    program, arrays = random_program(seed, depth=2 + (seed % 4 == 1))
    gradient = gradient_of(gradient_of(program)) if seed % 4 == 0 else gradient_of(program)
    function = traced(gradient, open_specs(arrays)).get_concrete_function()._function
    verify(function)
    assert_all_close(interpret(function, arrays), gradient(*tensors(arrays)), 1e-9)
