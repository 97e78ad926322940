"""What the array ops say about bad input, and what tfc accepts or refuses unlike TensorFlow."""

import re

import numpy as np
import pytest

import tfc as tf

KERNEL = np.ones([3, 3, 2, 4], np.float32)

# A function of a tensor of ones, its shape, and the message.
MISTAKES = [
    (lambda x: tf.reshape(x, [4, -1]), [6], "tf.reshape: cannot reshape [6] to [4, -1]"),
    (lambda x: tf.gather(x, [1, 5]), [3], "tf.gather: index 5 is out of range [0, 3)"),
    (lambda x: tf.gather_nd(x, [[0, 2]]), [3, 2], "along axis 1, index 2 is out of range [0, 2)"),
    (lambda x: tf.split(x, 2), [7], "cannot split a size of 7 into 2 equal pieces"),
    (lambda x: tf.repeat(x, [3, -1]), [2], "repeats cannot be negative"),
    (lambda x: tf.pad(x, [[2, 0]], "REFLECT"), [2], "an axis of size 2 is too short to mirror"),
    (lambda x: tf.scatter_nd([[0], [0]], tf.as_string(x), [1]), [2], "at a repeated index"),
    (
        lambda x: tf.nn.conv2d(x, KERNEL, 1, "SAME"),
        [1, 4, 4, 3],
        "input [1, 4, 4, 3] and the filter",
    ),
    (lambda x: tf.nn.conv2d(x, KERNEL, 1, "VALID"), [1, 1, 4, 2], "leave no room for a window"),
    (
        lambda x: tf.nn.conv2d_transpose(x, KERNEL, [1, 9, 9, 2], 2),
        [1, 2, 2, 4],
        "cannot give [1, 9, 9, 2]",
    ),
    (lambda x: tf.foldl(tf.add, x), [0], "tf.foldl: empty elems need an initializer"),
    (lambda x: tf.map_fn(lambda pair: pair, (x, x[1:])), [3], "differ in length: [3, 2]"),
]


@pytest.mark.parametrize(("body", "shape", "message"), MISTAKES)
def test_eager_error_names_the_cause(body, shape, message):
    with pytest.raises(tf.errors.InvalidArgumentError, match=re.escape(message)):
        body(tf.ones(shape))


@pytest.mark.parametrize(("body", "shape", "message"), MISTAKES)
def test_compiled_error_names_the_cause_and_the_line(body, shape, message):
    compiled = tf.function(
        body, input_signature=[tf.TensorSpec([None] * len(shape))], autograph=False
    )
    with pytest.raises(tf.errors.InvalidArgumentError, match=re.escape(message)) as raised:
        compiled(tf.ones(shape))
    assert f"test_array_errors.py:{body.__code__.co_firstlineno}" in str(raised.value)


def test_an_accumulator_keeps_its_shape_in_a_trace():
    grow = tf.function(lambda x: tf.scan(lambda total, row: tf.concat([total, row], 0), x))
    with pytest.raises(ValueError, match=r"accumulator changes shape. It is float32\[2\]"):
        grow(tf.ones([3, 2]))


def halved_if_large(value):
    if value > 1:
        value = value / 2
    return value


def test_a_mapped_function_may_branch_on_its_row():
    mapped = tf.function(
        lambda x: tf.map_fn(halved_if_large, x), input_signature=[tf.TensorSpec([None])]
    )
    assert mapped([1.0, 4.0]).numpy().tolist() == [1, 2]


def test_where_takes_a_scalar():
    assert [tf.where(flag).shape for flag in (True, False)] == [[1, 0], [0, 0]]


def test_resizing_keeps_an_infinite_pixel_local():
    image = np.zeros([1, 16, 1], np.float32)
    image[0, 0] = np.inf
    assert not tf.image.resize(image, [1, 8], "lanczos3").numpy()[0, 2:].any()


@pytest.mark.parametrize("make", [tf.zeros, tf.ones, lambda shape: tf.range(shape[0])])
def test_an_eager_tensor_that_no_memory_holds_is_an_error(make):
    with pytest.raises(tf.errors.ResourceExhaustedError):
        make([2**50])
