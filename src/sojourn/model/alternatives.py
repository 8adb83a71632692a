"""Paths other than the most probable one."""

from functools import partial
from typing import Any

import numpy as np

from sojourn import engine
from sojourn.arrays import Flags, Floats, Ints, log
from sojourn.emissions import Emissions
from sojourn.engine import paths
from sojourn.engine.threads import in_parallel
from sojourn.errors import SojournError
from sojourn.memory import require_room
from sojourn.model.evidence import Evidence
from sojourn.model.lifting import Runs
from sojourn.transitions import Dynamics

#: The most numbers that a search for paths may keep.
MOST_NUMBERS = 2_000_000_000
_BLOCK = 250_000


def _check_size(numbers: int, verb: str, remedy: str) -> None:
    if numbers > MOST_NUMBERS:
        raise SojournError(
            f"That would hold {numbers:,} numbers, and the limit is {MOST_NUMBERS:,}. {remedy}"
        )
    require_room(numbers, verb, remedy)


def _incoming(
    dynamics: Dynamics, runs: Runs, drivers: Floats | None, rows: Ints | slice
) -> paths.Incoming:
    graph = runs.graph(dynamics.transitions.graph(None if drivers is None else drivers[rows]))
    return paths.Incoming.of(graph.edges, runs.chain.cells, graph.logs, graph.codes)


def _flagged(rows: Ints, count: int) -> Flags:
    flags = np.zeros(count, bool)
    flags[rows] = True
    return flags


def ranked(
    given: Evidence, emissions: Emissions, dynamics: Dynamics, count: int
) -> tuple[Floats, Ints]:
    """The log-probabilities and states of the `count` best paths, or of all that are possible."""
    runs = given.runs(emissions, dynamics)
    rows, cells, drivers = len(given.x), runs.chain.cells, given.drivers.moves
    _check_size(
        rows * cells * count, "best_paths", "Ask for fewer paths, or take the sequences one by one."
    )
    states, first = runs.chain.states, _flagged(given.offsets[:-1], rows)
    initial, scores = np.full((states, cells // states), -np.inf), np.full((cells, count), -np.inf)
    initial[:, 0], scores[0, 0] = log(runs.chain.initial), 0.0
    densities, into = given.log_densities(emissions, dynamics), None
    origins: Any = np.empty((rows, scores.size), np.int32)
    size, level, weight = max(1, _BLOCK // cells), 0.0, 1.0
    weights = np.ones(len(given.offsets) - 1) if given.weights is None else given.weights
    cuts = np.union1d(np.arange(size, rows, size), given.offsets[1:-1][np.diff(weights) != 0])
    for part in np.split(np.arange(rows), cuts):
        # Scores are kept in units of the present sequence's weight.
        before, weight = weight, weights[given.offsets.searchsorted(part[0], "right") - 1]
        scores *= before / weight
        if into is None or drivers is not None:
            into = _incoming(dynamics, runs, drivers, part - 1)
        origins[part], lowered = paths.rank(
            into, densities[part], first[part], initial.ravel(), scores
        )
        level += weight * lowered
    scores *= weight
    ends = np.argsort(-scores.ravel(), kind="stable")[:count]
    ends = ends[scores.ravel()[ends] > -np.inf]
    return level + scores.ravel()[ends], paths.trace(origins, ends) // (
        count * cells // dynamics.states
    )


def drawn(
    given: Evidence, emissions: Emissions, dynamics: Dynamics, count: int, rng: np.random.Generator
) -> Ints:
    """(count, rows) states from the posterior: filter forwards, and sample backwards."""
    runs = given.runs(emissions, dynamics)
    rows, cells = len(given.x), runs.chain.cells
    _check_size(rows * max(count, cells), "sample_paths", "Ask for fewer paths at a time.")
    path = np.zeros((rows + 1, count), np.int64)
    last, size = _flagged(given.offsets[1:] - 1, rows), max(1, _BLOCK // max(count, cells))

    def draw(filtered: Floats, logarithms: bool) -> bool:
        into, drivers = None, given.drivers.moves
        uniforms = rng.random((min(rows, size), count))
        for stop in range(rows, 0, -size):
            part = slice(start := max(0, stop - size), stop)
            if into is None or drivers is not None:
                into = _incoming(dynamics, runs, drivers, part)
            known = into, filtered[part], logarithms, last[part]
            walk = partial(paths.draw_back, *known, uniforms, path[start : stop + 1])
            # The next part's random numbers take about as long, so they are drawn meanwhile.
            jobs: list[Any] = [walk, partial(rng.random, (min(start, size), count))]
            done, uniforms = in_parallel(lambda job: job(), jobs)
            if not done:
                return False
        return True

    score, filtered = given.ask(engine.filtered, emissions, dynamics)
    if not score > -np.inf:
        given.refuse(emissions, dynamics)
    if cells > dynamics.states or not draw(filtered, False):
        draw(given.ask(engine.log_beliefs, emissions, dynamics)[1], True)
        path //= cells // dynamics.states
    return path[:-1].T
