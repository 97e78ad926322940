"""Opens a shared library as it is on disk now, which `dlopen` alone does not promise."""

from __future__ import annotations

import ctypes
import mmap
import os
import struct
import sys
import threading
from typing import Any

from tfc.runtime.errors import DataLossError, FailedPreconditionError

_ELF_64_LITTLE_ENDIAN = b"\x7fELF\x02\x01"
_SHARED_OBJECT = 3
_ARCHITECTURES = {"arm64": "aarch64", "amd64": "x86_64"}

_lock = threading.RLock()
_libraries: dict[Any, Library] = {}  # By the version of the file, or the digest of the bytes.
_inodes: set[tuple[int, int]] = set()


class Library:
    """Code that stays mapped for good, and the bytes that it came from. It pickles as those."""

    def __init__(self, path: str) -> None:
        with open(path, "rb") as file:
            self._size = os.fstat(file.fileno()).st_size
            self._contents = _map(file.fileno(), self._size)
        # `dlopen` answers a path that it has seen with the old library, so spell the path anew.
        directory, name = os.path.split(os.path.abspath(path))
        unique = "".join("./" if bit == "1" else "/" for bit in f"{len(_libraries):b}")
        self.functions = ctypes.CDLL(f"{directory}/{unique}{name}")

    def __reduce__(self) -> tuple[Any, ...]:
        contents = (ctypes.c_char * self._size).from_address(self._contents).raw
        return library_from_bytes, (contents,)


def _map(descriptor: int, size: int) -> int:
    """Python's own `mmap` would hold a file descriptor for each library."""
    pointer, number = ctypes.c_ssize_t, ctypes.c_int
    types = pointer, pointer, ctypes.c_size_t, number, number, number, ctypes.c_int64
    function = ctypes.CFUNCTYPE(*types, use_errno=True)(("mmap", ctypes.CDLL(None)))
    address = function(0, size, mmap.PROT_READ, mmap.MAP_PRIVATE, descriptor, 0)
    if address == -1:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return address


def open_library(path: str) -> Library:
    status = os.stat(path)
    _require_whole_library(path, status.st_size)
    inode = status.st_dev, status.st_ino
    version = inode, status.st_size, status.st_mtime_ns
    with _lock:
        if version not in _libraries:
            if inode in _inodes:  # Overwritten in place, so `dlopen` takes it for the old one.
                with open(path, "rb") as file:
                    return library_from_bytes(file.read())
            _libraries[version] = Library(path)
            _inodes.add(inode)
        return _libraries[version]


def library_from_bytes(contents: bytes) -> Library:
    """Equal bytes are loaded once, however many tasks bring them."""
    import hashlib  # Not at the top: a process that only loads a file starts sooner without.
    import tempfile

    digest = hashlib.sha256(contents).digest()
    with _lock:
        if digest not in _libraries:
            with tempfile.NamedTemporaryFile(prefix="tfc-", suffix=".so") as file:
                file.write(contents)
                file.flush()
                _libraries[digest] = Library(file.name)
        return _libraries[digest]


def require_this_platform(what: str, triple: str) -> None:
    """`dlopen` would say that a library for another architecture does not exist."""
    machine, wanted = os.uname().machine.lower(), triple.split("-")[0]
    if wanted == "wasm32":
        raise FailedPreconditionError(
            f"{what} is WebAssembly, which runs in a browser or under Node. To load the model "
            "here, compile it to a .so file."
        )
    is_same = _ARCHITECTURES.get(machine, machine) == _ARCHITECTURES.get(wanted, wanted)
    if not is_same or ("apple" in triple) != (sys.platform == "darwin"):
        raise FailedPreconditionError(
            f"{what} was compiled for {triple}, and this machine is {machine} {sys.platform}. "
            "Compile it again with this machine's --target."
        )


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
