"""Says what a command is busy with, on the standard error."""

from __future__ import annotations

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import click

_QUIET_SECONDS = 2.0


@contextmanager
def stage(text: str) -> Iterator[None]:
    """A spinner on a terminal. Elsewhere, as in a build log, one line if the stage is slow."""
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.text import Text

        with Console(stderr=True).status(Text(text)):
            yield
        return
    timer = threading.Timer(_QUIET_SECONDS, click.echo, [f"{text}...", sys.stderr])
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        timer.join()
