"""Programs on which tfc has been found slower than a peer.

python compare.py --suite weak_spots
"""

import numpy as np
from workloads import Workload, normal


def positive_definite(size):
    factor = normal(0, size, size, scale=size**-0.5)
    return factor @ factor.T + np.eye(size, dtype=np.float32)


def solve(tf):
    """A dense system of 256 equations, with 16 right-hand sides."""
    return Workload(
        lambda a, b: tf.linalg.solve(a, b), [positive_definite(256), normal(1, 256, 16)]
    )


def cholesky(tf):
    """The factor of one 256x256 matrix."""
    return Workload(lambda a: tf.linalg.cholesky(a), [positive_definite(256)])


def few_filters(tf):
    """A convolution whose three filters fill only a part of a vector."""
    filters = tf.constant(normal(1, 3, 3, 32, 3, scale=0.1))
    return Workload(
        lambda x: tf.nn.conv2d(x, filters, 1, "SAME"), [normal(0, 1, 256, 256, 32)], {0: (0,)}
    )


def short_sorts(tf):
    """The order within each of many short rows."""
    return Workload(lambda x: tf.argsort(x, stable=True), [normal(0, 10_000, 50)], {0: (0,)})


ALL = [solve, cholesky, few_filters, short_sorts]
