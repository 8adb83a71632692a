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
    emissions, dynamics = (model := model.first_order).parts
    given = evidence.read(arranged, emissions, model.states, dynamics)
    # A forecast cannot know that a row will mark the very time of an arrival.
    given = given._replace(drivers=dynamics.drivers(arranged))
    shares, y = _predicted(given, *model.parts), emissions.outcomes(given.x)
    low, high = (
        expectation(shares, emissions.at_most(given.x, each))
        for each in (np.nextafter(y, -np.inf), y)
    )
    ranks = np.where(y == y, low + rng.random(y.shape) * (high - low), np.nan)
    found, names = special.ndtri(np.clip(ranks, *_ENDS)), emissions.columns or given.table.names
    if y.shape[1] == 1:
        return given.layout.column(found[:, 0], "residual")
    return given.layout.table(found, names or range(y.shape[1]))


def _predicted(given: Evidence, emissions: Any, dynamics: Any) -> Floats:
    """P(state | the rows before), for each row."""
    scores, _, following = given.ask(engine.log_beliefs, emissions, dynamics, ended=False)
    if not scores.min() > -np.inf:
        given.refuse(emissions, dynamics)
    shares = np.exp(following).reshape(len(scores), dynamics.states, -1).sum(axis=2)
    shares = np.roll(shares, 1, axis=0)
    shares[given.offsets[:-1]] = dynamics.first_probabilities(given.drivers)
    return shares / shares.sum(axis=1, keepdims=True)
