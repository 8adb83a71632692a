"""Answers about earlier rows, given as soon as later rows allow."""

from typing import Any

import numpy as np

from sojourn import engine
from sojourn.arrays import Floats, Ints
from sojourn.engine import paths
from sojourn.errors import SojournError
from sojourn.labels import named
from sojourn.model.belief import Belief
from sojourn.model.continuation import Continuation, Passage, arranged_for
from sojourn.transitions import long_run


class _Stream:
    """Keeps a belief, and what is `_pending` about the rows that it has not answered for."""

    _pending: Any

    def __init__(self, belief: Belief) -> None:
        self.belief, self._states = belief, belief.states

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
        pending, answers, scores = self._pending, [], []
        for passage in ahead.passages():
            pending, ready = self._take(pending, ahead, passage)
            answers.append(ready)
            scores.append(passage.scores)
        self.belief = self.belief.after(ahead, passage, np.concatenate(scores), single)
        self._pending = pending
        return self._shown(np.concatenate(answers))

    def _take(self, pending: Any, ahead: Continuation, passage: Passage) -> tuple[Any, Any]:
        raise NotImplementedError

    def _shown(self, answers: Any) -> Any:
        return answers


class Smoother(_Stream):
    """A fixed-lag smoother. Get it from `HMM.stream`.

    `update` gives P(state at row t | rows up to t + lag), as (rows, states), for each row t that
    has now been followed by `lag` others. `belief` is that about the newest row.
    """

    def __init__(self, belief: Belief, lag: int) -> None:
        super().__init__(belief)
        self.lag = lag
        # The newest row's log-weights; and for each waiting row, P(edge | the next row's cell).
        self._pending, self._edges = (None, None), None  # type: Any, Any

    def _take(self, pending: Any, ahead: Continuation, passage: Passage) -> tuple[Any, Floats]:
        (before, backward), graph, filtered = pending, ahead.graph(passage.rows), passage.filtered
        earlier = filtered[:-1] if before is None else np.vstack([before, filtered[:-1]])
        codes = slice(None) if graph.codes is None else graph.codes[before is None :]
        self._edges, cells = graph.edges, filtered.shape[1]
        new = _shares(earlier[:, graph.edges.origins] + graph.logs[codes], graph.edges, cells)
        backward = new if backward is None else np.vstack([backward, new])

        count = min(len(filtered), max(0, len(backward) + 1 - self.lag))
        posteriors = np.exp(filtered[len(filtered) - count :])
        for step in range(self.lag if count else 0):
            stop = len(backward) - step
            posteriors = self._back(posteriors, backward[stop - count : stop])
        waiting = backward[max(0, len(backward) + 1 - self.lag) :]
        return (filtered[-1].copy(), waiting.copy()), self._by_state(posteriors)

    def _back(self, posteriors: Floats, backward: Floats) -> Any:
        rows, cells = posteriors.shape
        places = np.arange(rows)[:, None] * cells + self._edges.origins
        moved = backward * posteriors[:, self._edges.destinations]
        return np.bincount(places.ravel(), moved.ravel(), rows * cells).reshape(rows, cells)

    def _by_state(self, cells: Floats) -> Floats:
        states = len(self._states)
        return cells.reshape(len(cells), states, cells.shape[1] // states).sum(axis=2)

    def pending(self) -> Floats:
        """P(state | all rows so far) for the rows that are still waiting: what ends a stream."""
        newest, backward = self._pending
        if newest is None or not self.lag:
            return np.empty((0, len(self._states)))
        posteriors = [np.exp(newest[None])]
        for shares in backward[::-1]:
            posteriors.append(self._back(posteriors[-1], shares[None]))
        return self._by_state(np.vstack(posteriors[::-1]))


def _shares(logs: Floats, edges: engine.Edges, cells: int) -> Floats:
    """From log-weights (rows, edges), each edge's share of all that lead into its cell."""
    totals = long_run.arriving(edges, cells)(logs)
    return np.exp(logs - np.maximum(totals, -1e300)[:, edges.destinations])


class Decoder(_Stream):
    """Online Viterbi. Get it from `HMM.decoder`.

    `update` gives the labels of the next rows on which every surviving path agrees. Together with
    `pending()` at the end, they are the most probable path. `belief` is that about the newest row.
    """

    def __init__(self, belief: Belief) -> None:
        super().__init__(belief)
        # The best score into each cell, and where those paths came from in each waiting row.
        self._pending = None, np.empty((0, len(belief.weights)), np.int32)

    def _take(self, pending: Any, ahead: Continuation, passage: Passage) -> tuple[Any, Ints]:
        (scores, origins), graph, cells = pending, ahead.graph(passage.rows), len(ahead.prior)
        first = np.zeros(len(passage.scores), bool)
        first[0] = scores is None
        scores = np.zeros((cells, 1)) if scores is None else scores.copy()
        emissions, dynamics = ahead.model.parts
        densities = ahead.evidence.part(passage.rows).log_densities(
            emissions, dynamics, ended=False
        )
        into = paths.Incoming.of(graph.edges, cells, graph.logs, graph.codes)
        origins = np.vstack([origins, paths.rank(into, densities, first, ahead.prior, scores)[0]])

        survivors, agreed = np.flatnonzero(scores[:, 0] > -np.inf), len(origins)
        while agreed and (survivors != survivors[0]).any():
            agreed -= 1
            survivors = origins[agreed, survivors]
        ready = paths.trace(origins[:agreed], survivors[:1])[0] if agreed else survivors[:0]
        return (scores, origins[agreed:].copy()), ready.astype(np.int64)

    def _shown(self, answers: Ints) -> Any:
        return named(answers // (len(self.belief.weights) // len(self._states)), self._states)

    def pending(self) -> Any:
        """The rest of the path that is best so far: what ends a stream."""
        scores, origins = self._pending
        rest = paths.trace(origins, scores.argmax(axis=0))[0] if len(origins) else np.zeros(0, int)
        return self._shown(rest)
