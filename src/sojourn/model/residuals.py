"""Pseudo-residuals: how far out each row lies in its forecast from the rows before it."""

from typing import Any

import numpy as np
lazy from scipy import special

from sojourn import engine
from sojourn.arrays import Floats
from sojourn.data import arrange
from sojourn.engine.columns import exponentials
from sojourn.engine.threads import in_parallel
from sojourn.model import evidence, lifting
from sojourn.model.evidence import Evidence
from sojourn.model.future import expectation
from sojourn.model.working import predicted_logs

# The ranks nearest to 0 and 1 that a float can hold.
_ENDS = np.finfo(float).tiny, 1 - 2.0**-53
# A thread takes this many values at a time, so that they stay in its cache.
_BLOCK = 50_000


def residuals(model: Any, data: Any, rng: np.random.Generator) -> Any:
    arranged = arrange(data, model.expected)
    lifting.check_no_labels(model.parts[0], arranged)
    emissions, dynamics = model.first_order.parts
    given = evidence.read(arranged, model.parts[0], model.states, dynamics)
    # A forecast cannot know that a row will mark the very time of an arrival.
    given = given._replace(drivers=dynamics.drivers(arranged))
    logs, y = _predicted(given, *model.parts), emissions.outcomes(given.x)
    continuous = all(part.is_continuous for part, _, _ in emissions.split(given.x))
    found = np.empty(y.shape) if continuous else rng.random(y.shape)

    def fill(start: int) -> None:
        rows = slice(start, start + size)
        shares = _in_groups(logs[rows], dynamics.states)
        for part, own, at in emissions.split(given.x[rows]):
            ranks = expectation(shares, part.at_most(own, y[rows, at]))
            if not part.is_continuous:
                low = expectation(shares, part.at_most(own, np.nextafter(y[rows, at], -np.inf)))
                ranks = low + found[rows, at] * (ranks - low)
            found[rows, at] = _normal(ranks, y[rows, at])

    size = max(1, _BLOCK // (dynamics.states * y.shape[1]))
    in_parallel(fill, range(0, len(y), size))
    for part, own, at in model.parts[0].split(given.x):
        for rows, mean, sd in part.across_gaps(own) if part.reach(own) else ():
            below = special.ndtr((y[rows, at].T - mean) / sd).transpose(2, 0, 1)
            ranks = expectation(_in_groups(logs[rows], len(mean)), below)
            found[rows, at] = _normal(ranks, y[rows, at])
    names = emissions.columns or given.table.names
    if y.shape[1] == 1:
        return given.layout.column(found[:, 0], "residual")
    return given.layout.table(found, names or range(y.shape[1]))


def _normal(ranks: Floats, y: Floats) -> Floats:
    return np.where(y == y, special.ndtri(ranks.clip(*_ENDS)), np.nan)


def _predicted(given: Evidence, emissions: Any, dynamics: Any) -> Floats:
    """The logarithms of P(cell | the rows before), for each row, up to a constant."""
    scores, _, following = given.ask(engine.log_beliefs, emissions, dynamics, ended=False)
    if not scores.min() > -np.inf:
        given.refuse(emissions, dynamics)
    return predicted_logs(following, given, dynamics)


def _in_groups(logs: Floats, count: int) -> Floats:
    """The shares of the states, or of their shorter runs."""
    shares = exponentials(logs)
    if shares.shape[1] > count:
        shares = shares.reshape(len(shares), count, -1).sum(axis=2)
    return shares / shares.sum(axis=1, keepdims=True)
