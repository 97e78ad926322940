"""Writes a command's output files: all of them whole, or none."""

from __future__ import annotations

import os
import secrets
from collections.abc import Mapping
from pathlib import Path

import click


def write_together(contents: Mapping[Path, bytes]) -> None:
    """Each file is replaced by a rename, so a process that has the old one mapped is unharmed."""
    staged: dict[Path, Path] = {}
    try:
        for path, data in contents.items():
            if path.exists() and not path.is_file():
                raise click.ClickException(f"{path} exists, and is not a regular file.")
            path.parent.mkdir(parents=True, exist_ok=True)
            staged[path] = path.with_name(f".tfc-{secrets.token_hex(8)}")
            try:
                staged[path].write_bytes(data)
            except OSError as error:
                raise click.ClickException(f"{path} cannot be written: {error.strerror}.") from None
        for path, partial in staged.items():
            os.replace(partial, path)
    finally:
        for partial in staged.values():
            partial.unlink(missing_ok=True)
    for path, data in contents.items():
        click.echo(f"Wrote {click.format_filename(path)} ({len(data):,} bytes)", err=True)
