"""`tfc show`."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from tfc.cli.selection import one_signature, one_source, selection_options
from tfc.codegen.description import tensor_text
from tfc.runtime import describe


@click.command()
@selection_options
@click.option("--all", is_flag=True, expose_value=False, help="Accepted: all is always shown.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON, for another program to read.")
def show(source: str | None, directory: str | None, signature: str | None, as_json: bool) -> None:
    """List the signatures of SOURCE, with their inputs and outputs.

    SOURCE is a saved model, file.py:object, a file of IR text, or a compiled library, of which
    nothing is run.
    """
    source = one_source(source, directory)
    if is_binary(source):
        description = describe(source)
    else:
        from tfc.cli.sources import read_source

        found = read_source(source)
        description = {"signatures": {name: found[name].describe() for name in sorted(found)}}
    if signature is not None:
        name = one_signature(source, description["signatures"], signature)
        description["signatures"] = {name: description["signatures"][name]}
    click.echo(json.dumps(description, indent=2) if as_json else "\n".join(_lines(description)))


def is_binary(source: str) -> bool:
    if not os.path.isfile(source):
        return False
    if not source.endswith((".so", ".a", ".o")):  # A library has no need of the compiler.
        from tfc.saved_model.tensorflow.recognition import tensorflow_directory

        if tensorflow_directory(Path(source)):
            return False
    with open(source, "rb") as file:
        return b"\0" in file.read(4096)


def _lines(description: dict[str, Any]) -> Iterator[str]:
    if target := description.get("target"):
        yield f"library {description['name']}, from {description['producer']}"
        yield f"  for {target['triple']}, CPU {target['cpu']}"
    for name, signature in description["signatures"].items():
        symbol = f", as {signature['symbol']}" if "symbol" in signature else ""
        yield f"signature {_printable(name)}{symbol}"
        for side in ("input", "output"):
            for tensor in signature[f"{side}s"]:
                yield f"  {side:6}  {_printable(tensor['name'])}: {tensor_text(tensor)}"
    if not description["signatures"]:
        yield "no signatures"


def _printable(name: str) -> str:
    return name if name and name.isprintable() else repr(name)
