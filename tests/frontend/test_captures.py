import contextlib
import dataclasses
import gc
import sys
import types
import warnings
import weakref

import numpy as np
import pytest

import tfc as tf

RATE, OTHER = 2.0, 3.0
OPTIONS = {"rate": 2.0, "other": 3.0}
ONE = tf.constant(1.0)


@pytest.fixture(autouse=True)
def checked():
    tf.config.check_captures(True)
    with warnings.catch_warnings():
        warnings.simplefilter("error", tf.errors.StaleCaptureWarning)
        yield
    tf.config.check_captures(False)


@contextlib.contextmanager
def stale(*fragments):
    with pytest.warns(tf.errors.StaleCaptureWarning) as caught:
        yield
    (warning,) = caught
    assert warning.filename == __file__
    for fragment in fragments:
        assert fragment in str(warning.message)


def scaled(x):
    return x * RATE


class Model:
    offset = 0.0

    def __init__(self):
        self._rate, self.parts = 2.0, [types.SimpleNamespace(gain=1.0)]

    @property
    def rate(self):
        return self._rate

    @tf.function
    def apply(self, x):
        for part in self.parts:
            x *= part.gain
        return x * self.rate + self.offset


@pytest.mark.parametrize("autograph", [True, False])
def test_a_global_that_a_callee_read(monkeypatch, autograph):
    f = tf.function(lambda x: scaled(x), autograph=autograph)
    assert f(ONE) == f(ONE) == 2
    monkeypatch.setitem(globals(), "RATE", 5.0)
    line = scaled.__code__.co_firstlineno + 1
    with stale(f"The global `RATE`, read at {__file__}:{line}, was 2.0, and is now 5.0."):
        assert f(ONE) == 2
    with stale("`RATE`"):
        f.list_traces()[0](ONE)
    f.clear_traces()
    assert f(ONE) == 5


@pytest.mark.parametrize("autograph", [True, False])
def test_a_closure_variable_is_told_from_its_twin(autograph):
    def make(rate):
        def change(value):
            nonlocal rate
            rate = value

        return tf.function(lambda x: sum(x * rate for _ in range(1)), autograph=autograph), change

    (f, change), (_, change_twin) = make(2.0), make(2.0)
    f(ONE)
    change_twin(7.0)
    f(ONE)
    change(3.0)
    with stale("The closure variable `rate`"):
        assert f(ONE) == 2


def test_the_closure_of_a_callable_object():
    rate = 2.0

    class Scale:
        def __call__(self, x):
            return x * rate

    f = tf.function(Scale())
    f(ONE)
    rate = 3.0
    with stale("The closure variable `rate`"):
        f(ONE)


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (lambda model: setattr(model, "_rate", 3.0), "The attribute `self._rate`"),
        (lambda model: setattr(model, "offset", 1.0), "`self.offset`"),
        (lambda model: setattr(model.parts[0], "gain", 4.0), "`part.gain`"),
        (
            lambda model: model.parts.append(None),
            "a list of length 1, and is now a list of length 2",
        ),
        (lambda model: delattr(model, "_rate"), "is now gone"),
    ],
)
def test_attributes_of_self(change, expected):
    model = Model()
    model.apply(ONE)
    model.unread = 1
    model.apply(ONE)
    change(model)
    with stale(expected):
        assert model.apply(ONE) == 2


def test_attributes_of_arguments_with_slots():
    @dataclasses.dataclass(slots=True, eq=False)
    class Settings:
        rate: float

    @tf.function
    def f(x, settings, at=0):
        return x * settings[at].rate

    settings = [Settings(2.0)]
    f(ONE, settings)
    settings[0].rate = 3.0
    with stale("`settings[0].rate`"):
        assert f(ONE, settings) == 2


def test_only_what_was_read_counts(monkeypatch):
    @tf.function
    def f(x, is_other=False):
        return x * (OTHER if is_other else OPTIONS["rate"])

    f(ONE)
    monkeypatch.setitem(globals(), "OTHER", 0.0)
    monkeypatch.setitem(OPTIONS, "other", 0.0)
    monkeypatch.setitem(OPTIONS, "rate", float("2"))
    f(ONE)
    monkeypatch.setitem(OPTIONS, "rate", 9.0)
    with stale("`OPTIONS['rate']`"):
        f(ONE)


def test_an_array_that_changes_in_place():
    table = np.ones(100, np.float32)
    f = tf.function(lambda x: x * table.sum())
    f(ONE)
    table[50] = 0
    with stale("`table`", "other elements"):
        assert f(ONE) == 100


def test_variables_and_what_the_trace_itself_changes_are_not_stale():
    log, state = [], types.SimpleNamespace(count=0, total=None)

    @tf.function
    def f(x):
        log.append("traced")
        state.count += 1
        if state.total is None:
            state.total = tf.Variable(0.0)
        return state.total.assign_add(x)

    f(ONE)
    log.clear()
    state.total.assign(10.0)
    assert f(ONE) == 11
    state.total = tf.Variable(0.0)
    with stale("`state.total`", "a tf.Variable, and is now another"):
        f(ONE)


def test_reads_in_a_branch_and_in_an_inner_function_that_was_traced_earlier(monkeypatch):
    inner = tf.function(scaled)
    inner(ONE)

    @tf.function
    def outer(x):
        if x > 0:
            x = inner(x)
        else:
            x += OTHER
        return x

    outer(ONE)
    monkeypatch.setitem(globals(), "RATE", 5.0)
    monkeypatch.setitem(globals(), "OTHER", 5.0)
    with stale("`outer`", "`RATE`", "`OTHER`"):
        assert outer(ONE) == 2


def test_turning_the_check_off_and_on_reaches_warm_calls(monkeypatch):
    f = tf.function(scaled)
    f(ONE)
    tf.config.check_captures(False)
    monkeypatch.setitem(globals(), "RATE", 5.0)
    assert f(ONE) == f(ONE) == 2
    tf.config.check_captures(True)
    with stale("`RATE`"):
        f(ONE)


def test_a_trace_from_before_the_check_says_so_once():
    tf.config.check_captures(False)
    f = tf.function(scaled)
    f(ONE)
    tf.config.check_captures(True)
    with stale("was traced before"):
        f(ONE)
    assert f(ONE) == 2


def test_the_check_keeps_no_instance_alive_and_restores_the_tracer():
    model, tracer = Model(), sys.gettrace()
    model.apply(ONE)
    with pytest.raises(ZeroDivisionError):
        tf.function(lambda: 1 / 0)()
    reference = weakref.ref(model)
    del model
    gc.collect()
    assert reference() is None
    assert sys.gettrace() is tracer
