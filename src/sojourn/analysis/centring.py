"""Directions in which a regression's coefficients move without moving its level.

Far from zero, a coefficient and the intercept can hardly be told apart. A step that turns the line
about the centre of the data is the same whatever the offset.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from sojourn.arrays import Floats
from sojourn.emissions import ByColumn, Emissions
from sojourn.emissions.linear.base import Linear
from sojourn.fitting.objective import Evaluation, Expectation
from sojourn.transitions import Logit


def centred(directions: Any, here: Evaluation) -> tuple[Floats, Floats]:
    """(directions, numbers) with the intercepts' part; and each one's information, given states."""
    known, found = here.slope().information[0], here.expectations[0]
    turned, first = directions.astype(np.float64), 0
    for parameters, part, statistics in _parts(found):
        if isinstance(part, Linear | Logit) and (about := part.about_centre(statistics)):
            places, centre, information = about
            known[first + places] = information
            turned[:, first + places[..., 0]] -= (turned[:, first + places] * centre).sum(axis=-1)
        first += sum(parameter.values.size for parameter in parameters)
    return turned, directions @ known


def _parts(found: Expectation) -> Iterator[tuple[Any, Any, Any]]:
    """In the order of a point's numbers, each with its parameters and its statistics."""
    start, transitions = found.dynamics.start, found.dynamics.transitions
    yield start.own, getattr(start, "logit", None), found.counts.first
    yield transitions.own, transitions, found.counts.moves
    yield from _families(found.emissions, found.statistics)


def _families(emissions: Emissions, statistics: Any) -> Iterator[tuple[Any, Any, Any]]:
    if isinstance(emissions, ByColumn):
        for part, own in zip(emissions.parts, statistics, strict=True):
            yield from _families(part, own)
    else:
        yield emissions.parameters, emissions, statistics
