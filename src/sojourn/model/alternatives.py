"""Paths other than the most probable one."""

from bisect import bisect_left
from collections.abc import Iterator
from functools import partial
from heapq import heappop, heappush, heappushpop
from typing import Any

import numpy as np

from sojourn import engine
from sojourn.arrays import Floats, Ints
from sojourn.emissions import Emissions
from sojourn.engine import paths
from sojourn.engine.kernels.sweeps import SAFE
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


class _Ranking:
    """Going backwards, a path takes the best way until it takes a detour, and then the best way
    again until its next. So each is a better path with one more detour, earlier than its others.
    """

    def __init__(self, backward: _Backward, stakes: Floats | None, count: int) -> None:
        self._backward, self._stakes, self._count = backward, stakes, count
        self._paths: list[Ints] = []
        # Two heaps: of (loss, better path, row, cell); and of the `count` least losses, negated.
        self._waiting, self._least = [(0.0, 0, len(backward.last), 0)], [0.0]
        self._from_best: list[Any] = []

    def __iter__(self) -> Iterator[tuple[float, Ints]]:
        """Each path's loss against the best, and its cells."""
        while self._waiting and len(self._paths) < self._count:
            loss, better, row, cell = heappop(self._waiting)
            path = self._paths[better].copy() if self._paths else np.empty(row + 1, np.int64)
            path[row] = cell
            met = self._trace(path, row, loss)
            if self._paths:  # Where it has met the best path, it shares that one's detours.
                path[:met] = self._paths[0][:met]
                near = self._from_best[: bisect_left(self._from_best, (self._limit - loss,))]
                self._offer(loss, [detour for detour in near if detour[1] < met])
            else:
                self._from_best = sorted((more, *where) for more, _, *where in self._waiting)
            self._paths.append(path)
            yield loss, path[:-1]

    @property
    def _limit(self) -> float:
        return np.inf if len(self._least) < self._count else -self._least[0]

    def _offer(self, loss: float, detours: list, first: int = 0) -> None:
        for more, row, cell in detours:
            if loss + more < self._limit:
                heappush(self._waiting, (loss + more, len(self._paths), first + row, cell))
                (heappush if self._limit == np.inf else heappushpop)(self._least, -loss - more)

    def _trace(self, path: Ints, row: int, loss: float) -> int:
        """Fill it in before `row`, until it meets the best path. Returns the row where it does."""
        best = self._paths[0] if self._paths else None
        for part, trellis in self._backward.parts(row):
            stakes, known = (None if each is None else each[part] for each in (self._stakes, best))
            last, first = self._backward.last[part], part.start
            while row > first:
                if best is not None and path[row] == best[row]:
                    return row
                wanted = self._count, self._limit - loss
                reached, detours = paths.trace(
                    trellis, last, path[first:], row - first, *wanted, stakes, known
                )
                self._offer(loss, detours, first)
                row = first + reached
        return 0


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
    return [
        (best - loss, _by_state(path, cells // dynamics.states))
        for loss, path in _Ranking(backward, stakes, count)
    ]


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

    score, filtered = given.ask(engine.filtered, emissions, dynamics)
    if not score > -np.inf:
        given.refuse(emissions, dynamics)
    with np.errstate(divide="ignore"):
        np.log(filtered, out=filtered)
    if cells > dynamics.states or not draw(filtered, np.log(SAFE)):
        draw(given.ask(engine.log_beliefs, emissions, dynamics)[1], -np.inf)
    return _by_state(path[:-1], cells // dynamics.states).T
