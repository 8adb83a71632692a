"""The state at times for which the data has no row."""

from typing import Any

import numpy as np

from sojourn import engine
from sojourn.arrays import Floats
from sojourn.data import Arranged
from sojourn.data.ordering import as_times
from sojourn.errors import SojournError
from sojourn.model import evidence


def smoothed_at(model: Any, arranged: Arranged, times: Any) -> Floats:
    """Put a row with nothing observed at each time. It takes the covariates of the next row."""
    emissions, dynamics = model.parts
    transitions = dynamics.transitions
    if not transitions.timed or len(arranged.layout.offsets) > 2:
        raise SojournError(
            "`at` is for one sequence in continuous time. For steps that have no row, use "
            "sj.Sequences(data, time=..., step=...), or add rows of missing values."
        )
    given, rows = evidence.read(arranged, emissions, model.states, dynamics), arranged.table.rows
    emissions.require_present_state(given.x)
    wanted, own = as_times(np.ravel(times), "at"), arranged.times
    if (
        (wanted.dtype.kind == "M") != (own.dtype.kind == "M")
        or not len(wanted)
        or wanted.min() < own[0]
    ):
        raise SojournError(f"`at` must hold times like the data's, and none before {own[0]}.")
    every = np.concatenate([own, wanted])
    order = np.argsort(every, kind="stable")
    following = np.minimum.accumulate(np.where(order < rows, order, rows - 1)[::-1])[::-1]
    drivers = np.roll(given.drivers.moves, 1, axis=0)[following]
    gaps = np.append(0.0, transitions.in_units(np.diff(every[order])))
    drivers = transitions.lasting(drivers, gaps, seen=order < rows)

    densities = engine.table(given.log_densities(emissions, dynamics))
    codes, onward = np.where(order < rows, order, np.nan)[:, None], np.roll(drivers, -1, axis=0)

    def source(chosen: Any) -> engine.Block:
        return engine.Block(densities, codes[chosen], np.sum, transitions.moves(onward[chosen], 1))

    score, smoothed = engine.smoothed(dynamics.chain, source, np.array([0, len(order)]))
    if not score > -np.inf:
        given.refuse(emissions, dynamics)
    return smoothed[order.argsort()[rows:]]
