"""Simulated data that is arranged as the real data is, and has the same gaps."""

from itertools import pairwise

import numpy as np

from sojourn.analysis.subsets import rows_of
from sojourn.arrays import Ints
from sojourn.covariates.factors import columns_of, missing
from sojourn.data import Table
from sojourn.data.table import taken
from sojourn.emissions import Emissions
from sojourn.errors import SojournError
from sojourn.model.base import Model
from sojourn.model.continuation import joined
from sojourn.model.evidence import Evidence
from sojourn.model.future import as_table
from sojourn.model.sampling import sample_states
from sojourn.transitions import Drivers, Dynamics

# Under a model with `end`, a sequence may run to this many times the longest that was seen.
_LONGEST = 50


def simulated(model: Model, real: Evidence, rng: np.random.Generator) -> Evidence:
    """With the real covariates and times."""
    sequences, (emissions, dynamics) = _repeats(real), model.parts
    if getattr(dynamics.transitions, "exact", None):
        raise SojournError(
            "A bootstrap keeps the times of the rows, but with `exact` those are themselves "
            "observed. Use fit.summary()."
        )
    paths = [_path(dynamics, real, sequence, rng) for sequence in sequences]
    rows, offsets = rows_of(real, sequences, [len(path) for path in paths])
    like, states = real.taken(rows, offsets, sequences), np.concatenate(paths)
    covariates = _covariates(emissions, real.table).take(rows)
    # Only a family with a memory needs to know where each sequence begins.
    spans = pairwise(offsets if emissions.memory else offsets[[0, -1]])
    drawn = [
        emissions.sample_given(states[start:stop], rng, covariates.take(np.arange(start, stop)))
        for start, stop in spans
    ]
    outcomes = as_table(emissions, np.concatenate(drawn), len(rows))
    kept = np.where(np.isnan(emissions.outcomes(like.x)).T, -1, np.arange(len(rows)))
    columns = [taken(outcomes.column(index), own) for index, own in enumerate(kept)]
    table = emissions.select(joined(emissions, Table(columns, len(rows)), covariates))
    x = emissions.in_sequences(emissions.read(table), offsets)
    labels = None if like.labels is None else np.where(np.isnan(like.labels), np.nan, states)
    return like._replace(x=x, encoded=emissions.encode(x), table=table, labels=labels, weights=None)


def _path(dynamics: Dynamics, real: Evidence, sequence: int, rng: np.random.Generator) -> Ints:
    """The states of a counterpart of one real sequence."""
    (first, moves), (start, stop) = real.drivers, real.offsets[sequence : sequence + 2]
    drivers = Drivers(
        None if first is None else first[[sequence]], None if moves is None else moves[start:stop]
    )
    rows = _LONGEST * np.diff(real.offsets).max() if dynamics.ends else stop - start
    return sample_states(dynamics, drivers, int(rows), rng)


def _covariates(emissions: Emissions, table: Table) -> Table:
    """One is missing only beside a missing response, so any other row's can stand in for it."""
    if not (names := emissions.covariates):
        return Table([], table.rows)
    filled = []
    for column in columns_of(table.matched(names, len(names))):
        gaps = missing(column)
        filled.append(taken(column, np.where(gaps, gaps.argmin(), np.arange(table.rows))))
    return Table(filled, table.rows, names)


def _repeats(real: Evidence) -> Ints:
    """Each sequence, as many times as it counts."""
    sequences, weights = np.arange(len(real.offsets) - 1), real.weights
    if weights is None:
        return sequences
    if len(broken := np.flatnonzero(weights % 1)):
        raise SojournError(
            f"The weight of sequence {real.layout.name(int(broken[0]))!r} is {weights[broken[0]]}, "
            "but a bootstrap simulates a sequence for each repeat. Give whole numbers, or use "
            "fit.summary()."
        )
    return sequences.repeat(weights.astype(int))
