"""Whether the thread pool is a good neighbour: idle, and beside another busy process.

    python benchmarks/sharing.py [WORKLOAD ...]

Two processes on the same cores should together get about as much done as one does alone.
"""

import multiprocessing
import sys
import time

import workloads
from compare import prepare

SECONDS = 3.0


def serve(name, start, results):
    call = prepare("tfc", getattr(workloads, name), None)[0]
    call()
    start.wait()
    calls, deadline = 0, time.perf_counter() + SECONDS
    while time.perf_counter() < deadline:
        call()
        calls += 1
    before = time.process_time()
    time.sleep(1)
    results.put((calls / SECONDS, time.process_time() - before))


def run(name, count):
    """Calls a second in all, and the most CPU time that a process used in an idle second."""
    context = multiprocessing.get_context("spawn")
    start, results = context.Barrier(count), context.Queue()
    processes = [context.Process(target=serve, args=(name, start, results)) for _ in range(count)]
    for process in processes:
        process.start()
    rates, idle = zip(*(results.get(timeout=300) for _ in processes), strict=True)
    for process in processes:
        process.join()
    return sum(rates), max(idle)


if __name__ == "__main__":
    for name in sys.argv[1:] or ["train_step", "elementwise", "minilm"]:
        (alone, idle), (together, _) = run(name, 1), run(name, 2)
        print(
            f"{name:16}two processes do {together / alone:.2f}x the calls of one; "
            f"an idle second takes {idle * 1e3:.2f} ms of CPU"
        )
