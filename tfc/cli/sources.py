"""Reads a command's SOURCE: a saved model, `file.py:object`, or IR text."""

from __future__ import annotations

import contextlib
import importlib.util
import os
import sys
import traceback
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from tfc import saved_model
from tfc.cli.ir_files import read_functions
from tfc.codegen.description import describe_tensors
from tfc.frontend.context import _PACKAGE
from tfc.frontend.functions.concrete import ConcreteFunction
from tfc.frontend.state.module import Module
from tfc.frontend.tensors.tensor import Tensor
from tfc.ir.graph import Function, Region
from tfc.ir.types import TensorType
from tfc.saved_model import tracking
from tfc.saved_model.signatures import (
    DEFAULT_SERVING_SIGNATURE_DEF_KEY,
    NotASignatureError,
    as_signature,
    signatures_of,
)
from tfc.saved_model.tensorflow.recognition import tensorflow_directory


@dataclass(frozen=True)
class Signature:
    """`function` takes the inputs and then the captures. Inputs and outputs are in name order."""

    function: Function
    inputs: Sequence[str]
    outputs: Sequence[str]
    captures: Sequence[Tensor] = ()

    def describe(self) -> dict[str, Any]:
        return {
            "inputs": describe_tensors(self.inputs, self.function.parameters),
            "outputs": describe_tensors(self.outputs, self.function.results),
        }


def read_source(source: str, chosen: Sequence[str] = ()) -> dict[str, Signature]:
    """Its signatures, by name. If some are `chosen`, the others may be left out."""
    file, colon, name = source.rpartition(":")
    if directory := tensorflow_directory(Path(source)):
        from tfc.saved_model.tensorflow.loading import load_tensorflow_model

        return _of_object(load_tensorflow_model(directory, required=chosen))
    if os.path.isdir(source):
        return _of_object(saved_model.load(source))
    if colon and file.endswith(".py"):
        return _of_python(Path(file), name)
    if source.endswith(".py"):
        raise click.ClickException(f"Say what to take from {source}, as in {source}:model.")
    functions = read_functions(Path(source))
    if len(functions) == 1:
        return {DEFAULT_SERVING_SIGNATURE_DEF_KEY: _of_function(functions[0])}
    if len({function.name for function in functions}) < len(functions):
        raise click.ClickException(f"Two functions of {source} have the same name.")
    return {function.name: _of_function(function) for function in functions}


def _of_object(root: Any) -> dict[str, Signature]:
    """Where none was declared, each function that could be a signature is one."""
    found = signatures_of(root)
    if not found and isinstance(root, Module):
        for name, item in tracking.attributes_of(root).items():
            with contextlib.suppress(NotASignatureError):
                key = DEFAULT_SERVING_SIGNATURE_DEF_KEY if name == "__call__" else name
                found[key] = as_signature(item)
    elif not found:
        with contextlib.suppress(NotASignatureError):
            found[DEFAULT_SERVING_SIGNATURE_DEF_KEY] = as_signature(root)
    return {name: _of_concrete(concrete) for name, concrete in found.items()}


def _of_concrete(concrete: ConcreteFunction) -> Signature:
    inputs, outputs = list(concrete.function_type.parameters), concrete.function_type.output.keys
    return Signature(concrete._function, inputs, outputs, concrete.captured_inputs)


def _of_python(path: Path, name: str) -> dict[str, Signature]:
    path.stat()  # A missing file is not an error in the file.
    with _blaming(path):
        item: Any = _run(path)
        for part in name.split("."):
            if not hasattr(item, part):
                raise click.ClickException(f"{path} defines no `{name}`.")
            item = getattr(item, part)
        if not isinstance(item, Module):
            if not tracking.holds_tracked(item):
                raise click.ClickException(
                    f"`{name}` in {path} is a {type(item).__name__}. It must be an instance of "
                    "tf.Module, a tf.function, a concrete function, or a dict of functions."
                )
            return {key: _of_concrete(each) for key, each in signatures_of(None, item).items()}
        tracking.trace_declared_functions(item)
        return _of_object(item)


def _run(path: Path) -> Any:
    """As an import would, so that the file's `if __name__ == "__main__"` block does not run."""
    name = path.stem if path.stem not in sys.modules else f"_tfc_source_{path.stem}"
    specification = importlib.util.spec_from_file_location(name, path.absolute())
    assert specification and specification.loader
    sys.modules[name] = module = importlib.util.module_from_spec(specification)
    sys.path.insert(0, str(path.absolute().parent))
    specification.loader.exec_module(module)
    return module


@contextlib.contextmanager
def _blaming(path: Path) -> Iterator[None]:
    """Runs the user's code. What it prints stays out of the command's own output."""
    try:
        with contextlib.redirect_stdout(sys.stderr):
            yield
    except click.ClickException:
        raise
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        own = [x for x in frames if Path(x.filename).is_relative_to(path.absolute().parent)]
        own = [frame for frame in own if not frame.filename.startswith(_PACKAGE)]
        place = f"{own[-1].filename}:{own[-1].lineno}" if own else path
        raise click.ClickException(f"{place}: {type(error).__name__}: {error}") from None


def _of_function(function: Function) -> Signature:
    for value in (*function.parameters, *function.results):
        if not isinstance(value.type, TensorType):
            raise click.ClickException(
                f"@{function.name} must take and return only tensors. IR text holds no first "
                "values for variables: compile the saved model."
            )
    names = [each.name or f"input_{at}" for at, each in enumerate(function.parameters)]
    inputs = dict(zip(names, function.parameters, strict=True))
    if len(inputs) < len(names):
        raise click.ClickException(f"Two parameters of @{function.name} have the same name.")
    outputs = {f"output_{at}": result for at, result in enumerate(function.results)}
    body = Region(
        [inputs[name] for name in sorted(inputs)],
        function.body.ops,
        [outputs[name] for name in sorted(outputs)],
        function.body.defines,
    )
    return Signature(Function(function.name, body), sorted(inputs), sorted(outputs))
