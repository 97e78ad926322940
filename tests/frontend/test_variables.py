"""Variables, modules and name scopes."""

import numpy as np
import pytest

import tfc as tf

ROWS = tf.IndexedSlices([[10, 20], [1, 1]], [2, 0])
UPDATES = {
    "slice": (lambda v: v[1:, ::-1].assign([[7, 8], [9, 0]]), [[1, 2], [8, 7], [0, 9]]),
    "broadcast slice": (lambda v: v[..., 0].assign(0), [[0, 2], [0, 4], [0, 6]]),
    "chain": (lambda v: v.assign_add(v).assign_sub(tf.ones_like(v)), [[1, 3], [5, 7], [9, 11]]),
    "scatter_update": (lambda v: v.scatter_update(ROWS), [[1, 1], [3, 4], [10, 20]]),
    "scatter_sub": (lambda v: v.scatter_sub(ROWS), [[0, 1], [3, 4], [-5, -14]]),
    "scatter_mul": (lambda v: v.scatter_mul(ROWS), [[1, 2], [3, 4], [50, 120]]),
    "scatter_min": (lambda v: v.scatter_min(ROWS), [[1, 1], [3, 4], [5, 6]]),
    "repeats": (lambda v: v.scatter_add(tf.IndexedSlices(1, [1, 1])), [[1, 2], [5, 6], [5, 6]]),
    "scatter_nd": (lambda v: v.scatter_nd_update([[2, 1]], [0]), [[1, 2], [3, 4], [5, 0]]),
}


@pytest.mark.parametrize("wrap", [lambda f: f, tf.function], ids=["eager", "compiled"])
@pytest.mark.parametrize("update, expected", UPDATES.values(), ids=UPDATES)
def test_partial_assignment(wrap, update, expected):
    v = tf.Variable([[1, 2], [3, 4], [5, 6]])
    before = v.read_value()
    assert wrap(update)(v).numpy().tolist() == v.numpy().tolist() == expected
    assert before.numpy().tolist() == [[1, 2], [3, 4], [5, 6]]


def test_a_loop_assigns_at_a_computed_index():
    v = tf.Variable(tf.zeros([4], tf.int32))

    @tf.function
    def fill(n):
        for i in tf.range(n):
            v[i].assign(i * i)

    fill(tf.constant(4))
    assert v.numpy().tolist() == [0, 1, 4, 9]
    with pytest.raises(tf.errors.InvalidArgumentError, match="out of"):
        fill(tf.constant(5))


def test_an_update_never_broadcasts_and_a_failed_one_changes_nothing():
    v = tf.Variable([1.0, 2.0])
    add = tf.function(v.assign_add, input_signature=[tf.TensorSpec([None])])
    with pytest.raises(tf.errors.InvalidArgumentError, match="shape"):
        add([1.0])
    with pytest.raises(ValueError, match=r"'Variable:0' has the shape \(2,\)"):
        v.assign_add(1.0)
    with pytest.raises(tf.errors.InvalidArgumentError, match="index 2"):
        v.scatter_update(tf.IndexedSlices([0.0, 0.0], [0, 2]))
    assert v.numpy().tolist() == [1.0, 2.0]


def test_mistaken_ways_to_assign_are_errors():
    v = tf.Variable([1.0])
    with pytest.raises(RuntimeError, match="assign_add"):
        v += 1
    with pytest.raises(AttributeError, match=r"tf\.Variable"):
        tf.constant([1.0])[0].assign(2.0)
    with pytest.raises(TypeError, match=r"variable\[\.\.\.\]\.assign"):
        v[0] = 2.0


def test_a_slice_of_a_variable_has_a_gradient():
    v = tf.Variable([1.0, 2.0])
    with tf.GradientTape() as tape:
        y = v[1] * 3
    assert tape.gradient(y, v).numpy().tolist() == [0.0, 3.0]


def test_a_variable_does_not_share_memory_with_its_sources():
    array = np.zeros(100, np.float32)
    tensor = tf.constant(array)
    first, second = tf.Variable(tensor), tf.Variable(array)
    tf.function(lambda: [v.assign_add(tf.ones(100)) for v in (first, second)])()
    assert (first.numpy().sum(), tensor.numpy().sum(), array.sum()) == (100, 0, 0)


def test_name_scopes_prefix_variables_and_modules_remember_theirs():
    class DenseBlock(tf.Module):
        @tf.Module.with_name_scope
        def build(self):
            return tf.Variable(0.0, name="w")

    with tf.name_scope("outer"), tf.name_scope("inner") as path:
        assert (path, tf.get_current_name_scope()) == ("outer/inner/", "outer/inner")
        block = DenseBlock()
    assert block.build().name == "outer/inner/dense_block/w:0"
    assert tf.Variable(0.0).name == "Variable:0"


def test_a_module_lists_shared_and_cyclic_members_once():
    parent, child = tf.Module(), tf.Module()
    parent.child, child.parent = child, parent
    parent.weight = child.weight = tf.Variable(1.0)
    assert len(parent.variables) == 1 and parent.submodules == (child,)


def test_an_initial_value_sees_earlier_assignments_without_repeating_them():
    counter, made = tf.Variable(1.0), []

    @tf.function(input_signature=[tf.TensorSpec(None)])
    def inner(x):
        counter.assign(counter * 10)
        if not made:
            made.append(tf.Variable(x + counter))

    @tf.function
    def outer(x):
        counter.assign_add(1.0)
        inner(x * 2)

    outer(tf.constant([1.0, 2.0]))
    assert (made[0].numpy().tolist(), counter.numpy()) == ([22.0, 24.0], 20.0)


def test_an_initial_value_cannot_come_from_a_spec():
    with pytest.raises(ValueError, match="only as a spec"):
        tf.function(tf.Variable).get_concrete_function(tf.TensorSpec([]))
