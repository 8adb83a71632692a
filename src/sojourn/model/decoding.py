"""The verbs of an `HMM` that say which states lay behind the data."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np

from sojourn import engine
from sojourn.arrays import Floats
from sojourn.data import Sequences, arrange, is_lazy
from sojourn.engine.paths import likeliest
from sojourn.errors import SojournError, SojournWarning, whole_number
from sojourn.labels import named
from sojourn.memory import require_room
from sojourn.model import alternatives, large
from sojourn.model.base import Model
from sojourn.model.between import smoothed_at
from sojourn.model.evidence import Evidence
from sojourn.model.results import Path
from sojourn.model.working import Working, work_out
from sojourn.randomness import generator

_IN_BLOCKS = 'Write the probabilities into a file instead: model.smooth(data, out="result.npy").'


class Decoding(Model, saved=False):
    __slots__ = ()

    def _answer(self, question: Any, given: Evidence, *options: Any, ended: bool = True) -> Any:
        score, answer = given.ask(question, self._emissions, self._dynamics, *options, ended=ended)
        if not score > -np.inf:
            given.refuse(*self.parts)
        return score, answer

    def _read_for(
        self, verb: str, data: Any, copies: int = 1, remedy: str | None = None
    ) -> Evidence:
        """For a verb that holds this many arrays of (rows, states)."""
        given = self._read(data)
        require_room(copies * len(given.x) * len(self._states), verb, remedy)
        return given

    def _table(self, question: Any, given: Evidence, ended: bool = True) -> Any:
        output = None
        if given.layout.by_column and not given.earlier_states(self._emissions):
            output = np.empty((len(given.x), len(self._states)), order="F")
        found = self._answer(question, given, None, output, ended=ended)[1]
        return given.layout.table(found, self._states)

    def filter(self, data: Any, *, out: Any = None) -> Any:
        """P(state | this row and those before it): (rows, states), or a frame for a frame.

        With `out`, a path that ends in .npy or .parquet, the rows are written into that file a
        block at a time. The result is then its content, left on disk.
        """
        if out is not None or is_lazy(data):
            return large.answer(self, "filter", data, out)
        return self._table(engine.filtered, self._read_for("filter", data), ended=False)

    def smooth(self, data: Any, at: Any = None, *, out: Any = None) -> Any:
        """P(state | the whole sequence): (rows, states), or a frame for a frame.

        In continuous time, `at` asks for other times, between or after the rows: (times, states).
        `out` is as for `filter`.
        """
        if at is not None:
            if out is not None:
                raise SojournError("Give `at` or `out`, not both.")
            self._require()
            return smoothed_at(self, arrange(data, self.expected), at)
        if out is not None or is_lazy(data):
            return large.answer(self, "smooth", data, out)
        return self._table(engine.smoothed, self._read_for("smooth", data))

    def viterbi(self, data: Any, *, out: Any = None) -> Path:
        """The most probable sequence of states. Labels in the data are kept to.

        `out` is as for `filter`, and takes the path's `states`.
        """
        if out is not None or is_lazy(data):
            return large.answer(self, "viterbi", data, out)
        given = self._read(data)
        require_room(len(given.x), "viterbi")
        if given.weights is not None and not given.weights.all():
            self._answer(engine.best_path, given._replace(weights=None))
        score, path = self._answer(engine.best_path, given, given.weights)
        return Path(score, path, self._states, given.layout)

    def in_blocks(self, verb: str, data: Any) -> Iterator[large.Block]:
        """The result of "filter", "smooth", "viterbi" or "log_likelihood", block by block.

        Each has `rows`, their numbers in the data, and a `result` that is exact given all of it.
        The log-likelihood is that of each step.

        Examples
        --------
        >>> import sojourn as sj
        >>> model = sj.HMM(initial=[0.5, 0.5], transitions=[[0.9, 0.1], [0.1, 0.9]],
        ...                emissions=sj.Poisson([1, 10]))
        >>> [(block.rows, block.result.states) for block in model.in_blocks("viterbi", [0, 1, 12])]
        [(range(0, 3), array([0, 0, 1]))]
        """
        return large.in_blocks(self, verb, data)

    def log_joint(self, data: Any, states: Any) -> float:
        """log P(data, states), for a `Path` or a label for each row. None stands for any.

        They take the place of any labels in the data.
        """
        states = states.states if isinstance(states, Path) else states
        if states is None:
            raise SojournError("Give a state for each row. For log P(data), use log_likelihood.")
        if isinstance(data, Sequences):
            return self.log_likelihood(data.relabelled(states))
        return self.log_likelihood(Sequences.around(data, labels=states))

    def explain(self, data: Any) -> Working:
        """The working of the forward and backward passes, row by row. It prints as a table."""
        given = self._read_for("explain", data, 6, _IN_BLOCKS)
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
        if given.weights is not None and not given.weights.all():
            raise SojournError("With one of `weights` 0, that sequence's paths all tie. Drop it.")
        found = alternatives.ranked(given, *self.parts, whole_number("k", k, 1))
        return [Path(score, path, self._states, given.layout) for score, path in found]

    def sample_paths(self, data: Any, n: int, seed: Any = None) -> Any:
        """n paths drawn from P(states | data): an (n, rows) array of labels."""
        given = self._read(data)
        drawn = alternatives.drawn(given, *self.parts, whole_number("n", n, 1), generator(seed))
        return named(given.layout.restored(drawn.T).T, self._states)

    def most_probable_states(self, data: Any) -> Path:
        """Each row's own most probable state, which gets the most rows right on average.

        Those states may be impossible together. It then warns, and `log_probability` is −∞.
        """
        given = self._read_for("most_probable_states", data, 1, _IN_BLOCKS)
        path = likeliest(self._answer(engine.smoothed, given)[1])
        known = given._replace(labels=path)
        score = known.ask(engine.score, *self.parts, given.weights)
        if not score > -np.inf or (given.weights is not None and not given.weights.all()):
            steps = known.ask(engine.row_scores, *self.parts)
            if not steps.min() > -np.inf:
                warnings.warn(
                    f"These states are not a possible path: no move leads to that of "
                    f"{given.layout.describe(int(steps.argmin()))}. For one that is, use viterbi.",
                    SojournWarning,
                    stacklevel=2,
                )
                score = -np.inf
        return Path(score, path, self._states, given.layout)

    def segment_confidence(self, data: Any, path: Path | None = None) -> Floats:
        """For each of a path's `segments()`, the expected share of its rows that are in its state.

        By default the path is `viterbi(data)`.
        """
        path = self.viterbi(data) if path is None else path
        given = self._read_for("segment_confidence", data, 1, _IN_BLOCKS)
        if not isinstance(path, Path) or len(path.numbers) != len(given.x):
            raise SojournError("`path` must be a Path that was found for this data.")
        if (states := path.numbers.max() + 1) > len(self._states):
            raise SojournError(
                f"`path` needs {states} states, but the model has {len(self._states)}. "
                "Give a path that this model found."
            )
        right = self._answer(engine.smoothed, given)[1]
        right = right.take(np.arange(0, right.size, len(self._states)) + path.numbers)
        starts = path.starts()
        return np.add.reduceat(right, starts) / np.diff(starts, append=len(right))

    def transition_counts(self, data: Any) -> Any:
        """The expected number of moves from each state to each, in a matrix like `transitions`."""
        given = self._read(data)
        moves = self._answer(engine.expect, given, given.weights)[1].moves
        return self._dynamics.transitions.counts_matrix(moves)
