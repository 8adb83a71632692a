"""Exponential families whose features are quicker to compute in a tile than to fetch.

The rows of parameters are a constant and each feature's coefficient. The rows of sums are the
total weight and each feature's weighted sum.
"""

import numpy as np

from sojourn.engine.compiler import inlined
from sojourn.engine.densities.fields import COLUMN, PARAMETER, SUM, VARIANT, put_steps
from sojourn.engine.simd.elementary import log_of_any, log_one_plus
from sojourn.engine.simd.memory import (
    Integers,
    Lanes,
    Parameters,
    address,
    lanes,
    quad,
    store_spaced,
)
from sojourn.engine.simd.tables import cross, padded
from sojourn.engine.simd.vectors import LANES, QUAD, Mask, Vector, where

EXPONENTIAL, GAMMA, BETA, VON_MISES = range(4)


@inlined
def _features(family: int, x: Vector) -> tuple[Mask, Vector, Vector]:
    """Where x is in the support, and its features there. The exponential has only one."""
    if family == EXPONENTIAL:
        return ~(x < 0.0) & (x < np.inf), x, x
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
    for t in range(0, steps, QUAD):
        value = quad(x, t * columns + term[COLUMN], columns)
        allowed, first, second = _features(family, value)
        otherwise = where(value == value, -np.inf, 0.0)
        for k in range(states):
            natural = parameters + (term[PARAMETER] * width + k)
            density = natural[0] + natural[width] * first
            if family != EXPONENTIAL:
                density += natural[2 * width] * second
            put_steps(densities, t * stride + k, stride, where(allowed, density, otherwise), add)
    return 1


def tally_features(
    term: Integers, x: Lanes, columns: int, steps: int, states: int,
    parameters: Parameters, posteriors: Lanes, sums: Parameters,
) -> int:  # fmt: skip
    family, scratch = term[VARIANT], np.empty((3 * padded(steps) + 1) * LANES)
    features = lanes(address(scratch) + 63 & -64)
    for t in range(0, steps, QUAD):
        allowed, first, second = _features(family, quad(x, t * columns + term[COLUMN], columns))
        store_spaced(features, 3 * t, 3, where(allowed, 1.0, 0.0))
        store_spaced(features, 3 * t + 1, 3, where(allowed, first, 0.0))
        store_spaced(features, 3 * t + 2, 3, where(allowed, second, 0.0))
    count, own = 2 if family == EXPONENTIAL else 3, sums + term[SUM] * padded(states)
    cross(features, count, 3, posteriors, states, states, steps, own)
    return len(scratch)
