"""Reads CSV as people and spreadsheets write it. What could mean two things is an error."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NoReturn

import click
import numpy as np

from tfc.cli.inputs import layout, numbers
from tfc.cli.inputs.fitting import Wanted, converted
from tfc.cli.inputs.layout import Row
from tfc.cli.inputs.numbers import Cell

_MARKS = {"point": ".", "comma": ","}


def read_table(
    origin: str,
    text: str,
    key: str | None,
    wanted: Sequence[Wanted],
    header: bool | None,
    decimal: str | None,
) -> Iterator[tuple[str, np.ndarray]]:
    """One input from the whole table or from the columns in `key`, or several from their own."""
    if "\0" in text:
        raise click.ClickException(f"{origin} is not a .npy, .npz, CSV or JSON file.")
    if key and len(wanted) > 1:
        raise click.ClickException(f"{origin}[{key}] is for which input? Write NAME= before it.")
    names = key.split(",") if key else [each.name for each in wanted] if len(wanted) > 1 else []
    table = _Table(origin, text, wanted, names, header, _MARKS.get(decimal or ""))
    if len(wanted) == 1:
        yield wanted[0].name, table.array(table.columns, wanted[0])
    else:
        for each, column in zip(wanted, table.columns, strict=True):
            yield each.name, table.array([column], each)


class _Table:
    def __init__(
        self,
        origin: str,
        text: str,
        wanted: Sequence[Wanted],
        names: Sequence[str],
        header: bool | None,
        mark: str | None,
    ) -> None:
        self.origin, self.mark = origin, mark
        self.separator = layout.find_separator(text)
        has_text = any(each.dtype == "string" for each in wanted)
        # A vector of text is one string a line, unless a header shows that there are columns.
        is_lines = not names and len(wanted[0].shape or ()) < 2 and header is False
        if has_text and (is_lines or self.separator == layout.SPACES):
            self.separator = layout.ONE_COLUMN
        rows = layout.split_rows(origin, text, self.separator, has_text)
        if not has_text and not names and self.commas_are_decimal(rows, wanted[0]):
            self.separator = layout.ONE_COLUMN
            rows = layout.split_rows(origin, text, self.separator)
        if names:
            above = self.rows_to_header(rows, names)
        elif has_text:
            above = self.rows_above_text(rows, wanted[0], header)
        else:
            above = layout.rows_above_numbers(origin, rows, header)
        self.header = rows[above - 1] if above else None
        self.rows = layout.data_rows(rows[above:], self.header, not (has_text or names))
        if not self.rows:
            self.refuse(rows[-1], "no rows of data come after this line")
        self.columns = self.named_columns(names) if names else self.used_columns()
        self.check_widths(is_whole=not names)

    def refuse(self, row: Row, problem: str) -> NoReturn:
        raise click.ClickException(f"{self.origin}, line {row.line}: {problem}.")

    def commas_are_decimal(self, rows: Sequence[Row], wanted: Wanted) -> bool:
        """Whether lines such as `1,5` are one column. In any other doubt, commas separate."""
        data = [row for row in rows if any(map(numbers.is_number, row.fields))]
        if self.separator != "," or self.mark == "." or not data:
            return False
        if any(numbers.parse(",".join(row.fields), ",") is None for row in data):
            return False
        if all(len(row.fields) == 1 for row in data) or self.mark == ",":
            return True
        above = rows.index(data[0])
        is_one_wide = wanted.shape is not None and (len(wanted.shape) < 2 or wanted.shape[1] == 1)
        if above and len(rows[above - 1].filled) > 1:
            return False
        if len(data) == 1 and wanted.shape in ([2], (2,)):
            return False
        if not is_one_wide or not wanted.dtype.startswith("float"):
            return False
        if above or any(len(row.fields) == 1 for row in data):
            return True
        self.refuse(
            data[0],
            f"{','.join(data[0].fields)!r} is ambiguous: it may be one number or two. Give "
            "--decimal comma or --decimal point",
        )

    def rows_to_header(self, rows: Sequence[Row], names: Sequence[str]) -> int:
        if (at := layout.header_naming(rows, names)) is None:
            widest = max(rows[:10], key=lambda row: len(row.filled))
            self.refuse(widest, f"a header must name {list(names)}, but this has {widest.filled}")
        return at + 1

    def rows_above_text(self, rows: Sequence[Row], wanted: Wanted, header: bool | None) -> int:
        if header is None and rows[0].names != [wanted.name.casefold()]:
            self.refuse(
                rows[0],
                f"{rows[0].fields[0][:60]!r} is ambiguous: it may be text or a column's name. "
                "Give --header or --no-header, or choose a column, as in FILE[name]",
            )
        return int(header is not False)

    def named_columns(self, names: Sequence[str]) -> list[int]:
        assert self.header
        found, keys = self.header.names, [name.strip().casefold() for name in names]
        for key in keys:
            if found.count(key) > 1:
                self.refuse(self.header, f"two columns are called {key!r}")
        return list(map(found.index, keys))

    def used_columns(self) -> list[int]:
        """Not the empty and nameless ones at the edges, nor the row numbers of pandas and R."""
        width = Counter(len(row.fields) for row in self.rows).most_common(1)[0][0]
        columns = {
            at for x in self.rows for at, text in enumerate(x.fields[:width]) if text.strip()
        }
        columns, names = columns or {0}, self.header.names if self.header else []
        if len(names) == width:
            columns.update(at for at, name in enumerate(names) if name and at > min(columns))
        if len(columns) > 1 and len(names) == width and not names[0] and all(names[1:]):
            first = [row.fields[0].strip() for row in self.rows]
            if any(first == [str(at + base) for at in range(len(first))] for base in (0, 1)):
                columns.discard(0)
        return list(range(min(columns), max(columns) + 1))

    def check_widths(self, is_whole: bool) -> None:
        least = max(self.columns) + 1
        most = least if is_whole or not self.header else len(self.header.fields)
        for row in self.rows:
            if len(row.fields) < least or "".join(row.fields[most:]).strip():
                count = len(row.fields)
                self.refuse(
                    row,
                    f"found {count} field{'s' * (count != 1)}, but the table has {most}. Complete "
                    "the row, quote a field that holds the separator, or remove it if it is a note",
                )
        named = len(self.header.filled) if self.header and self.separator != layout.SPACES else 0
        is_short = self.header and len(self.header.fields) < len(self.columns)
        if self.header and is_whole and named > 1 and is_short:
            self.refuse(
                self.header,
                f"this is ambiguous: it has {named} names, and the rows have {least} fields. Quote "
                "numbers that hold a comma, or remove the line if it is a title",
            )

    def array(self, columns: Sequence[int], wanted: Wanted) -> np.ndarray:
        cells = [Cell(row.line, at + 1, row.fields[at]) for row in self.rows for at in columns]
        items: list[object] = [cell.text for cell in cells]
        if wanted.dtype != "string":
            mark = self.mark or numbers.decimal_mark(self.origin, cells, self.separator)
            items = [numbers.number_in(self.origin, cell, mark) for cell in cells]
        array = converted(np.array(items, object), wanted, lambda at: cells[at].place(self.origin))
        return array.reshape(self.shape_for(len(self.rows), len(columns), wanted))

    def shape_for(self, height: int, width: int, wanted: Wanted) -> tuple[int, ...]:
        """A vector is one column or one row. With more than two axes, a row holds one item."""
        shapes: list[tuple[int, ...]] = [(height, width)]
        shapes += [(height * width,)] * (1 in (height, width)) + [()] * (height * width == 1)
        if wanted.shape and None not in (item := wanted.shape[1:]):
            sizes = [size or 0 for size in item]
            shapes += [(height, *sizes)] * (math.prod(sizes) == width)
        for shape in shapes:
            if wanted.takes(shape):
                return shape
        raise click.ClickException(
            f"{self.origin} has {height} row{'s' * (height != 1)} of {width} "
            f"field{'s' * (width != 1)}, but {wanted}. Choose columns by name, as in FILE[a,b]."
        )
