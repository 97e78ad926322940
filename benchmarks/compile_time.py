"""How the time to compile grows with a graph, and whether a warm cache spares all of LLVM's work.

    python benchmarks/compile_time.py [KIND ...] [--sizes 1000,10000] [--profile]

Each graph is compiled in a process of its own with an empty cache, and then in another with the
cache that the first left. A time is the CPU time of the first call: tracing, passes, code
generation and LLVM, after a small function has loaded everything that all functions share.
A size counts the ops that the program calls. Results are checked against the same program run
eagerly. Needs only tfc.
"""

import argparse
import cProfile
import json
import os
import pstats
import random
import subprocess
import sys
import tempfile
import time
from unittest import mock

import numpy as np

import tfc as tf
from tfc.codegen.llvm import machine

LARGEST_GROWTH = 1.5  # Ten times the ops may take fifteen times as long.

# Each is two ops, and keeps values near 1, so that thousands in a row stay finite.
STEPS = [
    lambda x, y, c: tf.tanh(x + y),
    lambda x, y, c: x * c + 0.25,
    lambda x, y, c: tf.maximum(x, y) * c,
    lambda x, y, c: tf.sigmoid(x) - c,
    lambda x, y, c: tf.abs(x) * c,
    lambda x, y, c: (x - y) * (c / 2),
    lambda x, y, c: tf.minimum(x + c, 1.0),
]


def elementwise_chain(count, chance):
    """Elementwise ops on one shape, each of which also reads one of the last few values."""

    def program(x):
        recent = [x]
        for _ in range(count // 2):
            step = chance.choice(STEPS)
            recent = [*recent[-3:], step(recent[-1], chance.choice(recent), chance.random())]
        return recent[-1]

    return program, (64, 48)


def different_kernels(count, chance):
    """Products, reductions and moves of ever different shapes, so that few kernels are equal."""

    def product(x):
        weights = np.random.default_rng(chance.getrandbits(32)).normal(
            size=(x.shape[1], chance.randrange(8, 64))
        )
        return tf.tanh(x @ weights.astype(np.float32) * 0.1 + 0.5), 4

    def centre(x):
        return x - tf.reduce_mean(x, chance.randrange(2), keepdims=True) * 0.5, 3

    def turn(x):
        return tf.nn.softmax(tf.transpose(x)) + 0.5, 3

    def shift(x):
        at = chance.randrange(1, x.shape[0])
        return tf.concat([x[at:], x[:at] * 0.5], 0), 4

    def program(x):
        made = 0
        while made < count:
            x, ops = chance.choice([product, centre, turn, shift])(x)
            made += ops
        return x

    return program, (24, 40)


def unrolled_scalars(count, chance):
    """A Python loop over eight scalars, which tracing turns into straight-line code."""

    def program(x):
        state = tf.unstack(x)
        for _ in range(count // 2):
            at, other = chance.sample(range(len(state)), 2)
            state[at] = chance.choice(STEPS)(state[at], state[other], chance.random())
        return tf.stack(state)

    return program, (8,)


KINDS = {kind.__name__: kind for kind in (elementwise_chain, different_kernels, unrolled_scalars)}


def measure(kind, count, is_profiled):
    program, shape = KINDS[kind](count, random.Random(0))
    x = tf.constant(np.random.default_rng(0).random(shape, np.float32))
    profiler = cProfile.Profile(time.process_time)
    with mock.patch.object(machine, "object_code", wraps=machine.object_code) as llvm:
        tf.function(lambda x: x + 1)(x)
        function, start = tf.function(program), time.process_time()
        result = profiler.runcall(function, x) if is_profiled else function(x)
        seconds = time.process_time() - start
    if is_profiled:
        statistics = pstats.Stats(profiler, stream=sys.stderr).strip_dirs()
        statistics.sort_stats("cumulative").print_stats(45).sort_stats("tottime").print_stats(15)
    np.testing.assert_allclose(result, KINDS[kind](count, random.Random(0))[0](x), 1e-3, 1e-4)
    return {"seconds": seconds, "compilations": llvm.call_count}


def measure_in_child(kind, count, cache, is_profiled=False):
    command = [sys.executable, __file__, kind, "--child", str(count), *["--profile"] * is_profiled]
    environment = os.environ | {"TFC_CACHE_DIR": cache, "TFC_NUM_THREADS": "1"}
    child = subprocess.run(command, env=environment, stdout=subprocess.PIPE)
    if child.returncode:
        sys.exit(f"{kind} of {count:,} ops failed with status {child.returncode}")
    return json.loads(child.stdout)


def compare(kind, sizes, is_profiled):
    """Whether this kind of graph meets both aims."""
    print(kind, flush=True)
    times, is_cached = [], True
    for count in sizes:
        with tempfile.TemporaryDirectory() as cache:
            cold = measure_in_child(kind, count, cache, is_profiled)
            warm = measure_in_child(kind, count, cache)
        print(
            f"  {count:7,} ops   cold {cold['seconds']:6.2f} s   warm {warm['seconds']:6.2f} s,"
            f" with {warm['compilations']} of {cold['compilations']} LLVM compilations",
            flush=True,
        )
        times.append(cold["seconds"])
        is_cached &= not warm["compilations"]
    growth, ratio = sizes[-1] / sizes[0], times[-1] / times[0]
    print(f"  {growth:g} times the ops take {ratio:.1f} times as long")
    return is_cached and ratio <= LARGEST_GROWTH * growth


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("kinds", nargs="*", metavar="KIND", help=", ".join(KINDS))
    parser.add_argument("--sizes", default="1000,10000")
    parser.add_argument("--profile", action="store_true", help="of each cold compilation")
    parser.add_argument("--child", type=int, help=argparse.SUPPRESS)
    args = parser.parse_args()
    for kind in set(args.kinds) - KINDS.keys():
        parser.error(f"{kind} is not one of {', '.join(KINDS)}")
    if args.child:
        print(json.dumps(measure(args.kinds[0], args.child, args.profile)))
        return
    sizes = sorted(map(int, args.sizes.split(",")))
    missed = [kind for kind in args.kinds or KINDS if not compare(kind, sizes, args.profile)]
    sys.exit(f"MISSED: {', '.join(missed)}" if missed else 0)


if __name__ == "__main__":
    main()
