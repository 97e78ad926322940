"""Runs work in a forked child, so that a crash or a hang is a result like any other."""

import gc
import os
import pickle
import resource
import signal
import traceback
import warnings


class Ended(str):
    """Why a child stopped early."""


def isolated(work, seconds=60, memory=4 * 2**30):
    """Yields what the generator `work()` yields, and then `Ended` if it does not finish.

    Each item may take `seconds` of CPU time, and the child may grow by `memory` bytes.
    """
    reading, writing = os.pipe()
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        child = os.fork()
    if not child:
        os.close(reading)
        _serve(work, writing, seconds, memory)
    os.close(writing)
    try:
        with os.fdopen(reading, "rb") as pipe:
            while pipe.peek(1):
                yield pickle.load(pipe)
    except BaseException:
        os.kill(child, signal.SIGKILL)
        raise
    finally:
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if -status in (signal.SIGALRM, signal.SIGPROF):
        yield Ended("hang")
    elif status:
        yield Ended(f"crash: {signal.Signals(-status).name if status < 0 else status}")


def _serve(work, writing, seconds, memory):
    def wind_clocks():
        signal.setitimer(signal.ITIMER_PROF, seconds)
        signal.alarm(30 + int(10 * seconds))  # A deadlock uses no CPU time.

    try:
        gc.freeze()  # A collection would copy every page of the parent.
        gc.set_threshold(50_000)
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        hard_limit = resource.getrlimit(resource.RLIMIT_AS)[1]
        resource.setrlimit(resource.RLIMIT_AS, (memory_in_use()[0] + memory, hard_limit))
        with os.fdopen(writing, "wb") as pipe:
            wind_clocks()
            for item in work():
                pickle.dump(item, pipe)
                pipe.flush()
                wind_clocks()
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


def result_of(function, *arguments, **caps):
    """What the call returns in a child, or `Ended`."""
    return list(isolated(lambda: [function(*arguments)], **caps))[-1]


def results_of(function, cases, **caps):
    """Yields each case with its result. A new child carries on after one that ends early."""
    waiting = list(cases)
    while waiting:
        for result in isolated(lambda: map(function, list(waiting)), **caps):
            yield waiting.pop(0), result


def memory_in_use():
    """The bytes that this process has mapped, and those that are resident."""
    with open("/proc/self/statm") as file:
        return [int(pages) * resource.getpagesize() for pages in file.read().split()[:2]]
