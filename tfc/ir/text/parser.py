"""Reads functions from text. Every type is inferred again, and checked if the text states it."""

from __future__ import annotations

import re
from collections import ChainMap
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from tfc.ir import dims, limits, prims
from tfc.ir.builder import Builder
from tfc.ir.dims import Dim, Symbol
from tfc.ir.errors import InvalidIRError
from tfc.ir.graph import Function, Location, Op, Region, Value
from tfc.ir.primitive import Primitive, emitting_to
from tfc.ir.requirements import raise_if_false
from tfc.ir.text.attributes import AttributeReader, read_location
from tfc.ir.text.scanner import Scanner
from tfc.ir.text.schema import check_attributes, region_names
from tfc.ir.text.types import read_type
from tfc.ir.types import Type, match_symbols, substitute_type
from tfc.ir.verifier import verify

_VALUE = re.compile(r"%\w+", re.ASCII)
_BLOCK = re.compile(r"\^\w+", re.ASCII)
# What a type rule may raise when it is given operands of the wrong kind or number.
_ILL_TYPED = (TypeError, ValueError, AttributeError, LookupError, ArithmeticError, AssertionError)


def parse(
    text: str, *, constants: Mapping[str, np.ndarray] | None = None, file: str = "<text>"
) -> Function:
    """The last function of `text`, verified. `constants` is the table that `to_text` filled."""
    return parse_all(text, constants=constants, file=file)[-1]


def parse_all(
    text: str, *, constants: Mapping[str, np.ndarray] | None = None, file: str = "<text>"
) -> list[Function]:
    """Each function of `text` that no other calls."""
    parser = _Parser(Scanner(text, file), constants or {})
    try:
        with emitting_to(parser.builder), limits.deep_recursion():
            return parser.module()
    except RecursionError:
        raise parser.scanner.error("this is nested too deeply") from None
    except limits.LimitError as error:
        raise parser.scanner.error(error.message) from None


class _Verbatim(Builder):
    """Records the ops of the text and no others. Compilation restores a missing requirement."""

    def apply(
        self, primitive: Primitive, operands: Sequence[Value], attributes: dict[str, Any]
    ) -> Sequence[Value]:
        assert primitive is prims.require_zero
        if self.strict and not self.recall(attributes["any_of"]):
            raise_if_false(**attributes)
        return ()

    def append(
        self, primitive: Primitive, operands: Sequence[Value], attributes: dict[str, Any]
    ) -> Op:
        ops = self.regions[-1].ops
        if primitive is prims.require_zero and not operands:
            self.note(attributes["any_of"], True)
            ops.append(Op(primitive, (), attributes, self.location))
        else:
            super().apply(primitive, operands, attributes)
        return ops[-1]


class _Parser:
    def __init__(self, scanner: Scanner, constants: Mapping[str, np.ndarray]) -> None:
        self.scanner = scanner
        self.builder = _Verbatim()
        self.functions: dict[str, Function] = {}
        self.attributes = AttributeReader(scanner, self.symbol, self.functions, constants)
        # Values, whose names start with %, and symbols. Each open region has one map.
        self.scope: ChainMap[str, Any] = ChainMap()

    def module(self) -> list[Function]:
        roots = [self.function()]
        while not self.scanner.at_end:
            roots.append(self.function())
        called = {
            item
            for function in roots
            for op in function.body.walk()
            for item in op.attributes.values()
            if isinstance(item, Function)
        }
        return [function for function in roots if function not in called]

    def function(self) -> Function:
        scanner, line = self.scanner, self.scanner.line
        for word in ('"tfc.function"', "(", ")", "("):
            scanner.expect(word)
        body = self.region(keep_names=True)
        scanner.expect(")")
        attributes = self.attributes.dictionary()
        self.signature([], {})
        label = attributes.pop("sym_name", "main")
        name = attributes.pop("name", label)
        names = attributes.pop("parameter_names", tuple(x.name for x in body.parameters))
        if attributes:
            raise scanner.error(f"a function has no attribute {min(attributes)}", line)
        if not (isinstance(names, tuple) and len(names) == len(body.parameters)) or not all(
            isinstance(each, str) for each in (label, name, *names)
        ):
            raise scanner.error("a function and each parameter need a string as a name", line)
        if label in self.functions:
            raise scanner.error(f"@{label} is defined twice", line)
        for parameter, parameter_name in zip(body.parameters, names, strict=True):
            parameter.name = parameter_name
        self.functions[label] = function = Function(name, body)
        try:
            verify(function)
        except InvalidIRError as error:
            raise scanner.error(str(error), line) from None
        return function

    def region(self, keep_names: bool = False) -> Region:
        scanner, region = self.scanner, Region()
        new: dict[Symbol, str] = {}

        def parameter() -> None:
            name = self.value_name()
            scanner.expect(":")
            value = Value(self.type(new))
            if keep_names and not name[1].isdigit():
                value.name = name[1:]
            self.define(name, value, scanner.line)
            region.parameters.append(value)

        scanner.expect("{")
        self.scope = self.scope.new_child()
        if scanner.match(_BLOCK):
            scanner.sequence("(", parameter, ")")
            scanner.expect(":")
        region.defines = frozenset(new)
        self.scope.update({name: symbol.dim for symbol, name in new.items() if name})
        with self.builder.inside(region):
            while not scanner.accept('"tfc.return"'):
                self.op()
        region.results = scanner.sequence("(", self.operand, ")")
        self.signature(region.results, {})
        scanner.expect("}")
        self.scope = self.scope.parents
        return region

    def op(self) -> None:
        scanner, line = self.scanner, self.scanner.line
        names = scanner.sequence("", self.value_name, "=") if scanner.sees("%") else []
        if not scanner.sees('"'):
            raise scanner.expected('an op or "tfc.return"')
        name = scanner.string()
        primitive = Primitive.registry.get(name[4:]) if name.startswith("tfc.") else None
        if primitive is None:
            raise scanner.error(f"there is no op named {name!r}", line)
        operands = scanner.sequence("(", self.operand, ")")
        regions = scanner.sequence("(", self.region, ")") if scanner.sees("(") else []
        if len(regions) != len(wanted := region_names(primitive)):
            raise scanner.error(f"{name} has {len(wanted)} regions, not {len(regions)}", line)
        attributes = dict(zip(wanted, regions, strict=True)) | self.attributes.dictionary()
        # Text with every type is a printer's, and may hold an op that can only fail.
        self.builder.strict = not scanner.sees(":")
        new: dict[Symbol, str] = {}
        stated = self.signature(operands, new)
        self.builder.location = Location(scanner.file, line)
        if scanner.accept("loc("):
            self.builder.location = read_location(scanner)
            scanner.expect(")")
        try:
            check_attributes(primitive, attributes)
            op = self.builder.append(primitive, operands, attributes)
            if len(names) != len(op.results):
                raise TypeError(f"it has {len(op.results)} results, not {len(names)}")
            if stated is not None:
                self.name_symbols(op, stated, new)
        except _ILL_TYPED as error:
            raise scanner.error(f"{name}: {error}", line) from None
        for result_name, result in zip(names, op.results, strict=True):
            self.define(result_name, result, line)

    def signature(self, operands: Sequence[Value], new: dict[Symbol, str]) -> list[Type] | None:
        """`: (operand types) -> result types`, of which either part may be left out."""
        scanner, line = self.scanner, self.scanner.line
        if scanner.accept(":"):
            open_sizes: dict[Symbol, str] = {}
            stated = scanner.sequence("(", lambda: self.type(open_sizes), ")")
            unnamed = frozenset(symbol for symbol, name in open_sizes.items() if not name)
            if _match(stated, operands, unnamed) is None:
                actual = _listed([operand.type for operand in operands])
                raise scanner.error(f"the operands are {actual}, not {_listed(stated)}", line)
        if not scanner.accept("->"):
            return None
        if scanner.sees("("):
            return scanner.sequence("(", lambda: self.type(new), ")")
        return [self.type(new)]

    def name_symbols(self, op: Op, stated: Sequence[Type], new: dict[Symbol, str]) -> None:
        """Check the stated result types, whose `new` names must be the op's own symbols."""
        found = _match(stated, op.results, frozenset(new))
        if found is None or any(
            name and dims.as_symbol(found.get(symbol)) not in op.defines
            for symbol, name in new.items()
        ):
            raise TypeError(
                f"it gives {_listed([x.type for x in op.results])}, not {_listed(stated)}"
            )
        for symbol, name in new.items():
            if name and (own := dims.as_symbol(found[symbol])):
                own.name, self.scope[name] = name, own.dim

    def type(self, new: dict[Symbol, str]) -> Type:
        """A name that is not in scope gets a symbol, which is added to `new`."""

        def resolve(name: str) -> Dim:
            if name in self.scope:
                return self.scope[name]
            symbol = next((each for each in new if name and new[each] == name), Symbol(name))
            new[symbol] = name
            return symbol.dim

        return read_type(self.scanner, resolve)

    def symbol(self, name: str) -> Dim:
        if name not in self.scope:
            raise self.scanner.error(f"the dimension {name} is not defined here")
        return self.scope[name]

    def value_name(self) -> str:
        return self.scanner.take(_VALUE, "a value")

    def operand(self) -> Value:
        if (name := self.value_name()) not in self.scope:
            raise self.scanner.error(f"{name} is not defined here")
        return self.scope[name]

    def define(self, name: str, value: Value, line: int) -> None:
        if name in self.scope:
            raise self.scanner.error(f"{name} is defined twice", line)
        self.scope[name] = value


def _match(
    stated: Sequence[Type], values: Sequence[Value], free: frozenset[Symbol]
) -> dict[Symbol, Dim] | None:
    """What the `free` symbols must stand for, for the values to have the stated types."""
    found: dict[Symbol, Dim] = {}
    for type_, value in zip(stated, values, strict=False):
        found |= match_symbols(type_, value.type, free)
    filled = [substitute_type(type_, found) for type_ in stated]
    return found if filled == [value.type for value in values] else None


def _listed(types: Sequence[Type]) -> str:
    return f"({', '.join(map(str, types))})"
