import collections
import gc
import sys
import warnings
import weakref

import numpy as np
import pytest

import tfc as tf

Pair = collections.namedtuple("Pair", "left right")


class Thing:
    pass


class Scaled:
    def __init__(self, factor):
        self.factor = factor

    @tf.function
    def apply(self, x):
        return x * self.factor


def floats(*shape):
    return tf.zeros(shape)


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        (floats(2), floats(3), "`x`: its shape was (2,), and is now (3,)."),
        (floats(2), np.zeros(2, np.int32), "`x`: its dtype was float32, and is now int32."),
        (1, 1.0, "`x`: it was 1, and is now 1.0."),
        (floats(), 2, "it was a tensor of float32 and shape (), and is now 2."),
        ([1], [1, 2], "`x`: its length was 1, and is now 2."),
        ([1], (1,), "it was a list of length 1, and is now a tuple of length 1."),
        ({"a": 1}, {"b": 1}, "`x`: it gained the keys ['b'] and lost the keys ['a']."),
        (
            {"ids": [0, Pair(1, floats(2))]},
            {"ids": [0, Pair(1, floats(4))]},
            "`x['ids'][1].right`: its shape was (2,), and is now (4,).",
        ),
        (
            collections.OrderedDict(a=1, b=2),
            collections.OrderedDict(b=2, a=1),
            "its keys were ['a', 'b'], and are now ['b', 'a'].",
        ),
        (Thing(), Thing(), "it was an object of Thing, and is now another."),
        (tf.Variable(1.0), tf.Variable(1.0, trainable=False), "`trainable` was True"),
    ],
)
def test_the_difference_is_named(first, second, expected):
    f = tf.function(lambda same, x: same)
    f.get_concrete_function(floats(), first)
    f.get_concrete_function(floats(), second)
    assert expected in f.explain_retraces()
    assert "`same`" not in f.explain_retraces()


def test_each_trace_has_its_caller_and_its_nearest_earlier_trace():
    f = tf.function(lambda a, b, c: None)
    assert f.explain_retraces() == "`<lambda>` has not been traced."
    f(1, 1, 1)
    f(2, 2, 2)
    f(1, 1, 3)
    line = sys._getframe().f_lineno - 1
    expected = (
        f"Trace 3, for {__file__}:{line}, differs from trace 1:\n  `c`: it was 1, and is now 3."
    )
    assert expected in f.explain_retraces()


def test_an_open_size_is_no_difference():
    f = tf.function(lambda x, k: x)
    f.get_concrete_function(tf.TensorSpec([None]), 1)
    f.get_concrete_function(floats(3), 2)
    assert "`x`" not in f.explain_retraces()


def test_repeated_retracing_warns_once_with_the_cause_and_the_fix():
    f = tf.function(lambda x, step: x)
    with pytest.warns(tf.errors.RetracingWarning) as caught:
        for step in range(12):
            f(floats(), step)
    (warning,) = caught
    assert "5 times" in str(warning.message)
    assert "`step`: it was 3, and is now 4" in str(warning.message)
    assert "pass a tensor" in str(warning.message)
    assert warning.filename == __file__


def test_a_function_made_in_a_loop_warns_once():
    with pytest.warns(tf.errors.RetracingWarning, match="a new tf.function each time") as caught:
        for _ in range(7):
            tf.function(lambda x: x)(floats())
    assert len(caught) == 1


def test_traces_that_were_asked_for_do_not_warn():
    @tf.function
    def power(x, n):
        return x if n == 1 else x * power(x, n - 1)

    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert power(tf.constant(2.0), 8) == 256
        for size in range(8):
            power.get_concrete_function(floats(size), 1)


def test_the_history_keeps_no_argument_alive():
    f, thing = tf.function(lambda x: None), Thing()
    f(thing)
    reference = weakref.ref(thing)
    del thing
    gc.collect()
    f(Thing())
    assert reference() is None
    assert "an object that has since been freed" in f.explain_retraces()


def test_clearing_makes_even_a_warm_call_trace_again():
    factor, x = 2.0, tf.constant(1.0)
    f = tf.function(lambda x: x * factor)
    assert f(x) == f(x) == 2
    (concrete,) = f.list_traces()
    factor = 3.0
    f.clear_traces()
    assert f.list_traces() == []
    assert (f(x), concrete(x)) == (3, 2)
    assert "the cache was empty" in f.explain_retraces()


def test_a_method_is_cleared_for_one_instance_or_for_all():
    first, second, x = Scaled(2.0), Scaled(3.0), tf.constant(1.0)
    assert (first.apply(x), second.apply(x)) == (2, 3)
    assert len(Scaled.apply.list_traces()) == 2
    assert "Instance 2: `apply` has been traced once." in Scaled.apply.explain_retraces()
    first.factor = second.factor = 5.0
    first.apply.clear_traces()
    assert (first.apply(x), second.apply(x)) == (5, 3)
    Scaled.apply.clear_traces()
    assert second.apply(x) == 5


def test_a_loaded_function_keeps_the_traces_that_it_cannot_make_again(tmp_path):
    module = tf.Module()
    module.f = tf.function(lambda x: x + 1, input_signature=[tf.TensorSpec([])])
    tf.saved_model.save(module, str(tmp_path))
    loaded = tf.saved_model.load(str(tmp_path))
    with pytest.raises(ValueError, match="cannot trace again"):
        loaded.f.clear_traces()
    assert len(loaded.f.list_traces()) == 1
