"""The beliefs of many independent streams, which advance together."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sojourn import engine
from sojourn.arrays import Flags, Floats, Ints
from sojourn.data import arrange
from sojourn.engine.threads import in_parallel
from sojourn.errors import ImpossibleSequenceError, SojournError
from sojourn.model import evidence
from sojourn.model.belief import Belief

_NUMBERS_PER_TASK = 50_000


@dataclass(frozen=True, eq=False, repr=False)
class Beliefs:
    """Get it from `HMM.beliefs`. `update` returns a new one, and `beliefs[i]` is a `Belief`.

    Attributes
    ----------
    probabilities : (streams, states) array
    log_likelihood, surprise, step, observed : (streams,) array
        As for a `Belief`. `surprise` is NaN for a stream that has had no row.

    Examples
    --------
    >>> import sojourn as sj
    >>> model = sj.HMM(initial=[0.5, 0.5], transitions=[[0.9, 0.1], [0.1, 0.9]],
    ...                emissions=sj.Poisson([1, 10]))
    >>> model.beliefs(3).update([0, 12, None]).probabilities.round(2)
    array([[1. , 0. ],
           [0. , 1. ],
           [0.5, 0.5]])
    """

    model: Any
    _weights: Floats
    _following: Floats
    log_likelihood: Floats
    surprise: Floats
    step: Ints
    observed: Flags

    @classmethod
    def first(cls, model: Any, count: int) -> Beliefs:
        if not model.is_simple:
            raise SojournError(
                "Many streams advance together only if the model needs no times, no earlier rows "
                "and no covariates for its chain. Keep a model.belief() for each."
            )
        weights = np.broadcast_to(first := Belief.first(model).weights, (count, len(first)))
        nothing = np.zeros(count), np.full(count, np.nan), np.zeros(count, np.int64)
        return cls(model, weights, weights, *nothing, np.zeros(count, bool))

    def __len__(self) -> int:
        return len(self.step)

    def __getitem__(self, stream: int) -> Belief:
        score, surprise, step, observed = (
            each[stream].item()
            for each in (self.log_likelihood, self.surprise, self.step, self.observed)
        )
        following = self._following[stream] if observed else None
        return Belief(
            self.model, self._weights[stream], 0.0, following, score, surprise, step, observed
        )

    @property
    def states(self) -> Sequence[Any]:
        return self.model.states

    @property
    def probabilities(self) -> Floats:
        cells = np.exp(self._weights)
        return cells.reshape(len(cells), len(self.states), -1).sum(axis=2)

    def update(self, rows: Any, streams: Any = None) -> Beliefs:
        """Take one row for each stream, or for each of the `streams` that are given by number.

        No time passes for the others. For a step with nothing observed, give a missing value.
        """
        emissions, dynamics = self.model.parts
        given = evidence.read(arrange(rows, emissions.expected), emissions, self.states)
        chosen = self._chosen(streams, len(given.x))
        priors, size = self._following[chosen], max(16, _NUMBERS_PER_TASK // dynamics.chain.cells)

        def advance(chain: engine.Chain, source: engine.Source, _: Any) -> list:
            parts = [
                slice(start, min(start + size, len(priors)))
                for start in range(0, len(priors), size)
            ]
            return in_parallel(lambda part: engine.step(chain, source(part), priors[part]), parts)

        found = given.ask(advance, emissions, dynamics, ended=False)
        scores, weights, following = map(np.concatenate, zip(*found, strict=True))
        if not scores.min() > -np.inf:
            given.check(emissions)
            stream = int(np.arange(len(self))[chosen][np.argmin(scores > -np.inf)])
            raise ImpossibleSequenceError(
                f"The row for stream {stream} is impossible: no state that can be reached allows "
                "it. No belief has changed; to pass over the row, give a missing value.",
                stream,
                int(self.step[stream] + self.observed[stream]),
            )

        def with_new(old: Any, new: Any) -> Any:
            if streams is None:
                return new
            (changed := old.copy())[chosen] = new
            return changed

        changes = (
            (self._weights, weights),
            (self._following, following),
            (self.log_likelihood, self.log_likelihood[chosen] + scores),
            (self.surprise, scores),
            (self.step, self.step[chosen] + self.observed[chosen]),
            (self.observed, np.ones(len(scores), bool)),
        )
        return Beliefs(self.model, *(with_new(*change) for change in changes))

    def _chosen(self, streams: Any, rows: int) -> Any:
        chosen = np.arange(len(self)) if streams is None else np.asarray(streams)
        if chosen.shape != (rows,):
            raise SojournError(
                f"There are {rows} rows for {chosen.size} streams. Give one for each."
            )
        if streams is None:
            return slice(None)
        in_range = chosen.dtype.kind in "iu" and chosen.min() >= 0 and chosen.max() < len(self)
        if not in_range or len(np.unique(chosen)) < rows:
            raise SojournError(f"`streams` must be different numbers from 0 to {len(self) - 1}.")
        return chosen

    def __repr__(self) -> str:
        return f"Beliefs({len(self):,} streams, {len(self.states):,} states)"
