"""Limited-memory BFGS on the exact gradient, which an E-step gives (Fisher's identity)."""

from collections import deque

import numpy as np

from sojourn.arrays import Floats
from sojourn.fitting.runs import Runs

_MEMORY = 30
_SHORTENINGS = 6


class QuasiNewton:
    """Steps for a single run. With nothing learnt yet, a step is close to EM's."""

    def __init__(self, runs: Runs) -> None:
        self.runs, self.chart = runs, runs.chart
        self._memory: deque[tuple[Floats, Floats, float]] = deque(maxlen=_MEMORY)
        # Which side of zero each root is on, as far as the memory is concerned.
        self._signs = np.ones(runs.points.shape[1])
        self._look()

    def _look(self) -> None:
        runs = self.runs
        (gradient,), (information,) = self.chart.slope(runs.points, runs.evaluation.slope())
        self._gradient = gradient * self._signs
        self._scale = np.where(information > 1e-250, 1 / information, 0.0)

    def _direction(self) -> Floats:
        direction, shares = self._gradient.copy(), []
        for step, change, curvature in reversed(self._memory):
            shares.append((step * direction).sum() / curvature)
            direction -= shares[-1] * change
        direction *= self._scale
        if self._memory:  # EM's steps are too short by about as much as the last one showed.
            _, change, curvature = self._memory[-1]
            direction *= min(max(curvature / (change**2 * self._scale).sum(), 1.0), 1e3)
        for (step, change, curvature), share in zip(self._memory, reversed(shares), strict=True):
            direction += step * (share - (change * direction).sum() / curvature)
        return direction

    def step(self) -> None:
        """Where no length of step gains, forget the curvature and take an EM step."""
        runs, before = self.runs, self._gradient
        step, rounding = self.chart.shortened(self._direction()), 1e-14 * (abs(runs.scores[0]) + 1)
        for _ in range(_SHORTENINGS):
            if not (promised := (step * before).sum()) > rounding:
                break
            points, taken = self.chart.moved(runs.points, (step * self._signs)[None])
            if taken[0] and (found := runs.objective(points)).scores[0] > runs.scores[0] + rounding:
                crossed = self.chart.coordinates(runs.points)[0] + step * self._signs < 0
                self._signs[crossed & self.chart.rooted] *= -1
                runs.attempt(points, found=found)
                self._look()
                self._remember(step, before - self._gradient, promised)
                return
            step = step / 4
        self._memory.clear()
        self.em_step()

    def _remember(self, step: Floats, change: Floats, promised: float) -> None:
        """Where the objective was flat or convex, pretend that it bent a little, so steps grow."""
        curvature, least = float((step * change).sum()), 0.2 * promised
        if curvature < least:
            share = (least - curvature) / (promised - curvature)
            change, curvature = change + share * self._gradient, least
        self._memory.append((step, change, curvature))

    def revive(self) -> bool:
        """Lift probabilities that should grow but are too small for any step to show it."""
        runs = self.runs
        (gradient,), (information,) = runs.evaluation.slope()
        rising = self.chart.rooted & (runs.points[0] < 1e-9) & (gradient > 1e-3 * information)
        for root in (3e-2, 1e-3) if rising.any() else ():
            points = self.chart.moved(runs.points, root * rising[None])[0]
            if (found := runs.objective(points)).scores[0] > runs.scores[0]:
                runs.attempt(points, found=found)
                self._look()
                return True
        return False

    def em_step(self) -> None:
        self.runs.em_step()
        self._look()
