"""`tfc compile`."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tfc.cli.files import write_together

if TYPE_CHECKING:
    from tfc.cli.sources import Signature
    from tfc.cli.specialization import Specialized
    from tfc.codegen.library import Library

_ANY_SIZE = ("?", "-1", "None")


def _parse_shapes(
    context: click.Context, option: click.Parameter, given: Sequence[str]
) -> dict[str, tuple[int | None, ...]]:
    shapes: dict[str, tuple[int | None, ...]] = {}
    for text in given:
        name, equals, sizes = text.rpartition("=")
        words = [word.strip() for word in sizes.split(",")] if sizes.strip() else []
        if not equals or not all(x in _ANY_SIZE or re.fullmatch("[0-9]{1,18}", x) for x in words):
            raise click.BadParameter(f"{text!r} is not like ids=1,128 or ids=?,128.")
        if name in shapes:
            raise click.BadParameter(f"{name!r} is given twice.")
        shapes[name] = tuple(None if word in _ANY_SIZE else int(word) for word in words)
    return shapes


def _parse_name(context: click.Context, option: click.Parameter, name: str | None) -> str | None:
    if name is not None and not (name.isascii() and name.isidentifier()):
        raise click.BadParameter(f"{name!r} is not a C identifier.")
    return name


@click.command("compile")
@click.argument("source")
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="OUT",
    help="A .so, .a or .o file. Its header is written beside it.",
)
@click.option(
    "--signature", "chosen", multiple=True, metavar="NAME", help="Compile only these signatures."
)
@click.option(
    "--shape",
    "shapes",
    multiple=True,
    metavar="INPUT=1,128",
    callback=_parse_shapes,
    help="Fix an input's sizes. ? leaves one open.",
)
@click.option(
    "--name",
    metavar="PREFIX",
    callback=_parse_name,
    help="The prefix of the C functions.  [default: the stem of OUT]",
)
@click.option(
    "--cpu", default="native", show_default=True, help="native, baseline, avx2 or avx512."
)
@click.option(
    "--emit",
    type=click.Choice(["ir", "llvm", "asm"]),
    help="Write this text instead, to OUT or else to the standard output.",
)
def compile_(
    source: str,
    output: Path | None,
    chosen: Sequence[str],
    shapes: dict[str, tuple[int | None, ...]],
    name: str | None,
    cpu: str,
    emit: str | None,
) -> None:
    """Compile SOURCE into a C library.

    SOURCE is a saved model, file.py:object, or a file of IR text.
    """
    from tfc.cli.ir_files import write_functions
    from tfc.cli.sources import read_source
    from tfc.cli.specialization import specialize
    from tfc.codegen.header import header_text
    from tfc.codegen.linking import link

    output = None if str(output) == "-" else output
    _check_output(source, output, emit)
    specialized = specialize(_choose(source, read_source(source, chosen), chosen), shapes)
    if emit == "ir":
        functions = [signature.function for signature in specialized.signatures.values()]
        write_functions(functions, output, compact=False)
        return
    name = name or _default_name(output)
    library, description = _library(name, specialized, cpu)
    if emit:
        text = library.llvm_text() if emit == "llvm" else library.assembly()
        if output:
            write_together({output: text.encode()})
        else:
            click.echo(text)
        return
    assert output
    from rich.console import Console

    with Console(stderr=True).status("Generating code") as status:
        object_code = library.object_code()
        status.update("Linking")
        linked = link(object_code, output.suffix, name)
    write_together({output: linked, output.with_suffix(".h"): header_text(description).encode()})
    for signature in description["signatures"].values():
        click.echo(f"  {signature['symbol']}", err=True)


def _check_output(source: str, output: Path | None, emit: str | None) -> None:
    """Whatever is wrong with OUT is said before the long work starts."""
    from tfc.codegen.header import FIRST_WORDS
    from tfc.codegen.linking import SUFFIXES

    if output and output.resolve() in (Path(x).resolve() for x in (source, source.split(":")[0])):
        raise click.UsageError(f"{output} is the source, so it cannot be the output.")
    if emit:
        return
    if output is None or output.suffix not in SUFFIXES:
        raise click.UsageError(f"Give -o a file whose name ends in one of {', '.join(SUFFIXES)}.")
    header = output.with_suffix(".h")
    if header.is_file() and not header.read_bytes().startswith(FIRST_WORDS.encode()):
        raise click.ClickException(
            f"{header} was not written by tfc, and the library's header would replace it. "
            "Move it, or give -o another name."
        )


def _choose(source: str, found: dict[str, Signature], chosen: Sequence[str]) -> dict[str, Any]:
    if not found:
        raise click.ClickException(
            f"{source} has no signatures. Give one of its functions an input_signature, or pass "
            "signatures= to tf.saved_model.save."
        )
    for name in chosen:
        if name not in found:
            raise click.ClickException(f"{source} has no signature {name!r}, only {list(found)}.")
    return {name: found[name] for name in sorted(chosen or found)}


def _default_name(output: Path | None) -> str:
    from tfc.codegen.description import c_identifiers

    (name,) = c_identifiers([output.stem if output else "model"]).values()
    return f"_{name}" if name[0].isdigit() else name


def _library(name: str, specialized: Specialized, cpu: str) -> tuple[Library, dict[str, Any]]:
    from tfc.codegen.description import c_identifiers, describe_library
    from tfc.codegen.library import Export, Library
    from tfc.codegen.target import Target

    try:
        target = Target.host() if cpu == "native" else Target.named(cpu)
    except ValueError as error:
        raise click.BadParameter(str(error), param_hint="--cpu") from None
    signatures = specialized.signatures
    described = {key: signature.describe() for key, signature in signatures.items()}
    description = describe_library(name, target.triple, target.cpu, described)
    symbols = c_identifiers(signatures)
    exports = [
        Export(symbols[key], signature.function, signature.inputs, specialized.variables[key])
        for key, signature in signatures.items()
    ]
    return Library(name, exports, specialized.state, json.dumps(description), target), description
