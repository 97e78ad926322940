"""The `tfc` command. Each subcommand imports the compiler only once it runs."""

from __future__ import annotations

from typing import Any

import click

import tfc
from tfc.cli.commands import LazyGroup


class _Commands(LazyGroup):
    def invoke(self, context: click.Context) -> Any:
        """A user's mistake gets one message. Only a fault in tfc keeps its traceback."""
        from tfc.ir.limits import deep_recursion
        from tfc.runtime.errors import InternalError, OpError

        try:
            with deep_recursion():
                return super().invoke(context)
        except (InternalError, BrokenPipeError):
            raise
        except OpError as error:
            raise click.ClickException(error.message) from None
        except OSError as error:
            message = f"{error.filename}: {error.strerror}." if error.filename else str(error)
            raise click.ClickException(message) from None


@click.group(cls=_Commands)
@click.version_option(tfc.__version__, prog_name="tfc")
def main() -> None:
    """Compile tensor functions into C libraries that need neither Python nor a framework."""
