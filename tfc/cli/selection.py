"""Which model, signatures and shapes a command means. `saved_model_cli`'s spellings work too."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, TypeVar

import click

_DEFAULT_SIGNATURE = "serving_default"
_ANY_SIZE = ("?", "-1", "None")

Command = Callable[..., Any]
Shapes = Mapping[str, tuple[int | None, ...]]
_Signature = TypeVar("_Signature")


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


def signatures_option(help: str) -> Callable[[Command], Command]:
    return click.option("--signature", "chosen", multiple=True, metavar="NAME", help=help)


def _parse_shapes(context: click.Context, option: click.Parameter, given: Sequence[str]) -> Shapes:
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


def shape_option(
    help: str = "Fix an input's sizes. ? leaves one open.",
) -> Callable[[Command], Command]:
    return click.option(
        "--shape", "shapes", multiple=True, metavar="INPUT=1,128", callback=_parse_shapes, help=help
    )


def one_source(source: str | None, directory: str | None) -> str:
    if bool(source) == bool(directory):
        raise click.UsageError("Give SOURCE once: by itself, or after --dir.")
    return source or directory or ""


def _check_signatures(source: str, names: Collection[str], chosen: Sequence[str]) -> None:
    if not names:
        raise click.ClickException(
            f"{source} has no signatures. Give one of its functions an input_signature, or pass "
            "signatures= to tf.saved_model.save."
        )
    for name in chosen:
        if name not in names:
            raise click.ClickException(f"{source} has no signature {name!r}, only {sorted(names)}.")


def some_signatures(
    source: str, found: Mapping[str, _Signature], chosen: Sequence[str]
) -> dict[str, _Signature]:
    """Unless some are chosen, all of them."""
    _check_signatures(source, found, chosen)
    return {name: found[name] for name in sorted(chosen or found)}


def one_signature(source: str, names: Collection[str], chosen: str | None) -> str:
    """Unless one is chosen, the only one there is, or else the default."""
    _check_signatures(source, names, [] if chosen is None else [chosen])
    if chosen is not None:
        return chosen
    if len(names) > 1 and _DEFAULT_SIGNATURE not in names:
        raise click.ClickException(f"Choose one of {sorted(names)} with --signature.")
    return _DEFAULT_SIGNATURE if len(names) > 1 else next(iter(names))
