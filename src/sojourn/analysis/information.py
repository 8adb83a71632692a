"""The observed information, by central differences of the exact gradient.

Each direction is measured in its own unit: the standard error that it would have if the states and
all else were known. So nothing here depends on the units of the data.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from sojourn.analysis.cells import Cells, Held
from sojourn.analysis.centring import centred
from sojourn.analysis.tables import BOUNDARY, ESTIMATED, FIXED, UNIDENTIFIED
from sojourn.arrays import Flags, Floats
from sojourn.errors import SojournError
from sojourn.fitting.objective import Evaluation, Objective

_STEP = 1e-3
_MOST_VALUES = 4000
# A direction whose curvature changes by this much within a step runs off to infinity.
_CROOKED = 0.1
# Curvature below this may be only noise. It is checked by a stride of some standard errors, over
# which the objective must fall as promised, to within a share.
_WEAK, _STRIDE, _AGREEMENT = 1e-3, 0.01, 0.25
# Above this it is seldom noise, and the stride is a tenth as long: a small probability has a long
# error in its logarithm, along which the objective is far from quadratic.
_FIRM = 1e-4
# A value is not identified if this share of its gradient lies along a ridge.
_ON_RIDGE = 3e-3
_ROUNDING = 2e-15


class Information:
    """What the data says about a point at which an objective is highest.

    Attributes
    ----------
    idle, boundary : (numbers,) arrays of bool
        As in `Held`, with those that the steps showed to be so.
    units : (numbers,) array
        The unit of each number's direction, or 0 if it has none.
    """

    def __init__(self, objective: Objective, here: Evaluation, cells: Cells, held: Held) -> None:
        self._objective, self._cells = objective, cells
        self._score, gradient = here.scores[0], here.slope().gradient[0]
        self.idle, self.boundary = held.idle.copy(), held.boundary.copy()
        if (count := np.count_nonzero(cells.free & ~self._held)) > _MOST_VALUES:
            raise SojournError(
                f"The model has {count:,} free values, and the information is worked out for at "
                f"most {_MOST_VALUES:,}. Use fit.bootstrap().summary()."
            )
        self._take_steps(here)
        curvature = self._curvature(gradient)
        sizes, axes = np.linalg.eigh(curvature)
        real = self._confirmed(sizes, axes)
        self._errors, self._ridges = axes[:, real] / np.sqrt(sizes[real]), axes[:, ~real]
        self.units = abs(self._basis).sum(axis=0)

    @property
    def _held(self) -> Flags:
        return self.idle | self.boundary

    def _take_steps(self, here: Evaluation) -> None:
        """A step each way in every direction. One that is barred is at a floor."""
        cells = self._cells
        directions = cells.directions(self._held)
        turned, known = centred(directions, here)
        # Far from zero, a step is rounded. It is the one that is taken that counts.
        start = cells.space.coordinates(cells.point[None])
        wanted = turned * ~self._held * (_STEP / np.sqrt(known))[:, None]
        steps = (start + wanted) - start
        self._basis, self._points = steps / _STEP, np.empty((2, 0, len(cells.point)))
        if len(steps):
            points, taken = cells.moved(np.concatenate([steps, -steps]), self._held)
            self._points = points.reshape(2, *steps.shape)
            barred: Any = ~taken.reshape(2, -1).all(axis=0) | ~steps.any(axis=1)
            self.boundary |= directions[barred].any(axis=0)
            self._keep(~barred)

    def _keep(self, chosen: Flags) -> None:
        self._basis, self._points = self._basis[chosen], self._points[:, chosen]

    def _curvature(self, gradient: Floats) -> Floats:
        if not (count := len(self._basis)):
            return np.empty((0, 0))
        slopes = self._objective(self._points.reshape(2 * count, -1)).slope().gradient
        ahead, behind = ((slopes - gradient) @ self._basis.T).reshape(2, count, count) / _STEP
        smooth = abs((ahead + behind).diagonal()) < _CROOKED
        self.idle |= self._basis[~smooth].any(axis=0)
        self._keep(smooth)
        curvature = (behind - ahead)[np.ix_(smooth, smooth)] / 2
        return (curvature + curvature.T) / 2

    def _confirmed(self, sizes: Floats, axes: Floats) -> Flags:
        """Which curvatures are real. Size alone cannot tell a ridge from correlated estimates."""
        real = sizes > 1e-13
        if (weak := real & (sizes < _WEAK)).any():
            strides = np.where(sizes[weak] > _FIRM, _STRIDE / 10, _STRIDE)
            steps = (axes[:, weak] * strides / np.sqrt(sizes[weak])).T @ self._basis
            points = self._cells.moved(np.concatenate([steps, -steps]), self._held)[0]
            falls = (self._score - self._objective(points).scores).reshape(2, -1).sum(axis=0)
            real[weak] = abs(falls / strides**2 - 1) < _AGREEMENT
        return real

    def errors(self, function: Callable[[Floats], Floats]) -> tuple[Floats, Any]:
        """The standard error and status of each of a function's values, by the delta method."""
        values = function(self._cells.point)
        changes = [function(a) - function(b) for a, b in zip(*self._points, strict=True)]
        rounding = _ROUNDING * abs(values)
        jacobian = np.reshape(changes, (len(changes), len(values)))
        jacobian = np.where(abs(jacobian) <= rounding, 0.0, jacobian).T / (2 * _STEP)
        se = np.linalg.norm(jacobian @ self._errors, axis=1)

        def rests_on(chosen: Flags) -> Flags:
            if not chosen.any():
                return np.zeros(len(values), bool)
            return ~(abs(function(self._cells.disturbed(chosen)) - values) <= se + rounding)

        along = np.linalg.norm(jacobian @ self._ridges, axis=1)
        loose = (along > _ON_RIDGE * np.linalg.norm(jacobian, axis=1)) | rests_on(self.idle)
        edge = rests_on(self.boundary) | ~np.isfinite(values + se)
        loose &= np.isfinite(values)
        status = np.select([loose, edge, se == 0], [UNIDENTIFIED, BOUNDARY, FIXED], ESTIMATED)
        return np.where(loose | edge, np.nan, se), status
