"""Exponential families."""

from sojourn.engine.densities.fields import COLUMN, COLUMNS, PARAMETER, SUM, put
from sojourn.engine.simd.memory import (
    Integers,
    Lanes,
    Parameters,
    quad,
)
from sojourn.engine.simd.tables import cross, padded
from sojourn.engine.simd.vectors import QUAD, quadruple, where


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
            put(densities, t * stride + k, value, add)
    return 1


def tally_linear(
    term: Integers, x: Lanes, columns: int, steps: int, states: int,
    parameters: Parameters, posteriors: Lanes, sums: Parameters,
) -> int:  # fmt: skip
    """The weighted sum of each feature."""
    own = sums + term[SUM] * padded(states)
    cross(x + term[COLUMN], term[COLUMNS], columns, posteriors, states, states, steps, own)
    return 1
