"""Export each function of the op conformance cases as a SavedModel, with TensorFlow.

    python export_op_cases.py DIRECTORY

DIRECTORY/NAME has the signature `static`, and `dynamic` if TensorFlow can trace the case with
unknown sizes. Inputs are named `x0`, `x1` and so on, and outputs `y0`, `y1` and so on.
"""

import contextlib
import importlib
import os
import sys
from pathlib import Path

import tensorflow as tf


def export(case, directory):
    @tf.function(autograph=False)
    def function(*inputs):
        result = case.fn(*inputs)
        results = result if isinstance(result, tuple | list) else [result]
        return {f"y{position}": each for position, each in enumerate(results)}

    signatures = {}
    for name in ("static", "dynamic"):
        specs = [
            tf.TensorSpec(x.shape if name == "static" else [None] * x.ndim, x.dtype, f"x{position}")
            for position, x in enumerate(map(tf.constant, case.arrays()))
        ]
        with contextlib.suppress(ValueError, TypeError, tf.errors.InvalidArgumentError):
            signatures[name] = function.get_concrete_function(*specs)
    if signatures:
        tf.saved_model.save(tf.Module(), str(directory), signatures)


if __name__ == "__main__":
    os.environ["TF_IMPL"] = "tensorflow"
    sys.path.insert(0, str(Path(__file__).parents[1] / "conformance"))
    for case_name, each_case in importlib.import_module("op_cases").CASES.items():
        export(each_case, Path(sys.argv[1], case_name))
