"""Trace a model, save it, compile it, and call the library from C and from Python.

Usage: python run.py [OUTPUT_DIRECTORY]
"""

import os
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
from model import Depots

import tfc as tf

CUSTOMERS = np.array([[0, 1], [1, 0], [7, 2], [9, 2], [2, 8], [4, 7]], np.float32)  # As in main.c.
TFC = [sys.executable, "-m", "tfc.cli"]


def run(*command):
    """Show a command and its output, and return the output."""
    words = [str(word) for word in command]
    print("$", shlex.join(words).replace(shlex.join(TFC), "tfc"), flush=True)
    output = subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True).stdout
    print(output, end="")
    return output


def main(directory):
    source = Path(__file__).with_name("main.c").resolve()
    directory.mkdir(parents=True, exist_ok=True)
    os.chdir(directory)

    print("1. Trace the function, and run it as native code")
    model = Depots()
    expected = model(CUSTOMERS)["depots"].numpy()
    print(expected)

    print(f"\n2. Save it in {directory}")
    tf.saved_model.save(model, "saved")
    run(*TFC, "show", "saved")

    print("\n3. Compile it to a C library")
    run(*TFC, "compile", "saved", "-o", "depots.so")

    print("\n4. Call the library from C")
    run(*shlex.split(os.environ.get("CC", "cc")), "-I.", source, "./depots.so", "-o", "main")
    lines = [line.split() for line in run("./main").splitlines()]
    from_c = np.array([words[1:] for words in lines if words[0] == "depot"], np.float32)

    print("\n5. Call it through the loader, which needs only NumPy")
    outputs = tf.runtime.load("depots.so")(customers=CUSTOMERS)
    print(outputs["depots"], f"(call number {outputs['calls']})")

    np.testing.assert_allclose(from_c, expected, rtol=1e-5)
    np.testing.assert_allclose(outputs["depots"], expected, rtol=1e-5)
    print("\nAll three results agree.")


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "build/demo"))
