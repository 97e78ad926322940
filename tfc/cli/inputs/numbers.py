"""Numbers as spreadsheets write them, with either decimal mark and with grouped thousands."""

from __future__ import annotations

import re
from collections.abc import Iterable
from decimal import Decimal
from typing import NamedTuple

import click

from tfc.data.csv_fields import _FLOAT, _INTEGER

_TRUTHS = {"true": True, "false": False}
_OTHER = {".": ",", ",": "."}
_PLAIN_SIGNS = str.maketrans("\u2212\u00a0\u202f\u2019", "-  '")
_GROUPED = {
    mark: re.compile(
        rf"[+-]?[1-9][0-9]{{0,2}}([{other} '])[0-9]{{3}}(\1[0-9]{{3}})*([{mark}][0-9]*)?"
    )
    for mark, other in _OTHER.items()
}
_MISSING = re.compile(r"(?i)|#?n/?a|null|none|nil|[-?.]|#[a-z/0]+[!?]")


class Cell(NamedTuple):
    line: int
    column: int
    text: str

    def place(self, origin: str) -> str:
        return f"{origin}, line {self.line}, column {self.column}"


def parse(text: str, mark: str) -> int | float | None:
    """The number that `text` is if `mark` is the decimal mark."""
    text = text.strip()
    text = text if text.isascii() else text.translate(_PLAIN_SIGNS)
    if grouped := _GROUPED[mark].fullmatch(text):
        text = text.replace(grouped[1], "")
    if _OTHER[mark] in text:
        return None
    if _INTEGER.fullmatch(text := text.replace(mark, ".")) and text != "-0":
        return int(text)
    if not _FLOAT.fullmatch(text):
        return _TRUTHS.get(text.lower())
    number = float(text)
    if abs(number) < 2**53 or text[-1].isalpha():
        return number
    # An int64 would lose digits as a float, and an overflow must not pass for infinity.
    return int(Decimal(text)) if abs(number) < 1e300 else number if abs(number) < 2**1024 else None


def is_number(text: str) -> bool:
    return any(parse(text, mark) is not None for mark in _OTHER)


def is_missing(text: str) -> bool:
    return bool(_MISSING.fullmatch(text.strip()))


def decimal_mark(origin: str, cells: Iterable[Cell], separator: str) -> str:
    """The mark that some cell proves. `1,234` proves nothing."""
    undecided = None
    for cell in cells:
        if "," in cell.text or "." in cell.text:
            marks = [mark for mark in _OTHER if parse(cell.text, mark) is not None]
            if len(marks) == 1:
                return marks[0]
            # Semicolons come from countries where 1.234 is over a thousand.
            if marks and ("," in cell.text or separator == ";"):
                undecided = undecided or cell
    if undecided:
        raise click.ClickException(
            f"{undecided.place(origin)}: {undecided.text.strip()!r} is ambiguous, since its mark "
            "may be decimal or stand between thousands. Give --decimal point or --decimal comma."
        )
    return "."


def number_in(origin: str, cell: Cell, mark: str) -> int | float:
    if (number := parse(cell.text, mark)) is not None:
        return number
    shown = repr(cell.text.strip()[:60])
    if is_missing(cell.text):
        problem = f"has no value ({shown}). Fill it in, or write nan"
    elif is_number(cell.text):
        problem = f"is {shown}, but the file's decimal mark is {mark!r}. Use one mark throughout"
    else:
        problem = (
            f"is {shown}, which is not a number. Remove units and notes, or choose the columns "
            "that hold numbers, as in FILE[a,b]"
        )
    raise click.ClickException(f"{cell.place(origin)} {problem}.")
