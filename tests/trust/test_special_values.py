"""The values that random programs leave out: NaN, infinities, and the ends of the integers."""

import numpy as np
import pytest

import tfc as tf

ON_ANY = """\
tf.maximum(x, y); tf.minimum(x, y); tf.reduce_max(x, 0); tf.reduce_min(y, 1); tf.nn.relu(x)
tf.argmax(x, 0); tf.argmin(y, 1); tf.sort(y); tf.argsort(y, stable=True)
tf.math.top_k(y, 3).indices; tf.abs(x); tf.sign(x); x * 0; x - x; x + 0; -(-x); x == x; x >= y
~(x < y); x * y; x + y; tf.cumsum(y, 1); tf.where(x > y, x, y); tf.clip_by_value(x, -1, 1)
tf.pad(x, [[1, 1], [0, 0]]) * tf.pad(y, [[0, 2], [0, 0]]); tf.cast(x, tf.bool)
tf.cast(x, tf.float16); tf.cast(x, tf.int32); tf.cast(x, tf.uint8)\
"""
ON_FLOATS = """\
x / y; x / x; x // y; x % y; tf.round(x); tf.floor(x); tf.math.divide_no_nan(x, y)
x[:, :2] @ tf.zeros([2, 20], x.dtype); tf.nn.max_pool1d(y[..., None], 2, 2, 'SAME')\
"""
ON_INTEGERS = """\
x // (y | 1); x % (y | 1); tf.truncatediv(x, y | 1); tf.bitwise.left_shift(x, y)
tf.bitwise.right_shift(x, y); x + 1 > x; x * 2 // 2\
"""


@pytest.mark.parametrize("dtype", [np.float32, np.int32])
def test_compiled_equals_eager(dtype):
    if dtype is np.float32:
        values, own = [1, np.nan, np.inf, -np.inf, 0, -0.0, -2.5, 1e30, -1e30], ON_FLOATS
    else:
        values, own = [1, -(2**31), 2**31 - 1, 0, -1, 31, 32, -33, 2**30], ON_INTEGERS
    sources = f"{ON_ANY}; {own}".replace("\n", "; ").split("; ")

    def function(x, y):
        return {source: eval(source, {"tf": tf, "x": x, "y": y}) for source in sources}

    y, x = map(tf.constant, np.meshgrid(*[np.array(values * 2, dtype)] * 2))
    expected, results = function(x, y), tf.function(function, autograph=False)(x, y)
    assert not [k for k in sources if not np.array_equal(results[k], expected[k], equal_nan=True)]
