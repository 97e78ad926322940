"""`tfc bench`."""

from __future__ import annotations

import json
from typing import Any

import click

from tfc.cli.inputs import input_options
from tfc.cli.selection import one_source, selection_options, shape_option


@click.command()
@selection_options
@input_options
@shape_option("Fix an input's sizes, as `tfc compile` does. An input that is not given is made up.")
@click.option(
    "--dynamic", is_flag=True, help="Compile for any size: --shape only sizes made-up inputs."
)
@click.option(
    "--seconds",
    type=click.FloatRange(0, 86400),
    default=1.0,
    show_default=True,
    help="How long to time the calls, and then the kernels.",
)
@click.option(
    "--top",
    type=click.IntRange(0),
    default=20,
    show_default=True,
    help="How many rows of the profile to print. 0 is all.",
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON, with every kernel.")
def bench(source: str | None, directory: str | None, top: int, as_json: bool, **rest: Any) -> None:
    """Time a signature of SOURCE, and show where in your code the time goes.

    SOURCE is a saved model, file.py:object, or a file of IR text. Of a library from `tfc compile`,
    only the latency can be measured.
    """
    from tfc.cli.bench_report import print_report
    from tfc.cli.measuring import measure

    report = measure(one_source(source, directory), **rest)
    if as_json:
        click.echo(json.dumps(report, indent=2))
    else:
        print_report(report, top)
