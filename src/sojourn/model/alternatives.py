"""Paths other than the most probable one."""

from collections.abc import Iterator
from functools import partial
from heapq import heappop, heappush, heappushpop
from typing import Any

import numpy as np

from sojourn import engine
from sojourn.arrays import Ints
from sojourn.emissions import Emissions
from sojourn.engine import paths
from sojourn.engine.simd.vectors import LANES
from sojourn.engine.threads import in_parallel
from sojourn.engine.trellis import Trellis
from sojourn.errors import SojournError
from sojourn.memory import require_room
from sojourn.model.evidence import Evidence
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


class _Forward:
    """What a forward pass leaves: each row's `scores`, and trellises to go back through."""

    def __init__(
        self, given: Evidence, emissions: Emissions, dynamics: Dynamics, best: bool
    ) -> None:
        self.scores, self._weights, _ = given.ask(engine.log_beliefs, emissions, dynamics, best)
        if not self.scores.min() > -np.inf:
            given.refuse(emissions, dynamics)
        self._runs, self._transitions = given.runs(emissions, dynamics), dynamics.transitions
        self._drivers, self._made = given.drivers.moves, (None, None)  # type: Any, Any
        self.last = np.zeros(len(given.x), bool)
        self.last[given.offsets[1:] - 1] = True

    def parts(self, stop: int, size: int) -> Iterator[tuple[slice, Trellis]]:
        """From the one with the row before `stop`, back to the first."""
        for start in range((stop - 1) // size * size, -1, -size):
            rows, (made_at, trellis) = slice(start, start + size), self._made
            if made_at is None or (made_at != start and self._drivers is not None):
                drivers = None if self._drivers is None else self._drivers[rows]
                graph = self._runs.graph(self._transitions.graph(drivers))
                trellis = Trellis.of(graph.edges, graph.logs, graph.codes, self._weights[rows])
                self._made = start, trellis
            yield rows, trellis._replace(weights=self._weights[rows])


def _by_state(cells: Ints, each: int) -> Ints:
    return cells // each if each > 1 else cells


def ranked(
    given: Evidence, emissions: Emissions, dynamics: Dynamics, count: int
) -> list[tuple[float, Ints]]:
    """The log-probability and states of the `count` best paths, or of all that are possible.

    Going backwards, a path is the best one until it takes a detour, and from there on the best
    again until its next. So each is a better path with one more detour, earlier than its others.
    """
    rows, cells = len(given.x), given.runs(emissions, dynamics).chain.cells
    remedy = "Ask for fewer paths, or take the sequences one by one."
    _check_size(rows * max(count, 2 * cells), "best_paths", remedy)
    forward = _Forward(given, emissions, dynamics, best=True)
    stakes = None if given.weights is None else given.weights.repeat(np.diff(given.offsets))
    best = float((forward.scores if stakes is None else forward.scores * stakes).sum())
    found: list[tuple[float, Ints]] = []
    # Two heaps: of (loss, better path, row, cell); and of the `count` least losses, negated.
    waiting, least = [(0.0, 0, rows, 0)], [0.0]
    while waiting and len(found) < count:
        loss, better, row, cell = heappop(waiting)
        path = found[better][1].copy() if found else np.empty(rows + 1, np.int64)
        path[row] = cell
        for part, trellis in forward.parts(row, max(1, _BLOCK // cells)):
            stop, own = min(row, part.stop) - part.start, None if stakes is None else stakes[part]
            while stop:
                limit = (np.inf if len(least) < count else -least[0]) - loss
                stop, detours = paths.trace(
                    trellis, forward.last[part], path[part.start :], stop, limit, own
                )
                for more, at, other in detours:
                    heappush(waiting, (loss + more, len(found), part.start + at, other))
                    (heappush if len(least) < count else heappushpop)(least, -loss - more)
        found.append((best - loss, path))
    return [(score, _by_state(path[:-1], cells // dynamics.states)) for score, path in found]


def drawn(
    given: Evidence, emissions: Emissions, dynamics: Dynamics, count: int, rng: np.random.Generator
) -> Ints:
    """(count, rows) states from the posterior: filter forwards, and sample backwards."""
    rows, cells = len(given.x), given.runs(emissions, dynamics).chain.cells
    _check_size(
        max(rows, LANES) * max(count, 2 * cells), "sample_paths", "Ask for fewer paths at a time."
    )
    forward, path = (
        _Forward(given, emissions, dynamics, False),
        np.zeros((count, rows + 1), np.int64),
    )
    size = LANES * (1 + min(rows - 1, _BLOCK // max(count, cells)) // LANES)
    uniforms = rng.random((count, size))
    for part, trellis in forward.parts(rows, size):
        own = path[:, part.start :]
        walk = partial(paths.draw_back, trellis, forward.last[part], uniforms, own)
        # The next part's random numbers take about as long, so they are drawn meanwhile.
        jobs: list[Any] = [walk, partial(rng.random, (count, size))]
        uniforms = in_parallel(lambda job: job(), jobs[: 2 if part.start else 1])[-1]
    return _by_state(path[:, :-1], cells // dynamics.states)
