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
from sojourn.fitting.objective import Evaluation


def centred(directions: Any, here: Evaluation) -> tuple[Floats, Floats]:
    """(directions, numbers) with the intercepts' part; and each one's information, given states."""
    known, found = here.slope().information[0], here.expectations[0]
    turned, first = directions.astype(np.float64), sum(map(_size, found.dynamics.parameters))
    for family, statistics in _families(found.emissions, found.statistics):
        if isinstance(family, Linear) and (about := family.about_centre(statistics)):
            places, centre, information = about
            known[first + places] = information
            turned[:, first + places[..., 0]] -= turned[:, first + places] @ centre
        first += sum(map(_size, family.parameters))
    return turned, directions @ known


def _size(parameter: Any) -> int:
    return parameter.values.size


def _families(emissions: Emissions, statistics: Any) -> Iterator[tuple[Emissions, Any]]:
    if isinstance(emissions, ByColumn):
        for part, own in zip(emissions.parts, statistics, strict=True):
            yield from _families(part, own)
    else:
        yield emissions, statistics
