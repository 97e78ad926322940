"""`tfc graph`."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from pathlib import Path

import click

from tfc.cli.files import write_together
from tfc.cli.selection import Shapes, shape_option, signatures_option, some_signatures


@click.command()
@click.argument("source")
@click.option(
    "-o",
    "--output",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="PAGE",
    help="The .html file to write.",
)
@signatures_option("Show only these signatures.")
@shape_option()
def graph(source: str, output: Path, chosen: Sequence[str], shapes: Shapes) -> None:
    """Draw SOURCE as traced and as fused, in one web page.

    SOURCE is a saved model, file.py:object, or a file of IR text.
    """
    from tfc.cli.sources import read_source
    from tfc.cli.specialization import as_called, check_shape_names
    from tfc.viewer.page import Subject, page

    if output.suffix.lower() not in (".html", ".htm"):
        raise click.UsageError("Give -o a file whose name ends in .html.")
    signatures = some_signatures(source, read_source(source, chosen), chosen)
    check_shape_names(signatures, shapes)
    subjects = [
        Subject(name, x.function, functools.partial(as_called, name, x, shapes), len(x.captures))
        for name, x in signatures.items()
    ]
    write_together({output: page(source, subjects).encode()})
