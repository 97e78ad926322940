import threading

import numpy as np
import pytest

import tfc as tf
from tfc.codegen.jit.parallel import results_of
from tfc.codegen.llvm import parts


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_results_come_in_the_order_of_the_jobs(threads):
    jobs = [lambda at=at: at * at for at in range(50)]
    assert results_of(jobs, threads) == [at * at for at in range(50)]


def test_jobs_run_at_the_same_time():
    barrier = threading.Barrier(2, timeout=60)
    assert sorted(results_of([barrier.wait] * 2, 2)) == [0, 1]


def test_the_error_of_a_job_reaches_the_caller_and_no_thread_stays():
    before = threading.active_count()
    with pytest.raises(ZeroDivisionError):
        results_of([lambda: 1, lambda: 1 / 0, lambda: 2], 3)
    assert threading.active_count() == before


def test_the_caller_works_alone_if_no_thread_can_start(monkeypatch):
    def refuse(thread):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(threading.Thread, "start", refuse)
    assert results_of([lambda: 1, lambda: 2], 2) == [1, 2]


def test_each_function_may_be_in_a_part_of_its_own(monkeypatch):
    monkeypatch.setattr(parts, "_LINES_IN_A_PART", 1)
    words = tf.constant(["@function", "@kernel.0", "define void @f()"])

    def function(x):
        return tf.gather(words, tf.argmax(x @ x, 1) % 3) + "@", tf.sort(x)

    x = tf.constant(np.random.default_rng(0).integers(0, 9, (20, 20)), tf.float32)
    for compiled, eager in zip(tf.function(function)(x), function(x), strict=True):
        np.testing.assert_array_equal(compiled, eager)
