"""Takes the measurements of `tfc bench`, on the code that `tfc compile` would make."""

from __future__ import annotations

import functools
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import click
import numpy as np

from tfc.cli.inputs import read_inputs
from tfc.cli.inputs.fitting import Wanted
from tfc.cli.outputs import array_text
from tfc.cli.run import from_library, read_signature
from tfc.cli.show import is_binary
from tfc.cli.specialization import Shapes, specialize
from tfc.codegen.jit.executable import Executable, Parameter, entry_point
from tfc.codegen.jit.profile import KernelProfile, profile
from tfc.frontend.functions.execution import WRAPPERS
from tfc.frontend.tensors.tensor import eager
from tfc.ir.graph import Function
from tfc.ir.values import Cell
from tfc.runtime.errors import OpError

_SHORTEST_SAMPLE = 1e-4  # In seconds. Quicker calls are timed in batches, to hide the clock's cost.
_FEWEST_SAMPLES = 3


def measure(
    source: str, signature: str | None, shapes: Shapes, dynamic: bool, seconds: float, **given: Any
) -> dict[str, Any]:
    """The report, as `--json` prints it."""
    if is_binary(source):
        name, described, _, call = from_library(source, signature)
    else:
        name, traced = read_signature(source, signature)
        described = traced.describe()["inputs"]
    inputs = {each["name"]: Wanted(**each) for each in described}
    arrays = read_inputs(described, **given)
    made_up = [each for each in inputs if each not in arrays]
    arrays = _completed(arrays, inputs, shapes)
    report: dict[str, Any] = {
        "signature": name,
        "inputs": [
            {"name": key, "type": array_text(x), "made_up": key in made_up}
            for key, x in arrays.items()
        ],
    }
    try:
        if is_binary(source):
            return report | {"latency": _latency(functools.partial(call, **arrays), seconds)}
        ranks = {key: (None,) * array.ndim for key, array in arrays.items()}
        specialized = specialize({name: traced}, ranks if dynamic else {**ranks, **shapes})
        state = [Cell(specialized.state[at].copy()) for at in specialized.variables[name]]
        function = specialized.signatures[name].function
        return report | _of_function(function, [*arrays.values(), *state], seconds)
    except OpError as error:
        if not made_up:
            raise
        raise click.ClickException(
            f"{error.message}\nThe inputs {made_up} were made up. Give --input or --shape."
        ) from None


def _completed(
    arrays: Mapping[str, np.ndarray], inputs: Mapping[str, Wanted], shapes: Shapes
) -> dict[str, np.ndarray]:
    """Every input, in order."""
    for name in shapes.keys() - inputs.keys():
        raise click.ClickException(f"--shape names {name!r}, but the inputs are {list(inputs)}.")
    completed = {}
    for name, wanted in inputs.items():
        pattern = shapes.get(name, wanted.shape)
        array = arrays[name] if name in arrays else _made_up(wanted, pattern)
        if not wanted.takes(array.shape):
            raise click.ClickException(f"--shape gives {list(array.shape)}, but {wanted}.")
        if not wanted._replace(shape=pattern).takes(array.shape):
            raise click.ClickException(f"{name!r} is {array_text(array)}, unlike its --shape.")
        completed[name] = array
    return completed


def _made_up(wanted: Wanted, pattern: Sequence[int | None] | None) -> np.ndarray:
    """Integers are 1, which is safe as an index, a mask, a count and a divisor."""
    if pattern is None or wanted.dtype == "variant":
        raise click.ClickException(
            f"No value can be made up, because {wanted}. Give --input, or --shape "
            f"{wanted.name}=1,128."
        )
    declared = [*(wanted.shape or ()), *[None] * len(pattern)]
    pairs = zip(pattern, declared, strict=False)
    shape = [next(size for size in (*pair, 1) if size is not None) for pair in pairs]
    try:
        if wanted.dtype.startswith("float"):
            return np.asarray(np.random.default_rng(0).standard_normal(shape), wanted.dtype)
        if wanted.dtype == "string":
            return np.full(shape, b"some text", object)
        return np.ones(shape, wanted.dtype)
    except (MemoryError, ValueError):
        raise click.ClickException(
            f"An input of the shape {shape} does not fit in memory."
        ) from None


def _of_function(function: Function, arguments: list[Any], seconds: float) -> dict[str, Any]:
    start = time.perf_counter()
    executable = Executable(function)
    compile_seconds = time.perf_counter() - start
    call: Callable[[], Any] = functools.partial(executable.call, arguments)
    if executable.has_entry_point:  # The way in which a tf.function is called.
        entry = entry_point([executable.plan([Parameter()] * len(arguments), WRAPPERS)])
        direct = functools.partial(entry, *map(eager, arguments, executable.parameters))
        call = call if direct() is NotImplemented else direct
    latency = _latency(call, seconds)
    kernels = sorted(profile(function, arguments, seconds), key=lambda each: -each.seconds)
    total = sum(each.seconds for each in kernels)
    return {
        "compile_seconds": compile_seconds,
        "latency": latency,
        "kernels": [_describe(each, total) for each in kernels],
    }


def _latency(call: Callable[[], Any], seconds: float) -> dict[str, Any]:
    def sample(repeats: int) -> float:
        start = time.perf_counter()
        for _ in range(repeats):
            call()
        return (time.perf_counter() - start) / repeats

    call()
    repeats = 1
    while sample(repeats) * repeats < _SHORTEST_SAMPLE:
        repeats *= 2
    samples: list[float] = []
    deadline = time.perf_counter() + seconds
    while len(samples) < _FEWEST_SAMPLES or time.perf_counter() < deadline:
        samples.append(sample(repeats))
    best, median, slow = np.percentile(samples, [0, 50, 90]).tolist()
    return {"calls": len(samples) * repeats, "best": best, "median": median, "p90": slow}


def _describe(kernel: KernelProfile, total: float) -> dict[str, Any]:
    """Its ops and lines come with the costliest first."""

    def weight(op: Any) -> tuple[bool, int]:
        does_sums = not (op.primitive.elementwise or op.primitive.moves_data)
        return does_sums, op.primitive.cost * op.primitive.elementwise

    ops = sorted(kernel.ops, key=weight)[::-1]
    places = dict.fromkeys(op.location[:2] for op in ops if op.location.file)
    result = kernel.ops[-1].results[0].type
    return {
        "lines": [{"file": file, "line": line} for file, line in places],
        "ops": list(dict.fromkeys(op.location.op or op.primitive.name for op in ops)),
        "result": {
            "dtype": result.dtype.name,
            "shape": [size if isinstance(size, int) else None for size in result.shape],
        },
        "calls": kernel.calls,
        "seconds": kernel.seconds,
        "share": kernel.seconds / total if total else 0.0,
        "operations": kernel.operations,
        "bytes": kernel.bytes,
        "gflops": kernel.operations / kernel.seconds / 1e9 if kernel.seconds else 0.0,
        "gbytes_per_second": kernel.bytes / kernel.seconds / 1e9 if kernel.seconds else 0.0,
    }
