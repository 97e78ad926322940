"""Opens a shared library as it is on disk now, which `dlopen` alone does not promise."""

from __future__ import annotations

import ctypes
import os
import struct
import threading

from tfc.runtime.errors import DataLossError, FailedPreconditionError

_ELF_64_LITTLE_ENDIAN = b"\x7fELF\x02\x01"
_SHARED_OBJECT = 3

_lock = threading.Lock()
_versions: dict[str, list[tuple[int, int]]] = {}  # For each path, the files that have been there.


def open_library(path: str) -> ctypes.CDLL:
    path = os.path.abspath(path)
    status = os.stat(path)
    _require_whole_library(path, status.st_size)
    with _lock:
        versions = _versions.setdefault(path, [])
        if (version := (status.st_dev, status.st_ino)) not in versions:
            versions.append(version)
    # `dlopen` answers a path that it has seen with the old library, so spell the path anew.
    directory, name = os.path.split(path)
    return ctypes.CDLL(os.path.join(directory, *["."] * versions.index(version), name))


def _require_whole_library(path: str, size: int) -> None:
    """`dlopen` maps a truncated file without complaint, and the process then dies of SIGBUS."""
    with open(path, "rb") as file:
        header = file.read(64).ljust(64, b"\0")
    is_elf = header.startswith(_ELF_64_LITTLE_ENDIAN)
    kind, sections, entry_size, count = struct.unpack("<16xH22xQ10xHH2x", header)
    if header.startswith(b"!<arch>") or (is_elf and kind != _SHARED_OBJECT):
        raise FailedPreconditionError(
            f"{path} is for a C linker. To load a model, compile it to a .so file."
        )
    if is_elf and sections + entry_size * count > size:
        raise DataLossError(f"{path} is damaged: it is truncated.")
