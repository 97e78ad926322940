"""`tfc run`."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from tfc import runtime
from tfc.cli import outputs
from tfc.cli.inputs import input_options, read_inputs
from tfc.cli.selection import one_signature, one_source, selection_options
from tfc.cli.show import is_binary

if TYPE_CHECKING:
    import numpy as np

    from tfc.cli.sources import Signature


class Runnable(NamedTuple):
    """A signature, with its inputs and outputs as a library describes them."""

    name: str
    inputs: list[dict[str, Any]]
    outputs: list[dict[str, Any]]
    call: Callable[..., Mapping[str, np.ndarray]]


@click.command()
@selection_options
@input_options
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="OUT.npz",
    help="Write the outputs to this file, not to the standard output.",
)
@click.option(
    "--outdir",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Write each output to DIR/NAME.npy.",
)
@click.option("--overwrite", is_flag=True, help="Let --outdir replace files.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON, with every element.")
def run(
    source: str | None,
    directory: str | None,
    signature: str | None,
    output: Path | None,
    outdir: Path | None,
    overwrite: bool,
    as_json: bool,
    **given: Any,
) -> None:
    """Call a signature of SOURCE once.

    SOURCE is a saved model, file.py:object, a file of IR text, or a library from `tfc compile`.
    """
    if output and output.suffix != ".npz":
        raise click.UsageError("Give -o a file whose name ends in .npz.")
    source = one_source(source, directory)
    runnable = (from_library if is_binary(source) else _from_source)(source, signature)
    names = [each["name"] for each in runnable.outputs]
    paths = outputs.files_in(outdir, names, overwrite) if outdir else {}
    arrays = read_inputs(runnable.inputs, written=[output, *paths.values()], **given)
    for name in (each["name"] for each in runnable.inputs if each["name"] not in arrays):
        raise click.ClickException(
            f"The input {name!r} is missing. Give it with --input {name}=FILE_OR_LITERAL."
        )
    results = runnable.call(**arrays)
    outputs.write_arrays(results, output, paths)
    if as_json:
        outputs.print_json(results)
    elif not output:
        outputs.print_arrays(results)


def from_library(path: str, chosen: str | None) -> Runnable:
    signatures = runtime.load(path).signatures
    signature = signatures[one_signature(path, signatures, chosen)]
    return Runnable(signature.name, signature.inputs, signature.outputs, signature)


def read_signature(source: str, chosen: str | None) -> tuple[str, Signature]:
    from tfc.cli.sources import read_source

    found = read_source(source, [chosen] if chosen else [])
    name = one_signature(source, found, chosen)
    return name, found[name]


def _from_source(source: str, chosen: str | None) -> Runnable:
    from tfc.frontend.functions.execution import Executor
    from tfc.frontend.tensors.dispatch import payloads
    from tfc.frontend.tensors.tensor import EagerTensor

    name, signature = read_signature(source, chosen)

    def call(**arrays: np.ndarray) -> dict[str, np.ndarray]:
        tensors = [EagerTensor(arrays[each]) for each in signature.inputs]
        try:
            results = Executor(signature.function, signature.captures).run(tensors)
        except (ValueError, TypeError) as error:  # An op that waited for a rank does not fit it.
            raise click.ClickException(str(error)) from None
        return dict(zip(signature.outputs, payloads(results), strict=True))

    return Runnable(name, call=call, **signature.describe())
