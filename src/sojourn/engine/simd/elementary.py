"""exp and log on vectors, exact to rounding. Numba's own work on one number at a time."""

import math
from typing import Any

from sojourn.engine.compiler import WIDE, inlined
from sojourn.engine.simd.vectors import (
    FLOATS,
    INTEGERS,
    LANES,
    REAL,
    Vector,
    lanewise,
    permute,
    plain,
    where,
)

#: The smallest float with full precision.
TINY = 2.0**-1022
_LOG_TINY = math.log(TINY)
# log 2 in two parts, of which the first can be multiplied by any exponent without rounding.
_LOG_2_HEAD = float.fromhex("0x1.62e42fee00000p-1")
_LOG_2_TAIL = float.fromhex("0x1.a39ef35793c76p-33")
# Adding this rounds a float to a whole number, and leaves that number in its lowest bits.
_ROUNDER = 1.5 * 2.0**52
_BITS_OF_ROOT_HALF = 0x3FE6A09E667F3BCD
_BITS_OF_ROUNDER = 0x4338000000000000


def _floats(value: float) -> Any:
    return FLOATS([value] * LANES)


def _integers(value: int) -> Any:
    return INTEGERS([value] * LANES)


def _fused(builder: Any, a: Any, b: Any, c: Any) -> Any:
    """a · b + c"""
    return builder.fadd(builder.fmul(a, b, flags=("contract",)), c, flags=("contract",))


def _polynomial(builder: Any, x: Any, coefficients: list[float]) -> Any:
    value = _floats(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        value = _fused(builder, value, x, _floats(coefficient))
    return value


@lanewise(lambda _: REAL)
def exp_in_range(builder: Any, x: Any) -> Any:
    """eˣ where that is from TINY to the largest float: 2ⁿ · eʳ with r = x − n log 2 small.

    Where a table is quick to read, n goes in sixteenths, which halves the series for eʳ.
    """
    bits, terms = (4, 8) if WIDE else (0, 13)
    shifted = _fused(builder, x, _floats(1 / math.log(2)), _floats(_ROUNDER / 2**bits))
    n = builder.fsub(shifted, _floats(_ROUNDER / 2**bits))
    r = _fused(builder, n, _floats(-_LOG_2_HEAD), x)
    r = _fused(builder, n, _floats(-_LOG_2_TAIL), r)
    series = _polynomial(builder, r, [1 / math.factorial(k) for k in range(terms)])
    steps = builder.bitcast(shifted, INTEGERS)
    if WIDE:
        roots = FLOATS([2 ** (k / LANES) for k in range(LANES)])
        series = builder.fmul(series, permute(builder, roots, steps))
    exponent = builder.shl(builder.lshr(steps, _integers(bits)), _integers(52))
    return builder.bitcast(builder.add(builder.bitcast(series, INTEGERS), exponent), FLOATS)


@inlined
def exp(x: Vector) -> Vector:
    """eˣ for x < 709, or zero where that is below TINY."""
    return where(plain(x) > _LOG_TINY, exp_in_range(x), 0.0)


@lanewise(lambda _: REAL)
def log(builder: Any, x: Any) -> Any:
    """log x, or −∞ at zero: n log 2 + 2 artanh((m − 1) / (m + 1)) with x = 2ⁿ m and m near 1."""
    bits = builder.bitcast(x, INTEGERS)
    exponent = builder.ashr(builder.sub(bits, _integers(_BITS_OF_ROOT_HALF)), _integers(52))
    m = builder.bitcast(builder.sub(bits, builder.shl(exponent, _integers(52))), FLOATS)
    shifted = builder.bitcast(builder.add(exponent, _integers(_BITS_OF_ROUNDER)), FLOATS)
    n = builder.fsub(shifted, _floats(_ROUNDER))
    s = builder.fdiv(builder.fsub(m, _floats(1.0)), builder.fadd(m, _floats(1.0)))
    series = _polynomial(builder, builder.fmul(s, s), [2 / (2 * k + 1) for k in range(10)])
    value = _fused(builder, n, _floats(math.log(2)), builder.fmul(s, series))
    return builder.select(builder.fcmp_ordered(">", x, _floats(0.0)), value, _floats(-math.inf))


@inlined
def log_of_any(x: Vector) -> Vector:
    """`log` for users' values, which may be below TINY."""
    small = x < TINY
    return log(where(small, x * 2.0**54, x)) - where(small, 54 * math.log(2), 0.0)


@inlined
def log_one_plus(x: Vector) -> Vector:
    """log(1 + x) for x from −1 to 1. What the sum loses to rounding is added back."""
    total = 1.0 + x
    return log(total) + (x - (total - 1.0))
