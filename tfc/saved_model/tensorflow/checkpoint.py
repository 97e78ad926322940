"""Reads a model's `variables` folder: an index, and the shards that it points into."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from tfc.data.checksums import masked_crc32c
from tfc.ir import dtypes
from tfc.runtime.errors import DataLossError, NotFoundError, UnimplementedError
from tfc.saved_model.tensorflow import schema
from tfc.saved_model.tensorflow.values import array_from_bytes, dtype_of, sizes_of
from tfc.saved_model.tensorflow.wire import Cursor, MalformedError

_OBJECT_GRAPH_KEY = "_CHECKPOINTABLE_OBJECT_GRAPH"
_TABLE_MAGIC = (0xDB4775248B80FB57).to_bytes(8, "little")
_FOOTER_SIZE = 48
_COPY_AGAIN = "Copy the model's whole directory again, or export it again."


def damaged(path: Path, cause: object) -> DataLossError:
    return DataLossError(f"{path} is damaged: {cause}. {_COPY_AGAIN}")


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise NotFoundError(
            f"{path} is missing. It is part of the checkpoint that holds the model's weights. "
            + _COPY_AGAIN
        ) from None
    except MalformedError as error:
        raise damaged(path, error) from None


class Checkpoint:
    """The values of variables, by their numbers in the model's graph of objects."""

    def __init__(self, directory: Path) -> None:
        self._index = directory / "variables" / "variables.index"
        with _blaming(self._index):
            self._entries = dict(_table_entries(self._index.read_bytes()))
            self._header = schema.BundleHeaderProto(self._entries.get("", b""))
            if self._header.is_big_endian:
                raise UnimplementedError(
                    f"{self._index} is from a big-endian machine. Export it on a little-endian one."
                )
            graph = self._read(_OBJECT_GRAPH_KEY)
            if graph.shape or graph.dtype != object:
                raise MalformedError("its graph of objects is not a string")
            self._keys = {
                number: attribute.checkpoint_key
                for number, node in enumerate(schema.TrackableObjectGraph(graph.item()).nodes)
                for attribute in node.attributes
                if attribute.name == "VARIABLE_VALUE"
            }

    def value_of(self, number: int) -> np.ndarray | None:
        with _blaming(self._index):
            return self._read(self._keys[number]) if number in self._keys else None

    def _read(self, key: str) -> np.ndarray:
        if key not in self._entries:
            raise MalformedError(f"it has no entry {key}")
        entry = schema.BundleEntryProto(self._entries[key])
        if entry.slices:
            raise UnimplementedError(
                f"{self._index} stores {key} in slices, which tfc cannot read. Export the model "
                "again without a sharding policy."
            )
        dtype, sizes = dtype_of(entry.dtype), sizes_of(entry.shape)
        shard = self._index.with_suffix(
            f".data-{entry.shard_id:05}-of-{self._header.num_shards:05}"
        )
        with _blaming(shard), shard.open("rb") as file:
            if entry.offset + entry.size > os.fstat(file.fileno()).st_size:
                raise MalformedError(f"it is cut short, before the end of {key}")
            file.seek(entry.offset)
            data = summed = file.read(entry.size)
            if dtype is dtypes.string:
                strings, summed = _split_strings(data, math.prod(sizes))
            if masked_crc32c(summed) != entry.crc32c:
                raise MalformedError(f"{key} does not match its checksum")
            if dtype is dtypes.string:
                return np.array(strings, object).reshape(sizes)
            return array_from_bytes(data, dtype, sizes)


def _split_strings(data: bytes, count: int) -> tuple[list[bytes], bytes]:
    """The strings, and what their checksum covers: the same bytes, with lengths of fixed width."""
    cursor = Cursor(data)
    lengths = [cursor.varint() for _ in range(count)]
    widened = b"".join(x.to_bytes(4 if x < 2**32 else 8, "little") for x in lengths)
    summed = widened + data[cursor.position :]
    cursor.take(4)  # A checksum of the lengths alone.
    return [bytes(cursor.take(length)) for length in lengths], summed


def _table_entries(table: bytes) -> Iterator[tuple[str, memoryview]]:
    """The index is a LevelDB table. Its footer points at a block that lists the other blocks."""
    if len(table) < _FOOTER_SIZE or not table.endswith(_TABLE_MAGIC):
        raise MalformedError("it is cut short, or is not the index of a checkpoint")
    footer = Cursor(table[-_FOOTER_SIZE:])
    footer.varint(), footer.varint()  # The place of a block of filters.
    for _, place in _block_entries(table, footer):
        yield from _block_entries(table, Cursor(place))


def _block_entries(table: bytes, place: Cursor) -> Iterator[tuple[str, memoryview]]:
    stored = Cursor(table)
    stored.take(place.varint())
    block = bytes(stored.take(place.varint() + 1))
    if masked_crc32c(block) != int.from_bytes(stored.take(4), "little"):
        raise MalformedError("a block does not match its checksum")
    if block[-1]:
        raise MalformedError("a block is compressed, and TensorFlow writes none that is")
    restart_count = int.from_bytes(block[-5:-1], "little")
    cursor, key = Cursor(block[: -5 - 4 * restart_count]), b""
    while cursor:
        shared, own, size = cursor.varint(), cursor.varint(), cursor.varint()
        key = key[:shared] + cursor.take(own)
        yield key.decode(errors="replace"), cursor.take(size)
