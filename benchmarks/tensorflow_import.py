"""Time tfc and TensorFlow on the same SavedModels at batch 1, and time `tfc compile`.

    python tests/tensorflow_models/export.py DIRECTORY mobilenet_v2 resnet50 efficientnet_b0
    python benchmarks/tensorflow_import.py DIRECTORY [NAME ...] [--rounds 3]

`library` is the result of `tfc compile`, with the batch size left open. `load` is tfc's
tf.saved_model.load, and `tensorflow` is TensorFlow's. Each measurement has a process of its own,
and first checks every recorded call. Times are taken as compare.py takes them. `ready` is the time
to load the model and make the first call, with a cold cache.
Needs tfc and the packages of requirements.txt.
"""

import argparse
import importlib
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from compare import agrees, best_seconds

MODELS = ("mobilenet_v2", "resnet50", "efficientnet_b0")
ENGINES = ("tensorflow", "library", "load")
LEAST_SPEEDUP, LONGEST_COMPILE = 1.3, 60.0


def recorded_calls(path):
    calls = {}
    for key, array in np.load(path).items():
        call, direction, name = key.split("/", 2)
        calls.setdefault(call, {"in": {}, "out": {}})[direction][name] = array
    return list(calls.values())


def measure(engine, model, library):
    tf = importlib.import_module("tensorflow" if engine == "tensorflow" else "tfc")
    convert = np.asarray if engine == "library" else tf.constant
    calls = recorded_calls(model.with_suffix(".npz"))
    inputs = {name: convert(array[:1]) for name, array in calls[-1]["in"].items()}
    start = time.perf_counter()
    loaded = tf.runtime.load(library) if engine == "library" else tf.saved_model.load(str(model))
    serve = loaded.signatures["serving_default"]
    serve(**inputs)
    ready = time.perf_counter() - start
    for call in calls:
        results = serve(**{name: convert(array) for name, array in call["in"].items()})
        if not all(agrees(np.asarray(results[name]), x) for name, x in call["out"].items()):
            sys.exit("a result differs from the recorded one")
    return {"seconds": best_seconds(lambda: serve(**inputs)), "ready": ready}


def run_child(*arguments):
    with tempfile.TemporaryDirectory() as cache:
        command = [sys.executable, *map(str, arguments)]
        environment = os.environ | {"TFC_CACHE_DIR": cache}
        child = subprocess.run(command, env=environment, capture_output=True, text=True)
    if child.returncode:
        sys.exit(f"{' '.join(command)} failed:\n{child.stderr[-2000:]}")
    return child.stdout


def report(model, library, rounds):
    """Prints the figures, and returns whether the library meets both targets."""
    start = time.perf_counter()
    run_child("-m", "tfc.cli", "compile", model, "-o", library)
    compiling = time.perf_counter() - start
    print(f"{model.name}: compiled in {compiling:.1f} s, to {library.stat().st_size / 1e6:.1f} MB")
    runs = {engine: [] for engine in ENGINES}
    for _ in range(rounds):
        for engine, found in runs.items():
            found.append(json.loads(run_child(__file__, model, "--child", engine, library)))
    best = {engine: min(run["seconds"] for run in found) for engine, found in runs.items()}
    for engine, found in runs.items():
        print(
            f"  {engine:12}{best[engine] * 1e3:8.2f} ms {best['tensorflow'] / best[engine]:6.2f}x"
            f"   spread {max(run['seconds'] for run in found) / best[engine]:.2f}"
            f"   ready in {min(run['ready'] for run in found):.1f} s",
            flush=True,
        )
    return best["tensorflow"] / best["library"] >= LEAST_SPEEDUP and compiling < LONGEST_COMPILE


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("directory", type=Path)
    parser.add_argument("names", nargs="*", default=MODELS)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--child", nargs=2, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.child:
        engine, library = args.child
        print(json.dumps(measure(engine, args.directory, library)))
        return
    with tempfile.TemporaryDirectory() as scratch:
        missed = [
            name
            for name in args.names
            if not report(args.directory / name, Path(scratch, f"{name}.so"), args.rounds)
        ]
    if missed:
        sys.exit(f"Under {LEAST_SPEEDUP}x, or over {LONGEST_COMPILE:.0f} s: {', '.join(missed)}")


if __name__ == "__main__":
    main()
