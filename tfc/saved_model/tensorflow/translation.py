"""Traces a TensorFlow function, by applying a rule to each of its nodes. Calls are inlined."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

import tfc as tf
from tfc.frontend.context import scoped
from tfc.frontend.tensors.tensor import EagerTensor, Tensor
from tfc.ir.graph import Location
from tfc.ir.known import LARGEST_KNOWN
from tfc.runtime.errors import InternalError, OpError
from tfc.saved_model.tensorflow import schema, values
from tfc.saved_model.tensorflow.graphs import Graph, Library, Node
from tfc.saved_model.tensorflow.rules import RULES
from tfc.saved_model.tensorflow.rules.registry import is_plain, ranked
from tfc.saved_model.tensorflow.wire import MalformedError


class TranslationError(Exception):
    """A rule refused its operands. The message names the node."""


class Callee:
    """What a rule gets for an attribute that names a function."""

    def __init__(self, translator: Translator, graph: Graph) -> None:
        self._translator, self._graph = translator, graph
        self.forwards = graph.forwards

    def __call__(self, arguments: Sequence[Any]) -> list[Any]:
        return self._translator.call(self._graph, arguments)


class Translator:
    def __init__(self, library: Library) -> None:
        self.library = library
        # Every trace shares one copy of a constant.
        self._constants: dict[schema.TensorProto, np.ndarray | Tensor] = {}

    def call(self, graph: Graph, arguments: Sequence[Any]) -> list[Any]:
        if len(arguments) != len(graph.parameters):
            raise MalformedError(f"{graph.name} is called with {len(arguments)} arguments")
        known = dict(zip(graph.parameters, arguments, strict=True))
        for node in graph.nodes:
            inputs, label = [known[name] for name in node.inputs], f"{node.op} at {node.name}"
            try:
                with scoped(location=Location(op=label)):
                    results = self._apply(node, inputs)
            except InternalError:
                raise
            except (ValueError, TypeError, NotImplementedError, OpError) as error:
                raise TranslationError(f"{label} in {graph.name}: {error}") from None
            known.update(zip(node.outputs(), results, strict=True))
        return [known[name] for name in graph.results]

    def _apply(self, node: Node, inputs: list[Any]) -> list[Any]:
        if node.op in self.library:
            return self.call(self.library[node.op], inputs)
        rule, remaining = RULES[node.op], iter(inputs)
        operands = [
            list(itertools.islice(remaining, len(node.types_of(each))))
            if isinstance(each, list)
            else next(remaining, None)
            for each in node.definition.inputs
        ]
        names = [name for name in rule.parameters[len(operands) :] if name in node.attributes]
        results = rule.translate(*operands, **{x: self._attribute(node, x) for x in names})
        if not node.definition.outputs:
            return []
        return self._checked(
            node, list(results) if isinstance(results, list | tuple) else [results]
        )

    def _checked(self, node: Node, results: list[Any]) -> list[Any]:
        """Results have the dtypes that the op declares, and any rank that TensorFlow inferred."""
        for result, number in zip(results, node.outputs().values(), strict=True):
            if is_plain(result) and result.dtype is not values.DTYPES.get(number):
                raise TypeError(f"its result would be {result.dtype.name}, unlike TensorFlow's")
        if "_output_shapes" not in node.attributes:
            return results
        shapes = self._attribute(node, "_output_shapes")
        return list(map(ranked, results, shapes)) if len(shapes) == len(results) else results

    def _attribute(self, node: Node, name: str) -> Any:
        kind, content = node.attributes[name]
        if isinstance(content, list):
            return [self._converted(kind, item) for item in content]
        return self._converted(kind, content)

    def _converted(self, kind: str, content: Any) -> Any:
        match kind:
            case "type":
                return values.dtype_of(content)
            case "shape":
                return values.shape_of(content)
            case "tensor":
                return self.constant(content)
            case "func":
                return Callee(self, self.library[content.name])
        return content

    def constant(self, message: schema.TensorProto) -> Tensor:
        if message not in self._constants:
            array = values.array_of(message)
            is_repeated = array.size > LARGEST_KNOWN and not any(array.strides)
            self._constants[message] = array if is_repeated else EagerTensor(array.copy())
        found = self._constants[message]
        if isinstance(found, Tensor):
            return found
        return tf.fill(found.shape, EagerTensor(np.array(found.flat[0], found.dtype)))
