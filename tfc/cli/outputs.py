"""What `tfc run` does with results: prints them, or writes them as NumPy files."""

from __future__ import annotations

import io
import json
import math
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click
import numpy as np

from tfc.cli.files import write_together
from tfc.codegen.description import tensor_text

Arrays = Mapping[str, np.ndarray]


def array_text(array: np.ndarray) -> str:
    """Such as `float32[2, 4]`."""
    dtype = "string" if array.dtype.hasobject else array.dtype.name
    return tensor_text({"dtype": dtype, "shape": array.shape})


def print_arrays(arrays: Arrays) -> None:
    for name, array in arrays.items():
        click.echo(f"{name}: {array_text(array)}")
        click.echo(np.array2string(array, separator=", ", floatmode="unique"))


def print_json(arrays: Arrays) -> None:
    """Strict JSON, so NaN and the infinities are strings."""

    def plain(item: Any) -> Any:
        if isinstance(item, list):
            return list(map(plain, item))
        if isinstance(item, float) and not math.isfinite(item):
            return str(item)
        return item.decode(errors="surrogateescape") if isinstance(item, bytes) else item

    click.echo(json.dumps({name: plain(array.tolist()) for name, array in arrays.items()}))


def _npy_bytes(name: str, array: np.ndarray) -> bytes:
    if array.dtype.hasobject:  # As they are, NumPy would pickle them.
        if any(item.endswith(b"\0") for item in array.flat):
            raise click.ClickException(
                f"A string of {name!r} ends in a zero byte, which NumPy's files drop. Use --json."
            )
        array = array.astype(bytes)
    np.save(buffer := io.BytesIO(), array, allow_pickle=False)
    return buffer.getvalue()


def npz_bytes(arrays: Arrays) -> bytes:
    """Unlike `np.savez`, this takes any name, and the same arrays give the same bytes."""
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, array in arrays.items():
            archive.writestr(zipfile.ZipInfo(f"{name}.npy"), _npy_bytes(name, array))
    return buffer.getvalue()


def files_in(directory: Path, names: list[str], overwrite: bool) -> dict[str, Path]:
    """The file of each output, for --outdir."""
    paths = {name: directory / f"{name.replace('/', '_')}.npy" for name in names}
    if len(set(paths.values())) < len(paths):
        raise click.ClickException(f"Two of the outputs {names} would share a file. Use -o.")
    for path in paths.values():
        if path.exists() and not overwrite:
            raise click.ClickException(f"{path} exists. Give --overwrite to replace it.")
    return paths


def write_arrays(arrays: Arrays, archive: Path | None, paths: Mapping[str, Path]) -> None:
    contents = {path: _npy_bytes(name, arrays[name]) for name, path in paths.items()}
    write_together(contents | ({archive: npz_bytes(arrays)} if archive else {}))
