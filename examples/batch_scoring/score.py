"""Compile an anomaly detector, and score a large array with it on a Dask cluster.

Usage: python score.py [--rows 10000000] [--scheduler tcp://HOST:8786 --cpu avx2]
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import dask
import dask.array as da
from detector import FEATURES
from distributed import Client
from scoring import score

import tfc.runtime

BLOCK_ROWS = 100_000
LOCAL = {"host": "127.0.0.1", "n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}


def compiled_detector(cpu):
    """Its file is gone on return: the loaded model is all that there is."""
    with tempfile.TemporaryDirectory() as directory:
        source, library = Path(__file__).with_name("detector.py"), Path(directory, "detector.so")
        command = ["compile", f"{source}:detector", "--cpu", cpu, "-o", library]
        subprocess.run([sys.executable, "-m", "tfc.cli", *command], check=True)
        return tfc.runtime.load(library, threads=1)  # Dask keeps the cores busy.


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--scheduler", help="by default, two workers start on this machine")
    parser.add_argument("--cpu", default="native", help="one that every worker has")
    args = parser.parse_args()

    model = compiled_detector(args.cpu)
    # Made-up rows, block by block on the workers. da.from_zarr would read real ones in that way.
    shape, chunks = (args.rows, FEATURES), (BLOCK_ROWS, FEATURES)
    rows = da.random.default_rng(1).standard_normal(shape, chunks=chunks).astype("float32")
    with Client(args.scheduler) if args.scheduler else Client(**LOCAL) as client:
        started = time.perf_counter()
        distances = score(client, model, rows, "distance")
        mean, largest, at = dask.compute(distances.mean(), distances.max(), distances.argmax())
        seconds, workers = time.perf_counter() - started, len(client.nthreads())
    print(f"Scored {args.rows:,} rows on {workers} workers in {seconds:.1f} s.")
    print(f"The mean distance is {mean:.3f}. Row {at:,} is the oddest, at {largest:.3f}.")


if __name__ == "__main__":
    main()
