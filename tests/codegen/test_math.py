"""The vector math functions, against float64."""

import numpy as np
import pytest

import tfc as tf
from tfc.ir import prims

# The worst error in ulp that each may have. docs/limits.md has the measured figures.
BOUNDS = {
    "exp": 1.5, "expm1": 2, "log": 1, "log1p": 2, "tanh": 3, "erf": 1.5, "erfc": 6, "logistic": 3,
    "sin": 2, "cos": 2, "tan": 4, "asin": 4, "acos": 4, "atan": 3, "sinh": 3.5, "cosh": 3.5,
    "asinh": 3, "acosh": 3, "atanh": 3,
}  # fmt: skip


def sample():
    """Every 40,009th float32, and more of the range in which most arguments lie."""
    spread = np.arange(0, 2**32, 40_009, dtype=np.uint64).astype(np.uint32).view(np.float32)
    values = np.concatenate(
        [spread, np.linspace(-12, 12, 50_001, dtype=np.float32), [np.inf, -np.inf, 0, -0.0]]
    ).astype(np.float32)
    return values[~(np.abs(values) < np.finfo(np.float32).tiny) | (values == 0)]


@pytest.mark.parametrize("name", BOUNDS)
def test_worst_error(name):
    primitive = getattr(prims, name)
    with np.errstate(all="ignore"):
        x = sample()
        ours, exact = tf.function(lambda x: primitive(x))(x).numpy(), primitive.reference_rule(x)
        rounded = exact.astype(np.float32)
        is_ordinary = np.isfinite(rounded) & (np.abs(rounded) > 2 * np.finfo(np.float32).tiny)
        errors = np.abs(ours - exact) / np.spacing(np.abs(rounded))
    assert errors[is_ordinary].max() <= BOUNDS[name]
    np.testing.assert_allclose(ours[~is_ordinary], rounded[~is_ordinary], rtol=0, atol=3e-38)


def test_every_float16_converts_both_ways():
    halves = np.arange(2**16, dtype=np.uint32).astype(np.uint16).view(np.float16)
    with np.errstate(all="ignore"):
        singles = halves.astype(np.float32)
        between = np.concatenate([(singles[:-1] + singles[1:]) / 2, sample()])
        expected = between.astype(np.float16)
    widened, narrowed = tf.function(lambda h, s: (tf.cast(h, "float32"), tf.cast(s, "float16")))(
        halves, between
    )
    np.testing.assert_array_equal(widened, singles)
    np.testing.assert_array_equal(narrowed, expected)


def test_subnormals_are_flushed_during_a_call_and_nowhere_else():
    tiny, seen = np.full(200_000, 1e-20, np.float32), []

    @tf.function
    def square(x):
        tf.py_function(lambda: seen.append(tiny[0] * tiny[0]), [], [])
        return x * x

    assert not square(tiny).numpy().any()
    assert seen[0] > 0
    assert tiny[0] * tiny[0] > 0


@pytest.mark.parametrize("name", sorted(BOUNDS.keys() - {"erf", "erfc"}))
def test_float64_agrees_with_the_c_library(name):
    primitive = getattr(prims, name)
    with np.errstate(all="ignore"):
        x = np.concatenate(
            [sample() * (1 + 2.0**-30), np.linspace(-720, 720, 20_001), [1e308, 1e-307]]
        )
        expected = primitive.reference_rule(x)
    np.testing.assert_allclose(tf.function(lambda x: primitive(x))(x), expected, 1e-15, 1e-307)


@pytest.mark.parametrize("function, tolerance", [(tf.pow, 2e-7), (tf.atan2, 3e-7)])
def test_every_special_pair(function, tolerance):
    ends = [0, 0.5, 1, 1.0001, 2, 3, 7.25, 127, 2**24 - 1, 1e30, np.inf, np.nan]
    values = np.array([*ends, *np.negative(np.array(ends, float))], np.float32)
    ours, expected = (
        tf.function(function)(values[:, None], values).numpy(),
        function(values[:, None], values).numpy(),
    )
    np.testing.assert_allclose(ours, expected, tolerance, 2e-38)
    assert (np.signbit(ours) == np.signbit(expected))[~np.isnan(expected)].all()
