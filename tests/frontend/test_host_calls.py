"""tf.py_function and tf.numpy_function."""

import numpy as np
import pytest

import tfc as tf


def test_results_have_an_unknown_rank_unless_a_spec_gives_one():
    shapes = []

    @tf.function
    def f(n):
        loose = tf.py_function(lambda k: tf.ones([2] * int(k)), [n], tf.float32)
        exact = tf.py_function(lambda: np.ones(3), [], tf.TensorSpec([3]))
        shapes.extend([loose.shape.rank, exact.shape.as_list()])
        return tf.reduce_sum(loose) + tf.reduce_sum(exact)

    assert [f(tf.constant(n)).numpy() for n in (0, 3)] == [4, 11]
    assert shapes == [None, [3]]


def test_numpy_function_gets_arrays_that_it_may_change():
    def negate(x, word):
        assert isinstance(word, bytes)
        return np.negative(x, out=x)

    @tf.function
    def f(x):
        return tf.numpy_function(negate, [x, "w"], tf.int32), x

    assert [t.numpy().tolist() for t in f(tf.constant([1, 2]))] == [[-1, -2], [1, 2]]


def test_what_python_keeps_is_not_overwritten_later():
    kept = []

    @tf.function
    def f(x):
        for _ in tf.range(3):
            x = x + 1
            tf.py_function(kept.append, [x], [])

    f(tf.zeros([100]))
    assert [float(x[99]) for x in kept] == [1, 2, 3]


def test_python_may_assign_variables_and_call_the_same_function_again():
    calls = tf.Variable(0)

    def recurse(n):
        calls.assign_add(1)
        return factorial(n - 1)[0] if n > 1 else 1

    @tf.function
    def factorial(n):
        before = calls.read_value()
        return n * tf.py_function(recurse, [n], tf.int32), calls - before

    assert [int(x) for x in factorial(tf.constant(4))] == [24, 4]


@pytest.mark.parametrize(
    "raised, expected",
    [
        (KeyError, tf.errors.UnknownError),
        (StopIteration, tf.errors.OutOfRangeError),
        (NotImplementedError, tf.errors.UnimplementedError),
    ],
)
def test_an_exception_keeps_its_name_and_line(raised, expected):
    def fail():
        raise raised("why")

    with pytest.raises(expected, match=rf"(?s){raised.__name__}.*why.*in fail"):
        tf.function(lambda: tf.py_function(fail, [], []))()


def test_an_interrupt_passes_through_and_leaves_the_function_usable():
    def maybe_interrupt(flag):
        if flag:
            raise KeyboardInterrupt
        return 1

    f = tf.function(lambda flag: tf.py_function(maybe_interrupt, [flag], tf.int32))
    with pytest.raises(KeyboardInterrupt):
        f(tf.constant(True))
    assert f(tf.constant(False)) == 1


@pytest.mark.parametrize(
    "call, text",
    [
        (lambda: tf.py_function(lambda: (1, 2, 3), [], [tf.int32] * 2), "returned 3 values"),
        (lambda: tf.py_function(lambda: "a", [], tf.int32), "does not fit Tout"),
        (lambda: tf.py_function(lambda: None, [], tf.int32), "does not fit Tout"),
        (lambda: tf.numpy_function(lambda: np.zeros(1), [], tf.float32), "got float64"),
    ],
)
def test_results_that_do_not_fit(call, text):
    with pytest.raises(tf.errors.InvalidArgumentError, match=text):
        tf.function(call)()
