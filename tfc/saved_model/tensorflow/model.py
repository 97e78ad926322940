"""The files of one SavedModel, and the variables and functions that they describe."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import tfc as tf
from tfc.frontend import nest
from tfc.frontend.context import init_scope
from tfc.frontend.functions.concrete import ConcreteFunction
from tfc.frontend.state.variable import Variable
from tfc.frontend.tensors.tensor import EagerTensor, OpaqueTensor, Tensor
from tfc.frontend.trace_types.specs import TensorSpec
from tfc.ir import limits
from tfc.ir.types import ReferenceType
from tfc.ir.values import Cell
from tfc.runtime.errors import InvalidArgumentError, ResourceExhaustedError, UnimplementedError
from tfc.saved_model.directory import TENSORFLOW_GRAPH
from tfc.saved_model.tensorflow import schema, values
from tfc.saved_model.tensorflow.checkpoint import Checkpoint, damaged
from tfc.saved_model.tensorflow.graphs import Library
from tfc.saved_model.tensorflow.rules.state import Resource
from tfc.saved_model.tensorflow.survey import Gaps, describe, survey
from tfc.saved_model.tensorflow.translation import TranslationError, Translator
from tfc.saved_model.tensorflow.values import UnsupportedError, structure_of
from tfc.saved_model.tensorflow.wire import MalformedError

# What a graph that contradicts itself causes, wherever it is first relied on.
_MALFORMED = (LookupError, TypeError, ValueError, AttributeError, ArithmeticError, RecursionError)


class Model:
    """Objects are known by their numbers in `objects`, and functions by their names."""

    def __init__(self, directory: Path, tags: set[str] | None) -> None:
        self.directory = directory
        limits.check_file_size(directory / TENSORFLOW_GRAPH, limits.LARGEST_GRAPH_FILE)
        data = (directory / TENSORFLOW_GRAPH).read_bytes()
        with self.reading():
            self._meta_graph = self._choose(schema.SavedModel(data).meta_graphs, tags)
            self.objects = dict(enumerate(self._meta_graph.object_graph_def.nodes))
            self.traces = self._meta_graph.object_graph_def.concrete_functions
            self._library = Library(self._meta_graph)
        self._translator = Translator(self._library)
        self._checkpoint = Checkpoint(directory)
        self._variables: dict[int, Variable] = {}
        self._translated: dict[Any, ConcreteFunction] = {}

    @contextlib.contextmanager
    def reading(self) -> Iterator[None]:
        """Messages are decoded on demand, so damage may come to light at any step."""
        try:
            with init_scope(), limits.deep_recursion():
                yield
        except MalformedError as error:
            raise damaged(self.directory / TENSORFLOW_GRAPH, error) from None
        except TranslationError as error:
            raise InvalidArgumentError(f"tfc cannot import {self.directory}: {error}") from None
        except UnsupportedError as error:
            raise UnimplementedError(f"{self.directory} uses {error}, which tfc lacks.") from None
        except MemoryError:
            message = f"{self.directory} describes more than fits in memory. It may be damaged."
            raise ResourceExhaustedError(message) from None
        except _MALFORMED as error:
            raise damaged(
                self.directory / TENSORFLOW_GRAPH, f"it is malformed ({error!r})"
            ) from error

    def _choose(self, graphs: list[Any], tags: set[str] | None) -> schema.MetaGraphDef:
        if not graphs:
            raise MalformedError("it holds no graph")
        if not graphs[0].object_graph_def:
            raise UnimplementedError(
                f"{self.directory} is a TensorFlow 1 SavedModel, made from a Session or an "
                "Estimator. tfc reads those of TensorFlow 2. If its variables are resource "
                "variables, TensorFlow 2 can convert it:\n"
                f"  model = tf.saved_model.load({str(self.directory)!r})\n"
                "  tf.saved_model.save(model, 'converted', signatures=model.signatures)"
            )
        own = graphs[0].meta_info_def.tags  # TensorFlow 2 writes one graph.
        if tags not in (None, set(own)):
            raise InvalidArgumentError(f"{self.directory} has the tags {own}, not {sorted(tags)}.")
        return graphs[0]

    def variable(self, number: int) -> Variable:
        if number not in self._variables:
            saved = self.objects[number].variable
            spec = TensorSpec(values.shape_of(saved.shape), values.dtype_of(saved.dtype))
            array = self._checkpoint.value_of(number)
            if array is None or not spec.is_compatible_with(value := EagerTensor(array)):
                raise damaged(
                    self.directory / "variables",
                    f"it has no {spec.dtype.name} value of shape {spec.shape} for the variable "
                    f"{saved.name!r}, so it may belong to another model",
                )
            handle = OpaqueTensor(Cell(array), ReferenceType(value.type))
            name = f"{saved.name or 'Variable'}:0"
            self._variables[number] = Variable._from_handle(handle, saved.trainable, name)
        return self._variables[number]

    @functools.cached_property
    def _constants(self) -> dict[str, schema.NodeDef]:
        return {node.name: node for node in self._meta_graph.graph_def.node}

    def _captured(self, number: int) -> Resource | Tensor:
        if self.objects[number].variable:
            return Resource(self.variable(number))
        node = self._constants[self.objects[number].constant.operation]
        return self._translator.constant(node.attr["value"].tensor)

    def gaps(self, name: str) -> Gaps:
        """All that keeps a function from being translated."""
        found, trace = survey(self._library, name), self.traces[name]
        for structure in (trace.canonicalized_input_signature, trace.output_signature):
            try:
                structure_of(structure)
            except UnsupportedError as error:
                found.setdefault(str(error), []).append(f"the signature of {name}")
        for captured in map(self.objects.__getitem__, trace.bound_inputs):
            if not (captured.variable or captured.constant):
                what = "an asset file" if captured.asset else "a lookup table or another resource"
                found.setdefault(what, []).append(f"the captures of {name}")
        return found

    def refusal(self, gaps: dict[str, Gaps]) -> str:
        return (
            f"{self.directory} uses what tfc does not support:\n{describe(gaps)}\n"
            "Export the model without those parts, and run them outside it. "
            "docs/tensorflow-models.md lists what is supported."
        )

    def translate(self, name: str, label: str, by_keyword: bool = False) -> ConcreteFunction:
        """A function of flat tensors, from one that has no gaps."""
        trace, graph = self.traces[name], self._library[name]
        args, kwargs = structure_of(trace.canonicalized_input_signature)
        if by_keyword:
            kwargs = {key: TensorSpec.from_spec(spec, key) for key, spec in kwargs.items()}
        specs = _specs_in((args, kwargs))
        output = structure_of(trace.output_signature)

        def run(*tensors: Tensor) -> Any:
            captured = map(self._captured, trace.bound_inputs)
            results = self._translator.call(graph, [*tensors, *captured])
            if len(results) != len(_specs_in(output)):
                raise MalformedError(f"{name} has other results than it declares")
            flat = iter(results)
            return nest.map_structure(
                lambda x: next(flat) if isinstance(x, TensorSpec) else x, output
            )

        # Keras exports one function under two names, which should be compiled only once.
        key = graph.content, tuple(trace.bound_inputs), repr((specs, output))
        if key not in self._translated:
            run.__name__ = run.__qualname__ = label
            self._translated[key] = tf.function(run, autograph=False).get_concrete_function(*specs)
        return self._translated[key]


def _specs_in(structure: Any) -> list[TensorSpec]:
    return [leaf for leaf in nest.flatten(structure) if isinstance(leaf, TensorSpec)]
