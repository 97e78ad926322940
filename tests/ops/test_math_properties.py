"""Ops whose composition has many paths, against NumPy on seeded random inputs."""

import numpy as np
import pytest

import tfc as tf


@pytest.mark.parametrize("dtype", ["float32", "int8"])
def test_top_k_of_long_rows_with_ties(dtype):
    generator = np.random.default_rng(0)
    specs = [tf.TensorSpec([None, None], dtype), tf.TensorSpec([], tf.int32)]
    compiled = tf.function(tf.math.top_k, input_signature=specs)
    lowest = -np.inf if dtype == "float32" else -128
    for size in (0, 1, 31, 32, 33, 257, 1000):
        for k in {0, min(size, 1), min(size, 3), min(size, 40), size}:
            x = generator.integers(-50, 50, (3, size)).astype(dtype)
            x[0] = lowest
            expected = np.argsort(-x.astype(np.float64), kind="stable")[:, :k]
            for values, indices in (tf.math.top_k(x, k), compiled(x, k)):
                np.testing.assert_array_equal(indices, expected)
                np.testing.assert_array_equal(values, np.take_along_axis(x, expected, 1))


@pytest.mark.parametrize("seed", range(5))
def test_random_einsum_equations(seed):
    generator = np.random.default_rng(seed)
    for _ in range(60):
        sizes = dict(zip("abcD", generator.integers(0 if seed == 0 else 1, 4, 4), strict=True))
        terms = [
            "".join(generator.choice(list(sizes), generator.integers(4)))
            for _ in range(generator.integers(1, 4))
        ]
        letters = list(generator.permutation(sorted(set("".join(terms)))))
        output = "->..." + "".join(letters[: generator.integers(len(letters) + 1)])
        equation = ",".join(term + "..." for term in terms) + generator.choice([output, ""])
        batches = [(), (1,), (2,), (3, 1)]
        operands = [
            generator.normal(size=(*map(sizes.get, term), *batches[generator.integers(4)]))
            for term in terms
        ]
        found, expected = tf.einsum(equation, *operands), np.einsum(equation, *operands)
        np.testing.assert_allclose(found, expected, atol=1e-12, err_msg=equation, strict=True)
