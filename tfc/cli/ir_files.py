"""IR text in files. The large constants of `model.mlir` are in `model.mlir.safetensors`."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from pathlib import Path

import click
import numpy as np

from tfc.cli.files import write_together
from tfc.ir.graph import Function
from tfc.ir.text import ParseError, parse_all, to_text
from tfc.saved_model import tensors


def _side_table(path: Path) -> Path:
    return path.with_name(f"{path.name}.safetensors")


def read_functions(path: Path) -> list[Function]:
    """The functions that no other calls. The path `-` is the standard input."""
    is_piped, constants = str(path) == "-", {}
    data = sys.stdin.buffer.read() if is_piped else path.read_bytes()
    if b"\0" in data:
        raise click.ClickException(f"{path} is not IR text: it is a binary file.")
    if not is_piped and (table := _side_table(path)).exists():
        try:
            constants = tensors.deserialize(table.read_bytes())
        except ValueError as error:
            raise click.ClickException(f"{table} is damaged: {error}.") from None
    try:
        text = data.decode("utf-8-sig", errors="replace")
        return parse_all(text, constants=constants, file="<stdin>" if is_piped else str(path))
    except ParseError as error:
        raise click.ClickException(str(error)) from None


def write_functions(functions: Sequence[Function], path: Path | None, compact: bool) -> None:
    """Without a path, to the standard output, where large constants are only named."""
    constants: dict[str, np.ndarray] = {}
    text = to_text(functions, constants=constants, compact=compact)
    if path is None:
        click.echo(text, nl=False)
        return
    table = {_side_table(path): tensors.serialize(constants)} if constants else {}
    write_together({path: text.encode(), **table})
