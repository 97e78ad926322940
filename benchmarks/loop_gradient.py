"""How the time and the peak memory of a loop's gradient grow with the loop's length.

    python benchmarks/loop_gradient.py [--steps 1000 10000]

Ten times the steps should cost about ten times as much. A cost that is quadratic shows as 100.
The first few megabytes reuse what the compiler freed, which raises the memory ratio a little.
"""

import argparse
import multiprocessing
import resource
import sys
import time

import numpy as np

import tfc as tf

BATCH, WIDTH = 32, 64
SPECS = [tf.TensorSpec([None, BATCH, WIDTH]), tf.TensorSpec([WIDTH, WIDTH])]


def indexed(xs, weights):
    """A recurrent cell that reads `xs[t]`."""
    state = tf.zeros([BATCH, WIDTH])
    for t in tf.range(tf.shape(xs)[0]):
        state = tf.tanh(state @ weights + xs[t])
    return tf.reduce_sum(state)


def tensor_arrays(xs, weights):
    """The same cell, which reads one TensorArray and appends to another."""
    inputs = tf.TensorArray(tf.float32, tf.shape(xs)[0]).unstack(xs)
    outputs = tf.TensorArray(tf.float32, 0, dynamic_size=True)
    state = tf.zeros([BATCH, WIDTH])
    for t in tf.range(inputs.size()):
        state = tf.tanh(state @ weights + inputs.read(t))
        outputs = outputs.write(t, state)
    return tf.reduce_sum(outputs.stack())


def nested(xs, weights):
    """A branch in a loop in a loop."""
    state = tf.zeros([BATCH, WIDTH])
    for t in tf.range(tf.shape(xs)[0]):
        for repeat in tf.range(2):
            state = tf.tanh(state @ weights) if repeat > 0 else state + xs[t]
    return tf.reduce_sum(state)


def peak_bytes():
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit


def measure(loop, steps):
    """Seconds for the fastest of three calls, and the bytes that one adds to the process's peak."""

    @tf.function(input_signature=SPECS)
    def gradient(xs, weights):
        with tf.GradientTape() as tape:
            tape.watch([xs, weights])
            loss = loop(xs, weights)
        return tape.gradient(loss, [xs, weights])

    weights = tf.random.normal([WIDTH, WIDTH], stddev=WIDTH**-0.5, seed=0)
    rows = np.random.default_rng(0).standard_normal((BATCH, WIDTH), np.float32)
    gradient(tf.constant([rows] * 2), weights)  # Compiles it.
    xs = tf.constant(np.broadcast_to(rows, (steps, BATCH, WIDTH)))
    before, times, peaks = peak_bytes(), [], []
    for _ in range(3):
        start = time.perf_counter()
        gradient(xs, weights)
        times.append(time.perf_counter() - start)
        peaks.append(peak_bytes() - before)
    return min(times), peaks[0]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--steps", nargs=2, type=int, default=[1000, 10000])
    lengths = parser.parse_args().steps
    headings = [f"{unit} at {steps}" for unit in ("ms", "MB") for steps in lengths]
    print(f"{'loop':14}", *(f"{x:>12}" for x in (*headings, "time ratio", "memory ratio")))
    for loop in (indexed, tensor_arrays, nested):
        # A process's peak never falls, so each measurement gets a new one.
        with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
            short, long = (pool.apply(measure, (loop, steps)) for steps in lengths)
        ratios = [b / a if a else float("nan") for a, b in zip(short, long, strict=True)]
        figures = [short[0] * 1e3, long[0] * 1e3, short[1] / 1e6, long[1] / 1e6, *ratios]
        print(f"{loop.__name__:14}", *(f"{x:12.1f}" for x in figures))


if __name__ == "__main__":
    main()
