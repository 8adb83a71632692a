"""What is known about the present state, kept up to date as time passes and rows arrive."""

import os
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from sojourn import engine
from sojourn.arrays import Floats
from sojourn.data import Arranged, BadValueError, Table
from sojourn.data.row import NUMBERS, one_row
from sojourn.errors import ImpossibleSequenceError, SojournError, whole_number
from sojourn.model import belief_file
from sojourn.model.circumstances import circumstances
from sojourn.model.continuation import Continuation, Passage, arranged_for
from sojourn.model.evidence import require_names
from sojourn.model.forecast import Forecast
from sojourn.model.future import Future
from sojourn.transitions import Drivers, long_run
from sojourn.values import same


class Belief(NamedTuple):
    """A distribution over the states. Get one from `HMM.belief`; each method returns a new one.

    Attributes
    ----------
    probabilities, log_probabilities : (states,) array
        The logarithms stay exact where a probability is too small for a float.
    log_likelihood : float
        Of all that it has observed.
    surprise : float or array
        log P(row | earlier rows), for the row or for each row of the block that it last took.
        An unusually low value marks an anomaly.
    step : int
        How many steps have elapsed.
    observed : bool
        Whether the present step has been observed.
    time : float or None
        In continuous time, the present, in the unit of the rates.
    earlier : (memory, columns) array or None
        For an autoregression, the last rows, oldest first. NaN where there was none.

    Examples
    --------
    >>> import sojourn as sj
    >>> weather = sj.HMM(initial=[0.8, 0.2], transitions=[[0.6, 0.4], [0.1, 0.9]],
    ...                  emissions=sj.Categorical([[0.8, 0.2], [0.3, 0.7]], ["good", "bad"]))
    >>> weather.belief().elapse().observe("good").probabilities * 11
    array([8., 3.])
    """

    model: Any
    weights: Floats  # logarithms, for each cell of the chain, which add up to `total`
    total: float = 0.0
    following: Any = None  # the next row's prior, if that is known already
    log_likelihood: float = 0.0
    surprise: Any = None
    step: int = 0
    observed: bool = False
    time: float | None = None
    earlier: Any = None
    unseen: bool = False  # whether time has passed in which a dated death went unreported
    dated: bool | None = None  # whether its times have been dates, if it has had any
    under_way: tuple[int, ...] = ()  # the columns in which a missing value now makes a gap

    @classmethod
    def first(cls, model: Any, covariates: Any = None) -> Belief:
        start = model.parts[1].start
        drivers = start.drivers(circumstances(covariates, start.covariates, 1)[0])
        return cls._starting(model, Drivers(drivers))

    @classmethod
    def last(cls, model: Any, arranged: Arranged) -> Belief:
        """The belief after all of one sequence."""
        if (count := len(arranged.layout.offsets) - 1) > 1:
            raise SojournError(f"The data has {count} sequences. Give the one that is to go on.")
        require_names(arranged, model.parts[1])
        return cls._starting(model, model.parts[1].drivers(arranged))._after(arranged, False, False)

    @classmethod
    def _starting(cls, model: Any, drivers: Drivers) -> Belief:
        emissions, dynamics = model.first_order.parts
        weights = np.full((dynamics.states, dynamics.chain.cells // dynamics.states), -np.inf)
        weights[:, 0] = dynamics.first_logs(drivers)[0]
        earlier = np.full((emissions.memory, emissions.width or 1), np.nan)
        return cls(model, weights.ravel(), earlier=earlier if emissions.memory else None)

    @property
    def states(self) -> Sequence[Any]:
        return self.model.states

    @property
    def log_probabilities(self) -> Floats:
        return np.logaddexp.reduce(self.weights.reshape(len(self.states), -1), axis=1) - self.total

    @property
    def probabilities(self) -> Floats:
        return np.exp(self.log_probabilities)

    def moved(self, steps: Any, drivers: Any = None) -> Floats:
        """The log-weights after some steps, less any that has left the chain."""
        if not steps:
            return self.weights - self.total
        if steps == 1 and self.following is not None:
            return self.following
        transitions = self.model.first_order.parts[1].transitions
        return transitions.elapsed(self.weights - self.total, steps, drivers)

    def elapse(self, steps: Any = 1, covariates: Any = None) -> Belief:
        """The belief after `steps` steps with no evidence, given that the chain has not ended.

        In continuous time, `steps` is a length of time. `covariates` is a dict of values.
        """
        transitions = self.model.parts[1].transitions
        steps = transitions.span(steps) if transitions.timed else whole_number("steps", steps)
        if not steps:
            return self
        drivers = transitions.drivers(circumstances(covariates, transitions.covariates, 1)[0])
        weights, step = self.moved(steps, drivers), self.step + (1 if transitions.timed else steps)
        if (total := float(long_run.log_sum(weights))) == -np.inf:
            raise ImpossibleSequenceError(
                f"Row {step} is impossible: the chain must have ended.", 0, step
            )
        score = self.log_likelihood + (total if transitions.ends else 0.0)
        time = None if self.time is None else self.time + steps
        return self._replace(
            weights=weights, total=total, following=None, log_likelihood=score, step=step,
            observed=False, time=time, unseen=transitions.timed,
            earlier=_with_gaps(self.earlier, 0 if transitions.timed else steps - self.observed),
        )  # fmt: skip

    def observe(self, row: Any) -> Belief:
        """The belief given a row about the present step: a value, a list, a dict, or None."""
        arranged, single = arranged_for(self.model, row, None)
        if not single and arranged.table.rows > 1:
            raise SojournError("`observe` takes one row at a time. For a block, use `update`.")
        if self.observed and self.earlier is not None:
            raise SojournError(
                "An autoregression has one row at each step, and this step has had its own. "
                "Use `update`, or `elapse` first."
            )
        return self._after(arranged, True, False)

    def update(self, rows: Any, time: Any = None) -> Belief:
        """Take the next row, or a block of rows in any form that `filter` takes.

        A step passes first if the present one has been observed. In continuous time, give each
        row's `time`.
        """
        if type(rows) in NUMBERS and (quick := self._after_one(one_row(rows, None), self.observed)):
            return quick
        return self._after(*arranged_for(self.model, rows, time), self.observed)

    def _after(self, arranged: Arranged, single: bool, moving: bool) -> Belief:
        if single and (quick := self._after_one(arranged.table, moving)):
            return quick
        return self.through(Continuation.of(self, arranged, moving), single)

    def through(self, ahead: Continuation, single: bool) -> Belief:
        """The belief at the end of a continuation."""
        scores = []
        for passage in ahead.passages(skim=True):
            scores.append(passage.scores)
        return self.after(ahead, passage, np.concatenate(scores), single)

    def _after_one(self, table: Table, moving: bool) -> Belief | None:
        """With the least work around the kernel. It leaves any fault for the long way to name."""
        model, before, step = self.model, self.log_likelihood, self.step
        if not model.is_simple:
            return None
        emissions, dynamics = model.parts
        try:
            block = emissions.block_of(emissions.read(emissions.select(table)))
        except BadValueError:
            return None
        scores, weights, following = engine.step(dynamics.chain, block, self.moved(moving))
        if not (score := scores.item()) > -np.inf:
            return None
        return Belief(
            model, weights[0], 0.0, following[0], before + score, score, step + moving, True
        )

    def after(self, ahead: Continuation, last: Passage, scores: Floats, single: bool) -> Belief:
        """The belief at the end of a continuation, from its last passage and all its scores."""
        steady, transitions = ahead.drivers is None, self.model.parts[1].transitions
        return self._replace(
            weights=last.filtered[-1].copy(),
            total=0.0,
            following=last.predicted[-1].copy() if steady else None,
            log_likelihood=self.log_likelihood + float(scores.sum()),
            surprise=scores.item() if single else ahead.evidence.layout.scores(scores),
            step=ahead.step + len(scores) - 1,
            observed=True,
            time=ahead.time,
            dated=ahead.dated,
            earlier=ahead.earlier,
            under_way=ahead.under_way,
            unseen=transitions.timed and transitions.ends_unseen(ahead.drivers),
        )

    def forecast(
        self, steps: int, covariates: Any = None, times: Any = None, *, seed: Any = 0
    ) -> Forecast:
        """The next `steps` rows that `update` would take. The rest is as for `HMM.forecast`.

        Examples
        --------
        >>> import sojourn as sj
        >>> model = sj.HMM(initial=[1, 0], transitions=[[0.5, 0.5], [0, 1]],
        ...                emissions=sj.Poisson([1, 9]))
        >>> model.belief().update(2).forecast(2).mean
        array([5., 7.])
        """
        return Forecast(Future(self, steps, covariates, times, seed))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write it as JSON, from which `model.load_belief` resumes with identical results."""
        belief_file.save(self, path)

    def __eq__(self, other: Any) -> bool:
        return isinstance(other, Belief) and all(map(same, self, other, strict=True))

    def __ne__(self, other: Any) -> bool:
        return not self == other

    def __repr__(self) -> str:
        pairs = zip(self.states[:20], self.probabilities, strict=False)
        shown = [f"{state!r}: {p:.4g}" for state, p in pairs] + ["..."] * (len(self.states) > 20)
        return f"Belief({{{', '.join(shown)}}}, step={self.step})"


def _with_gaps(earlier: Any, gaps: int) -> Any:
    """The last rows, once some steps have passed with none."""
    if earlier is None:
        return None
    shifted = np.full(earlier.shape, np.nan)
    shifted[: len(earlier[gaps:])] = earlier[gaps:]
    return shifted
