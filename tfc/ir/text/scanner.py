"""The words of IR text: punctuation, names, numbers and quoted strings."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TypeVar

Item = TypeVar("Item")

IDENTIFIER = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_INTEGER = re.compile(r"-?[0-9]{1,400}")
_STRING = re.compile(r'"[^"\\\n]*(?:\\.[^"\\\n]*)*"')
_BLANK = re.compile(r"(?:\s+|//[^\n]*)*")
_NEEDS_ESCAPE = re.compile(rb'[^ -~]|["\\]')
_ESCAPE = re.compile(rb"\\([0-9A-Fa-f]{2}|.)")
_ESCAPED = {b"n": b"\n", b"t": b"\t", b'"': b'"', b"\\": b"\\"}


class ParseError(ValueError):
    """IR text is malformed or ill-typed. The message starts with the file and the line."""


def quote(text: str | bytes) -> str:
    """A string literal in ASCII. Even a lone surrogate, as in some file names, survives."""
    data = text.encode(errors="surrogatepass") if isinstance(text, str) else text
    return '"' + _NEEDS_ESCAPE.sub(lambda found: b"\\%02X" % found[0][0], data).decode() + '"'


class Scanner:
    """A position in a text. It always rests on the start of a word."""

    def __init__(self, text: str, file: str, first_line: int = 1) -> None:
        self.text, self.file = text, file
        self._line, self._counted = first_line, 0
        self._move_to(0)

    def _move_to(self, position: int) -> None:
        blank = _BLANK.match(self.text, position)
        assert blank
        self.position = blank.end()

    @property
    def line(self) -> int:
        self._line += self.text.count("\n", self._counted, self.position)
        self._counted = self.position
        return self._line

    @property
    def at_end(self) -> bool:
        return self.position == len(self.text)

    def error(self, cause: str, line: int | None = None) -> ParseError:
        return ParseError(f"{self.file}:{line or self.line}: {cause}")

    def expected(self, what: str) -> ParseError:
        found = self.text[self.position : self.position + 24].partition("\n")[0]
        return self.error(f"expected {what}, but found {repr(found) if found else 'the end'}")

    def sees(self, word: str) -> bool:
        return self.text.startswith(word, self.position)

    def accept(self, word: str) -> bool:
        if found := self.sees(word):
            self._move_to(self.position + len(word))
        return found

    def expect(self, word: str) -> None:
        if not self.accept(word):
            raise self.expected(repr(word))

    def match(self, pattern: re.Pattern[str]) -> str | None:
        found = pattern.match(self.text, self.position)
        if found:
            self._move_to(found.end())
        return found[0] if found else None

    def take(self, pattern: re.Pattern[str], what: str) -> str:
        if (word := self.match(pattern)) is None:
            raise self.expected(what)
        return word

    def optional_integer(self) -> int | None:
        word = self.match(_INTEGER)
        return None if word is None else int(word)

    def integer(self) -> int:
        return int(self.take(_INTEGER, "an integer"))

    def byte_string(self) -> bytes:
        def unescape(found: re.Match[bytes]) -> bytes:
            if len(found[1]) == 2:
                return bytes([int(found[1], 16)])
            if found[1] not in _ESCAPED:
                raise self.error("a string has an unknown escape", line)
            return _ESCAPED[found[1]]

        line = self.line
        literal = self.take(_STRING, "a quoted string")
        return _ESCAPE.sub(unescape, literal[1:-1].encode(errors="surrogatepass"))

    def string(self) -> str:
        line = self.line
        try:
            return self.byte_string().decode(errors="surrogatepass")
        except UnicodeDecodeError:
            raise self.error("a string is not UTF-8", line) from None

    def sequence(self, start: str, item: Callable[[], Item], end: str) -> list[Item]:
        """Items with commas between them."""
        self.expect(start)
        items: list[Item] = []
        while not self.accept(end):
            if items and not self.accept(","):
                raise self.expected(f"',' or {end!r}")
            items.append(item())
        return items
