"""A trace at each stage of its compilation, for people to read. Nothing here is run."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from tfc.frontend.composite import expand
from tfc.frontend.execution import _DeferToRunTime, _own_symbols
from tfc.frontend.tensor import EagerTensor, Tensor
from tfc.ir.errors import NotStaticError
from tfc.ir.graph import Function
from tfc.ir.passes.refine import refine
from tfc.ir.types import TensorType, Type


class Text(str):
    """A string that shows as its lines at a prompt and in a notebook."""

    def __repr__(self) -> str:
        return str(self)


def refined(
    function: Function,
    captures: Sequence[Tensor],
    given: Mapping[int, Type] | None = None,
    aliases: Mapping[int, int] | None = None,
) -> Function:
    """What the passes start from in a call. `given` has the types of some of the parameters."""
    types = [
        _own_symbols((given or {}).get(at, x.type)) for at, x in enumerate(function.parameters)
    ]
    first_capture, constants = len(types) - len(captures), {}
    for parameter, type_ in zip(function.parameters[:first_capture], types, strict=False):
        if isinstance(type_, TensorType) and type_.sizes is None:
            raise NotStaticError(
                f"The rank of `{parameter.name}` is unknown, and each rank gets code of its own."
            )
    for at, capture in enumerate(captures, first_capture):
        types[at] = capture.type
        if type(capture) is EagerTensor:
            constants[at] = capture.payload
    return _DeferToRunTime().rewrite(refine(function, types, constants, aliases, expand))
