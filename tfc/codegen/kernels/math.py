"""float32 functions as vector polynomials. The coefficients are weighted minimax fits."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

from tfc.codegen.llvm.values import F32, I32, Val, const, intrinsic, multiply_add, select, smaller

# Adding this rounds to an integer, and leaves that integer in the low bits.
_ROUNDER = 1.5 * 2**23
# ln 2 in two parts. The first has so few bits that its product with an exponent is exact.
_LN2_HIGH = 0.693359375
_LN2_LOW = math.log(2) - _LN2_HIGH
# (exp(r) - 1 - r) / r^2 for |r| <= ln(2) / 2
_EXP = (0.49999994, 0.1666652, 0.041668393, 0.008368781, 0.0013814467)
# (2^r - 1) / r for |r| <= 1 / 2
_EXP2 = (0.693147, 0.24022242, 0.055507336, 0.009671513, 0.0013264727)
# (log(1 + f) - f + f^2 / 2) / f^3 for 1 + f between sqrt(1 / 2) and sqrt(2)
_LOG = (
    *(0.3333333, -0.2500082, 0.20001227, -0.16623357),
    *(0.14201759, -0.13160183, 0.12761575, -0.07634493),
)
# erf(x) / x - 1 in x^2, for |x| <= 1
_ERF_NEAR = (
    *(0.12837917, -0.37612626, 0.112836, -0.026854444),
    *(0.0051895357, -0.0008020842, 7.889123e-05),
)
# log2(erfc(x)) in x - 1, for 1 <= x <= 4
_ERF_FAR = (
    -2.6684167,
    -3.8072243,
    -1.2163626,
    -0.059872836,
    0.014269541,
    -0.002634597,
    0.0002677268,
)


def _polynomial(x: Val, coefficients: Sequence[float]) -> Val:
    result = multiply_add(x, coefficients[-1], coefficients[-2])
    for coefficient in reversed(coefficients[:-2]):
        result = multiply_add(result, x, coefficient)
    return result


def _split(x: Val) -> tuple[Val, Val]:
    """`r` and `n << 23` such that x = n ln 2 + r."""
    shifted = multiply_add(x, 1 / math.log(2), _ROUNDER)
    n = shifted - _ROUNDER
    return multiply_add(n, -_LN2_LOW, multiply_add(n, -_LN2_HIGH, x)), shifted.bits_as(I32) << 23


def _scaled(x: Val, exponent_bits: Val) -> Val:
    return (x.bits_as(I32) + exponent_bits).bits_as(F32)


def _exp_in_range(x: Val) -> Val:
    r, exponent_bits = _split(x)
    return _scaled(_polynomial(r, (1, 1, *_EXP)), exponent_bits)


def exp(x: Val) -> Val:
    """A result that would be subnormal is zero, which also spares the CPU a slow path."""
    result = select(x < -87.3365, 0.0, _exp_in_range(x))
    return select(x <= 88.72283, result, x + math.inf)


def logistic(x: Val) -> Val:
    return 1 / (1 + exp(-x))


def tanh(x: Val) -> Val:
    """By way of exp(2 |x|) - 1, computed so that it does not cancel near zero."""
    magnitude = smaller(10.0, intrinsic("fabs", x))
    r, exponent_bits = _split(magnitude + magnitude)
    scale = (exponent_bits + 0x3F800000).bits_as(F32)
    excess = multiply_add(multiply_add(r * r, _polynomial(r, _EXP), r), scale, scale - 1)
    return intrinsic("copysign", excess / (excess + 2), x)


def log(x: Val) -> Val:
    subnormal = x < 2.0**-126
    bits = select(subnormal, x * 2.0**23, x).bits_as(I32)
    exponent = (bits - 0x3F3504F3) >> 23  # That is sqrt(1 / 2).
    f = (bits - (exponent << 23)).bits_as(F32) - 1
    n = select(subnormal, exponent - 23, exponent).to(F32)
    tail = multiply_add(f * f, _polynomial(f, (-0.5, *_LOG)), n * _LN2_LOW)
    result = select(x < math.inf, multiply_add(n, _LN2_HIGH, f + tail), x)
    return select(x <= 0, select(x == 0, const(-math.inf, F32), math.nan), result)


def erf(x: Val) -> Val:
    magnitude = smaller(4.0, intrinsic("fabs", x))
    near = multiply_add(magnitude, _polynomial(magnitude * magnitude, _ERF_NEAR), magnitude)
    exponent = _polynomial(magnitude - 1, _ERF_FAR)
    shifted = exponent + _ROUNDER
    fraction = exponent - (shifted - _ROUNDER)
    far = 1 - _scaled(_polynomial(fraction, (1, *_EXP2)), shifted.bits_as(I32) << 23)
    return intrinsic("copysign", select(magnitude > 1, far, near), x)


VECTOR_FUNCTIONS: dict[str, Callable[[Val], Val]] = {
    function.__name__: function for function in (exp, log, tanh, erf, logistic)
}
