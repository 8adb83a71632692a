"""Limited-memory BFGS on the exact gradient, which an E-step gives (Fisher's identity)."""

from collections import deque

import numpy as np

from sojourn.arrays import Floats
from sojourn.fitting.runs import Runs

_MEMORY = 20
_SHORTENINGS = 6


class QuasiNewton:
    """Steps for a single run. With nothing learnt yet, a step is close to EM's."""

    def __init__(self, runs: Runs) -> None:
        self.runs = runs
        self._memory: deque[tuple[Floats, Floats, float]] = deque(maxlen=_MEMORY)
        self._look()

    def _look(self) -> None:
        (self._gradient,), (information,) = self.runs.evaluation.slope()
        self._scale = np.where(information > 1e-250, 1 / information, 0.0)

    def _direction(self) -> Floats:
        direction, shares = self._gradient.copy(), []
        for step, change, curvature in reversed(self._memory):
            shares.append((step * direction).sum() / curvature)
            direction -= shares[-1] * change
        direction *= self._scale
        for (step, change, curvature), share in zip(self._memory, reversed(shares), strict=True):
            direction += step * (share - (change * direction).sum() / curvature)
        return direction

    def step(self) -> None:
        """Where no length of step gains, forget the curvature and take an EM step."""
        runs, space, before = self.runs, self.runs.objective.space, self._gradient
        step, rounding = self._direction(), 1e-14 * (abs(runs.scores[0]) + 1)
        least = runs.scores[0] + rounding
        step /= max(1.0, abs(step / space.strides).max())
        for _ in range(_SHORTENINGS):
            if not (step * before).sum() > rounding:
                break
            points, taken = space.moved(runs.points, step[None])
            if taken[0] and (evaluation := runs.objective(points)).scores[0] > least:
                runs.attempt(points, found=evaluation)
                self._look()
                change = before - self._gradient
                if (curvature := float((step * change).sum())) > 1e-3 * (step * before).sum() > 0:
                    self._memory.append((step, change, curvature))
                return
            step = step / 4
        self._memory.clear()
        self.em_step()

    def em_step(self) -> None:
        self.runs.em_step()
        self._look()
