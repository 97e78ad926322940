"""Pickling, copying, NumPy and DLPack, threads, forks and garbage collection."""

import copy
import gc
import multiprocessing
import pickle
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import tfc as tf


@tf.function
def decorated(x):
    return x * 2


def plain(x):
    return x + 1


class Counter(tf.Module):
    def __init__(self):
        super().__init__()
        self.total = self.alias = tf.Variable(0, name="total")
        self.wrapped = tf.function(self.peek)

    def peek(self):
        return self.total + 0

    @tf.function(input_signature=[tf.TensorSpec([], tf.int32)])
    def add(self, x):
        return self.total.assign_add(x)


def pickled(value):
    return pickle.loads(pickle.dumps(value))


@pytest.mark.parametrize("value", [1.5, [[1, 2]], ["a", ""], [True]])
def test_tensors_pickle(value):
    tensor = tf.function(tf.identity)(tf.constant(value))
    again = pickled(tensor)
    assert again.dtype == tensor.dtype
    np.testing.assert_array_equal(again, tensor)


def test_functions_pickle_before_and_after_a_call():
    for f, expected in [(decorated, 6), (tf.function(plain), 4)]:
        for _ in range(2):
            assert pickled(f)(tf.constant(3)) == f(tf.constant(3)) == expected


@pytest.mark.parametrize("clone", [pickled, copy.deepcopy])
def test_a_cloned_module_has_its_own_variables_and_traces(clone):
    original = Counter()
    for start in (0, 5):
        twin = clone(original)
        assert (twin.add(1), twin.wrapped(), original.wrapped()) == (start + 1, start + 1, start)
        assert twin.alias is twin.total and twin.total.name == "total:0"
        assert clone(original.add)(2) == start + 2
        original.add(5)


def test_a_shallow_copy_of_a_variable_shares_its_storage():
    v = tf.Variable(1)
    copy.copy(v).assign(2)
    assert v.numpy() == 2


def test_a_symbolic_tensor_refuses_to_be_pickled():
    with pytest.raises(TypeError, match="belongs to a trace"):
        tf.function(pickle.dumps)(tf.constant(1))


def test_numpy_and_dlpack_share_memory_but_cannot_change_it():
    tensor = tf.function(lambda x: x + 1)(tf.zeros([100]))
    view, exported = np.asarray(tensor), np.from_dlpack(tensor)
    assert np.shares_memory(view, exported)
    assert not view.flags.writeable and not exported.flags.writeable
    assert np.shares_memory(tf.experimental.dlpack.from_dlpack(tensor), view)
    tensor.numpy()[:] = 9
    np.array(tensor)[:] = 9
    assert view.sum() == 100


@pytest.mark.parametrize("export", [np.asarray, np.from_dlpack, tf.Variable.read_value])
def test_a_view_of_a_variable_outlives_updates_in_place(export):
    v = tf.Variable(tf.zeros([1000]))
    bump = tf.function(lambda: v.assign_add(tf.ones([1000]), read_value=False))
    bump()
    view = export(v)
    bump()
    assert (np.sum(view), v.numpy().sum()) == (1000, 2000)


def test_dlpack_copies_memory_that_its_owner_may_change():
    dlpack = tf.experimental.dlpack
    array = np.arange(6.0).reshape(2, 3)
    tensor = dlpack.from_dlpack(array.T)
    array[:] = 0
    assert dlpack.from_dlpack(dlpack.to_dlpack(tensor)).numpy().tolist() == [[0, 3], [1, 4], [2, 5]]
    with pytest.raises(TypeError, match="DLPack"):
        dlpack.from_dlpack([1])


def test_updates_never_write_to_imported_memory():
    array = np.zeros(1000, np.float32)
    v = tf.Variable(tf.experimental.dlpack.from_dlpack(array.__dlpack__()))
    tf.function(lambda: v.assign_add(tf.ones([1000]), read_value=False))()
    assert (array.sum(), v.numpy().sum()) == (0, 1000)


def test_threads_trace_once_and_do_not_see_each_others_modes():
    tracing, finished = threading.Event(), threading.Event()

    @tf.function
    def slow_to_trace(x):
        tracing.set()
        finished.wait(30)
        return x + 1

    with ThreadPoolExecutor(4) as pool:
        results = [pool.submit(slow_to_trace, tf.constant(n)) for n in range(4)]
        assert tracing.wait(30) and tf.executing_eagerly()
        assert decorated(tf.constant(4.0)) == 8
        finished.set()
        assert [int(each.result()) for each in results] == [1, 2, 3, 4]
    assert slow_to_trace.experimental_get_tracing_count() == 1


def test_eager_updates_from_threads_are_not_lost():
    v = tf.Variable(0)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(v.assign_add, [1] * 2000))
    assert v.numpy() == 2000


def test_threads_may_update_one_variable_from_compiled_code():
    v = tf.Variable(tf.zeros([50_000]))

    @tf.function
    def bump(step):
        return tf.reduce_sum(v.assign(tf.fill([50_000], step)))

    with ThreadPoolExecutor(4) as pool:
        totals = list(pool.map(lambda n: float(bump(tf.constant(n % 2 + 1.0))), range(400)))
    assert min(totals) >= 50_000 and max(totals) <= 100_000


def test_python_runs_while_a_long_loop_does():
    @tf.function
    def spin(count):
        x = tf.constant(0.5, tf.float64)
        for _ in tf.range(count):
            x = 3.9 * x * (1 - x)
        return x

    spin(tf.constant(1))
    worker = threading.Thread(target=spin, args=[tf.constant(100_000_000)])
    wakeups = 0
    worker.start()
    while worker.is_alive():
        time.sleep(0.001)
        wakeups += 1
    assert wakeups > 10


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
def test_a_child_forked_during_a_trace_can_trace_and_draws_its_own_numbers():
    tracing, finished = threading.Event(), threading.Event()
    fork = multiprocessing.get_context("fork")
    answers = fork.SimpleQueue()

    @tf.function
    def draw(wait):
        if wait:
            tracing.set()
            finished.wait(30)
        return tf.random.uniform([], dtype=tf.float64)

    tf.random.set_seed(None)
    tracer = threading.Thread(target=draw.get_concrete_function, args=[True])
    tracer.start()
    assert tracing.wait(30)
    child = fork.Process(target=lambda: answers.put(float(draw(False))), daemon=True)
    child.start()
    finished.set()
    tracer.join()
    child.join(30)
    assert child.exitcode == 0
    assert answers.get() != float(draw(False))


def test_a_collected_function_frees_its_traces_and_what_they_captured():
    weights = tf.Variable(tf.ones([100]))
    f = tf.function(lambda x, w=weights: x * w + weights)
    for _ in range(3):
        f(tf.ones([100]))
    concrete = f.get_concrete_function(tf.ones([100]))
    references = [weakref.ref(x) for x in (f, concrete, concrete._executor, weights.handle)]
    f = concrete = weights = None
    gc.collect()
    assert [reference() for reference in references] == [None] * 4


def test_a_compiled_method_does_not_keep_its_instance_alive():
    counter = Counter()
    counter.add(1)
    references = [weakref.ref(counter), weakref.ref(counter.total)]
    del counter
    gc.collect()
    gc.collect()  # The first pass only lets go of the instance's traces.
    assert [reference() for reference in references] == [None, None]
