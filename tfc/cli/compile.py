"""`tfc compile`."""

from __future__ import annotations

import json
import time
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tfc.cli.files import write_together
from tfc.cli.progress import stage
from tfc.cli.selection import Shapes, shape_option, signatures_option, some_signatures

if TYPE_CHECKING:
    from tfc.cli.specialization import Specialized
    from tfc.codegen.library import Library
    from tfc.codegen.target import Target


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
    help="A .so, .dylib, .wasm, .a or .o file. Its header is written beside it.",
)
@signatures_option("Compile only these signatures.")
@shape_option()
@click.option(
    "--name",
    metavar="PREFIX",
    callback=_parse_name,
    help="The prefix of the C functions.  [default: the stem of OUT]",
)
@click.option(
    "--target",
    "triple",
    metavar="TRIPLE",
    help="Such as aarch64-linux-gnu, x86_64-apple-darwin or wasm32.  [default: this machine]",
)
@click.option(
    "--cpu",
    metavar="NAME",
    help="native, baseline, avx2, avx512, or a name such as znver3.  "
    "[default: native for this machine, baseline for another]",
)
@click.option(
    "--emit",
    type=click.Choice(["ir", "llvm", "asm", "stablehlo"]),
    help="Write this text instead, to OUT or else to the standard output.",
)
def compile_(
    source: str,
    output: Path | None,
    chosen: Sequence[str],
    shapes: Shapes,
    name: str | None,
    triple: str | None,
    cpu: str | None,
    emit: str | None,
) -> None:
    """Compile SOURCE into a C library.

    SOURCE is a saved model, file.py:object, or a file of IR text.
    """
    from tfc.cli.ir_files import write_functions
    from tfc.cli.sources import read_source
    from tfc.cli.specialization import specialize
    from tfc.codegen.header import header_text
    from tfc.codegen.linking import Linker

    output = None if str(output) == "-" else output
    started, target = time.monotonic(), _target(triple, cpu, output)
    _check_output(source, output, emit, target)
    linker = Linker(target, output.suffix) if output and not emit else None
    with stage(f"Reading {source}"):
        specialized = specialize(
            some_signatures(source, read_source(source, chosen), chosen), shapes
        )
    if emit == "ir":
        functions = [signature.function for signature in specialized.signatures.values()]
        write_functions(functions, output, compact=False)
        return
    if emit == "stablehlo":
        from tfc.cli.stablehlo_files import write_stablehlo

        write_stablehlo(specialized, output)
        return
    name = name or _default_name(output)
    with stage("Optimising"):
        library, description = _library(name, specialized, target)
    if emit:
        text = library.llvm_text() if emit == "llvm" else library.assembly()
        if output:
            write_together({output: text.encode()})
        else:
            click.echo(text)
        return
    assert output and linker
    with stage(f"Generating code for {target.triple}"):
        object_code = library.object_code()
    first_time = " (the first time, zig builds a C library, which takes a minute)"
    with stage("Linking" + first_time * (output.suffix == ".wasm")):
        linked = linker.link(object_code, name, library.exported, output.name)
    write_together({output: linked, output.with_suffix(".h"): header_text(description).encode()})
    seconds = time.monotonic() - started
    click.echo(
        f"Compiled for {target.triple}, CPU {target.cpu}, in {seconds:.1f} s, "
        f"with {library.weight_bytes:,} bytes of weights:",
        err=True,
    )
    for signature in description["signatures"].values():
        click.echo(f"  {signature['symbol']}", err=True)


def _target(triple: str | None, cpu: str | None, output: Path | None) -> Target:
    from tfc.codegen.target import Target, UnknownTargetError

    if triple is None and output and output.suffix == ".wasm":
        triple = "wasm32"
    try:
        return Target.named(cpu, triple)
    except ValueError as error:
        option = "--target" if isinstance(error, UnknownTargetError) else "--cpu"
        raise click.BadParameter(str(error), param_hint=option) from None


def _check_output(source: str, output: Path | None, emit: str | None, target: Target) -> None:
    """Whatever is wrong with OUT is said before the long work starts."""
    from tfc.codegen.header import FIRST_WORDS
    from tfc.codegen.linking import SUFFIXES, suffixes_for

    if output and output.resolve() in (Path(x).resolve() for x in (source, source.split(":")[0])):
        raise click.UsageError(f"{output} is the source, so it cannot be the output.")
    if emit:
        return
    if output is None or output.suffix not in SUFFIXES:
        raise click.UsageError(f"Give -o a file whose name ends in one of {', '.join(SUFFIXES)}.")
    if output.suffix not in (fitting := suffixes_for(target)):
        raise click.UsageError(
            f"A {output.suffix} file is not for {target.triple}. Give another --target, or give -o "
            f"a file whose name ends in one of {', '.join(fitting)}."
        )
    header = output.with_suffix(".h")
    if header.is_file() and not header.read_bytes().startswith(FIRST_WORDS.encode()):
        raise click.ClickException(
            f"{header} was not written by tfc, and the library's header would replace it. "
            "Move it, or give -o another name."
        )


def _default_name(output: Path | None) -> str:
    from tfc.codegen.description import c_identifiers

    (name,) = c_identifiers([output.stem if output else "model"]).values()
    return f"_{name}" if name[0].isdigit() else name


def _library(name: str, specialized: Specialized, target: Target) -> tuple[Library, dict[str, Any]]:
    from tfc.codegen.description import c_identifiers, describe_library
    from tfc.codegen.library import Export, Library

    signatures = specialized.signatures
    described = {key: signature.describe() for key, signature in signatures.items()}
    description = describe_library(name, target.triple, target.cpu, described)
    symbols = c_identifiers(signatures)
    exports = [
        Export(symbols[key], signature.function, signature.inputs, specialized.variables[key])
        for key, signature in signatures.items()
    ]
    return Library(name, exports, specialized.state, json.dumps(description), target), description
