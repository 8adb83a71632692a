"""Normal distributions whose mean is linear in other columns.

A row holds n numbers, covariates and then d responses, and says nothing if its first is missing.
The rows of parameters are the peak; the centre of each column's sums; the (d, n) matrix that makes
a row into its residuals; and the same, whitened.
"""

import numpy as np

from sojourn.engine.compiler import inlined
from sojourn.engine.densities.fields import COLUMN, COLUMNS, PARAMETER, PARAMETERS, SUM, put
from sojourn.engine.simd.memory import Integers, Lanes, Parameters, accumulate, address, lanes, quad
from sojourn.engine.simd.tables import dot, moment, padded
from sojourn.engine.simd.vectors import LANES, QUAD, larger, quadruple, where


@inlined
def _responses(term: Integers) -> int:
    return (term[PARAMETERS] - 1 - term[COLUMNS]) // (2 * term[COLUMNS])


@inlined
def centre(
    rows: Lanes, columns: int, steps: int, size: int, centres: Parameters, width: int, gaps: Lanes
) -> None:
    """Fill `gaps` with each covariate's steps, less the centre that all states share; then ones."""
    for t in range(steps):
        row = rows + t * columns
        for i in range(size):
            gaps[i * steps + t] = where(row[0] == row[0], row[i] - centres[i * width], 0.0)
        gaps[size * steps + t] = 1.0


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
    scratch = np.empty(((size - covariates + 2) * tile + (covariates + 1) * steps + 1) * LANES)
    gaps = lanes(address(scratch) + 63 & -64)
    ones, weights = gaps + covariates * steps, gaps + (covariates + 1) * steps
    weighted, residuals = weights + tile, weights + 2 * tile
    centres = parameters + (term[PARAMETER] + 1) * width
    centre(x + term[COLUMN], columns, steps, covariates, centres, width, gaps)
    for k in range(0, states, QUAD):
        own, maps = sums + (term[SUM] * width + k), centres + (size * width + k)
        for t in range(steps):
            row = x + (t * columns + term[COLUMN])
            weights[t * QUAD] = where(row[0] == row[0], quad(posteriors, t * states + k), 0.0)
            for i in range(size - covariates):
                residual = dot(row, size, maps + i * size * width, width)
                residuals[i * tile + t * QUAD] = where(row[0] == row[0], residual, 0.0)
        accumulate(own, 0, moment(weights, ones, ones, steps))
        for i in range(covariates):
            for j in range(i + 1):
                own = own + width
                accumulate(own, 0, moment(weights, gaps + i * steps, gaps + j * steps, steps))
        for i in range(size - covariates):
            for at in range(0, tile, QUAD):
                weighted[at] = quad(weights, at) * quad(residuals, i * tile + at)
            for j in range(covariates):
                own = own + width
                accumulate(own, 0, moment(weighted, ones, gaps + j * steps, steps))
            for j in range(i + 1):
                own, total = own + width, quadruple(0.0)
                for at in range(0, tile, QUAD):
                    total += quad(weighted, at) * quad(residuals, j * tile + at)
                accumulate(own, 0, total)
    return len(scratch)
