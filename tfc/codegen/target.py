"""What the code generator needs to know about a CPU."""

from __future__ import annotations

import functools
from dataclasses import dataclass

import llvmlite.binding as llvm

from tfc.ir.dtypes import DType

# For each name that `--cpu` takes on x86-64: the bytes in a vector, and how many vectors there are.
_X86_LEVELS = {
    "x86-64": (16, 16),
    "x86-64-v2": (16, 16),
    "x86-64-v3": (32, 16),
    "x86-64-v4": (64, 32),
}
_X86_ALIASES = {"baseline": "x86-64", "avx2": "x86-64-v3", "avx512": "x86-64-v4"}


@dataclass(frozen=True)
class Target:
    triple: str
    cpu: str
    features: str
    vector_bytes: int
    registers: int
    has_fma: bool

    @property
    def is_x86(self) -> bool:
        return self.triple.startswith("x86_64")

    def lanes(self, dtype: DType) -> int:
        return self.vector_bytes // dtype.size

    @staticmethod
    @functools.cache
    def host() -> Target:
        triple, cpu = llvm.get_process_triple(), llvm.get_host_cpu_name()
        features = llvm.get_host_cpu_features()
        if not triple.startswith("x86_64"):
            return Target(triple, cpu, features.flatten(), 16, 32, True)
        has_avx512 = all(features.get(f"avx512{part}") for part in ("f", "bw", "dq", "vl"))
        level = "x86-64-v4" if has_avx512 else "x86-64-v3" if features.get("avx2") else "x86-64"
        return Target(triple, cpu, features.flatten(), *_X86_LEVELS[level], bool(features["fma"]))

    @staticmethod
    def named(cpu: str) -> Target:
        """A CPU of the host's architecture: "native", "baseline", or a level of x86-64."""
        host = Target.host()
        if cpu == "native":
            return host
        if not host.is_x86:
            if cpu in ("baseline", "generic"):
                return Target(host.triple, "generic", "", 16, 32, True)
            raise ValueError(f"{cpu!r} is not a known CPU. Use native or baseline.")
        level = _X86_ALIASES.get(cpu, cpu)
        if level not in _X86_LEVELS:
            names = ", ".join(["native", *_X86_ALIASES, *_X86_LEVELS])
            raise ValueError(f"{cpu!r} is not a known CPU. Use one of {names}.")
        vector_bytes, registers = _X86_LEVELS[level]
        return Target(host.triple, level, "", vector_bytes, registers, vector_bytes > 16)
