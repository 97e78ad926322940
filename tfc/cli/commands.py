"""The subcommands. Each is imported only once it is chosen, so `tfc --help` starts at once."""

from __future__ import annotations

import importlib

import click

# The module `tfc.cli.NAME` defines the command NAME. Here is the first line of its help.
SUMMARIES = {
    "bench": "Time a signature of SOURCE, and show where in your code the time goes.",
    "compile": "Compile SOURCE into a C library.",
    "graph": "Draw SOURCE as traced and as fused, in one web page.",
    "opt": "Run passes on a FILE of IR text, or on the standard input for -.",
    "run": "Call a signature of SOURCE once.",
    "show": "List the signatures of SOURCE, with their inputs and outputs.",
}


class LazyGroup(click.Group):
    def list_commands(self, context: click.Context) -> list[str]:
        return list(SUMMARIES)

    def get_command(self, context: click.Context, name: str) -> click.Command | None:
        if name not in SUMMARIES:
            return None
        defined = vars(importlib.import_module(f"tfc.cli.{name}")).values()
        return next(x for x in defined if isinstance(x, click.Command) and x.name == name)

    def format_commands(self, context: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(SUMMARIES.items()))
