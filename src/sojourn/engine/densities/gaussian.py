"""Normal distributions."""

import numpy as np

from sojourn.arrays import Floats
from sojourn.engine.compiler import inlined
from sojourn.engine.densities.fields import (
    COLUMN,
    COLUMNS,
    PARAMETER,
    SUM,
    is_complete,
    put_steps,
)
from sojourn.engine.simd.memory import (
    Integers,
    Lanes,
    Parameters,
    accumulate,
    address,
    lanes,
    pair,
    quad,
)
from sojourn.engine.simd.tables import add_column, padded
from sojourn.engine.simd.vectors import (
    LANES,
    QUAD,
    Vector,
    larger,
    quadruple,
    square_root,
    twice,
    where,
)


def fill_diagonal(
    term: Integers, x: Lanes, columns: int, steps: int, states: int,
    parameters: Parameters, densities: Lanes, add: int,
) -> int:  # fmt: skip
    """Σ peak[d] − ((x[d] − mean[d]) · sharpness[d])² over the columns that are not missing.

    Each column has four rows of parameters: mean, sharpness, peak, and the centre of its sums.
    """
    width, stride, size = padded(states), padded(states + 1), term[COLUMNS]
    rows = x + term[COLUMN]
    complete = is_complete(rows, columns, steps, size)
    for k in range(states):
        own = parameters + (term[PARAMETER] * width + k)
        if complete:
            _fill_complete(rows, columns, steps, size, own, width, densities + k, stride, add)
            continue
        for t in range(0, steps, 2):
            value = twice(0.0)
            for d in range(size):
                seen, column = pair(rows, t * columns + d, columns), own + 4 * d * width
                z = _scaled_gap(seen, column, width)
                value += where(seen == seen, column[2 * width] - z * z, 0.0)
            put_steps(densities, t * stride + k, stride, value, add)
    return 1


@inlined
def _fill_complete(
    rows: Lanes, columns: int, steps: int, size: int,
    own: Parameters, width: int, densities: Lanes, stride: int, add: int,
) -> None:  # fmt: skip
    """For one state. Its first column, which is often the only one, stays in registers."""
    mean, sharpness, peak = own[0], own[width], own[2 * width]
    for d in range(1, size):
        peak += own[(4 * d + 2) * width]
    for t in range(0, steps, 2):
        z = (mean - pair(rows, t * columns, columns)) * sharpness
        value = peak - z * z
        for d in range(1, size):
            z = _scaled_gap(pair(rows, t * columns + d, columns), own + 4 * d * width, width)
            value = value - z * z
        put_steps(densities, t * stride, stride, value, add)


@inlined
def _scaled_gap(value: Vector, column: Parameters, width: int) -> Vector:
    return (column[0] - value) * column[width]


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

    The rows of parameters are the peak, the mean, the centre of the sums, and the whitener as
    `in_pairs` lists it. Two of its rows meet two steps at once, which fills the registers.
    """
    width, stride, size = padded(states), padded(states + 1), term[COLUMNS]
    for k in range(states):
        peak = parameters + (term[PARAMETER] * width + k)
        for t in range(0, steps, 2):
            rows, whitener = x + (t * columns + term[COLUMN]), peak + (1 + 2 * size) * width
            first = pair(rows, 0, columns)
            value = twice(peak[0])
            for length in range(2 - (size & 1), size + 1, 2):
                upper = lower = twice(0.0)
                for j in range(length):
                    gap = peak[(1 + j) * width] - pair(rows, j, columns)
                    upper, lower = upper + gap * whitener[0], lower + gap * whitener[width]
                    whitener = whitener + 2 * width
                value = value - upper * upper - lower * lower
            value = where(first == first, larger(value, -np.inf), 0.0)  # ∞ can give NaN.
            put_steps(densities, t * stride + k, stride, value, add)
    return 1


def in_pairs(triangles: Floats) -> Floats:
    """List (states, n, n) lower triangles two rows at a time, and column by column within those.

    If n is odd, a row of zeros comes first.
    """
    states, size, _ = triangles.shape
    rows = np.zeros((states, size + size % 2, size))
    rows[:, size % 2 :] = np.tril(triangles)
    pairs = [rows[:, i : i + 2, : i + 2 - size % 2].mT for i in range(0, size, 2)]
    return np.concatenate([each.reshape(states, -1) for each in pairs], axis=1)


def tally_correlated(
    term: Integers, x: Lanes, columns: int, steps: int, states: int,
    parameters: Parameters, posteriors: Lanes, sums: Parameters,
) -> int:  # fmt: skip
    """The lower triangle of Σ weight · g gᵀ, where g is 1 followed by x − centre."""
    width, size, rows = padded(states), term[COLUMNS] + 1, x + term[COLUMN]
    scratch = np.empty((steps * size + (size + 1) * (size + 2) // 2 + 2 * QUAD) * LANES)
    g = lanes(address(scratch) + 63 & -64)
    moments = g + (steps * size + 1)
    for k in range(states):
        centres = parameters + ((term[PARAMETER] + size) * width + k)
        for t in range(steps):
            row = rows + t * columns
            seen = row[0] == row[0]
            g[t * size] = root = where(seen, square_root(posteriors[t * states + k]), 0.0)
            for i in range(size - 1):
                g[t * size + i + 1] = root * where(seen, row[i] - centres[i * width], 0.0)
        for i in range(0, size, 2):
            own = moments + i * (i + 1) // 2
            for j in range(i, -1, -2):  # What spills over the diagonal is then overwritten.
                two = pair(g, j)
                upper, lower = two * g[i], two * g[i + 1]
                for t in range(1, steps):
                    two = pair(g, t * size + j)
                    upper, lower = upper + two * g[t * size + i], lower + two * g[t * size + i + 1]
                own[j], own[i + 1 + j] = upper, lower
        add_column(sums + (term[SUM] * width + k), width, moments, size * (size + 1) // 2)
    return len(scratch)
