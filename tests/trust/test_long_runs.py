"""Short forms of what `make fuzz` runs long. Each has a process of its own."""

import signal

import numpy as np
import pytest
from fuzzing import endurance
from fuzzing.comparison import use_threads
from fuzzing.isolation import result_of

import tfc as tf


def test_memory_is_flat_over_calls():
    assert result_of(endurance.growth_over_calls, 40_000) < 300_000


def test_a_dropped_function_gives_its_memory_back():
    assert result_of(endurance.growth_per_function, 60) < 10_000


def test_killed_saves_leave_a_whole_model():
    assert result_of(endurance.killed_saves, 10) in range(11)


def test_threads_and_forks():
    def run():
        use_threads(3)
        return endurance.threads_and_forks(2)

    calls, forks = result_of(run)
    assert calls >= forks >= 8


ENDLESS = {
    "scalars": lambda x: x,
    "kernels": lambda x: tf.sin(tf.fill([200, 200], x) @ tf.ones([200, 200]))[0, 0],
    "strings": lambda x: tf.cast(tf.strings.length(tf.as_string(x)), tf.float32),
    "inner loops": lambda x: tf.while_loop(lambda y: y < x + 3, lambda y: (y + 1,), (x,))[0] % 5,
}


@pytest.mark.parametrize("name", ENDLESS)
def test_ctrl_c_stops_an_endless_loop_and_the_function_works_afterwards(name):
    @tf.function
    def function(x, limit):
        count = 0.0
        while count < limit:
            x, count = ENDLESS[name](x), count + 1
        return x, count

    def run():
        start = tf.constant(1.0)
        function(start, start)
        signal.signal(signal.SIGVTALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.05)
        with pytest.raises(KeyboardInterrupt):
            function(start, tf.constant(np.inf))
        return float(function(start, tf.constant(3.0))[1])

    assert result_of(run, seconds=5) == 3
