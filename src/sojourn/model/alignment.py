"""Which state of one model stands for which of another."""

import numpy as np
lazy from scipy.optimize import linear_sum_assignment

from sojourn.arrays import Floats, Ints
from sojourn.data import arrange
from sojourn.emissions import Emissions

_ROWS_PER_STATE = 200
# A row that one state cannot emit counts against it, but not without limit.
_WORST = -1e6


def best_match(agreement: Floats) -> Ints:
    """For each row, the column that it gets in the pairing with the most agreement."""
    return linear_sum_assignment(agreement, maximize=True)[1]


def by_emissions(mine: Emissions, theirs: Emissions) -> Ints:
    """For each of their states, the one of mine that best explains what it emits."""
    states = theirs.states or 0
    rows = theirs.sample(np.arange(states).repeat(_ROWS_PER_STATE), np.random.default_rng(0))
    table = arrange(rows, theirs.expected).table
    if theirs.columns is not None and table.names is None:
        table = table.renamed(theirs.columns)
    densities = np.maximum(mine.log_densities(mine.read(mine.select(table))), _WORST)
    return best_match(densities.reshape(states, _ROWS_PER_STATE, states).mean(axis=1))
