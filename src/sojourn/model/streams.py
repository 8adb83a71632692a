"""Answers about earlier rows, given as soon as later rows allow."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from sojourn import engine
from sojourn.arrays import Floats, Ints
from sojourn.engine import beyond, lagging, paths
from sojourn.engine.simd.vectors import MAX
from sojourn.engine.trellis import Trellis
from sojourn.errors import SojournError
from sojourn.labels import named
from sojourn.model.belief import Belief
from sojourn.model.continuation import Continuation, Passage, arranged_for

# In a block of more than `_LONG` rows, a decoder first seeks agreement among the last `_TAIL`.
_LONG, _TAIL = 20_000, 500


class _Stream:
    """Keeps a belief, and a trellis that ends with the rows that are `_waiting` for an answer.

    It holds the newest row even if none is.
    """

    def __init__(self, belief: Belief) -> None:
        self.belief, self._states = belief, belief.states
        self._trellis: Any = None
        self._waiting = 0

    def update(self, rows: Any, time: Any = None) -> Any:
        """Take a row or a block, as `Belief.update` does, and give the answers that are ready.

        After an error the stream is as it was.
        """
        arranged, single = arranged_for(self.belief.model, rows, time)
        ahead = Continuation.of(self.belief, arranged, self.belief.observed)
        if ahead.model.parts[0].reach(ahead.evidence.x):
            raise SojournError(
                "A stream cannot integrate out a gap in an autoregression. Use `smooth` or "
                "`viterbi`, or start afresh after every gap with longest_gap=0."
            )
        return self._take(ahead, single)

    def _take(self, ahead: Continuation, single: bool) -> Any:
        raise NotImplementedError

    def _answered(self, ahead: Continuation, passages: Iterable[Passage]) -> Any:
        """The answers that are ready once it has taken them all."""
        trellis, waiting, filled = self._trellis, self._waiting, 0
        answers: Any = None
        for passage in passages:
            graph, weights = ahead.graph(passage.rows), passage.filtered
            if trellis is None:
                codes = None if graph.codes is None else graph.codes[1:]
                trellis = Trellis.of(graph.edges, graph.logs, codes, weights)
            else:
                trellis = trellis.extended(graph.logs, graph.codes, weights)
            rows, ready = len(trellis.weights), self._ready(trellis)
            new = ready[rows - waiting - len(weights) :]
            if answers is None:
                answers = np.empty((waiting + ahead.evidence.rows, *new.shape[1:]), new.dtype)
            answers[filled : (filled := filled + len(new))] = new
            trellis, waiting = trellis.since(min(len(ready), rows - 1)), rows - len(ready)
        self._trellis, self._waiting = trellis, waiting
        return answers[:filled]

    def _ready(self, trellis: Trellis) -> Any:
        """The answers for as many of its first rows as can have one."""
        raise NotImplementedError


class Smoother(_Stream):
    """A fixed-lag smoother. Get it from `HMM.stream`.

    `update` gives P(state at row t | rows up to t + lag), as (rows, states), for each row t that
    has now been followed by `lag` others. `belief` is that about the newest row.
    """

    def __init__(self, belief: Belief, lag: int) -> None:
        super().__init__(belief)
        self.lag = lag

    def _take(self, ahead: Continuation, single: bool) -> Floats:
        def passages() -> Iterator[Passage]:
            scores = []
            for passage in ahead.passages():
                scores.append(passage.scores)
                yield passage
            self.belief = self.belief.after(ahead, passage, np.concatenate(scores), single)

        return self._answered(ahead, passages())

    def _ready(self, trellis: Trellis) -> Floats:
        return lagging.lagged(trellis, self.lag, len(self._states))

    def pending(self) -> Floats:
        """P(state | all rows so far) for the rows that are still waiting: what ends a stream."""
        if not self._waiting:
            return np.empty((0, len(self._states)))
        return lagging.given_all(self._trellis, len(self._states))


class Decoder(_Stream):
    """Online Viterbi. Get it from `HMM.decoder`.

    `update` gives the labels of the next rows on which every surviving path agrees. Together with
    `pending()` at the end, they are the most probable path. `belief` is that about the newest row.
    """

    def _take(self, ahead: Continuation, single: bool) -> Any:
        belief, best = self.belief.through(ahead, single), ahead.prior
        if self._trellis is not None:
            graph, best = ahead.graph(slice(1)), np.full(len(best), -np.inf)
            moves = graph.logs[0 if graph.codes is None else graph.codes[0]]
            origins, destinations = graph.edges
            np.maximum.at(best, destinations, self._trellis.weights[-1, origins] + moves)
        cells = self._leapt(ahead, best) if ahead.evidence.rows > _LONG else None
        if cells is None:
            cells = self._answered(ahead, ahead.passages(best=best))
        self.belief = belief
        return self._shown(cells)

    def _leapt(self, ahead: Continuation, best: Floats) -> Ints | None:
        """Once the paths through a block's last rows agree, the rest is an ordinary Viterbi path.

        None if they do not.
        """
        (emissions, dynamics), cut = ahead.model.parts, ahead.evidence.rows - _TAIL
        head, ends = ahead.evidence.part(slice(cut)), engine.Ends(continues=False, goes_on=True)
        source = head.source(emissions, dynamics, ended=False)
        question = dynamics.chain.starting_from(best), source, head.offsets
        leaving = engine.examine(*question, beyond.relayed_forward, MAX, ends)
        tail, onward = ahead.since(cut), Decoder(self.belief)
        if not len(agreed := onward._answered(tail, tail.passages(best=leaving))):
            return None
        held = 0 if self._trellis is None else len(self._trellis.weights)
        cells = np.concatenate([np.empty(held + cut, np.int64), agreed])
        ends.later = np.full(len(best), float(agreed[0]))
        engine.best_path(*question, None, ends, cells[held : held + cut])
        if self._waiting:
            graph = ahead.graph(slice(1))
            trellis = self._trellis.extended(graph.logs, graph.codes, best[None])
            paths.trace(trellis, np.zeros(held, bool), cells, held)
        cells = cells[held - self._waiting :]
        self._trellis, self._waiting = onward._trellis, onward._waiting
        return cells

    def _ready(self, trellis: Trellis) -> Ints:
        return paths.agreed(trellis)

    def _shown(self, cells: Ints) -> Any:
        ages = len(self.belief.weights) // len(self._states)
        return named(cells // ages if ages > 1 else cells, self._states)

    def pending(self) -> Any:
        """The rest of the path that is best so far: what ends a stream."""
        if not self._waiting:
            return self._shown(np.zeros(0, np.int64))
        rows = len(self._trellis.weights)
        path = np.full(rows + 1, self._trellis.end)
        paths.trace(self._trellis, np.zeros(rows, bool), path, rows)
        return self._shown(path[rows - self._waiting : rows])
