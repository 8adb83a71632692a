"""Correlated normal rows of which some columns are missing.

Each is scored by the columns that it has. In the sums, the others count through their mean and
covariance given those. Both come from factorising the correlations afresh for a row: each column
that is seen brings an *innovation*, which is what the columns before it could not foretell.

The rows of parameters are those of a correlated term, and then each column's sd, its reciprocal,
its own log-density at its mean, and the square matrix of correlations.
"""

import numpy as np

from sojourn.engine.compiler import inlined, subroutine
from sojourn.engine.densities.fields import COLUMN, COLUMNS, PARAMETER, SUM, is_complete, put_one
from sojourn.engine.densities.gaussian import fill_correlated, tally_correlated
from sojourn.engine.simd.elementary import log
from sojourn.engine.simd.memory import Integers, Lanes, Parameters, address, lanes
from sojourn.engine.simd.tables import add_column, padded
from sojourn.engine.simd.vectors import LANES, QUAD, Mask, Vector, any_lane, larger, splat, where

_fill_complete, _tally_complete = subroutine(fill_correlated), subroutine(tally_correlated)
# What a column leaves unexplained is found by subtraction from 1, so less than this is rounding.
_ROUNDING = 2.0**-54


@inlined
def _missing(value: Vector) -> Mask:
    return ~(value == value)


@inlined
def _differ(row: Lanes, other: Lanes, size: int) -> bool:
    """Whether two rows lack different columns, in any lane."""
    differences = splat(0.0)
    for i in range(size):
        differences += where(where(_missing(row[i]), 1, 0) == where(_missing(other[i]), 1, 0), 0, 1)
    return any_lane(differences > 0.0)


@inlined
def _dot(these: Lanes, those: Lanes, count: int) -> Vector:
    total = splat(0.0)
    for i in range(count):
        total += these[i] * those[i]
    return total


@inlined
def _scales(own: Parameters, size: int, width: int) -> Parameters:
    """Where a state's parameters go on from those of a correlated term."""
    return own + (1 + 2 * size + (size + 1) * (size + 1) // 2) * width


@inlined
def _factorise(
    row: Lanes, size: int, scales: Parameters, width: int, factors: Lanes, tallied: bool
) -> Vector:
    """Give the log-density of the columns that are seen, at their mean, and fill `factors`.

    That has a row for each column, of its covariances with the innovations; a row of the
    innovations' precisions, which are zero where there is none; and a row to work in. A column's
    covariances with later innovations are found only where they are `tallied`.
    """
    correlations, precisions = scales + 3 * size * width, factors + size * size
    slopes, peak, volume = precisions + size, splat(0.0), splat(1.0)
    for j in range(size):
        seen = row[j] == row[j]
        for i in range(j):
            slopes[i] = factors[j * size + i] * precisions[i]
        for i in range(0 if tallied else j, size):
            covariance = splat(0.0)
            if i >= j or any_lane(_missing(row[i])):
                explained = _dot(factors + i * size, slopes, j)
                covariance = correlations[(j * size + i) * width] - explained
            factors[i * size + j] = covariance
        variance = where(seen, larger(factors[j * size + j], _ROUNDING), 1.0)
        precisions[j] = where(seen, 1.0 / variance, 0.0)
        peak += where(seen, scales[(2 * size + j) * width], 0.0)
        volume *= variance
        if not tallied and (j == size - 1 or j % 16 == 15):
            peak, volume = peak - 0.5 * log(volume), splat(1.0)
    return peak


@inlined
def _innovate(row: Lanes, size: int, own: Parameters, width: int, factors: Lanes) -> Vector:
    """Give the row's squared distance. Leave each innovation times its precision in the last row
    of `factors`."""
    precisions, reciprocals = factors + size * size, _scales(own, size, width) + size * width
    pulls, distance = precisions + size, splat(0.0)
    for j in range(size):
        z = (row[j] - own[(1 + j) * width]) * reciprocals[j * width]
        innovation = where(row[j] == row[j], z - _dot(factors + j * size, pulls, j), 0.0)
        pulls[j] = pull = innovation * precisions[j]
        distance += innovation * pull
    return distance


def fill_gaps(
    term: Integers, x: Lanes, columns: int, steps: int, states: int,
    parameters: Parameters, densities: Lanes, add: int,
) -> int:  # fmt: skip
    width, stride, size, rows = padded(states), padded(states + 1), term[COLUMNS], x + term[COLUMN]
    if is_complete(rows, columns, steps, size):
        return _fill_complete(term, x, columns, steps, states, parameters, densities, add)
    scratch = np.empty(((size + 2) * size + 1) * LANES)
    factors, peak = lanes(address(scratch) + 63 & -64), splat(0.0)
    for k in range(states):
        own = parameters + (term[PARAMETER] * width + k)
        for t in range(steps):
            row = rows + t * columns
            if t == 0 or _differ(row, rows + (t - 1) * columns, size):
                peak = _factorise(row, size, _scales(own, size, width), width, factors, False)
            value = peak - 0.5 * _innovate(row, size, own, width, factors)
            put_one(densities, t * stride + k, larger(value, -np.inf), add)  # ∞ can give NaN.
    return len(scratch)


def tally_gaps(
    term: Integers, x: Lanes, columns: int, steps: int, states: int,
    parameters: Parameters, posteriors: Lanes, sums: Parameters,
) -> int:  # fmt: skip
    """The expected sums of a correlated term. A row that is wholly missing adds nothing."""
    width, size, rows = padded(states), term[COLUMNS], x + term[COLUMN]
    if is_complete(rows, columns, steps, size):
        return _tally_complete(term, x, columns, steps, states, parameters, posteriors, sums)
    count = (size + 1) * (size + 2) // 2
    scratch = np.empty(((size + 3) * size + count + 2 + QUAD) * LANES)
    factors = lanes(address(scratch) + 63 & -64)
    precisions, pulls, g = (
        factors + size * size,
        factors + (size + 1) * size,
        factors + (size + 2) * size,
    )
    moments = g + (size + 1)
    g[0] = 1.0
    for k in range(states):
        own = parameters + (term[PARAMETER] * width + k)
        scales = _scales(own, size, width)
        for at in range(count):
            moments[at] = 0.0
        for t in range(steps):
            row, observed = rows + t * columns, splat(0.0)
            if t == 0 or _differ(row, rows + (t - 1) * columns, size):
                _factorise(row, size, scales, width, factors, True)
            _innovate(row, size, own, width, factors)
            for i in range(size):
                mean, centre = own[(1 + i) * width], own[(1 + size + i) * width]
                expected = mean - centre + scales[i * width] * _dot(factors + i * size, pulls, size)
                g[1 + i] = where(row[i] == row[i], row[i] - centre, expected)
                observed += precisions[i]
            weight, at = where(observed > 0.0, posteriors[t * states + k], 0.0), 0
            for i in range(size + 1):
                weighted = weight * g[i]
                for j in range(i + 1):
                    moments[at + j] += weighted * g[j]
                at += i + 1
            _add_doubt(row, size, scales, width, factors, weight, moments)
        add_column(sums + (term[SUM] * width + k), width, moments, count)
    return len(scratch)


@inlined
def _add_doubt(
    row: Lanes, size: int, scales: Parameters, width: int,
    factors: Lanes, weight: Vector, moments: Lanes,
) -> None:  # fmt: skip
    """Add the covariances of the missing columns, given the others."""
    correlations, precisions = scales + 3 * size * width, factors + size * size
    for i in range(size):
        for j in range(i + 1):
            both = _missing(row[i]) & _missing(row[j])
            if any_lane(both):
                doubt = correlations[(j * size + i) * width]
                for other in range(size):
                    loadings = factors[i * size + other] * factors[j * size + other]
                    doubt = doubt - loadings * precisions[other]
                doubt *= weight * scales[i * width] * scales[j * width]
                moments[(i + 1) * (i + 2) // 2 + 1 + j] += where(both, doubt, 0.0)
