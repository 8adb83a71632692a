"""exp, log and tan on vectors, exact to rounding. Numba's own work on one number at a time."""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils

from sojourn.engine.compiler import WIDE, inlined
from sojourn.engine.simd.vectors import (
    FLOATS,
    LANES,
    Vector,
    as_one,
    broadcast,
    fused,
    permute,
    plain,
    rolled,
    where,
)

#: The smallest float with full precision.
TINY = 2.0**-1022
_LOG_TINY = math.log(TINY)
# log 2 in two parts, of which the first can be multiplied by any exponent without rounding.
_LOG_2_HEAD = float.fromhex("0x1.62e42fee00000p-1")
_LOG_2_TAIL = float.fromhex("0x1.a39ef35793c76p-33")
# Likewise π in three, for multiples up to the widest angle.
_PI = float.fromhex("0x1.921fb544p+1"), float.fromhex("0x1.0b46p-33"), 1.2246467991473532e-16
WIDEST_ANGLE = 1e6
# Adding this rounds a float to a whole number, and leaves that number in its lowest bits.
_ROUNDER = 1.5 * 2.0**52
_BITS_OF_ROOT_HALF = 0x3FE6A09E667F3BCD
_BITS_OF_ROUNDER = 0x4338000000000000
_INDEX = ir.IntType(64)


def _all(like: Any, value: float) -> Any:
    return like.type([value] * like.type.count)


def _bits(builder: Any, x: Any) -> Any:
    return builder.bitcast(x, ir.VectorType(_INDEX, x.type.count))


def _polynomial(builder: Any, x: Any, coefficients: list[float]) -> Any:
    """Each power waits for the one before, so the vectors of a quad must take turns.

    Only a loop keeps them to that. Unrolled, LLVM would finish each before it began the next.
    """
    *rest, highest = coefficients
    value = _all(x, highest)
    if x.type.count == LANES:
        for coefficient in reversed(rest):
            value = fused(builder, value, x, _all(x, coefficient))
        return value
    module = builder.module
    constants = ir.ArrayType(ir.DoubleType(), len(rest))(rest[::-1])
    table = cgutils.global_constant(module, module.get_unique_name("coefficients"), constants)
    so_far = cgutils.alloca_once_value(builder, value)
    with rolled(builder, _INDEX(len(rest))) as index:
        coefficient = builder.load(builder.gep(table, [_INDEX(0), index]))
        value = fused(builder, builder.load(so_far), x, broadcast(builder, coefficient, x.type))
        builder.store(value, so_far)
    return builder.load(so_far)


def _exponential(degree: int, reach: float) -> list[float]:
    """Taylor's series for eʳ, where |r| ≤ `reach`. A Chebyshev polynomial, which is small there,
    cancels one term more than it keeps."""
    taylor = np.array([1 / math.factorial(k) for k in range(degree + 2)])
    small = np.polynomial.chebyshev.cheb2poly([0] * degree + [1]) / reach ** np.arange(degree + 1)
    taylor[1:] -= small * taylor[-1] / small[-1]
    return taylor[:-1].tolist()


@as_one
def exp_in_range(builder: Any, x: Any) -> Any:
    """eˣ where that is from TINY to the largest float: 2ⁿ · eʳ with r = x − n log 2 small.

    Where a table is quick to read, n goes in sixteenths, which halves the series for eʳ.
    """
    bits = 4 if WIDE else 0
    shifted = fused(builder, x, _all(x, 1 / math.log(2)), _all(x, _ROUNDER / 2**bits))
    n = builder.fsub(shifted, _all(x, _ROUNDER / 2**bits))
    r = fused(builder, n, _all(x, -_LOG_2_HEAD), x)
    r = fused(builder, n, _all(x, -_LOG_2_TAIL), r)
    series = _polynomial(builder, r, _exponential(7 if WIDE else 11, math.log(2) / 2 ** (bits + 1)))
    steps = _bits(builder, shifted)
    if WIDE:
        roots = FLOATS([2 ** (k / LANES) for k in range(LANES)])
        series = builder.fmul(series, permute(builder, roots, steps))
    exponent = builder.shl(builder.lshr(steps, _all(steps, bits)), _all(steps, 52))
    return builder.bitcast(builder.add(_bits(builder, series), exponent), x.type)


@inlined
def exp(x: Vector) -> Vector:
    """eˣ for x < 709, or zero where that is below TINY."""
    return where(plain(x) > _LOG_TINY, exp_in_range(x), 0.0)


@as_one
def log(builder: Any, x: Any) -> Any:
    """log x, or −∞ at zero: n log 2 + 2 artanh((m − 1) / (m + 1)) with x = 2ⁿ m and m near 1."""
    bits = _bits(builder, x)
    exponent = builder.ashr(builder.sub(bits, _all(bits, _BITS_OF_ROOT_HALF)), _all(bits, 52))
    m = builder.bitcast(builder.sub(bits, builder.shl(exponent, _all(bits, 52))), x.type)
    shifted = builder.bitcast(builder.add(exponent, _all(bits, _BITS_OF_ROUNDER)), x.type)
    n = builder.fsub(shifted, _all(x, _ROUNDER))
    s = builder.fdiv(builder.fsub(m, _all(x, 1.0)), builder.fadd(m, _all(x, 1.0)))
    series = _polynomial(builder, builder.fmul(s, s), [2 / (2 * k + 1) for k in range(10)])
    value = fused(builder, n, _all(x, math.log(2)), builder.fmul(s, series))
    return builder.select(builder.fcmp_ordered(">", x, _all(x, 0.0)), value, _all(x, -math.inf))


@inlined
def log_of_any(x: Vector) -> Vector:
    """`log` for users' values, which may be below TINY."""
    small = x < TINY
    return log(where(small, x * 2.0**54, x)) - where(small, 54 * math.log(2), 0.0)


def _in_squares(first: int) -> Any:
    """Taylor's series for the cosine or, less a factor x, for the sine, as a function of x²."""
    coefficients = [(-1) ** k / math.factorial(first + 2 * k) for k in range(11)]
    return as_one(lambda builder, square: _polynomial(builder, square, coefficients))


_cosine, _sine = _in_squares(0), _in_squares(1)


@inlined
def tan(x: Vector) -> Vector:
    """For x up to `WIDEST_ANGLE`. It is exact for some angle within 10⁻¹⁵ of x, and finite."""
    turns = (x * (1 / math.pi) + _ROUNDER) - _ROUNDER
    r = x - turns * _PI[0] - turns * _PI[1] - turns * _PI[2]
    cosine = _cosine(r * r)
    return r * _sine(r * r) / where(cosine == 0.0, 1e-17, cosine)


@inlined
def log_one_plus(x: Vector) -> Vector:
    """log(1 + x) for x from −1 to 1. What the sum loses to rounding is added back."""
    total = 1.0 + x
    return log(total) + (x - (total - 1.0))
