"""Finds the table in a CSV file: its separator, its header and its rows."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Sequence
from typing import NamedTuple

import click

from tfc.cli.inputs.numbers import is_missing, is_number

SPACES, ONE_COLUMN = " ", "\x1f"
# The comma is last, because in a file with any of the others it may be a decimal mark.
_SEPARATORS = ("\t", ";", "|", ",")
_SAMPLED_LINES = 50
_NUMBER_WORDS = re.compile(r"(?i)\b(nan|inf|infinity|true|false)\b")


class Row(NamedTuple):
    line: int
    fields: list[str]

    @property
    def filled(self) -> list[str]:
        return [field.strip() for field in self.fields if field.strip()]

    @property
    def names(self) -> list[str]:
        return [field.strip().removeprefix("#").strip().casefold() for field in self.fields]


def _is_comment(text: str) -> bool:
    return bool(re.match(r"\s*#(?![A-Z/0]+[!?]|N/A)", text))


def _lines(text: str) -> list[str]:
    return io.StringIO(text.rstrip("\x1a"), newline=None).readlines()


def find_separator(text: str) -> str:
    """The first candidate that splits most lines, and lines of numbers if there are any."""
    if declared := re.match(r'(?i)"?sep=(.)', text):
        return declared[1]
    lines = [x for x in _lines(text)[-20 * _SAMPLED_LINES :] if re.search(r"\w", x)]
    lines = [re.sub(r'"[^"]*"', '""', x).strip(" \n") for x in lines if not _is_comment(x)]
    numeric = [x for x in lines if not re.search(r"[^\W\deE]", _NUMBER_WORDS.sub("", x))]
    sample = (numeric or lines)[-_SAMPLED_LINES:]
    for separator in _SEPARATORS:
        if 2 * sum(separator in line for line in sample) >= max(len(sample), 1):
            return separator
    is_spaced = any(len(x.split()) > 1 and not is_number(x) for x in numeric)
    return SPACES if is_spaced else ONE_COLUMN


def split_rows(origin: str, text: str, separator: str, keeps_spaces: bool = False) -> list[Row]:
    """Every row that holds something."""
    lines = _lines(text)
    if lines and re.match(r'(?i)"?sep=.', lines[0]):
        lines[0] = "\n"
    if separator == SPACES:
        lines = [line.strip() for line in lines]
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=not keeps_spaces)
    rows, line = [], 1
    try:
        for fields in reader:
            is_empty_cell = lines[line - 1].strip() == '""'  # Unlike an empty line, it is a value.
            if is_empty_cell and not keeps_spaces:
                raise click.ClickException(f"{origin}, line {line} has no value. Write nan.")
            if is_empty_cell or "".join(fields).strip():
                rows.append(Row(line, fields))
            line = reader.line_num + 1
    except csv.Error as error:
        raise click.ClickException(f"{origin}, line {line}: {error}.") from None
    if not rows:
        raise click.ClickException(f"{origin} has no rows.")
    return rows


def header_naming(rows: Sequence[Row], names: Sequence[str]) -> int | None:
    """The position of the first row that has all these names."""
    wanted = {name.strip().casefold() for name in names}
    return next(
        (at for at, row in enumerate(rows[:_SAMPLED_LINES]) if wanted <= {*row.names}), None
    )


def _is_label(field: str) -> bool:
    """A word. `1.5x` and `N/A` are not: they are faults in a row of data."""
    is_word = re.search(r"^\W*[^\W\d]|[^\W\d]{3}", field) and not re.match(
        r"\W*[A-Z]{3} ?\d", field
    )
    return bool(is_word or re.match(r"[A-Za-z]+\d+$", field)) and not (
        is_number(field) or is_missing(field)
    )


def _is_words(row: Row) -> bool:
    return any(map(_is_label, row.filled)) and not any(map(is_number, row.filled))


def rows_above_numbers(origin: str, rows: Sequence[Row], header: bool | None) -> int:
    """How many rows are titles or the header. A row with a number is one only above a header."""
    first = next((at for at, x in enumerate(rows) if all(map(is_number, x.filled))), len(rows))
    width = len(rows[min(first, len(rows) - 1)].filled)
    count = 0
    for at, row in enumerate(rows[: min(first, _SAMPLED_LINES)]):
        is_whole_header = _is_words(row) and len(row.filled) >= width
        is_title = _is_words(row) or _is_comment(row.fields[0])
        if is_whole_header or (is_title and at == count):
            count = at + 1
    if header and (not count or len(rows[count - 1].filled) < width):
        return count + 1
    if header is None and not count:
        _refuse_numbered_header(origin, rows)
    if header is None and count and width == 1:
        _refuse_doubtful_name(origin, rows[:count])
    if header is False and count and len(rows[count - 1].filled) >= width:
        return count - 1
    return count


def _refuse_doubtful_name(origin: str, above: Sequence[Row]) -> None:
    """In a single column, nothing else tells a header from a first value that is faulty."""
    *titles, last = above
    follows = any(x.line + 1 == last.line and not _is_comment(x.fields[0]) for x in titles)
    if not _is_comment(last.fields[0]) and (follows or re.search(r"\b\d", last.filled[0])):
        raise click.ClickException(
            f"{origin}, line {last.line} is ambiguous: {last.filled[0][:60]!r} may be the column's "
            "name or a faulty value. Give --header, or correct it."
        )


def _refuse_numbered_header(origin: str, rows: Sequence[Row]) -> None:
    """pandas names the columns 0, 1, 2 unless it is told otherwise."""
    first = rows[0].filled
    counts = first == list(map(str, range(len(first))))
    if counts and len(rows) > 1 and all(re.search("[.,]", x) for x in rows[1].filled):
        raise click.ClickException(
            f"{origin}, line {rows[0].line} is ambiguous: {', '.join(first[:4])} may be numbers or "
            "the names of the columns. Give --header or --no-header."
        )


def data_rows(rows: Sequence[Row], header: Row | None, has_comments: bool) -> list[Row]:
    """Without comments, and without the repeated headers of files that were joined."""
    if not has_comments:
        return list(rows)
    return [
        row
        for row in rows
        if not _is_comment(row.fields[0])
        and not (header and row.fields == header.fields and _is_words(row))
    ]
