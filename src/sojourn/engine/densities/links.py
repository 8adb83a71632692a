"""Generalised linear models: a response whose mean is a function of the linear predictor η.

A row holds the predictors and then the response, and says nothing if its first is missing. The
rows of parameters are the peak, a Gamma's shape, each predictor's weight, and each one's centre.
"""

import numpy as np

from sojourn.engine.compiler import inlined
from sojourn.engine.densities.fields import COLUMN, COLUMNS, PARAMETER, SUM, VARIANT, put
from sojourn.engine.densities.regression import centre
from sojourn.engine.densities.ways import is_count, log_factorial
from sojourn.engine.simd.elementary import exp, log_of_any, log_one_plus
from sojourn.engine.simd.memory import (
    Integers,
    Lanes,
    Parameters,
    accumulate,
    address,
    floats,
    is_shared,
    lanes,
    quad,
)
from sojourn.engine.simd.tables import dot, moment, padded
from sojourn.engine.simd.vectors import (
    LANES,
    QUAD,
    Vector,
    larger,
    quadruple,
    smaller,
    splat,
    where,
)

POISSON, LOGISTIC, GAMMA = range(3)
#: Exponents are cut off here, so that a row with no weight adds zero to a sum, and not NaN.
LARGEST_EXPONENT = 400.0
# Further out, a term in η would outgrow the exponential that should swamp it.
_FURTHEST = 1e100


@inlined
def _linear(row: Lanes, size: int, own: Parameters, width: int) -> Vector:
    return larger(smaller(dot(row, size, own + 2 * width, width), _FURTHEST), -_FURTHEST)


@inlined
def _transformed(link: int, y: Vector) -> Vector:
    """The response as `_expanded` takes it."""
    if link == GAMMA:
        return log_of_any(where(y > 0.0, y, 1.0))
    return 2.0 * y - 1.0 if link == LOGISTIC else y


@inlined
def _base(link: int, response: Lanes, y: Vector, distinct: bool, spare: Lanes) -> Vector:
    """The part of the log-density that no parameter affects: −∞ outside the support."""
    if link == GAMMA:
        return where((response[0] > 0.0) & (response[0] < np.inf), 0.0 - y, -np.inf)
    if link == LOGISTIC:
        return where((response[0] == 0.0) | (response[0] == 1.0), 0.0, -np.inf)
    for lane in range(LANES if distinct else 1):
        count = floats(response)[lane]
        floats(spare)[lane] = -log_factorial(count) if is_count(count) else -np.inf
    return spare[0] if distinct else splat(floats(spare)[0])


@inlined
def _expanded(link: int, y: Vector, linear: Vector, shape: Vector) -> tuple[Vector, ...]:
    """The rest of the log-density, its slope in η, and its curvature negated."""
    if link == POISSON:
        rate = exp(smaller(linear, LARGEST_EXPONENT))
        return y * linear - rate, y - rate, rate
    if link == LOGISTIC:
        z = y * linear
        odds = exp(smaller(z, 0.0 - z))
        likelier = 1.0 / (1.0 + odds)
        otherwise = where(z > 0.0, odds * likelier, likelier)
        return smaller(z, 0.0) - log_one_plus(odds), y * otherwise, odds * likelier * likelier
    ratio = exp(smaller(y - linear, LARGEST_EXPONENT))
    return shape * (y - linear - ratio), shape * (ratio - 1.0), shape * ratio


def fill_linked(
    term: Integers, x: Lanes, columns: int, steps: int, states: int,
    parameters: Parameters, densities: Lanes, add: int,
) -> int:  # fmt: skip
    width, stride = padded(states), padded(states + 1)
    link, size, scratch = term[VARIANT], term[COLUMNS] - 1, np.empty((steps + 1) * LANES)
    bases = lanes(address(scratch) + 63 & -64)
    for t in range(steps):
        row = x + (t * columns + term[COLUMN])
        y = _transformed(link, row[size])
        # Unless the lanes share their parameters, they share their row.
        base = _base(link, row + size, y, is_shared(parameters), bases + t)
        for k in range(0, states, QUAD):
            own = parameters + (term[PARAMETER] * width + k)
            linear = _linear(row, size, own, width)
            value = quad(own, 0) + _expanded(link, y, linear, quad(own, width))[0] + base
            value = where(base > -np.inf, value, -np.inf)
            put(densities, t * stride + k, where(row[0] == row[0], value, 0.0), add)
    return len(scratch)


def tally_linked(
    term: Integers, x: Lanes, columns: int, steps: int, states: int,
    parameters: Parameters, posteriors: Lanes, sums: Parameters,
) -> int:  # fmt: skip
    """Σ weight, then the lower triangle of the information in the predictors less their centres.

    The gradient borders it, and in the corner is the statistic of a Gamma's shape: 1 + log r − r,
    where r is the response over its mean.
    """
    width, link, size = padded(states), term[VARIANT], term[COLUMNS] - 1
    scratch = np.empty(((2 * QUAD + size + 1) * steps + 1) * LANES)
    slopes = lanes(address(scratch) + 63 & -64)
    bends, gaps = slopes + QUAD * steps, slopes + 2 * QUAD * steps
    centres = parameters + (term[PARAMETER] + 2 + size) * width
    centre(x + term[COLUMN], columns, steps, size, centres, width, gaps)
    for k in range(0, states, QUAD):
        own = parameters + (term[PARAMETER] * width + k)
        count = corner = quadruple(0.0)
        for t in range(steps):
            row = x + (t * columns + term[COLUMN])
            seen, shape = row[0] == row[0], quad(own, width)
            weight = where(seen, quad(posteriors, t * states + k), 0.0)
            y = _transformed(link, where(seen, row[size], 1.0))
            linear = where(seen, _linear(row, size, own, width), 0.0)
            _, slope, bend = _expanded(link, y, linear, shape)
            slopes[t * QUAD], bends[t * QUAD] = weight * slope, weight * bend
            count += weight
            if link == GAMMA:
                corner += weight * (y - linear - slope / shape)
        at = term[SUM] * width + k
        accumulate(sums, at, count)
        for i in range(size + 1):
            for j in range(min(i + 1, size)):
                at, weights = at + width, bends if i < size else slopes
                accumulate(sums, at, moment(weights, gaps + i * steps, gaps + j * steps, steps))
        accumulate(sums, at + width, corner)
    return len(scratch)
