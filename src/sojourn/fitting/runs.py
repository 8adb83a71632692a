"""Expectation-maximisation from one start, or from many in step."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from sojourn.arrays import Flags, Floats, Ints
from sojourn.fitting.chart import Chart
from sojourn.fitting.objective import Evaluation, Objective


class Run(NamedTuple):
    """Where one start has got to. `flaws` counts its collapsed states."""

    point: Floats
    history: list[float]
    flaws: int = 0

    @property
    def score(self) -> float:
        return self.history[-1]

    @property
    def rank(self) -> tuple[int, float]:
        """Lower is better."""
        return self.flaws, -self.score


class Runs:
    """Each step tries a new point for every run, and keeps those that are no worse.

    `watch` is called after each. `earlier` are the scores by which a single run got to its point.
    """

    def __init__(
        self,
        objective: Objective,
        points: Floats,
        watch: Callable[[Runs], None],
        earlier: Sequence[float] = (),
    ) -> None:
        self.objective, self.watch = objective, watch
        self.evaluation: Evaluation = objective(points)
        # The points, and their scores after each step. It is replaced whole, for Ctrl-C's sake.
        self._state = points, [*np.array(earlier)[:, None], self.evaluation.scores]
        self._ahead: Any = None
        #: Whether each run's last EM step fell, and so will be tried at half the length.
        self.fell = np.zeros(len(points), bool)
        self._reach = np.full(len(points), 4.0)
        watch(self)

    @cached_property
    def chart(self) -> Chart:
        return Chart(self.objective.space)

    @property
    def points(self) -> Floats:
        return self._state[0]

    @property
    def scores(self) -> Floats:
        return self._state[1][-1]

    @property
    def steps(self) -> int:
        return len(self._state[1]) - 1

    def run(self, index: int, flaws: int = 0) -> Run:
        points, history = self._state
        return Run(points[index], [float(scores[index]) for scores in history], flaws)

    def flaws(self) -> Ints:
        """How many states of each run have collapsed."""
        collapsed = self.objective.space.parts(self.points)[0].collapsed()
        return self.objective.space.by_model(collapsed, len(self.points)).sum(axis=1)

    def keep(self, chosen: Any) -> None:
        """Drop all other runs."""
        self._ahead = self.ahead[chosen]
        self._state = self.points[chosen], [scores[chosen] for scores in self._state[1]]
        self.fell, self._reach = self.fell[chosen], self._reach[chosen]
        self.evaluation = None  # type: ignore[assignment]

    @property
    def ahead(self) -> Floats:
        """Where the next EM step goes."""
        if self._ahead is None:
            self._ahead = self._maximised()
        return self._ahead

    def _maximised(self) -> Floats:
        ahead = self.evaluation.maximised()
        if np.isfinite(ahead.sum()):
            return ahead
        return np.where(np.isfinite(ahead).all(axis=1, keepdims=True), ahead, self.points)

    def attempt(self, points: Floats, slack: Any = 0.0, found: Evaluation | None = None) -> Flags:
        """Move each run to its new point, if that is no worse. `found` is their evaluation."""
        (old, history), found = self._state, found or self.objective(points)
        kept = found.scores >= self.scores - slack
        if kept.all():
            self._state, self._ahead = (points, [*history, found.scores]), None
            self.evaluation = found
        else:
            ahead, scores = self.ahead, np.where(kept, found.scores, self.scores)
            self._state = np.where(kept[:, None], points, old), [*history, scores]
            if kept.any() or self.evaluation is None:
                self.evaluation = found
                self._ahead = np.where(kept[:, None], self._maximised(), ahead)
        self.watch(self)
        return kept

    def em_step(self) -> None:
        """An exact M-step can lose only by rounding. One that is a Newton step can overshoot."""
        rounding = 1e-12 * (abs(self.scores) + self.objective.evidence.rows)
        self.fell = ~self.attempt(self.ahead, rounding)
        if self.fell.any():
            space = self.objective.space
            halved = space.steps(self.points, self._ahead) / 2
            self._ahead = np.where(
                self.fell[:, None], space.moved(self.points, halved)[0], self._ahead
            )

    def leap(self, before: Floats) -> None:
        """Extrapolate the EM steps from `before` to here, and on (Varadhan and Roland's SQUAREM).

        Lengths are measured by the information, so they do not depend on units.
        """
        information = self.chart.slope(self.points, self.evaluation.slope()).information
        first, second, third = map(self.chart.coordinates, (before, self.points, self.ahead))
        step, bend = second - first, third - 2 * second + first
        squares = (information * step**2).sum(axis=1), (information * bend**2).sum(axis=1)
        length = np.clip(np.nan_to_num(np.sqrt(squares[0] / squares[1])), 1.0, self._reach)
        beyond = 2 * (length - 1)[:, None] * step + (length**2 - 1)[:, None] * bend
        points, taken = self.chart.moved(self.ahead, beyond)
        gained = self.attempt(points) & taken
        longer = np.where(length == self._reach, 4 * self._reach, self._reach)
        self._reach = np.where(gained, longer, np.maximum(length / 3, 2.0))

    def cycle(self, most_steps: int, accelerated: bool = True) -> None:
        """Two EM steps, and then a leap or a third."""
        before = self.points
        for turn in range(min(3, most_steps - self.steps)):
            if turn == 2 and accelerated:
                self.leap(before)
            else:
                before = self.points
                self.em_step()
