"""tf.print. The expected texts are what TensorFlow 2.22 prints."""

import collections
import logging
import sys

import numpy as np
import pytest

import tfc as tf

Pair = collections.namedtuple("Pair", "a b")
FLOATS = [1 / 3, 1e10, 1e-7, 123456789.0, np.nan, -np.inf, 0.1, 100000.0, 1e6, -0.0]
CASES = {
    "rank 3": (
        np.arange(8).reshape(2, 2, 2),
        3,
        "[[[0 1]\n  [2 3]]\n\n [[4 5]\n  [6 7]]]",
    ),
    "rows and columns cut": (
        np.arange(9).reshape(3, 3),
        1,
        "[[0 ... 2]\n ...\n [6 ... 8]]",
    ),
    "blocks cut": (np.arange(16).reshape(8, 1, 2), 1, "[[[0 1]]\n\n ...\n\n [[14 15]]]"),
    "just short enough": (np.arange(6), 3, "[0 1 2 3 4 5]"),
    "empty": (np.zeros([0], np.float32), 3, "[]"),
    "float32": (
        np.float32(FLOATS),
        -1,
        "[0.333333343 1e+10 1e-07 123456792 nan -inf 0.1 100000 1e+06 -0]",
    ),
    "float64": (np.float64([1 / 3, 0.1, 2.5e20]), 3, "[0.33333333333333331 0.1 2.5e+20]"),
    "float16": (np.float16(1 / 3), 3, "0.333251953"),
    "strings": (np.array(["a", "é"]), 3, '["a" "é"]'),
    "one string": (np.array("plain"), 3, "plain"),
}


@pytest.mark.parametrize("value, summarize, expected", CASES.values(), ids=CASES)
def test_text_is_the_same_eagerly_and_for_unknown_sizes(capfd, value, summarize, expected):
    def show(x):
        tf.print(x, summarize=summarize, output_stream=sys.stdout)

    x = tf.constant(value)
    show(x)
    tf.function(show, input_signature=[tf.TensorSpec([None] * value.ndim, x.dtype)])(x)
    assert capfd.readouterr().out == f"{expected}\n" * 2


def test_a_tensor_whose_rank_shows_only_at_run_time(capfd):
    tf.function(lambda: tf.print(tf.py_function(lambda: tf.ones([2, 1]), [], tf.float32)))()
    assert capfd.readouterr().err == "[[1]\n [1]]\n"


def test_structures_variables_and_python_values(capfd):
    v = tf.Variable([1.5])
    tf.function(lambda x: tf.print({"b": x, "a": v}, Pair(x, "r"), None, tf.constant("s")))(
        tf.constant(1)
    )
    assert capfd.readouterr().err == "{'a': [1.5], 'b': 1} Pair(a=1, b='r') None \"s\"\n"


def test_files_and_loggers(tmp_path, caplog):
    path = tmp_path / "log.txt"

    @tf.function
    def report(x):
        tf.print("x", x, output_stream=f"file://{path}")
        tf.print("100%", x, output_stream=logging.warning)

    report(tf.constant(1))
    report(tf.constant(2))
    assert path.read_text() == "x 1\nx 2\n"
    assert caplog.messages == ["100% 1", "100% 2"]
    with pytest.raises(ValueError, match="cannot write to"):
        tf.print(1, output_stream="printer")


def test_printing_does_not_disturb_a_gradient(capfd):
    @tf.function
    def square(x):
        tf.print(x)
        return x * x

    x = tf.Variable(3.0)
    with tf.GradientTape() as tape:
        y = square(x)
    assert tape.gradient(y, x).numpy() == 6.0
    assert capfd.readouterr().err == "3\n"
