"""The peak resident memory of a C program that runs MiniLM on 128 tokens, against its weights.

    python benchmarks/library_memory.py build/sentence_search

Run the build.py of examples/sentence_search first. The weights are mapped from the library, so the
rows of the vocabulary that a sentence does not use stay on disk. The second figure therefore counts
the whole library as resident: it is the most that any number of such calls could reach. Linux only.
"""

import argparse
import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import tfc as tf

TOKENS, LARGEST_EXCESS = 128, 20_000_000

# The peak that wait4 reports would include Python's own, from before the child's exec.
PROBE = r"""
#include <stdio.h>

__attribute__((destructor)) static void report(void) {
    const char *names[] = {"/proc/self/status", "/proc/self/smaps"};
    for (int at = 0; at < 2; at++) {
        FILE *file = fopen(names[at], "r");
        for (int c; file && (c = getc(file)) != EOF;)
            putchar(c);
    }
}
"""
EXAMPLE = Path(__file__).parents[1] / "examples" / "sentence_search" / "embed.c"


def run_probed(library):
    """The lines that the example's C program prints, and then the kernel's account of it."""
    ids = np.random.default_rng(0).integers(1000, 30000, TOKENS)
    with tempfile.TemporaryDirectory() as scratch:
        probe, program = Path(scratch, "probe.c"), Path(scratch, "embed")
        probe.write_text(PROBE)
        compiler = shlex.split(os.environ.get("CC", "cc"))
        linked = [library, f"-Wl,-rpath,{library.parent}", "-o", program]
        subprocess.run([*compiler, "-I", library.parent, EXAMPLE, probe, *linked], check=True)
        lines = subprocess.check_output([program, *map(str, ids)], text=True).splitlines()
    ids = ids.astype(np.int32)[None]
    (expected,) = tf.runtime.load(library)(ids=ids, mask=np.ones_like(ids))["embeddings"]
    np.testing.assert_allclose(list(map(float, lines[: len(expected)])), expected, atol=1e-6)
    return lines[len(expected) :]


def peak_and_untouched(lines, library):
    """In bytes: the peak resident size, and how much of the library was never read."""
    peak = untouched = 0
    is_library = False
    for key, *words in map(str.split, lines):
        if not key.endswith(":"):
            is_library = " ".join(words).endswith(str(library))
        elif key == "VmHWM:":
            peak = int(words[0]) * 1024
        elif is_library and key in ("Size:", "Rss:"):
            untouched += int(words[0]) * (1024 if key == "Size:" else -1024)
    if not peak:
        sys.exit("This system does not report a peak in /proc/self/status.")
    return peak, untouched


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("directory", type=Path)
    directory = parser.parse_args().directory.resolve()
    library = directory / "encoder.so"
    weights = sum(x.numpy().nbytes for x in tf.saved_model.load(directory / "saved").variables)
    peak, untouched = peak_and_untouched(run_probed(library), library)
    print(f"{'weights':28}{weights / 1e6:7.1f} MB")
    for label, size in (("peak", peak), ("with the whole library read", peak + untouched)):
        excess = (size - weights) / 1e6
        print(f"{label:28}{size / 1e6:7.1f} MB   {size / weights:.2f}x, {excess:+.1f} MB")
    if peak + untouched - weights > LARGEST_EXCESS:
        sys.exit(f"MISSED: more than {LARGEST_EXCESS / 1e6:.0f} MB over the weights")


if __name__ == "__main__":
    main()
