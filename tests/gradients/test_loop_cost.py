"""The gradient of a loop does work, and keeps values, in proportion to the loop's length."""

import numpy as np
import pytest

import tfc as tf
from tfc.ir import prims
from tfc.ir.passes.dead import remove_dead_ops
from tfc.ir.passes.refine import inline_calls
from tfc.ir.types import ListType

LENGTH, WIDTH = 1000, 4
TABLE = tf.Variable(np.ones((LENGTH, WIDTH), np.float32))
WEIGHTS = tf.Variable(np.eye(WIDTH, WIDTH + 1, dtype=np.float32))
ROW_READERS = {
    "index": lambda xs, t: xs[t],
    "two indices": lambda xs, t: xs[t, 0],
    "window": lambda xs, t: tf.reduce_sum(tf.slice(xs, [t, 0], [1, WIDTH]), 0),
    "transposed": lambda xs, t: tf.transpose(xs)[:, t],
    "gather_nd": lambda xs, t: tf.gather_nd(xs, [t, 1]),
    "variable": lambda xs, t: TABLE[t],
    "branch": lambda xs, t: tf.cond(t % 2 == 0, lambda: xs[t], lambda: xs[0]),
    "inner loop": lambda xs, t: tf.while_loop(
        lambda i, _: i < 2, lambda i, total: (i + 1, total * xs[t]), (0, tf.ones([WIDTH]))
    )[1],
}


def ops_in_loops(f):
    def gradient(xs, count):
        with tf.GradientTape() as tape:
            tape.watch(xs)
            y = f(xs, count)
        return tape.gradient(y, [xs, TABLE, WEIGHTS], unconnected_gradients="zero")

    specs = tf.TensorSpec([LENGTH, WIDTH]), tf.TensorSpec([], tf.int32)
    function = tf.function(gradient).get_concrete_function(*specs)._function
    loops = [
        x for x in remove_dead_ops(inline_calls(function)).body.ops if x.primitive is prims.while_
    ]
    assert len(loops) >= 2
    return [op for loop in loops for op in loop.attributes["body"].walk()]


def is_long(value):
    return (getattr(value.type, "static_size", None) or 0) >= LENGTH


def assert_nothing_long_is_made_or_saved(ops):
    for op in ops:
        if op.primitive is prims.list_write:
            assert not is_long(op.operands[2])
        elif op.primitive is not prims.scatter and not op.regions:
            assert not any(map(is_long, op.results)), op


@pytest.mark.parametrize("read", ROW_READERS.values(), ids=ROW_READERS)
def test_a_row_s_cotangent_is_scattered_into_the_total(read):
    def f(xs, count):
        h = tf.zeros([WIDTH])
        for t in tf.range(count):
            h = tf.tanh(h + read(xs, t))
        return h

    assert_nothing_long_is_made_or_saved(ops_in_loops(f))


def test_state_that_passes_through_unchanged_is_not_saved():
    def f(xs, count):
        def body(t, total, xs):
            return t + 1, total * xs[t], xs

        return tf.while_loop(lambda t, *_: t < count, body, (0, tf.ones([WIDTH]), xs))[1:]

    assert_nothing_long_is_made_or_saved(ops_in_loops(f))


def test_neither_weights_nor_tensor_arrays_are_saved():
    def f(xs, count):
        array = tf.TensorArray(tf.float32, LENGTH, clear_after_read=False).unstack(xs)
        for t in tf.range(1, count):
            product = array.read(t - 1)[None] @ (WEIGHTS * WEIGHTS)
            array = array.write(t, tf.tanh(product[0, 1:]))
        return array.stack()

    ops = ops_in_loops(f)
    assert_nothing_long_is_made_or_saved(ops)
    saved = [op.operands[2].type for op in ops if op.primitive is prims.list_write]
    assert not [x for x in saved if isinstance(x, ListType) or x.sizes == (WIDTH, WIDTH + 1)]
