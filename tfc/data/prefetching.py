"""Reads ahead on a thread, so that Python prepares elements while compiled code runs."""

from __future__ import annotations

import atexit
import contextlib
import os
import queue
import threading
import weakref
from typing import Any

from tfc.data.sources import AUTOTUNE, Element, Pass, Source
from tfc.runtime.errors import FailedPreconditionError, InvalidArgumentError

_DEFAULT_DEPTH = 2
_EXIT_WAIT_SECONDS = 2.0
_workers: weakref.WeakSet[_Worker] = weakref.WeakSet()


class _Worker(threading.Thread):
    """It does not refer to its reader, so the reader can be collected, which stops it."""

    def __init__(self, elements: Pass, depth: int) -> None:
        super().__init__(name="tfc-prefetch", daemon=True)
        self.elements = elements
        self.ready: queue.SimpleQueue[Any] = queue.SimpleQueue()
        # One True for each free place. Unlike a semaphore, this queue is safe in a finalizer.
        self.permits: queue.SimpleQueue[bool] = queue.SimpleQueue()
        self.depth = depth
        self.is_wanted = True

    def run(self) -> None:
        free = self.depth
        while (free or self.permits.get()) and self.is_wanted:
            free = max(free - 1, 0)
            try:
                self.ready.put(next(self.elements))
            except StopIteration:
                break
            except BaseException as error:  # The reader raises it, in its turn.
                self.ready.put(error)
        self.ready.put(None)

    def stop(self) -> None:
        self.is_wanted = False
        self.permits.put(False)


class _Reader:
    def __init__(self, source: Source, depth: int) -> None:
        self._worker = _Worker(source.open(), depth)
        self._process: int | None = None
        weakref.finalize(self, self._worker.stop)

    def __iter__(self) -> _Reader:
        return self

    def __next__(self) -> Element:
        worker = self._worker
        if self._process is None:
            self._process = os.getpid()
            _workers.add(worker)
            worker.start()
        if self._process != os.getpid():
            raise FailedPreconditionError(
                "This iterator began to prefetch before the process forked. Make a new one."
            )
        item = worker.ready.get()
        if item is None:
            worker.ready.put(None)
            raise StopIteration
        worker.permits.put(True)
        if isinstance(item, BaseException):
            raise item
        return item


def prefetch(source: Source, buffer_size: Any) -> Source:
    depth = _DEFAULT_DEPTH if buffer_size == AUTOTUNE else int(buffer_size)
    if depth < 0:
        raise InvalidArgumentError(f"buffer_size must be AUTOTUNE or at least 0, but is {depth}")
    if not depth or source.has_effects:  # Racing with the consumer would make seeds useless.
        return source
    return source.derive(lambda: _Reader(source, depth))


@atexit.register
def _stop_workers() -> None:
    """A thread must not be inside compiled code when the interpreter frees that code."""
    workers = list(_workers)
    for worker in workers:
        worker.stop()
    for worker in workers:
        with contextlib.suppress(RuntimeError):
            worker.join(_EXIT_WAIT_SECONDS)
