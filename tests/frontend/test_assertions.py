"""tf.debugging."""

import inspect

import numpy as np
import pytest

import tfc as tf

Invalid = tf.errors.InvalidArgumentError
ANY_SHAPE = tf.TensorSpec(None)


@pytest.mark.parametrize(
    "name, good, bad",
    [
        ("assert_equal", ([1, 1], 1), ([1, 2], 1)),
        ("assert_equal", ("a", "a"), ("a", "b")),
        ("assert_equal", (np.zeros(0), 1.0), (np.nan, np.nan)),
        ("assert_none_equal", ([1, 2], 3), ([1, 3], 3)),
        ("assert_less", (1, 2), (2, 2)),
        ("assert_less_equal", (2, 2), (3, 2)),
        ("assert_greater", (3, 2), (2, 2)),
        ("assert_greater_equal", (2, 2), (1, 2)),
        ("assert_near", (1.0, 1.000001), (1.0, 1.0001)),
        ("assert_positive", ([1],), ([0],)),
        ("assert_negative", ([-1],), ([0],)),
        ("assert_non_negative", ([0],), ([-1],)),
        ("assert_non_positive", ([0],), ([1],)),
        ("assert_all_finite", ([1.0],), ([np.inf],)),
    ],
)
def test_each_assertion_passes_and_fails_at_its_boundary(name, good, bad):
    assertion = getattr(tf.debugging, name)
    assertion(*good, message="mind the gap")
    with pytest.raises(Invalid, match="mind the gap"):
        assertion(*bad, message="mind the gap")


def test_a_compiled_failure_names_the_line_the_place_and_the_values():
    @tf.function(input_signature=[tf.TensorSpec([None, None])])
    def checked(x):
        tf.debugging.assert_less(x, 5.0, message="too big")

    checked(tf.zeros([2, 2]))
    x = np.zeros([2, 20], np.float32)
    x[1, 9] = 7.5
    with pytest.raises(Invalid) as caught:
        checked(x)
    line = inspect.getsourcelines(checked.python_function)[1] + 2
    for part in ["assert_less: too big", "x < y", "at [1 9], x = 7.5, y = 5", f".py:{line}"]:
        assert part in caught.value.message


def test_the_message_is_built_only_in_the_failing_branch():
    concrete = tf.function(lambda x: tf.debugging.assert_positive(x)).get_concrete_function(
        tf.TensorSpec([3])
    )
    assert "format_number" not in [node.op for node in concrete.graph.as_graph_def().node]
    with pytest.raises(Invalid, match=r"x = \[1 0 1\]"):
        concrete(tf.constant([1.0, 0.0, 1.0]))


def test_an_assertion_runs_in_order_and_only_in_its_branch():
    steps = tf.Variable(0)

    @tf.function
    def step(strict):
        steps.assign_add(1)
        if strict:
            tf.Assert(False, ["stopped after", steps])
        steps.assign_add(10)

    step(tf.constant(False))
    with pytest.raises(Invalid, match="stopped after 12"):
        step(tf.constant(True))
    assert steps.numpy() == 12


def test_unknown_ranks():
    @tf.function(input_signature=[ANY_SHAPE])
    def checked(x):
        tf.debugging.assert_rank_in(x, [1, 2])
        tf.debugging.assert_non_negative(x)
        return tf.debugging.check_numerics(x, "input")

    assert checked([[1.0]]).numpy().tolist() == [[1.0]]
    for bad, text in [(1.0, r"rank 1 or 2.*\[\]"), ([-1.0], "x >= 0"), ([np.inf], "had Inf")]:
        with pytest.raises(Invalid, match=text):
            checked(bad)


def test_what_is_known_fails_while_tracing():
    debugging, x = tf.debugging, tf.TensorSpec([None, 2])
    for check, error, text in [
        (lambda x: debugging.assert_rank(x, 1), ValueError, "must have rank 1"),
        (lambda x: debugging.assert_rank_at_least(x, 3), ValueError, "3 or more"),
        (debugging.assert_scalar, ValueError, "rank 0"),
        (lambda x: debugging.assert_shapes([(x, ("N", 3))]), ValueError, "size 3"),
        (lambda x: debugging.assert_type(x, tf.int32), TypeError, "int32"),
        (debugging.assert_integer, TypeError, "integers"),
        (debugging.assert_proper_iterable, TypeError, "iterable"),
        (lambda x: debugging.assert_same_float_dtype([x], tf.float64), ValueError, "float64"),
    ]:
        with pytest.raises(error, match=text):
            tf.function(check).get_concrete_function(x)
    assert debugging.assert_same_float_dtype([tf.ones([], tf.float64)]) == tf.float64


def test_assert_shapes_ties_named_sizes_together():
    @tf.function(input_signature=[tf.TensorSpec([None, None]), ANY_SHAPE])
    def checked(x, y):
        tf.debugging.assert_shapes([(x, ("N", "M")), (y, (..., None, "N"))])

    checked(tf.ones([2, 3]), tf.ones([5, 4, 2]))
    with pytest.raises(Invalid, match=r"tensor 1 has the shape \[4 3\].*size N = 2"):
        checked(tf.ones([2, 3]), tf.ones([4, 3]))
    with pytest.raises(Invalid, match="rank 2 or more"):
        checked(tf.ones([2, 3]), tf.ones([2]))
    tf.debugging.assert_shapes([(tf.ones([1]), ()), (1.0, (1,)), (tf.ones([2, 3]), "*.")])


def test_enable_check_numerics_names_the_op_and_ignores_the_insides_of_composites():
    tf.debugging.enable_check_numerics()
    try:
        assert tf.reduce_logsumexp(tf.constant([-np.inf, 0.0])).numpy() == 0
        with pytest.raises(Invalid, match=r"sqrt.*NaN"):
            tf.sqrt(-1.0)
        with pytest.raises(Invalid, match=r"(?s)Inf.*test_assertions\.py"):
            tf.function(lambda x: 1 / x)(tf.constant(0.0))
    finally:
        tf.debugging.disable_check_numerics()
    assert np.isnan(tf.sqrt(-1.0))


def test_none_equal_refuses_shapes_that_do_not_broadcast():
    with pytest.raises(tf.errors.InvalidArgumentError, match="do not broadcast"):
        tf.debugging.assert_none_equal([1, 2], [1, 2, 3])
