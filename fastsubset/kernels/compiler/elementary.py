"""The exponential and the logarithm of a vector, each within about one unit in the last place."""

import math
from typing import Any

from llvmlite import ir

from ...arrays import Floats
from .jit import inline
from .simd import VECTOR, packed
from .views import primitive

_BITS, _NUMBERS = ir.VectorType(ir.IntType(64), VECTOR), ir.VectorType(ir.DoubleType(), VECTOR)
_WHOLE = 1.5 * 2.0**52  # adding this rounds to a whole number, which is then in the lowest bits
_WHOLE_BITS, _BIAS, _FRACTION_BITS = 0x4338 << 48, 1023, 52
_LOG2_HEAD, _LOG2_TAIL = 0.6931471803691238, 1.9082149292705877e-10  # multiples of the head are exact
_LOG2_E, _ROOT_2 = 1 / math.log(2), math.sqrt(2)


@primitive
def _power_of_two(_: Any, exponent: Any) -> Any:
    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        bits = builder.bitcast(builder.fadd(args[0], _NUMBERS([_WHOLE + _BIAS] * VECTOR)), _BITS)
        return builder.bitcast(builder.shl(bits, _BITS([_FRACTION_BITS] * VECTOR)), _NUMBERS)

    return packed(exponent), emit


@primitive
def _binary_exponent(_: Any, positive: Any) -> Any:
    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        biased = builder.lshr(builder.bitcast(args[0], _BITS), _BITS([_FRACTION_BITS] * VECTOR))
        shifted = builder.bitcast(builder.or_(biased, _BITS([_WHOLE_BITS] * VECTOR)), _NUMBERS)
        return builder.fsub(shifted, _NUMBERS([_WHOLE + _BIAS] * VECTOR))

    return packed(positive), emit


@inline
def exponential(x: Floats) -> Floats:
    """For x from −700 to 700. Taylor's series, in two halves that need not wait for each other."""
    k = (x * _LOG2_E + _WHOLE) - _WHOLE
    r = (x - k * _LOG2_HEAD) - k * _LOG2_TAIL
    q = r * r
    even = ((((q * (1 / 479001600) + 1 / 3628800) * q + 1 / 40320) * q + 1 / 720) * q + 1 / 24) * q + 1 / 2
    odd = ((((q * (1 / 6227020800) + 1 / 39916800) * q + 1 / 362880) * q + 1 / 5040) * q + 1 / 120) * q
    result: Floats = (((odd + 1 / 6) * r + even) * q + r + 1.0) * _power_of_two(k)
    return result


@inline
def logarithm(x: Floats) -> Floats:
    """For x from 1e-300 to 1e300, by the series of the inverse hyperbolic tangent."""
    k = _binary_exponent(x * _ROOT_2)
    m = x * _power_of_two(0.0 - k)
    r = (m - 1.0) / (m + 1.0)
    q = r * r
    f = q * q
    even = (((f * (2 / 19) + 2 / 15) * f + 2 / 11) * f + 2 / 7) * f + 2 / 3
    odd = (((f * (2 / 21) + 2 / 17) * f + 2 / 13) * f + 2 / 9) * f + 2 / 5
    result: Floats = k * _LOG2_HEAD + (r * 2.0 + ((odd * q + even) * q * r + k * _LOG2_TAIL))
    return result
