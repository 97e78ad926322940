"""A model's library of functions, each as a list of nodes in an order in which they can run."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from typing import Any

from tfc.saved_model.tensorflow import schema
from tfc.saved_model.tensorflow.definitions import (
    Argument,
    Definition,
    definition_of_call,
    definitions,
    unpack,
)
from tfc.saved_model.tensorflow.wire import MalformedError


def listed(content: Any) -> list[Any]:
    return content if isinstance(content, list) else [content]


class Node:
    """One op of a function. Its attributes include those that have their default."""

    def __init__(self, message: schema.NodeDef, definition: Definition) -> None:
        self.name, self.op, self.definition = message.name, message.op, definition
        self.inputs = [name for name in message.input if not name.startswith("^")]
        self.attributes = {name: each for name, each in definition.attributes.items() if each}
        self.attributes |= {name: unpack(each) for name, each in message.attr.items()}

    def types_of(self, argument: Argument) -> list[int]:
        """One dtype number for each tensor of an input or an output."""
        match argument:
            case [count, dtype]:
                return self.types_of(dtype) * self.attributes[count][1]
            case [str(name)] | str(name):
                return listed(self.attributes[name][1])
        return listed(argument)

    def outputs(self) -> dict[str, int]:
        """The dtype number of each result, by the name that other nodes know it by."""
        return {
            f"{self.name}:{output}:{position}": dtype
            for output, argument in self.definition.outputs.items()
            for position, dtype in enumerate(self.types_of(argument))
        }

    def callees(self) -> Iterator[str]:
        for kind, content in self.attributes.values():
            if kind == "func":
                yield from (function.name for function in listed(content))


def _producer(reference: str) -> str:
    """A reference is `parameter`, `node:output:position`, or `^node` for order alone."""
    return reference.removeprefix("^").partition(":")[0]


class Graph:
    """One function."""

    def __init__(self, message: schema.FunctionDef, library: Library) -> None:
        self.name = message.signature.name
        self.parameters = [each.name for each in message.signature.input_arg]
        self.results = [message.ret[each.name] for each in message.signature.output_arg]
        self._messages = {node.name: node for node in message.node_def}
        self.nodes = [
            Node(node, library.definition(node.op))
            for node in self._in_order([*message.control_ret.values(), *self.results])
        ]

    def _in_order(self, roots: list[str]) -> list[schema.NodeDef]:
        """The nodes that results and effects need: as the file has them, but inputs first."""
        needed = self._inputs_first(roots)
        return list(self._inputs_first([x for x in self._messages if x in needed]).values())

    def _inputs_first(self, roots: list[str]) -> dict[str, schema.NodeDef]:
        done: dict[str, schema.NodeDef] = {}
        entered = set(self.parameters)
        pending = [(_producer(root), False) for root in reversed(roots)]
        while pending:
            name, is_ready = pending.pop()
            if is_ready:
                done[name] = self._messages[name]
            elif name not in entered:
                if name not in self._messages:
                    raise MalformedError(f"the function {self.name} has no node {name}")
                entered.add(name)
                pending.append((name, True))
                pending += [(_producer(x), False) for x in reversed(self._messages[name].input)]
        return done

    def forwards(self, position: int) -> bool:
        """Whether a result is the parameter at the same position, unchanged."""
        name = _producer(self.results[position])
        for node in reversed(self.nodes):
            if node.name == name and node.op == "Identity":
                name = _producer(node.inputs[0])
        return name == self.parameters[position]

    @functools.cached_property
    def content(self) -> Any:
        """Equal for two functions that differ only in name."""
        nodes = [
            (x.name, x.op, *x.input, frozenset((k, bytes(v.data)) for k, v in x.attr.items()))
            for x in (self._messages[node.name] for node in self.nodes)
        ]
        return tuple(self.parameters), tuple(nodes), tuple(self.results)


class Library:
    def __init__(self, meta_graph: schema.MetaGraphDef) -> None:
        self._functions = {x.signature.name: x for x in meta_graph.graph_def.library.function}
        self._graphs: dict[str, Graph] = {}

    def __contains__(self, name: str) -> bool:
        return name in self._functions

    def __getitem__(self, name: str) -> Graph:
        if name not in self:
            raise MalformedError(f"it has no function {name}")
        if name not in self._graphs:
            self._graphs[name] = Graph(self._functions[name], self)
        return self._graphs[name]

    def definition(self, op: str) -> Definition:
        """A node may name a function as its op. Nothing is known of an op without a rule."""
        if op in self:
            return definition_of_call(self._functions[op].signature)
        return definitions().get(op) or Definition([], {}, {})
