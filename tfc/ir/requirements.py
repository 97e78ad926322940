"""What type rules and composite ops demand of their operands.

A demand on sizes that cannot be settled at once becomes a `require_zero` op, which is checked at
run time. So the ops after it need no checks of their own, and fuse freely.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from tfc.ir import dims
from tfc.ir.dims import Dim, Expression, Shape
from tfc.ir.dtypes import DType
from tfc.ir.errors import DTypeError, ShapeError
from tfc.ir.primitive import Effect, primitive
from tfc.ir.types import TensorType

Message = tuple[str | Dim, ...]


@primitive(effects=Effect.ORDERED | Effect.MAY_FAIL, variadic=True)
def require_zero(*, any_of: Shape, message: Message) -> tuple[()]:
    """Fail with `message` unless one of the dimensions is zero."""
    return ()


@require_zero.reference
def _(*, any_of: Shape, message: Message) -> tuple[()]:
    raise_if_false(any_of=any_of, message=message)
    return ()


def raise_if_false(*, any_of: Shape, message: Message) -> None:
    if not any(low <= 0 <= high for low, high in map(dims.bounds, any_of)):
        raise ShapeError("".join("None" if isinstance(x, Expression) else str(x) for x in message))


def require(any_zero: Sequence[Dim], *message: Any) -> None:
    """One of `any_zero` must be zero. The message is made of text, dimensions and shapes."""
    if 0 not in any_zero:
        require_zero(any_of=tuple(any_zero), message=tuple(_flatten(message)))


def _flatten(message: Sequence[Any]) -> Iterator[str | Dim]:
    for part in message:
        if isinstance(part, tuple | list):
            yield "["
            for position, size in enumerate(part):
                yield from [", "] * bool(position)
                yield "None" if size is None else size
            yield "]"
        else:
            yield part


def shortfall(a: Dim, b: Dim) -> Dim:
    """Zero exactly when `a >= b`."""
    return dims.maximum(b - a, 0)


def require_at_least(a: Dim, b: Dim, *message: Any) -> None:
    require([shortfall(a, b)], *message)


def require_equal(a: Dim, b: Dim, *message: Any) -> Dim:
    """The two must be equal. Returns the more informative one."""
    if a != b:
        require([a - b], *message)
    return b if isinstance(b, int) and not isinstance(a, int) else a


def require_same_shape(a: Shape, b: Shape, *message: Any) -> Shape:
    if a == b:
        return a
    message = message or ("the shapes ", a, " and ", b, " must be equal")
    if len(a) != len(b):
        raise_if_false(any_of=(1,), message=tuple(_flatten(message)))
    return tuple(require_equal(x, y, *message) for x, y in zip(a, b, strict=True))


def require_sizes(shape: Shape) -> Shape:
    """No size may be negative. Returns a shape that is safe to compile even where one is."""
    for size in shape:
        require_at_least(size, 0, "the shape ", shape, " has a negative size")
    return tuple(max(size, 0) if isinstance(size, int) else size for size in shape)


def require_rank(x: TensorType, rank: int, what: str = "the operand") -> None:
    if x.rank != rank:
        raise ShapeError(f"{what} must have rank {rank}, but has rank {x.rank}")


def require_axes(x: TensorType, *axes: int) -> None:
    if len(set(axes)) < len(axes) or not all(0 <= axis < x.rank for axis in axes):
        raise ShapeError(f"{list(axes)} are not distinct axes of a tensor of rank {x.rank}")


def require_dtype(allowed: Sequence[DType], *operands: TensorType) -> DType:
    """All operands must have one dtype, from among those allowed."""
    dtype = operands[0].dtype
    for operand in operands:
        if operand.dtype is not dtype:
            raise DTypeError(
                f"the dtypes {dtype.name} and {operand.dtype.name} differ. Use tf.cast on one"
            )
    if not any(dtype is each for each in allowed):
        names = ", ".join(each.name for each in allowed)
        raise DTypeError(f"{dtype.name} is not supported here, only {names}")
    return dtype
