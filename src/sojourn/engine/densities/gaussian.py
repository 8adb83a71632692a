"""Normal distributions."""

import numpy as np

from sojourn.engine.densities.fields import (
    COLUMN,
    COLUMNS,
    PARAMETER,
    SUM,
    put,
)
from sojourn.engine.simd.memory import (
    Integers,
    Lanes,
    Parameters,
    accumulate,
    address,
    lanes,
    quad,
)
from sojourn.engine.simd.tables import padded
from sojourn.engine.simd.vectors import LANES, QUAD, larger, quadruple, where


def fill_diagonal(
    term: Integers, x: Lanes, columns: int, steps: int, states: int,
    parameters: Parameters, densities: Lanes, add: int,
) -> int:  # fmt: skip
    """Σ peak[d] − ((x[d] − mean[d]) · sharpness[d])² over the columns that are not missing.

    Each column has four rows of parameters: mean, sharpness, peak, and the centre of its sums.
    """
    width, stride = padded(states), padded(states + 1)
    for k in range(0, states, QUAD):
        for d in range(term[COLUMNS]):
            own = parameters + ((term[PARAMETER] + 4 * d) * width + k)
            mean, sharpness, peak = quad(own, 0), quad(own, width), quad(own, 2 * width)
            column = x + (term[COLUMN] + d)
            for t in range(steps):
                value = column[t * columns]
                z = (value - mean) * sharpness
                put(densities, t * stride + k, where(value == value, peak - z * z, 0.0), add + d)
    return 1


def tally_diagonal(
    term: Integers, x: Lanes, columns: int, steps: int, states: int,
    parameters: Parameters, posteriors: Lanes, sums: Parameters,
) -> int:  # fmt: skip
    """For each column, moments 0, 1 and 2 about its centre."""
    width = padded(states)
    for k in range(0, states, QUAD):
        for d in range(term[COLUMNS]):
            centre = quad(parameters, (term[PARAMETER] + 4 * d + 3) * width + k)
            column = x + (term[COLUMN] + d)
            count = first = second = quadruple(0.0)
            for t in range(steps):
                value = column[t * columns]
                seen = value == value
                weight = where(seen, quad(posteriors, t * states + k), 0.0)
                gap = where(seen, value, 0.0) - centre
                count += weight
                first += weight * gap
                second += weight * gap * gap
            own = sums + ((term[SUM] + 3 * d) * width + k)
            accumulate(own, 0, count)
            accumulate(own, width, first)
            accumulate(own, 2 * width, second)
    return 1


def fill_correlated(
    term: Integers, x: Lanes, columns: int, steps: int, states: int,
    parameters: Parameters, densities: Lanes, add: int,
) -> int:  # fmt: skip
    """peak − |whitener · (x − mean)|², or nothing where the first column is missing.

    The rows of parameters are the peak, the mean, the centre of the sums, and the lower triangle
    of the whitener.
    """
    width, stride, size = padded(states), padded(states + 1), term[COLUMNS]
    for k in range(0, states, QUAD):
        peak = parameters + (term[PARAMETER] * width + k)
        mean = peak + width
        for t in range(steps):
            row, value = x + (t * columns + term[COLUMN]), quad(peak, 0)
            whitener = mean + 2 * size * width
            for i in range(size):
                z = quadruple(0.0)
                for j in range(i + 1):
                    z += quad(whitener, j * width) * (row[j] - quad(mean, j * width))
                whitener = whitener + (i + 1) * width
                value = value - z * z
            value = larger(value, -np.inf)  # An infinite x can give NaN.
            put(densities, t * stride + k, where(row[0] == row[0], value, 0.0), add)
    return 1


def tally_correlated(
    term: Integers, x: Lanes, columns: int, steps: int, states: int,
    parameters: Parameters, posteriors: Lanes, sums: Parameters,
) -> int:  # fmt: skip
    """The lower triangle of Σ weight · g gᵀ, where g is 1 followed by x − centre."""
    width, size, rows = padded(states), term[COLUMNS], x + term[COLUMN]
    scratch = np.empty((steps + 1) * QUAD * LANES)
    weighted = lanes(address(scratch) + 63 & -64)
    for k in range(0, states, QUAD):
        centres = parameters + ((term[PARAMETER] + 1 + size) * width + k)
        own = sums + (term[SUM] * width + k)
        for i in range(-1, size):
            moment = quadruple(0.0)
            for t in range(steps):
                weight = quad(posteriors, t * states + k)
                if i >= 0:
                    weight *= rows[t * columns + i] - quad(centres, i * width)
                weight = where(rows[t * columns] == rows[t * columns], weight, 0.0)
                weighted[t * QUAD] = weight
                moment += weight
            accumulate(own, 0, moment)
            for j in range(i + 1):
                moment, centre = quadruple(0.0), quad(centres, j * width)
                for t in range(steps):
                    value = rows[t * columns + j]
                    moment += quad(weighted, t * QUAD) * (
                        where(value == value, value, 0.0) - centre
                    )
                accumulate(own, (j + 1) * width, moment)
            own = own + (i + 2) * width
    return len(scratch)
