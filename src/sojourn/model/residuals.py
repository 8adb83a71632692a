"""Pseudo-residuals: how far out each row lies in its forecast from the rows before it."""

from typing import Any

import numpy as np
from scipy import special

from sojourn import engine
from sojourn.arrays import Floats
from sojourn.data import arrange
from sojourn.model import evidence, lifting
from sojourn.model.evidence import Evidence
from sojourn.model.future import expectation

# The ranks nearest to 0 and 1 that a float can hold.
_ENDS = np.finfo(float).tiny, 1 - 2.0**-53


def residuals(model: Any, data: Any, rng: np.random.Generator) -> Any:
    arranged = arrange(data, model.expected)
    lifting.check_no_labels(model.parts[0], arranged)
    emissions, dynamics = model.first_order.parts
    given = evidence.read(arranged, model.parts[0], model.states, dynamics)
    # A forecast cannot know that a row will mark the very time of an arrival.
    given = given._replace(drivers=dynamics.drivers(arranged))
    by_cell, y = _predicted(given, *model.parts), emissions.outcomes(given.x)
    shares = _in_groups(by_cell, dynamics.states)
    low, high = (
        expectation(shares, emissions.at_most(given.x, each))
        for each in (np.nextafter(y, -np.inf), y)
    )
    for part, own, at in model.parts[0].split(given.x):
        for rows, mean, sd in part.across_gaps(own) if part.reach(own) else ():
            below = special.ndtr((y[rows, at].T - mean) / sd).transpose(2, 0, 1)
            low[rows, at] = high[rows, at] = expectation(
                _in_groups(by_cell[rows], len(mean)), below
            )
    ranks = np.where(y == y, low + rng.random(y.shape) * (high - low), np.nan)
    found, names = special.ndtri(np.clip(ranks, *_ENDS)), emissions.columns or given.table.names
    if y.shape[1] == 1:
        return given.layout.column(found[:, 0], "residual")
    return given.layout.table(found, names or range(y.shape[1]))


def _predicted(given: Evidence, emissions: Any, dynamics: Any) -> Floats:
    """In proportion to P(cell | the rows before), for each row."""
    scores, _, following = given.ask(engine.log_beliefs, emissions, dynamics, ended=False)
    if not scores.min() > -np.inf:
        given.refuse(emissions, dynamics)
    shares = np.roll(np.exp(following), 1, axis=0).reshape(len(scores), dynamics.states, -1)
    shares[given.offsets[:-1]] = 0.0
    shares[given.offsets[:-1], :, 0] = dynamics.first_probabilities(given.drivers)
    return shares.reshape(len(scores), -1)


def _in_groups(by_cell: Floats, count: int) -> Floats:
    """The shares of the states, or of their shorter runs."""
    shares = by_cell.reshape(len(by_cell), count, -1).sum(axis=2)
    return shares / shares.sum(axis=1, keepdims=True)
