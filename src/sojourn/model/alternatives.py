"""Paths other than the most probable one."""

from collections.abc import Iterator
from functools import partial
from heapq import heappop, heappush
from typing import Any, NamedTuple

import numpy as np

from sojourn import engine
from sojourn.arrays import Floats, Ints
from sojourn.emissions import Emissions
from sojourn.engine import paths
from sojourn.engine.kernels.sweeps import SAFE
from sojourn.engine.simd.vectors import LANES
from sojourn.engine.threads import in_parallel
from sojourn.engine.trellis import Trellis
from sojourn.errors import SojournError
from sojourn.memory import require_room
from sojourn.model.evidence import Evidence
from sojourn.transitions import Dynamics

#: The most numbers that a search for paths may keep.
MOST_NUMBERS = 2_000_000_000
# A trellis, or a batch of random numbers, has about this many.
_BLOCK = 250_000


def _check_size(numbers: int, verb: str, remedy: str) -> None:
    if numbers > MOST_NUMBERS:
        raise SojournError(
            f"That would hold {numbers:,} numbers, and the limit is {MOST_NUMBERS:,}. {remedy}"
        )
    require_room(numbers, verb, remedy)


class _Backward:
    """The way back through the log-weights of a forward pass, in trellises of `size` rows."""

    def __init__(
        self, given: Evidence, emissions: Emissions, dynamics: Dynamics, weights: Floats, size: int
    ) -> None:
        self._runs, self._transitions = given.runs(emissions, dynamics), dynamics.transitions
        self._weights, self._size, self._drivers = weights, size, given.drivers.moves
        self._made: Any = None, None
        self.last = np.zeros(len(given.x), bool)
        self.last[given.offsets[1:] - 1] = True

    def parts(self, stop: int) -> Iterator[tuple[slice, Trellis]]:
        """From the one with the row before `stop`, back to the first."""
        size = self._size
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


class _Way(NamedTuple):
    """The best way back from one cell: all its `cells`, and its `detours`, cheapest first.

    Before row `met` it is the best path, and those cells are left out.
    """

    met: int
    cells: Ints
    detours: Floats


class _Ranking:
    """Going backwards, a path takes the best way until it takes a detour, and then the best way
    again until its next. So each is a better path with one more detour, earlier than its others.
    """

    def __init__(self, backward: _Backward, stakes: Floats | None, count: int) -> None:
        self._backward, self._stakes, self._count = backward, stakes, count
        self._scratch = np.zeros(len(backward.last) + 1, np.int64)
        self._best: Any = None
        self._best, self._limit = self._way(len(backward.last), 0, np.inf)

    def __iter__(self) -> Iterator[tuple[float, Ints]]:
        """Each path's loss against the best, and its cells."""
        best = self._best.cells[:-1]
        ways: dict[Any, _Way] = {}
        found = [(0.0, best, self._best.detours)]
        # For each path that was found, only its cheapest detour that has not been taken.
        waiting: list[tuple[float, int, int]] = []

        def offer(path: int, place: int) -> None:
            loss, _, detours = found[path]
            if place < len(detours):
                heappush(waiting, (loss + detours.item(place, 0), path, place))

        yield 0.0, best
        offer(0, 0)
        while waiting and len(found) < self._count:
            loss, better, place = heappop(waiting)
            _, cells, detours = found[better]
            _, after, cell = detours[place].tolist()
            if (way := ways.get((after, cell))) is None:
                way = ways[after, cell] = self._way(int(after) - 1, cell, self._limit - loss)[0]
            cells = np.concatenate((best[: way.met], way.cells, cells[int(after) :]))
            found.append((loss, cells, way.detours))
            yield loss, cells
            offer(better, place + 1)
            offer(len(found) - 1, 0)

    def _way(self, row: int, cell: int, limit: float) -> tuple[_Way, float]:
        """With the detours that lose less than `limit`, which is lowered if there are too many."""
        path, best, stop, detours = self._scratch, self._best, row + 1, np.empty((0, 3))
        path[row], met = cell, False
        for part, trellis in self._backward.parts(row):
            stakes = None if self._stakes is None else self._stakes[part]
            last, first, known = self._backward.last[part], part.start, best and best.cells[part]
            while row > first and not (met := best and path[row] == best.cells[row]):
                row, new = paths.trace(
                    trellis, last, path[first:], row - first, limit, stakes, known
                )
                new[:, 1] += first
                row, detours = row + first, self._cheapest(detours, new)
                limit = detours[-1, 0] if len(detours) == self._count else limit
            if met:
                break
        if best is None:
            self._scratch = np.empty_like(path)
            return _Way(0, path, detours), limit
        shared = best.detours[: best.detours[:, 0].searchsorted(limit)]
        detours = self._cheapest(detours, shared[shared[:, 1] <= row])
        return _Way(row, path[row:stop].copy(), detours), limit

    def _cheapest(self, these: Floats, those: Floats) -> Floats:
        both = np.concatenate([these, those])
        return both.take(both[:, 0].argsort(kind="stable")[: self._count], axis=0)


def ranked(
    given: Evidence, emissions: Emissions, dynamics: Dynamics, count: int
) -> list[tuple[float, Ints]]:
    """The log-probability and states of the `count` best paths, or of all that are possible."""
    rows, cells = len(given.x), given.runs(emissions, dynamics).chain.cells
    remedy = "Ask for fewer paths, or take the sequences one by one."
    _check_size(rows * max(count, 2 * cells), "best_paths", remedy)
    scores, weights, _ = given.ask(engine.log_beliefs, emissions, dynamics, True)
    if not scores.min() > -np.inf:
        given.refuse(emissions, dynamics)
    backward = _Backward(given, emissions, dynamics, weights, max(1, _BLOCK // cells))
    stakes = None if given.weights is None else given.weights.repeat(np.diff(given.offsets))
    best = float((scores if stakes is None else scores * stakes).sum())
    each, ranking = cells // dynamics.states, _Ranking(backward, stakes, count)
    return [(best - loss, _by_state(path, each)) for loss, path in ranking]


def drawn(
    given: Evidence, emissions: Emissions, dynamics: Dynamics, count: int, rng: np.random.Generator
) -> Ints:
    """(count, rows) states from the posterior: filter forwards, and sample backwards."""
    rows, cells = len(given.x), given.runs(emissions, dynamics).chain.cells
    _check_size(rows * max(count, cells), "sample_paths", "Ask for fewer paths at a time.")
    path, size = np.zeros((rows + 1, count), np.int64), max(1, _BLOCK // max(count, cells))
    # A second try with other numbers would favour the paths that need no second try.
    seed = rng.integers(2**63, size=2)

    def draw(weights: Floats, least: float) -> bool:
        backward = _Backward(given, emissions, dynamics, weights, size)
        own = np.random.default_rng(seed)
        uniforms = own.random(((rows - 1) % size + 1, count))
        for part, trellis in backward.parts(rows):
            known = trellis, least, backward.last[part]
            walk = partial(paths.draw_back, *known, uniforms, path[part.start :])
            # The next part's random numbers take about as long, so they are drawn meanwhile.
            jobs: list[Any] = [walk, partial(own.random, (size, count))]
            results = in_parallel(lambda job: job(), jobs[: 2 if part.start else 1])
            if not results[0]:
                return False
            uniforms = results[-1]
        return True

    def in_logs() -> Floats:
        scores, weights, _ = given.ask(engine.log_beliefs, emissions, dynamics)
        if not scores.min() > -np.inf:
            given.refuse(emissions, dynamics)
        return weights

    if cells == dynamics.states:  # The plain filter is quicker, and nearly always exact enough.
        filtered = np.empty((rows, cells), order="F" if cells < LANES else "C")
        if not given.ask(engine.filtered, emissions, dynamics, None, filtered)[0] > -np.inf:
            given.refuse(emissions, dynamics)
        with np.errstate(divide="ignore"):
            np.log(filtered, out=filtered)
    if cells > dynamics.states or not draw(filtered, np.log(SAFE)):
        draw(in_logs(), -np.inf)
    return _by_state(path[:-1], cells // dynamics.states).T
