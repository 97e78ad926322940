"""Reads protocol buffers. A message is decoded only as far as its fields are asked for."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

_VARINT, _FIXED64, _DELIMITED, _FIXED32 = 0, 1, 2, 5
_WIDTHS = {_FIXED64: 8, _FIXED32: 4}


class MalformedError(Exception):
    """The bytes are not what the format demands."""


class Cursor:
    """Reads a buffer from its start, and never past its end."""

    def __init__(self, data: bytes | memoryview) -> None:
        self.data, self.position = memoryview(data), 0

    def __bool__(self) -> bool:
        return self.position < len(self.data)

    def varint(self) -> int:
        value = shift = 0
        while shift < 70 and self.position < len(self.data):
            byte = self.data[self.position]
            self.position += 1
            value |= (byte & 0x7F) << shift
            if byte < 0x80:
                return value & (2**64 - 1)
            shift += 7
        raise MalformedError("a number does not end")

    def take(self, count: int) -> memoryview:
        start, self.position = self.position, self.position + count
        if self.position > len(self.data):
            raise MalformedError("it is cut short")
        return self.data[start : self.position]


@dataclass(frozen=True)
class Kind:
    """How a field is laid out, and how that becomes a Python value."""

    wire_type: int
    decode: Callable[[Any], Any]

    def single(self, wire_type: int, raw: Any) -> Any:
        if wire_type != self.wire_type:
            raise MalformedError("a field has the wrong type")
        return self.decode(raw)

    def several(self, wire_type: int, raw: Any) -> list[Any]:
        """Repeated numbers may be packed into one field."""
        if wire_type != _DELIMITED or self.wire_type == _DELIMITED:
            return [self.single(wire_type, raw)]
        cursor, values = Cursor(raw), []
        while cursor:
            values.append(self.decode(_read(cursor, self.wire_type)))
        return values

    def default(self) -> Any:
        is_number = self.wire_type == _VARINT
        return self.decode(0 if is_number else bytes(_WIDTHS.get(self.wire_type, 0)))


def _read(cursor: Cursor, wire_type: int) -> Any:
    if wire_type == _VARINT:
        return cursor.varint()
    if wire_type != _DELIMITED and wire_type not in _WIDTHS:
        raise MalformedError("it is not a protocol buffer")
    return cursor.take(_WIDTHS.get(wire_type) or cursor.varint())


INTEGER = Kind(_VARINT, lambda raw: raw - (raw >> 63 << 64))
UNSIGNED = Kind(_VARINT, int)
ZIGZAG = Kind(_VARINT, lambda raw: raw >> 1 ^ -(raw & 1))
BOOL = Kind(_VARINT, bool)
FIXED32 = Kind(_FIXED32, lambda raw: int.from_bytes(raw, "little"))
FLOAT = Kind(_FIXED32, lambda raw: np.frombuffer(raw, "<f4").item())
DOUBLE = Kind(_FIXED64, lambda raw: np.frombuffer(raw, "<f8").item())
BYTES = Kind(_DELIMITED, bytes)
TEXT = Kind(_DELIMITED, lambda raw: str(raw, "utf-8", "replace"))


class Message:
    """Subclasses declare their fields with `field`, `optional`, `repeated` and `mapping`."""

    def __init__(self, data: bytes | memoryview) -> None:
        self.data = data

    @functools.cached_property
    def raw_fields(self) -> dict[int, list[tuple[int, Any]]]:
        cursor = Cursor(self.data)
        found: dict[int, list[tuple[int, Any]]] = {}
        while cursor:
            number, wire_type = divmod(cursor.varint(), 8)
            found.setdefault(number, []).append((wire_type, _read(cursor, wire_type)))
        return found


# A message class, or a function that makes a message whose class is defined further down.
Content = Kind | Callable[[Any], Message]


def _kind(content: Content) -> Kind:
    return content if isinstance(content, Kind) else Kind(_DELIMITED, content)


def _last(message: Message, number: int, kind: Kind, absent: Callable[[], Any]) -> Any:
    found = message.raw_fields.get(number)
    return kind.single(*found[-1]) if found else absent()


def field(number: int, content: Content) -> Any:
    """Zero or empty if it is absent."""
    kind = _kind(content)
    return functools.cached_property(lambda message: _last(message, number, kind, kind.default))


def optional(number: int, content: Content) -> Any:
    """None if it is absent."""
    kind = _kind(content)
    return functools.cached_property(lambda message: _last(message, number, kind, lambda: None))


def repeated(number: int, content: Content) -> Any:
    kind = _kind(content)

    def values(message: Message) -> list[Any]:
        return [x for found in message.raw_fields.get(number, ()) for x in kind.several(*found)]

    return functools.cached_property(values)


def mapping(number: int, content: Content) -> Any:
    """A dict with text for keys."""

    class Entry(Message):
        key = field(1, TEXT)
        value = field(2, content)

    entries = repeated(number, Entry).func
    return functools.cached_property(lambda message: {x.key: x.value for x in entries(message)})
