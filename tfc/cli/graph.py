"""`tfc graph`."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from tfc.cli.compile import _choose, _parse_shapes
from tfc.cli.files import write_together

if TYPE_CHECKING:
    from tfc.cli.sources import Signature
    from tfc.ir.graph import Function

Shapes = Mapping[str, tuple[int | None, ...]]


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
@click.option(
    "--signature", "chosen", multiple=True, metavar="NAME", help="Show only these signatures."
)
@click.option(
    "--shape",
    "shapes",
    multiple=True,
    metavar="INPUT=1,128",
    callback=_parse_shapes,
    help="Fix an input's sizes. ? leaves one open.",
)
def graph(source: str, output: Path, chosen: Sequence[str], shapes: Shapes) -> None:
    """Draw SOURCE as traced and as fused, in one web page.

    SOURCE is a saved model, file.py:object, or a file of IR text.
    """
    from tfc.cli.sources import read_source
    from tfc.viewer.page import Subject, page

    if output.suffix.lower() not in (".html", ".htm"):
        raise click.UsageError("Give -o a file whose name ends in .html.")
    signatures = _choose(source, read_source(source, chosen), chosen)
    inputs = sorted({name for signature in signatures.values() for name in signature.inputs})
    for name in shapes.keys() - set(inputs):
        raise click.ClickException(f"--shape names {name!r}, but the inputs are {inputs}.")
    subjects = [
        Subject(name, x.function, functools.partial(_refined, name, x, shapes), len(x.captures))
        for name, x in signatures.items()
    ]
    write_together({output: page(source, subjects).encode()})


def _refined(name: str, signature: Signature, shapes: Shapes) -> Function:
    from tfc.cli.specialization import _Specializer
    from tfc.frontend.functions.execution import specialize
    from tfc.ir.errors import NotStaticError

    specializer, parameters = _Specializer(name, signature), signature.function.parameters
    given = {
        at: specializer.input_type(each, parameters[at].type, shapes[each])
        for at, each in enumerate(signature.inputs)
        if each in shapes
    }
    try:
        return specialize(signature.function, signature.captures, given)
    except NotStaticError as error:
        raise NotStaticError(f"{error} Give it with --shape, where ? is any size.") from None
    except (ValueError, TypeError) as error:
        specializer.refuse(str(error).rstrip("."))
