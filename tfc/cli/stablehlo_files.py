"""`tfc compile --emit stablehlo`. The first state of `model.mlir` is in `model.mlir.state.npz`."""

from __future__ import annotations

from pathlib import Path

import click
import numpy as np

from tfc.cli.files import write_together
from tfc.cli.outputs import npz_bytes
from tfc.cli.specialization import Specialized
from tfc.codegen.description import c_identifiers
from tfc.ir import stablehlo
from tfc.saved_model.signatures import DEFAULT_SERVING_SIGNATURE_DEF_KEY

_MOST_PLACES = 10


def write_stablehlo(specialized: Specialized, path: Path | None) -> None:
    """Without a path, to the standard output."""
    signatures = specialized.signatures
    entries = {
        symbol: stablehlo.Entry(
            signatures[key].function,
            signatures[key].inputs,
            signatures[key].outputs,
            [f"variable_{number}" for number in specialized.variables[key]],
        )
        for key, symbol in _symbols(list(signatures)).items()
    }
    try:
        exported = stablehlo.export(entries)
    except stablehlo.ExportError as error:
        raise click.ClickException(f"This cannot be exported as StableHLO: {error}.") from None
    _warn_of_checks([place.describe("a check") for place in exported.unchecked])
    state = {f"variable_{number}": array for number, array in enumerate(specialized.state)}
    if exported.draws:
        state["random_state"] = np.zeros(2, np.uint64)
    if path:
        first = {path.with_name(f"{path.name}.state.npz"): npz_bytes(state)} if state else {}
        write_together({path: exported.text.encode(), **first})
        return
    click.echo(exported.text, nl=False)
    if specialized.state:
        click.echo("Give -o to have the variables' first values written too.", err=True)


def _symbols(keys: list[str]) -> dict[str, str]:
    """XLA runs the function that is called `main`."""
    if len(keys) == 1:
        return {keys[0]: "main"}
    return {
        key: "main" if key == DEFAULT_SERVING_SIGNATURE_DEF_KEY else f"run_{symbol}"
        for key, symbol in c_identifiers(keys).items()
    }


def _warn_of_checks(places: list[str]) -> None:
    if places:
        more = [f"and {len(places) - _MOST_PLACES} more"] * (len(places) > _MOST_PLACES)
        heading = (
            "Warning: StableHLO cannot fail, so where tfc would stop with an error it goes on:"
        )
        click.echo("\n  ".join([heading, *places[:_MOST_PLACES], *more]), err=True)
