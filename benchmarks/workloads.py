"""Benchmark programs written once against the `tf` API, so TensorFlow and tfc run the same source.

Each takes the `tf` module and returns a Workload. Dimensions that `dynamic` names are
traced as None: a deployed model does not know its batch size or sequence length.
"""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pretrained


@dataclass
class Workload:
    function: Callable
    inputs: list[np.ndarray]
    dynamic: dict[int, tuple[int, ...]] = field(default_factory=dict)  # input -> axes


def normal(seed, *shape, scale=1.0):
    return (np.random.default_rng(seed).standard_normal(shape) * scale).astype(np.float32)


def dense_weights(sizes):
    return [
        (normal(i, m, n, scale=m**-0.5), normal(50 + i, n, scale=0.1))
        for i, (m, n) in enumerate(itertools.pairwise(sizes))
    ]


def tiny_call(tf):
    """The cost of one call."""
    return Workload(lambda a, b: a + b, [normal(0, 2, 2), normal(1, 2, 2)])


def scalar_loop(tf):
    """Branchy scalar code: the Collatz steps of every number below the limit."""

    def total_steps(limit):
        steps = tf.constant(0, tf.int64)
        for start in tf.range(1, limit):
            n = start
            while n != 1:
                if n % 2 == 0:  # noqa: SIM108 (the statement is what is measured)
                    n = n // 2
                else:
                    n = 3 * n + 1
                steps += 1
        return steps

    return Workload(total_steps, [np.array(500, np.int32)])


def gru_weights(features=32, units=64):
    return normal(0, features, 3 * units, scale=0.2), normal(1, units, 3 * units, scale=0.1)


def gru_sequence(tf):
    """Many small ops in a loop of unknown length."""
    w, u = map(tf.constant, gru_weights())

    def run(xs):
        states = tf.TensorArray(tf.float32, size=tf.shape(xs)[0])
        h = tf.zeros([1, 64])
        for t in tf.range(tf.shape(xs)[0]):
            xz, xr, xn = tf.split(xs[t] @ w, 3, axis=1)
            hz, hr, hn = tf.split(h @ u, 3, axis=1)
            z = tf.sigmoid(xz + hz)
            h = z * h + (1 - z) * tf.tanh(xn + tf.sigmoid(xr + hr) * hn)
            states = states.write(t, h)
        return states.stack()

    return Workload(run, [normal(2, 200, 1, 32)], {0: (0,)})


def elementwise(tf):
    """One fused pass with transcendental functions."""

    def run(x, y):
        gelu = 0.5 * x * (1 + tf.tanh(0.7978846 * (x + 0.044715 * x * x * x)))
        return gelu * tf.sigmoid(y) + tf.exp(-tf.abs(y))

    return Workload(run, [normal(0, 1 << 20), normal(1, 1 << 20)], {0: (0,), 1: (0,)})


def norm_softmax(tf):
    """Row reductions fused with their producers and consumers."""

    def run(x):
        return tf.nn.softmax(pretrained.layer_norm(tf, x, 1.0, 0.0, 1e-5))

    return Workload(run, [normal(0, 2048, 1000)], {0: (0,)})


def matmul(tf):
    """Both operands arrive at run time."""
    return Workload(lambda a, b: a @ b, [normal(0, 1024, 1024), normal(1, 1024, 1024)])


def conv_kernel():
    return normal(0, 3, 3, 100, 100, scale=0.03)


def conv(tf):
    """One expensive op: 100 filters of 3x3 over a 200x200x100 image."""
    kernel = tf.constant(conv_kernel())
    return Workload(lambda x: tf.nn.conv2d(x, kernel, 1, "VALID"), [normal(1, 1, 200, 200, 100)])


MLP_SIZES = (64, 128, 64, 10)


def mlp_request(tf):
    """A small model answering one request."""
    layers = [(tf.constant(w), tf.constant(b)) for w, b in dense_weights(MLP_SIZES)]

    def run(x):
        for w, b in layers[:-1]:
            x = tf.nn.relu(x @ w + b)
        return tf.nn.softmax(x @ layers[-1][0] + layers[-1][1])

    return Workload(run, [normal(9, 1, 64)], {0: (0,)})


TRAIN_SIZES = (784, 256, 128, 10)


def train_step(tf):
    """Forward, backward and a momentum update in place. Returns the loss."""
    params = [tf.Variable(p) for layer in dense_weights(TRAIN_SIZES) for p in layer]
    velocities = [tf.Variable(tf.zeros_like(p)) for p in params]

    def step(x, labels):
        with tf.GradientTape() as tape:
            for w, b in zip(params[:-2:2], params[1:-2:2], strict=True):
                x = tf.nn.relu(x @ w + b)
            logits = x @ params[-2] + params[-1]
            loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits))
        for p, v, g in zip(params, velocities, tape.gradient(loss, params), strict=True):
            v.assign(0.9 * v + g + 1e-2 * p)
            p.assign_sub(1e-3 * v)
        return loss

    return Workload(step, [normal(9, 64, 784), np.arange(64, dtype=np.int32) % 10])


def minilm(tf):
    """Pretrained sentence encoder, 128 tokens."""
    ids = np.random.default_rng(0).integers(1000, 30000, (1, 128), dtype=np.int32)
    return Workload(pretrained.minilm(tf), [ids, np.ones_like(ids)], {0: (0, 1), 1: (0, 1)})


def resnet18(tf):
    """Pretrained image classifier, one 224x224 image."""
    return Workload(pretrained.resnet18(tf), [normal(0, 1, 224, 224, 3)], {0: (0,)})


def gpt2_generate(tf):
    """Pretrained language model: the whole greedy decoding loop is one compiled function."""
    prompt = np.array([464, 3139, 286, 4881, 318, 257], np.int32)
    return Workload(pretrained.distilgpt2(tf), [prompt, np.array(16, np.int32)], {0: (0,)})


ALL = [
    tiny_call, scalar_loop, gru_sequence, mlp_request, elementwise, norm_softmax,
    matmul, conv, train_step, minilm, resnet18, gpt2_generate,
]  # fmt: skip
