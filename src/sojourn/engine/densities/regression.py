"""Normal distributions whose mean is linear in other columns.

A row holds n numbers, covariates and then d responses, and says nothing if its first is missing.
The rows of parameters are the peak; the centre of each column's sums; the (d, n) matrix that makes
a row into its residuals; and the same, whitened.
"""

import numpy as np

from sojourn.engine.compiler import inlined
from sojourn.engine.densities.fields import COLUMN, COLUMNS, PARAMETER, PARAMETERS, SUM, put
from sojourn.engine.simd.memory import Integers, Lanes, Parameters, accumulate, address, lanes, quad
from sojourn.engine.simd.tables import dot, padded
from sojourn.engine.simd.vectors import LANES, QUAD, larger, quadruple, where


@inlined
def _responses(term: Integers) -> int:
    return (term[PARAMETERS] - 1 - term[COLUMNS]) // (2 * term[COLUMNS])


def fill_regression(
    term: Integers, x: Lanes, columns: int, steps: int, states: int,
    parameters: Parameters, densities: Lanes, add: int,
) -> int:  # fmt: skip
    """peak − |whitened residuals|²"""
    width, stride = padded(states), padded(states + 1)
    size, responses = term[COLUMNS], _responses(term)
    for k in range(0, states, QUAD):
        peak = parameters + (term[PARAMETER] * width + k)
        whitened = peak + (1 + size + responses * size) * width
        for t in range(steps):
            row, value = x + (t * columns + term[COLUMN]), quad(peak, 0)
            for i in range(responses):
                z = dot(row, size, whitened + i * size * width, width)
                value = value - z * z
            value = larger(value, -np.inf)  # An infinite x can give NaN.
            put(densities, t * stride + k, where(row[0] == row[0], value, 0.0), add)
    return 1


def tally_regression(
    term: Integers, x: Lanes, columns: int, steps: int, states: int,
    parameters: Parameters, posteriors: Lanes, sums: Parameters,
) -> int:  # fmt: skip
    """Σ weight, then the lower triangle of Σ weight · g gᵀ: g is covariates − centre, residuals."""
    width, size = padded(states), term[COLUMNS]
    covariates, tile = size - _responses(term), steps * QUAD
    scratch = np.empty(((size + 1) * tile + 1) * LANES)
    weights = lanes(address(scratch) + 63 & -64)
    g = weights + tile
    for k in range(0, states, QUAD):
        centres = parameters + ((term[PARAMETER] + 1) * width + k)
        own, count = sums + (term[SUM] * width + k), quadruple(0.0)
        for t in range(steps):
            row = x + (t * columns + term[COLUMN])
            seen = row[0] == row[0]
            weight = where(seen, quad(posteriors, t * states + k), 0.0)
            weights[t * QUAD] = weight
            count += weight
            for i in range(covariates):
                g[i * tile + t * QUAD] = where(seen, row[i] - quad(centres, i * width), 0.0)
            for i in range(covariates, size):
                residual = dot(row, size, centres + (1 + i - covariates) * size * width, width)
                g[i * tile + t * QUAD] = where(seen, residual, 0.0)
        accumulate(own, 0, count)
        for i in range(size):
            for j in range(i + 1):
                moment = quadruple(0.0)
                for at in range(0, tile, QUAD):
                    moment += quad(weights, at) * quad(g, i * tile + at) * quad(g, j * tile + at)
                own = own + width
                accumulate(own, 0, moment)
    return len(scratch)
