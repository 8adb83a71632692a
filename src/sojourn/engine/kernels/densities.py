"""Log-densities of a tile of rows, and the statistics of those rows, for each kind of term.

A *fill* writes `densities[t, state]` (or adds to it), and a *tally* adds to `sums` from
`posteriors[t, state]`. `x[t, column]` holds the rows. `parameters` and `sums` are tables with a
column for each state, padded to quads, and kernels work on a quad of states at a time; whatever
they compute for the padding is never used. A `term` is a row of integers that locates its data.
"""

import numpy as np

from sojourn.engine.compiler import inlined
from sojourn.engine.kernels.moves import cross, padded
from sojourn.engine.simd.elementary import exp, log
from sojourn.engine.simd.memory import (
    Integers,
    Lanes,
    Parameters,
    accumulate,
    address,
    call,
    gather,
    integers,
    lanes,
    quad,
    scatter_add,
)
from sojourn.engine.simd.rings import LOWEST
from sojourn.engine.simd.vectors import LANES, QUAD, Vector, larger, quadruple, where

# The fields of a term: its routines; its columns of x; its rows of parameters and of sums; and
# how many terms lie beneath it, which follow it in the table.
FILL, TALLY, COLUMN, COLUMNS, PARAMETER, PARAMETERS, SUM, DESCENDANTS, FIELDS = range(9)


@inlined
def _put(densities: Lanes, at: int, value: Vector, add: int) -> None:
    densities[at] = value + quad(densities, at) if add else value


@inlined
def _table_row(code: Vector, rows: int) -> Vector:
    """A table's last two rows are for codes that it lacks, and for missing values."""
    nearest = (code + 2.0**52) - 2.0**52
    known = ~(code < 0.0) & (code < rows - 2) & (code == nearest)
    return where(known, code, where(code == code, rows - 2, rows - 1))


def fill_table(
    term: Integers, x: Lanes, columns: int, steps: int, states: int,
    parameters: Parameters, densities: Lanes, add: int,
) -> int:  # fmt: skip
    """Look up one column of codes. A scaled table, flagged by `add` < 0, has a further column."""
    used, stride = states + (add < 0), padded(states + 1)
    table = parameters + term[PARAMETER] * padded(used)
    for t in range(steps):
        offsets = _table_row(x[t * columns + term[COLUMN]], term[PARAMETERS]) * padded(used)
        for k in range(0, used, QUAD):
            _put(densities, t * stride + k, gather(table + k, offsets), add > 0)
    return 1


def tally_table(
    term: Integers, x: Lanes, columns: int, steps: int, states: int,
    parameters: Parameters, posteriors: Lanes, sums: Parameters,
) -> int:  # fmt: skip
    """The weight of each code."""
    histogram = sums + term[SUM] * padded(states)
    for t in range(steps):
        offsets = _table_row(x[t * columns + term[COLUMN]], term[PARAMETERS]) * padded(states)
        for k in range(0, states, QUAD):
            scatter_add(histogram + k, offsets, quad(posteriors, t * states + k))
    return 1


def fill_linear(
    term: Integers, x: Lanes, columns: int, steps: int, states: int,
    parameters: Parameters, densities: Lanes, add: int,
) -> int:  # fmt: skip
    """Σ x[d] · parameters[d]: an exponential family, from its features."""
    width, stride = padded(states), padded(states + 1)
    for k in range(0, states, QUAD):
        natural = parameters + (term[PARAMETER] * width + k)
        for t in range(steps):
            row, value = x + (t * columns + term[COLUMN]), quadruple(0.0)
            for d in range(term[COLUMNS]):
                # A feature of zero adds nothing, even with a coefficient of −∞.
                value += where(row[d] == 0.0, 0.0, row[d] * quad(natural, d * width))
            _put(densities, t * stride + k, value, add)
    return 1


def tally_linear(
    term: Integers, x: Lanes, columns: int, steps: int, states: int,
    parameters: Parameters, posteriors: Lanes, sums: Parameters,
) -> int:  # fmt: skip
    """The weighted sum of each feature."""
    own = sums + term[SUM] * padded(states)
    cross(x + term[COLUMN], term[COLUMNS], columns, posteriors, states, states, steps, own)
    return 1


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
                _put(densities, t * stride + k, where(value == value, peak - z * z, 0.0), add + d)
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
            _put(densities, t * stride + k, where(row[0] == row[0], value, 0.0), add)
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
                    moment += quad(weighted, t * QUAD) * (where(value == value, value, 0.0) - centre)
                accumulate(own, (j + 1) * width, moment)
            own = own + (i + 2) * width
    return len(scratch)


@inlined
def _next(term: Integers) -> Integers:
    """The term that follows this one and all beneath it."""
    return integers(address(term) + 8 * FIELDS * (1 + term[DESCENDANTS]))


@inlined
def _first_child(term: Integers) -> Integers:
    return integers(address(term) + 8 * FIELDS)


def fill_sum(
    term: Integers, x: Lanes, columns: int, steps: int, states: int,
    parameters: Parameters, densities: Lanes, add: int,
) -> int:  # fmt: skip
    """Independent evidence: the sum of the terms beneath."""
    child = _first_child(term)
    while address(child) < address(_next(term)):
        call(child[FILL], child, x, columns, steps, states, parameters, densities, add)
        child, add = _next(child), 1
    return 1


def tally_sum(
    term: Integers, x: Lanes, columns: int, steps: int, states: int,
    parameters: Parameters, posteriors: Lanes, sums: Parameters,
) -> int:  # fmt: skip
    child = _first_child(term)
    while address(child) < address(_next(term)):
        call(child[TALLY], child, x, columns, steps, states, parameters, posteriors, sums)
        child = _next(child)
    return 1


@inlined
def _mix(
    term: Integers, x: Lanes, columns: int, steps: int, states: int,
    parameters: Parameters, shares: Lanes,
) -> None:  # fmt: skip
    """Fill a tile for each component with its share of the density, then one with the log-total."""
    components, width, stride = term[PARAMETERS], padded(states), padded(states + 1)
    tile, child = steps * stride, _first_child(term)
    for m in range(components):
        call(child[FILL], child, x, columns, steps, states, parameters, shares + m * tile, 0)
        child = _next(child)
    for t in range(steps):
        for k in range(states):
            share, log_weight = shares + (t * stride + k), parameters + (term[PARAMETER] * width + k)
            top = larger(share[0] + log_weight[0], LOWEST)
            for m in range(1, components):
                top = larger(top, share[m * tile] + log_weight[m * width])
            total = top - top
            for m in range(components):
                share[m * tile] = exp(share[m * tile] + log_weight[m * width] - top)
                total += share[m * tile]
            share[components * tile] = log(total) + top
            normaliser = 1.0 / larger(total, 1.0)
            for m in range(components):
                share[m * tile] *= normaliser


def fill_mixture(
    term: Integers, x: Lanes, columns: int, steps: int, states: int,
    parameters: Parameters, densities: Lanes, add: int,
) -> int:  # fmt: skip
    """The terms beneath are components, and the parameters are their log-weights."""
    tile = steps * padded(states + 1)
    scratch = np.empty(((term[PARAMETERS] + 1) * tile + 1) * LANES)
    shares = lanes(address(scratch) + 63 & -64)
    _mix(term, x, columns, steps, states, parameters, shares)
    for at in range(0, tile, QUAD):
        _put(densities, at, quad(shares, term[PARAMETERS] * tile + at), add)
    return len(scratch)


def tally_mixture(
    term: Integers, x: Lanes, columns: int, steps: int, states: int,
    parameters: Parameters, posteriors: Lanes, sums: Parameters,
) -> int:  # fmt: skip
    """Each component's weight. Its share of the posteriors is passed on to it."""
    stride, child = padded(states + 1), _first_child(term)
    tile = steps * stride
    scratch = np.empty(((term[PARAMETERS] + 1) * tile + 1) * LANES)
    shares = lanes(address(scratch) + 63 & -64)
    _mix(term, x, columns, steps, states, parameters, shares)
    passed = shares + term[PARAMETERS] * tile
    for m in range(term[PARAMETERS]):
        for t in range(steps):
            for k in range(states):
                at = t * states + k
                passed[at] = posteriors[at] * shares[m * tile + t * stride + k]
        for k in range(0, states, QUAD):
            count = quadruple(0.0)
            for t in range(steps):
                count += quad(passed, t * states + k)
            accumulate(sums, (term[SUM] + m) * padded(states) + k, count)
        call(child[TALLY], child, x, columns, steps, states, parameters, passed, sums)
        child = _next(child)
    return len(scratch)
