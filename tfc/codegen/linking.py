"""Turns object code into a shared library or an archive, with the system's own tools."""

from __future__ import annotations

import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

_IS_APPLE = sys.platform == "darwin"
SHARED_SUFFIXES = (".so", ".dylib") if _IS_APPLE else (".so",)
SUFFIXES = (*SHARED_SUFFIXES, ".a", ".o")

# An undefined symbol must fail now, not when some program loads the library. With -Bsymbolic, no
# other library's symbol can take the place of one of ours.
_ELF_FLAGS = ("-shared", "-Wl,-z,defs,-z,noexecstack,-Bsymbolic,--as-needed", "-static-libgcc")


class LinkError(OSError):
    """The system's compiler or archiver is missing, or failed."""


def link(object_code: bytes, suffix: str, name: str) -> bytes:
    """The contents of a file with one of `SUFFIXES`. `name`, a C identifier, names its member."""
    if suffix == ".o":
        return object_code
    source, result = f"{name}.o", f"{name}{suffix}"
    if suffix == ".a":
        command = [*_tool("AR", "ar"), "rcs" if _IS_APPLE else "rcsD", result, source]
    else:
        flags = ("-dynamiclib",) if _IS_APPLE else _ELF_FLAGS
        command = [*_tool("CC", "cc"), *flags, "-o", result, source, "-lm", "-lpthread"]
    # The tools see no path of the user's, so the result does not depend on where it goes.
    with tempfile.TemporaryDirectory(prefix="tfc-") as scratch:
        Path(scratch, source).write_bytes(object_code)
        try:
            finished = subprocess.run(
                command, cwd=scratch, capture_output=True, text=True, errors="replace"
            )
        except OSError as error:
            raise LinkError(
                f"A {suffix} file needs `{command[0]}`, which could not be run: {error.strerror}. "
                "Install a C compiler or set CC and AR, or write a .o file and link it elsewhere."
            ) from None
        if finished.returncode or not Path(scratch, result).exists():
            raise LinkError(f"`{shlex.join(command)}` failed:\n{finished.stderr.strip()}")
        return Path(scratch, result).read_bytes()


def _tool(variable: str, default: str) -> list[str]:
    program, *arguments = shlex.split(os.environ.get(variable, "")) or [default]
    return [os.path.abspath(program) if os.sep in program else program, *arguments]
