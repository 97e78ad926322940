"""Activation functions."""

from __future__ import annotations

import math
from typing import Any

from tfc.frontend.composing.composite import op
from tfc.frontend.composing.static import normalize_axis
from tfc.frontend.tensors.conversion import convert_to_tensor
from tfc.frontend.tensors.tensor import Tensor
from tfc.ir import dtypes, prims
from tfc.ops.casts import cast, widened
from tfc.ops.elementwise import as_floats

_SELU_SCALE, _SELU_ALPHA = 1.0507009873554805, 1.6732632423543772


def _rectify(x: Tensor) -> Tensor:
    return prims.maximum(prims.scalar(0, x), x)  # Zero comes first, so it takes a tie's gradient.


@op("nn.relu")
def relu(features: Any, name: str | None = None) -> Tensor:
    """`max(features, 0)`, elementwise."""
    return _rectify(convert_to_tensor(features))


@op("nn.relu6")
def relu6(features: Any, name: str | None = None) -> Tensor:
    """`min(max(features, 0), 6)`, elementwise."""
    x = convert_to_tensor(features)
    return prims.minimum(prims.scalar(6, x), _rectify(x))


@op("nn.leaky_relu")
def leaky_relu(features: Any, alpha: Any = 0.2, name: str | None = None) -> Tensor:
    """`features` where positive, and `alpha * features` elsewhere. Integers become float32."""
    x = convert_to_tensor(features)
    x = cast(x, dtypes.float32) if x.dtype.is_integer else x
    return prims.select(x > 0, x, x * cast(convert_to_tensor(alpha, dtype_hint=x.dtype), x.dtype))


def _exponential_tail(x: Tensor) -> Tensor:
    # The overflow of exp on the positive side would put a NaN into the gradient.
    return prims.expm1(prims.minimum(x, prims.scalar(0, x)))


@op("nn.elu")
def elu(features: Any, name: str | None = None) -> Tensor:
    """`features` where positive, and `exp(features) - 1` elsewhere."""
    x = as_floats(features)
    return prims.select(x < 0, _exponential_tail(x), x)


@op("nn.selu")
def selu(features: Any, name: str | None = None) -> Tensor:
    """`elu` with the two scales that keep a deep network's activations normalised."""
    x = as_floats(features)
    return prims.select(x < 0, _SELU_SCALE * _SELU_ALPHA * _exponential_tail(x), _SELU_SCALE * x)


@op("nn.gelu")
def gelu(features: Any, approximate: bool = False, name: str | None = None) -> Tensor:
    """`features` times their standard normal probability, or its tanh form if `approximate`."""
    given = as_floats(features)
    x = widened(given)
    if approximate:
        curve = prims.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * (x * x * x)))
    else:
        curve = prims.erf(x * math.sqrt(0.5))
    return cast(0.5 * x * (1 + curve), given.dtype)


@op("nn.silu")
def silu(features: Any, beta: Any = 1.0) -> Tensor:
    """`features * sigmoid(beta * features)`, also known as swish."""
    x = as_floats(features)
    if isinstance(beta, int | float) and beta == 1:
        return x * prims.logistic(x)
    return x * prims.logistic(cast(convert_to_tensor(beta, dtype_hint=x.dtype), x.dtype) * x)


@op("nn.softsign")
def softsign(features: Any, name: str | None = None) -> Tensor:
    """`features / (abs(features) + 1)`, elementwise."""
    x = as_floats(features)
    return x / (prims.abs_(x) + 1)


def _along(x: Tensor, axis: int, reduced: Tensor) -> Tensor:
    return prims.spread(reduced, x.type.shape, (axis,))


def _shifted(x: Tensor, axis: int) -> Tensor:
    """`x` less its maximum, which changes no softmax and keeps `exp` from overflowing."""
    peak = prims.stop_gradient(prims.reduce(x, axes=(axis,), combine="maximum"))
    return x - _along(x, axis, peak)


@op("nn.softmax")
def softmax(logits: Any, axis: Any = None, name: str | None = None) -> Tensor:
    """`exp(logits)`, scaled to sum to one along `axis`, by default the last."""
    x = as_floats(logits)
    axis = normalize_axis(-1 if axis is None else axis, x.type.rank)
    weights = prims.exp(_shifted(widened(x), axis))
    scale = 1 / prims.reduce(weights, axes=(axis,), combine="add")
    return cast(weights * _along(x, axis, scale), x.dtype)


@op("nn.log_softmax")
def log_softmax(logits: Any, axis: Any = None, name: str | None = None) -> Tensor:
    """The logarithm of `softmax`, which stays accurate where that underflows."""
    x = as_floats(logits)
    axis = normalize_axis(-1 if axis is None else axis, x.type.rank)
    shifted = _shifted(widened(x), axis)
    total = prims.reduce(prims.exp(shifted), axes=(axis,), combine="add")
    return cast(shifted - _along(x, axis, prims.log(total)), x.dtype)
