"""More kinds of programs, so that tuning serves mechanisms and not the twelve main workloads.

python compare.py --suite variety
"""

import numpy as np
from workloads import Workload, dense_weights, normal


def odd_sizes(tf):
    """A small network in which no size is a multiple of any vector or tile."""
    layers = [(tf.constant(w), tf.constant(b)) for w, b in dense_weights((301, 517, 263, 37))]

    def run(x):
        for w, b in layers:
            x = tf.tanh(x @ w + b)
        return x

    return Workload(run, [normal(9, 211, 301)], {0: (0,)})


def column_reduction(tf):
    """Standardise each column of a tall table."""

    def run(x):
        mean, variance = tf.nn.moments(x, [0])
        return (x - mean) * tf.math.rsqrt(variance + 1e-5)

    return Workload(run, [normal(0, 20_000, 200)], {0: (0,)})


def short_axis(tf):
    """Reductions over three elements: the lengths of points in space."""
    return Workload(lambda x: tf.norm(x - 0.5, axis=1), [normal(0, 1_000_000, 3)], {0: (0,)})


def full_reduction(tf):
    """One number from a long computation."""

    def run(x, y):
        return tf.reduce_mean(tf.nn.softplus(-x * y))

    return Workload(run, [normal(0, 1 << 21), normal(1, 1 << 21)], {0: (0,), 1: (0,)})


def transposition(tf):
    """Memory read in one order and written in the other."""
    return Workload(lambda x: x + tf.transpose(x), [normal(0, 1500, 1500)])


def stencil(tf):
    """Twenty steps of heat flow on a grid."""

    def run(u):
        for _ in tf.range(20):
            p = tf.pad(u, [[1, 1], [1, 1]])
            u += 0.2 * (p[:-2, 1:-1] + p[2:, 1:-1] + p[1:-1, :-2] + p[1:-1, 2:] - 4 * u)
        return u

    return Workload(run, [normal(0, 500, 500)])


def depthwise(tf):
    """A MobileNet block: expand, filter each channel, project."""
    expand, project = normal(0, 1, 1, 24, 144, scale=0.2), normal(1, 1, 1, 144, 24, scale=0.1)
    filters = normal(2, 3, 3, 144, 1, scale=0.3)

    def run(x):
        y = tf.nn.relu6(tf.nn.conv2d(x, expand, 1, "SAME"))
        y = tf.nn.relu6(tf.nn.depthwise_conv2d(y, filters, [1, 1, 1, 1], "SAME"))
        return x + tf.nn.conv2d(y, project, 1, "SAME")

    return Workload(run, [normal(3, 4, 56, 56, 24)], {0: (0,)})


def long_attention(tf):
    """Four heads over 2,048 positions. The scores would take 67 MB."""

    def run(x):
        q, k, v = tf.unstack(x)
        return tf.nn.softmax(tf.matmul(q, k, transpose_b=True) / 8) @ v

    return Workload(run, [normal(0, 3, 4, 2048, 64)], {0: (2,)})


def tiny_matrices(tf):
    """A linear filter that keeps a 4x4 covariance, over a long series."""
    a, noise = tf.constant(normal(0, 4, 4, scale=0.3)), tf.constant(np.eye(4, dtype=np.float32))

    def run(observations):
        state, covariance = tf.zeros([4, 1]), noise
        for observed in observations:
            covariance = tf.matmul(a @ covariance, a, transpose_b=True) + noise
            state = a @ state + covariance @ (observed - state) * 0.1
        return state

    return Workload(run, [normal(1, 2000, 4, 1)], {0: (0,)})


def recurrent_training(tf):
    """One step of gradient descent through 50 steps of a recurrent network."""
    w, u = tf.Variable(normal(0, 32, 128, scale=0.1)), tf.Variable(normal(1, 128, 128, scale=0.05))

    def step(xs):
        with tf.GradientTape() as tape:
            h = tf.zeros([32, 128])
            for x in xs:
                h = tf.tanh(x @ w + h @ u)
            loss = tf.reduce_mean(h * h)
        for weight, gradient in zip((w, u), tape.gradient(loss, (w, u)), strict=True):
            weight.assign_sub(1e-5 * gradient)
        return loss

    return Workload(step, [normal(2, 50, 32, 32)], {0: (0,)})


def variable_weights(tf):
    """Eight requests through layers whose weights may change between calls."""
    layers = [(tf.Variable(w), tf.Variable(b)) for w, b in dense_weights((512, 1024, 1024, 100))]

    def run(x):
        for w, b in layers:
            x = tf.nn.relu(x @ w + b)
        return x

    return Workload(run, [normal(9, 8, 512)], {0: (0,)})


ALL = [
    odd_sizes, column_reduction, short_axis, full_reduction, transposition, stencil,
    depthwise, long_attention, tiny_matrices, recurrent_training, variable_weights,
]  # fmt: skip
