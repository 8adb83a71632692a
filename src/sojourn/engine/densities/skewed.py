"""Student's t and the Weibull distribution, which have no sufficient statistics.

Their sums give the weighted log-density to second order about the present parameters.
"""

import numpy as np

from sojourn.engine.densities.fields import (
    COLUMN,
    PARAMETER,
    SUM,
    put_steps,
)
from sojourn.engine.simd.elementary import exp, log
from sojourn.engine.simd.memory import (
    Integers,
    Lanes,
    Parameters,
    accumulate,
    quad,
)
from sojourn.engine.simd.tables import padded
from sojourn.engine.simd.vectors import QUAD, quadruple, where

# Beyond this, eʸ is below the lowest log-density that the rings can hold.
_LARGEST_EXPONENT = 680.0


def fill_student(
    term: Integers, x: Lanes, columns: int, steps: int, states: int,
    parameters: Parameters, densities: Lanes, add: int,
) -> int:  # fmt: skip
    """peak − power · log(1 + y²), where y = (x − location) · sharpness."""
    width, stride = padded(states), padded(states + 1)
    for k in range(states):
        own = parameters + (term[PARAMETER] * width + k)
        location, sharpness, peak, power = own[0], own[width], own[2 * width], own[3 * width]
        for t in range(0, steps, QUAD):
            value = quad(x, t * columns + term[COLUMN], columns)
            y = (value - location) * sharpness
            density = where(y * y < np.inf, peak - power * log(1.0 + y * y), -np.inf)
            put_steps(densities, t * stride + k, stride, where(value == value, density, 0.0), add)
    return 1


def tally_student(
    term: Integers, x: Lanes, columns: int, steps: int, states: int,
    parameters: Parameters, posteriors: Lanes, sums: Parameters,
) -> int:  # fmt: skip
    """The weighted sums of 1, log(1 + y²), s, s², r y and r² y, where r = 1 − s = 1 / (1 + y²)."""
    width = padded(states)
    for k in range(0, states, QUAD):
        own = parameters + (term[PARAMETER] * width + k)
        count = logs = shares = squares = pulls = twists = quadruple(0.0)
        for t in range(steps):
            value = x[t * columns + term[COLUMN]]
            weight = where(value == value, quad(posteriors, t * states + k), 0.0)
            y = where(weight > 0.0, (value - quad(own, 0)) * quad(own, width), 0.0)
            r = 1.0 / (1.0 + y * y)
            s = y * y * r
            count += weight
            logs += weight * log(1.0 + y * y)
            shares += weight * s
            squares += weight * s * s
            pulls += weight * r * y
            twists += weight * r * r * y
        totals = count, logs, shares, squares, pulls, twists
        for row in range(len(totals)):
            accumulate(sums, (term[SUM] + row) * width + k, totals[row])
    return 1


def fill_weibull(
    term: Integers, x: Lanes, columns: int, steps: int, states: int,
    parameters: Parameters, densities: Lanes, add: int,
) -> int:  # fmt: skip
    """peak − x + y − eʸ, where x is a value's logarithm and y = (x − log scale) · shape."""
    width, stride = padded(states), padded(states + 1)
    for k in range(states):
        own = parameters + (term[PARAMETER] * width + k)
        log_scale, shape, peak = own[0], own[width], own[2 * width]
        for t in range(0, steps, QUAD):
            value = quad(x, t * columns + term[COLUMN], columns)
            y = (value - log_scale) * shape
            density = where(y < _LARGEST_EXPONENT, peak - value + y - exp(y), -np.inf)
            put_steps(densities, t * stride + k, stride, where(value == value, density, 0.0), add)
    return 1


def tally_weibull(
    term: Integers, x: Lanes, columns: int, steps: int, states: int,
    parameters: Parameters, posteriors: Lanes, sums: Parameters,
) -> int:  # fmt: skip
    """The weighted sums of 1, y, eʸ, eʸ y and eʸ y²."""
    width = padded(states)
    for k in range(0, states, QUAD):
        own = parameters + (term[PARAMETER] * width + k)
        count = linear = mass = first = second = quadruple(0.0)
        for t in range(steps):
            value = x[t * columns + term[COLUMN]]
            weight = where(value == value, quad(posteriors, t * states + k), 0.0)
            y = where(weight > 0.0, (value - quad(own, 0)) * quad(own, width), 0.0)
            tilted = weight * exp(y)
            count += weight
            linear += weight * y
            mass += tilted
            first += tilted * y
            second += tilted * y * y
        totals = count, linear, mass, first, second
        for row in range(len(totals)):
            accumulate(sums, (term[SUM] + row) * width + k, totals[row])
    return 1
