"""The files of a saved model: written so that a crash loses nothing, and read with suspicion."""

from __future__ import annotations

import contextlib
import fcntl
import hashlib
import json
import mmap
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import tfc
from tfc.ir import limits
from tfc.runtime.errors import DataLossError, UnimplementedError

MANIFEST = "saved_model.json"
TENSORFLOW_GRAPH = "saved_model.pb"
FORMAT = "tfc.saved_model"
VERSION = 1

_FILE_NAME = re.compile(r"functions/[0-9a-f]{32}\.mlir|tensors-[0-9a-f]{32}\.safetensors")
_PARTIAL = ".tfc-partial"  # One name, so that killed saves do not pile files up.


def contains_saved_model(export_dir: str | os.PathLike[str]) -> bool:
    """Whether the directory holds a model that tfc or TensorFlow saved."""
    return any(Path(export_dir, name).is_file() for name in (MANIFEST, TENSORFLOW_GRAPH))


def _digest(data: bytes | mmap.mmap) -> str:
    return hashlib.sha256(data).hexdigest()


def manifest_checksum(manifest: Mapping[str, Any]) -> str:
    rest = {key: item for key, item in manifest.items() if key != "checksum"}
    return _digest(json.dumps(rest, sort_keys=True, separators=(",", ":")).encode())


@contextlib.contextmanager
def _locked(directory: Path, how: int) -> Iterator[None]:
    """Keeps a save from deleting the files that a load, or another save, is about to use."""
    descriptor = os.open(directory, os.O_RDONLY)
    try:
        with contextlib.suppress(OSError):  # Some network file systems have no locks.
            fcntl.flock(descriptor, how)
        yield
    finally:
        # A mere close would leave the lock with any child that was forked meanwhile.
        with contextlib.suppress(OSError):
            fcntl.flock(descriptor, fcntl.LOCK_UN)
        os.close(descriptor)


class Writer:
    """Gathers a model's files in memory, so that nothing is touched until all of them exist."""

    def __init__(self) -> None:
        self.contents: dict[str, bytes] = {}
        self.checksums: dict[str, str] = {}

    def add(self, pattern: str, data: bytes) -> str:
        """Returns the file's name: `pattern`, with the hash of `data` in place of the braces."""
        digest = _digest(data)
        name = pattern.format(digest[:32])
        self.contents[name], self.checksums[name] = data, digest
        return name

    def commit(self, directory: Path, fields: Mapping[str, Any]) -> None:
        manifest = {"format": FORMAT, "version": VERSION, "producer": f"tfc {tfc.__version__}"}
        manifest |= {"files": self.checksums, **fields}
        manifest["checksum"] = manifest_checksum(manifest)
        text = json.dumps(manifest, indent=1).encode() + b"\n"
        directory.mkdir(parents=True, exist_ok=True)
        with _locked(directory, fcntl.LOCK_EX):
            old = _files_of_old_model(directory)
            created = [name for name in self.contents if not (directory / name).exists()]
            try:
                (directory / "functions").mkdir(exist_ok=True)
                for name, data in self.contents.items():
                    os.replace(_write_partial(directory, data), directory / name)
                _sync(directory / "functions")
                _sync(directory)
                partial = _write_partial(directory, text)
            except BaseException:
                for name in [_PARTIAL, *created]:
                    with contextlib.suppress(OSError):
                        (directory / name).unlink()
                raise
            os.replace(partial, directory / MANIFEST)
            _sync(directory)
            for name in old - self.contents.keys():
                (directory / name).unlink(missing_ok=True)


def _files_of_old_model(directory: Path) -> set[str]:
    if not (directory / MANIFEST).exists():
        return set()
    text = (directory / MANIFEST).read_bytes()
    if text and f'"{FORMAT}"'.encode() not in text:
        raise FileExistsError(
            f"{directory / MANIFEST} was not written by tfc, so a save will not replace it."
        )
    try:
        names = set(filter(_FILE_NAME.fullmatch, json.loads(text)["files"]))
    except (ValueError, LookupError, TypeError, RecursionError):
        return set()  # It is damaged, so which files are its own is unknown.
    return {name for name in names if _is_inside(directory, (directory / name).parent)}


def _is_inside(directory: Path, path: Path) -> bool:
    return Path(os.path.realpath(path)).is_relative_to(os.path.realpath(directory))


def _write_partial(directory: Path, data: bytes) -> Path:
    path = directory / _PARTIAL
    path.unlink(missing_ok=True)
    with path.open("xb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
    return path


def _sync(directory: Path) -> None:
    descriptor = os.open(directory, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextlib.contextmanager
def reading(directory: Path) -> Iterator[Reader]:
    if not (directory / MANIFEST).is_file():
        raise FileNotFoundError(f"{directory} is not a saved model: it has no {MANIFEST}.")
    with _locked(directory, fcntl.LOCK_SH):
        yield Reader(directory)


class Reader:
    """Hands out a model's files, each only once its name and its checksum have been checked."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        limits.check_file_size(directory / MANIFEST, limits.LARGEST_MANIFEST)
        try:
            self.manifest = manifest = json.loads((directory / MANIFEST).read_bytes())
        except (ValueError, RecursionError) as error:
            raise self.damaged(MANIFEST, f"it is not JSON ({error})") from None
        if not isinstance(manifest, dict) or manifest.get("format") != FORMAT:
            raise self.damaged(MANIFEST, "it is not the manifest of a tfc model")
        if (version := manifest.get("version")) != VERSION:
            raise UnimplementedError(
                f"{directory / MANIFEST} has format version {version!r}, written by "
                f"{manifest.get('producer')}. tfc {tfc.__version__} reads version {VERSION}: "
                "load it with a newer tfc."
            )
        if manifest.get("checksum") != manifest_checksum(manifest):
            raise self.damaged(MANIFEST, "it does not match its checksum")

    def damaged(self, name: str, cause: str) -> DataLossError:
        return DataLossError(f"{self.directory / name} is damaged: {cause}.")

    def map(self, name: str) -> mmap.mmap:
        """The file's bytes. Writing to them changes only this process's copy."""
        if not _FILE_NAME.fullmatch(name) or name not in self.manifest["files"]:
            raise self.damaged(MANIFEST, f"{name!r} cannot be a file of this model")
        path = self.directory / name
        if not _is_inside(self.directory, path):
            raise self.damaged(name, "it is a link to somewhere outside the model's directory")
        if not path.is_file() or not path.stat().st_size:
            raise self.damaged(name, "it is missing or empty")
        with path.open("rb") as file:
            data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)
        if _digest(data) != self.manifest["files"][name]:
            raise self.damaged(name, "it does not match its checksum")
        return data
