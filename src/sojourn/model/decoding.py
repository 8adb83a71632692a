"""The verbs of an `HMM` that say which states lay behind the data."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np

from sojourn import engine
from sojourn.arrays import Floats
from sojourn.data import Sequences, arrange
from sojourn.errors import SojournError, SojournWarning, whole_number
from sojourn.labels import named
from sojourn.model import alternatives
from sojourn.model.base import Model
from sojourn.model.between import smoothed_at
from sojourn.model.evidence import Evidence
from sojourn.model.results import Path
from sojourn.model.working import Working, work_out
from sojourn.randomness import generator


class Decoding(Model, saved=False):
    __slots__ = ()

    def _answer(self, question: Any, given: Evidence, *options: Any, ended: bool = True) -> Any:
        score, answer = given.ask(question, self._emissions, self._dynamics, *options, ended=ended)
        if not score > -np.inf:
            given.refuse(*self.parts)
        return score, answer

    def filter(self, data: Any) -> Any:
        """P(state | this row and those before it): (rows, states), or a frame for a frame."""
        given = self._read(data)
        return given.layout.table(
            self._answer(engine.filtered, given, ended=False)[1], self._states
        )

    def smooth(self, data: Any, at: Any = None) -> Any:
        """P(state | the whole sequence): (rows, states), or a frame for a frame.

        In continuous time, `at` asks for other times, between or after the rows: (times, states).
        """
        if at is not None:
            self._require()
            return smoothed_at(self, arrange(data, self.expected), at)
        given = self._read(data)
        return given.layout.table(self._answer(engine.smoothed, given)[1], self._states)

    def viterbi(self, data: Any) -> Path:
        """The most probable sequence of states. Labels in the data are kept to."""
        given = self._read(data)
        if given.weights is not None and not given.weights.all():
            self._answer(engine.best_path, given._replace(weights=None))
        score, path = self._answer(engine.best_path, given, given.weights)
        return Path(score, path, self._states, given.layout)

    def log_joint(self, data: Any, states: Any) -> float:
        """log P(data, states), for a `Path` or a label for each row. None stands for any."""
        states = states.states if isinstance(states, Path) else states
        if states is None:
            raise SojournError("Give a state for each row. For log P(data), use log_likelihood.")
        if isinstance(data, Sequences):
            return self.log_likelihood(replace(data, labels=states))
        return self.log_likelihood(Sequences.around(data, labels=states))

    def explain(self, data: Any) -> Working:
        """The working of the forward and backward passes, row by row. It prints as a table."""
        given = self._read(data)
        return work_out(given, *self.parts, self._states, self._answer(engine.smoothed, given)[1])

    def best_paths(self, data: Any, k: int) -> list[Path]:
        """The k most probable paths, best first, or all of them if fewer are possible.

        Examples
        --------
        >>> import sojourn as sj
        >>> model = sj.HMM(initial=[0.5, 0.5], transitions=[[0.9, 0.1], [0.1, 0.9]],
        ...                emissions=sj.Poisson([1, 5]))
        >>> [path.states.tolist() for path in model.best_paths([0, 3, 6], 2)]
        [[0, 1, 1], [0, 0, 1]]
        """
        given = self._read(data)
        if given.weights is not None:
            raise SojournError("Paths are ranked for sequences that count once. Drop `weights`.")
        self._answer(engine.best_path, given)
        found = alternatives.ranked(given, *self.parts, whole_number("k", k, 1))
        return [
            Path(float(s), path, self._states, given.layout) for s, path in zip(*found, strict=True)
        ]

    def sample_paths(self, data: Any, n: int, seed: Any = None) -> Any:
        """n paths drawn from P(states | data): an (n, rows) array of labels."""
        given = self._read(data)
        drawn = alternatives.drawn(given, *self.parts, whole_number("n", n, 1), generator(seed))
        return named(given.layout.restored(drawn.T).T, self._states)

    def most_probable_states(self, data: Any) -> Path:
        """Each row's own most probable state, which gets the most rows right on average.

        Those states may be impossible together. It then warns, and `log_probability` is −∞.
        """
        given = self._read(data)
        path = self._answer(engine.smoothed, given)[1].argmax(axis=1)
        steps = given._replace(labels=path).ask(engine.row_scores, *self.parts)
        if not steps.min() > -np.inf:
            warnings.warn(
                f"These states are not a possible path: no move leads to that of "
                f"{given.layout.describe(int(steps.argmin()))}. For one that is, use viterbi.",
                SojournWarning,
                stacklevel=2,
            )
            return Path(-np.inf, path, self._states, given.layout)
        weights = 1.0 if given.weights is None else given.weights
        score = (np.add.reduceat(steps, given.offsets[:-1]) * weights).sum()
        return Path(float(score), path, self._states, given.layout)

    def segment_confidence(self, data: Any, path: Path | None = None) -> Floats:
        """For each of a path's `segments()`, the expected share of its rows that are in its state.

        By default the path is `viterbi(data)`.
        """
        path = self.viterbi(data) if path is None else path
        given = self._read(data)
        if not isinstance(path, Path) or len(path.numbers) != len(given.x):
            raise SojournError("`path` must be a Path that was found for this data.")
        right = self._answer(engine.smoothed, given)[1][np.arange(len(given.x)), path.numbers]
        starts = path.starts()
        return np.add.reduceat(right, starts) / np.diff(starts, append=len(right))

    def transition_counts(self, data: Any) -> Any:
        """The expected number of moves from each state to each, in a matrix like `transitions`."""
        given = self._read(data)
        moves = self._answer(engine.expect, given, given.weights)[1].moves
        return self._dynamics.transitions.counts_matrix(moves)
