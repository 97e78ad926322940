"""Moves a region away from the values and symbols that it uses, and makes them known again."""

from __future__ import annotations

import functools
from collections.abc import Callable, Collection, Mapping, Sequence

from tfc.ir import dims, prims
from tfc.ir.autodiff.cotangents import conform
from tfc.ir.autodiff.staging import Stage, pruned
from tfc.ir.dims import Dim, Symbol
from tfc.ir.graph import Function, Op, Region, Value, symbols_of
from tfc.ir.types import (
    dims_of,
    loosened,
    substitute_type,
)


class Residuals:
    """What must travel to another scope. A symbol goes as a size of a value, or else as a scalar.

    Make it where the values are in scope, because it emits those scalars.
    """

    def __init__(
        self, values: Sequence[Value], symbols: Collection[Symbol], recomputed: Sequence[Op] = ()
    ) -> None:
        self.saved, self.recomputed = list(values), recomputed
        self._positions = {value: position for position, value in enumerate(values)}
        self._carriers: dict[Symbol, tuple[int, int | None]] = {}
        for position, value in enumerate(values):
            for axis, size in enumerate(dims_of(value.type)):
                if (symbol := dims.as_symbol(size)) and symbol in symbols:
                    self._carriers.setdefault(symbol, (position, axis))
        for symbol in dims.in_order(set(symbols) - set(self._carriers)):
            self._carriers[symbol] = (len(self.saved), None)
            self.saved.append(prims.from_dim(symbol.dim))

    def restore(
        self,
        stage: Stage,
        region: Region,
        load: Callable[[int], Value],
        known: Mapping[Value, Value],
    ) -> list[Value]:
        """Copy `region` here, and return its results.

        `load` fetches a saved value by position. `known` has values for the region's parameters,
        and for anything else that was not saved. The rest is in scope both there and here.
        """
        region, load = pruned(region, self.recomputed), functools.cache(load)
        values = {x: load(self._positions[x]) for x in region.captures if x in self._positions}
        sizes: dict[Symbol, Dim] = {}
        for symbol in dims.in_order(region.symbols & self._carriers.keys()):
            position, axis = self._carriers[symbol]
            if axis is None:
                sizes[symbol] = prims.bind(load(position), signed=symbol.low < 0).type.dim
            else:
                sizes[symbol] = load(position).type.shape[axis]
        typed = {
            old: conform(new, substitute_type(old.type, sizes))
            for old, new in {**values, **known}.items()
        }
        return stage.transplant(region, typed, sizes)

    def function(self, name: str, region: Region) -> Function:
        """`region` as a function of all the saved values, and then of its own parameters."""
        stage, count = Stage(), len(self.saved)

        def body(*parameters: Value) -> list[Value]:
            own = dict(zip(region.parameters, parameters[count:], strict=True))
            return self.restore(stage, region, parameters.__getitem__, own)

        types = [loosened(value.type) for value in (*self.saved, *region.parameters)]
        return stage.function(name, types, body)


def outline(name: str, region: Region) -> tuple[Function, list[Value]]:
    """A function that does what `region` does, and the values that are its first arguments."""
    residuals = Residuals(region.captures, region.symbols | symbols_of(region.captures))
    return residuals.function(name, region), residuals.saved
