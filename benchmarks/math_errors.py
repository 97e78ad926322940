"""The worst error of each compiled float32 math function, in ulp, against float64.

python benchmarks/math_errors.py [STEP] tries every STEP-th float32. With 1 it tries them all.
"""

import sys

import numpy as np

import tfc as tf
from tfc.ir import prims

NAMES = """exp expm1 log log1p logistic tanh erf erfc sin cos tan asin acos atan sinh cosh asinh
acosh atanh lgamma sqrt""".split()  # noqa: SIM905
EXPONENTS = (-7.3, -0.5, 1 / 3, 1.5, 20.1)
SMALLEST = np.finfo(np.float32).tiny
CHUNK = 2**18


def arguments(step):
    """Subnormals are left out, because compiled code takes them for zero."""
    for start in range(0, 2**32, CHUNK * step):
        bits = np.arange(start, min(start + CHUNK * step, 2**32), step)
        x = bits.astype(np.uint32).view(np.float32)
        yield x[~(np.abs(x) < SMALLEST) | (x == 0)]


def worst_error(primitive, step, *others):
    """The error, its argument, and how many results that are no normal number were wrong."""
    others = [np.array(each, np.float32) for each in others]
    specs = [tf.TensorSpec([None])] + [tf.TensorSpec([])] * len(others)
    compiled = tf.function(lambda *operands: primitive(*operands)).get_concrete_function(*specs)
    worst, wrong = (0.0, 0.0), 0
    for x in arguments(step):
        ours = compiled(x, *others).numpy()
        exact = primitive.reference_rule(x.astype(np.float64), *others)
        rounded = exact.astype(np.float32)
        is_normal = np.isfinite(rounded) & (np.abs(rounded) > 2 * SMALLEST)
        errors = np.where(is_normal, np.abs(ours - exact) / np.spacing(np.abs(rounded)), 0)
        errors[np.isnan(errors)] = np.inf
        worst = max(worst, (float(errors.max()), float(x[errors.argmax()])))
        is_close = np.isclose(ours, rounded, rtol=0, atol=2 * SMALLEST, equal_nan=True)
        wrong += np.count_nonzero(~is_normal & ~is_close)
    return *worst, wrong


def main(step=251):
    cases = [(name, ()) for name in NAMES] + [("power", (each,)) for each in EXPONENTS]
    print(
        "| Function | Worst error, ulp | At | Wrong zeros, infinities or NaNs |\n|---|---|---|---|"
    )
    for name, others in cases:
        with np.errstate(all="ignore"):
            error, argument, wrong = worst_error(getattr(prims, name), step, *others)
        label = f"pow(x, {others[0]:.3g})" if others else name
        print(f"| {label} | {error:.2f} | {argument:.9g} | {wrong} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
