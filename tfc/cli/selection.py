"""Which model and signature a command means, in tfc's spelling or in `saved_model_cli`'s."""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import Any

import click

_DEFAULT_SIGNATURE = "serving_default"

Command = Callable[..., Any]


def _check_tags(context: click.Context, option: click.Parameter, tags: str | None) -> None:
    if tags is not None and {tag.strip() for tag in tags.split(",")} != {"serve"}:
        raise click.BadParameter(f"tfc reads only the graph that is tagged 'serve', not {tags!r}.")


def selection_options(command: Command) -> Command:
    """Gives a command the parameters `source`, `directory` and `signature`."""
    decorators = [
        click.argument("source", required=False),
        click.option("--dir", "directory", metavar="SOURCE", help="Another way to give SOURCE."),
        click.option(
            "--tag_set",
            metavar="serve",
            callback=_check_tags,
            expose_value=False,
            help="Accepted as saved_model_cli has it.",
        ),
        click.option(
            "--signature", "--signature_def", "signature", metavar="NAME", help="Which signature."
        ),
    ]
    for decorate in reversed(decorators):
        command = decorate(command)
    return command


def one_source(source: str | None, directory: str | None) -> str:
    if bool(source) == bool(directory):
        raise click.UsageError("Give SOURCE once: by itself, or after --dir.")
    return source or directory or ""


def one_signature(source: str, names: Collection[str], chosen: str | None) -> str:
    """Unless one is chosen, the only one there is, or else the default."""
    if not names:
        raise click.ClickException(
            f"{source} has no signatures. Give one of its functions an input_signature."
        )
    if chosen is None and len(names) == 1:
        return next(iter(names))
    if chosen is None and _DEFAULT_SIGNATURE not in names:
        raise click.ClickException(f"Choose one of {sorted(names)} with --signature.")
    if chosen is not None and chosen not in names:
        raise click.ClickException(f"{source} has no signature {chosen!r}, only {sorted(names)}.")
    return _DEFAULT_SIGNATURE if chosen is None else chosen
