"""Appends ops to regions, inferring their types."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from tfc.ir import dims, limits
from tfc.ir.dims import Symbol
from tfc.ir.graph import Function, Location, Op, Region, Value
from tfc.ir.known import known_elements
from tfc.ir.primitive import Primitive, emitting_to
from tfc.ir.requirements import raise_if_false, require_zero
from tfc.ir.types import Type, dims_of


class Builder:
    """The emitter that records ops. A pass subclasses it and overrides `apply`."""

    # While tracing, a requirement that cannot hold is an error at once. After that it is an
    # error only if the op runs, because it may stand in a branch that is never taken.
    strict = True

    def __init__(self) -> None:
        self.regions: list[Region] = []
        self.location = Location()
        # For each open region, what a builder has noted about its ops so far.
        self._notes: list[dict[Any, Any]] = []

    def apply(
        self, primitive: Primitive, operands: Sequence[Value], attributes: dict[str, Any]
    ) -> Sequence[Value]:
        if primitive is require_zero:
            if self.strict:
                raise_if_false(**attributes)
            if 0 in attributes["any_of"] or self.recall(attributes["any_of"]):
                return ()
            self.note(attributes["any_of"], True)
        first_new = dims.next_serial()
        types = primitive.result_types(operands, attributes)
        self._check_limits(types)
        op = Op(primitive, tuple(operands), attributes, self.location)
        op.results = tuple(Value(type_, op) for type_ in types)
        mentioned = dims.symbols_in(tuple(map(dims_of, types)))
        op.defines = frozenset(symbol for symbol in mentioned if symbol.serial > first_new)
        if not primitive.variadic:
            op.result.known = known_elements(op)
        self.regions[-1].ops.append(op)
        return op.results

    def _check_limits(self, types: Sequence[Type]) -> None:
        if len(self.regions[-1].ops) >= limits.MOST_OPS:
            advice = "Loop over tf.range, so that the loop is not unrolled"
            raise limits.exceeded("the function has too many ops", limits.MOST_OPS, advice)
        for type_ in types:
            limits.check_sizes(dims_of(type_))

    def note(self, key: Any, item: Any) -> None:
        """Remember `item` for the rest of the current region."""
        self._notes[-1][key] = item

    def recall(self, key: Any) -> Any:
        return next((notes[key] for notes in reversed(self._notes) if key in notes), None)

    def region(
        self, types: Sequence[Type] = (), defines: frozenset[Symbol] = frozenset()
    ) -> AbstractContextManager[Region]:
        """Open a region with parameters of these types. The caller sets its results."""
        return self.inside(Region([Value(type_) for type_ in types], defines=defines))

    @contextmanager
    def inside(self, region: Region) -> Iterator[Region]:
        """Append to a region that no op holds yet."""
        if len(self.regions) > limits.DEEPEST_NESTING:
            what = "branches and loops are nested too deeply, counting each `elif` as one"
            advice = "tf.switch_case or tf.gather can choose among many"
            raise limits.exceeded(what, limits.DEEPEST_NESTING, advice)
        self.regions.append(region)
        self._notes.append({})
        try:
            yield region
        finally:
            self.regions.pop()
            self._notes.pop()

    def checkpoint(self) -> Callable[[], None]:
        """A function that takes back whatever the current region gains from now on."""
        ops, notes = self.regions[-1].ops, self._notes[-1]
        op_count, note_count = len(ops), len(notes)

        def roll_back() -> None:
            del ops[op_count:]
            while len(notes) > note_count:
                notes.popitem()

        return roll_back

    def function(
        self, name: str, types: Sequence[Type], body: Callable[..., Sequence[Value]]
    ) -> Function:
        """Build a function by calling `body` on its parameters."""
        defines = dims.symbols_in(tuple(map(dims_of, types)))
        with emitting_to(self), self.region(types, defines) as region:
            region.results = list(body(*region.parameters))
        return Function(name, region)
