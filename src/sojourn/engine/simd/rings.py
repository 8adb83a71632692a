"""What differs between the rings, beyond their operators."""

import math
from typing import Any

from sojourn.engine.compiler import chosen_by_type, inlined
from sojourn.engine.simd.elementary import TINY, exp, exp_in_range, log
from sojourn.engine.simd.memory import Lanes
from sojourn.engine.simd.vectors import (
    LOG,
    REAL,
    Vector,
    in_ring,
    larger,
    plain,
    smaller,
    splat,
    where,
)

#: Stands in for log 0 where two of them would otherwise be subtracted.
LOWEST = -1e300
_LOG_LEAST = math.log(TINY) + 1


def _by_ring(real: Any, logarithmic: Any) -> Any:
    """A function of one vector or pointer, with one meaning for weights and one for their logs."""
    return chosen_by_type(lambda like: real if like.ring == REAL else logarithmic)


zero = _by_ring(lambda like: splat(0.0), lambda like: in_ring(-math.inf, like))
one = _by_ring(lambda like: splat(1.0), lambda like: in_ring(0.0, like))
to_real = _by_ring(lambda weight: weight, lambda weight: exp(weight))
#: 1 / weight, but finite at zero, so that zero divided by zero is zero.
reciprocal = _by_ring(
    lambda weight: 1.0 / larger(weight, TINY), lambda weight: 0.0 / larger(weight, LOWEST)
)


@chosen_by_type
def from_real(weight: Any, like: Any) -> Any:
    if like.ring == REAL:
        return lambda weight, like: weight
    return lambda weight, like: in_ring(log(weight), like)


@inlined
def positive_exp(x: Vector) -> Vector:
    """eˣ, rounded up to about TINY so that only a true zero is zero and underflow can be seen."""
    return where(x > -math.inf, exp_in_range(larger(x, _LOG_LEAST)), 0.0)


@inlined
def largest(values: Lanes, count: int) -> Vector:
    """The largest of some logarithms, and finite."""
    top = splat(LOWEST)
    for i in range(count):
        top = larger(top, values[i])
    return top


def _sum(weights: Lanes, count: int) -> Vector:
    result = weights[0]
    for i in range(1, count):
        result += weights[i]
    return result


def _sum_of_exponentials(weights: Lanes, count: int) -> Vector:
    top, result = largest(weights, count), splat(0.0)
    for i in range(count):
        result += exp(plain(weights[i]) - top)
    return in_ring(log(result) + top, weights)


@chosen_by_type
def total(weights: Any, count: Any) -> Any:
    """The ring's sum of one weight or more."""
    return _sum_of_exponentials if weights.ring == LOG else _sum


def _plus_in_logarithms(a: Vector, b: Vector) -> Vector:
    gap = plain(smaller(a, b)) - larger(plain(larger(a, b)), LOWEST)
    return larger(a, b) * log(1.0 + exp(gap))


@chosen_by_type
def plus(a: Any, b: Any) -> Any:
    """The ring's sum of two weights."""
    return _plus_in_logarithms if a.ring == LOG else lambda a, b: a + b


def _multiplied(these: Lanes, those: Lanes, count: int, products: Lanes) -> Vector:
    products[0] = result = these[0] * those[0]
    for i in range(1, count):
        products[i] = both = these[i] * those[i]
        result += both
    return result


def _multiplied_logarithms(these: Lanes, those: Lanes, count: int, products: Lanes) -> Vector:
    for i in range(count):
        products[i] = these[i] * those[i]
    return total(products, count)


@chosen_by_type
def multiplied(these: Any, those: Any, count: Any, products: Any) -> Any:
    """Write the products of two lists of weights, and return their total."""
    return _multiplied_logarithms if these.ring == LOG else _multiplied
