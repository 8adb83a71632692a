"""Exponential families whose features are quicker to compute in a tile than to fetch.

The rows of parameters are a constant and each feature's coefficient. The rows of sums are the
total weight and each feature's weighted sum.
"""

import numpy as np

from sojourn.engine.compiler import inlined
from sojourn.engine.densities.fields import COLUMN, PARAMETER, SUM, VARIANT, put
from sojourn.engine.simd.elementary import log_of_any, log_one_plus
from sojourn.engine.simd.memory import Integers, Lanes, Parameters, accumulate, quad
from sojourn.engine.simd.tables import padded
from sojourn.engine.simd.vectors import QUAD, Mask, Vector, quadruple, splat, where

EXPONENTIAL, GAMMA, BETA, VON_MISES = range(4)


@inlined
def _features(family: int, x: Vector) -> tuple[Mask, Vector, Vector]:
    """Where x is in the support, and its features there. The exponential has only one."""
    if family == EXPONENTIAL:
        return ~(x < 0.0) & (x < np.inf), x, splat(0.0)
    if family == GAMMA:
        return (x > 0.0) & (x < np.inf), x, log_of_any(x)
    if family == VON_MISES:  # x is the tangent of half the angle.
        scale = 2.0 / (1.0 + x * x)
        return x == x, scale - 1.0, scale * x
    return (x > 0.0) & (x < 1.0), log_of_any(x), log_one_plus(0.0 - x)


def fill_features(
    term: Integers, x: Lanes, columns: int, steps: int, states: int,
    parameters: Parameters, densities: Lanes, add: int,
) -> int:  # fmt: skip
    width, stride, family = padded(states), padded(states + 1), term[VARIANT]
    for k in range(0, states, QUAD):
        natural = parameters + (term[PARAMETER] * width + k)
        for t in range(steps):
            value = x[t * columns + term[COLUMN]]
            allowed, first, second = _features(family, value)
            density = quad(natural, 0) + quad(natural, width) * first
            if family != EXPONENTIAL:
                density += quad(natural, 2 * width) * second
            otherwise = where(value == value, -np.inf, 0.0)
            put(densities, t * stride + k, where(allowed, density, otherwise), add)
    return 1


def tally_features(
    term: Integers, x: Lanes, columns: int, steps: int, states: int,
    parameters: Parameters, posteriors: Lanes, sums: Parameters,
) -> int:  # fmt: skip
    width, family = padded(states), term[VARIANT]
    for k in range(0, states, QUAD):
        count = firsts = seconds = quadruple(0.0)
        for t in range(steps):
            allowed, first, second = _features(family, x[t * columns + term[COLUMN]])
            weight = quad(posteriors, t * states + k)
            count += weight * where(allowed, 1.0, 0.0)
            firsts += weight * where(allowed, first, 0.0)
            seconds += weight * where(allowed, second, 0.0)
        own = sums + (term[SUM] * width + k)
        accumulate(own, 0, count)
        accumulate(own, width, firsts)
        if family != EXPONENTIAL:
            accumulate(own, 2 * width, seconds)
    return 1
