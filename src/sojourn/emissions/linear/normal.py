"""Gaussian noise, for which least squares is exact."""

from functools import cached_property
from typing import Any

import numpy as np
lazy from scipy import special

from sojourn import engine
from sojourn.arrays import Floats, Ints
from sojourn.emissions.gaussian.correlated import Correlated
from sojourn.emissions.gaussian.independent import Independent
from sojourn.emissions.linear.noise import Noise, Sums
from sojourn.parameters import REAL, Parameter, Slope


class Normal(Noise):
    """In its `Sums`, g ends with the residuals."""

    @cached_property
    def form(self) -> Independent | Correlated:
        """The residuals' own Gaussian, whose mean is zero."""
        (spread,), zeros = self.spread, np.zeros(self.weights.shape[:2])
        resolution = self.survey and self.survey.resolution
        if spread.values.ndim == 3:
            return Correlated(Parameter("mean", REAL, zeros), spread, None, resolution)
        return Independent(Parameter("mean", REAL, zeros), spread, None, resolution)

    @cached_property
    def whitener(self) -> Floats:
        if isinstance(self.form, Correlated):
            return self.form.whitener
        return np.eye(self.weights.shape[1]) / self.form.sd[..., None]

    @staticmethod
    def first_spread(spread: Parameter, squares: Floats) -> Floats:
        if spread.values.ndim == 3:
            return squares * (0.95 + 0.05 * np.eye(squares.shape[1]))
        variances = squares.diagonal(0, 1, 2)
        variances = variances.mean(axis=1) if spread.values.ndim == 1 else variances
        return np.sqrt(variances) if spread.name == "sd" else variances

    @cached_property
    def term(self) -> engine.Term:
        return regression_term(self.weights, self.whitener, self.centre)

    def curvature(self, sums: Sums) -> tuple[Floats, Floats]:
        size, precision = self.size, self.whitener.mT @ self.whitener
        gradient = (precision @ sums.moments[:, size:, :size]).reshape(len(precision), -1)
        information = precision[:, :, None, :, None] * sums.moments[:, None, :size, None, :size]
        return gradient, information.reshape(*gradient.shape, -1)

    def best_spread(self, sums: Sums, step: Floats) -> list[Floats]:
        return self.form.maximised(self._of_residuals(shifted(sums, step)))[1:]

    def spread_slopes(self, sums: Sums) -> list[Slope]:
        return self.form.slopes(self._of_residuals(sums))[1:]

    def _of_residuals(self, sums: Sums) -> Floats:
        """The statistics that `form` takes."""
        width = self.weights.shape[1]
        squares = sums.moments[:, -width:, -width:]
        if isinstance(self.form, Correlated):
            statistics = np.zeros((len(squares), width + 1, width + 1))
            statistics[:, 0, 0], statistics[:, 1:, 1:] = sums.rows, squares
        else:
            statistics = np.zeros((3, len(squares), width))
            statistics[0], statistics[2] = sums.rows[:, None], squares.diagonal(0, 1, 2)
        return statistics

    def cdf(self, responses: Floats, linear: Floats) -> Floats:
        return special.ndtr((responses - linear) / self.form.sd)

    def moments(self, linear: Floats) -> tuple[Floats, Floats]:
        return linear, np.broadcast_to(self.form.sd**2, linear.shape)

    def draw(self, linear: Floats, states: Ints, rng: np.random.Generator) -> Floats:
        return linear + self.form.coloured(rng.standard_normal(linear.shape), states)

    def admissible(self) -> Any:
        return self.form.floored(1 - 1e-7) == 0

    def collapsed(self) -> Any:
        return self.survey is not None and self.form.collapsed()


def regression_term(weights: Floats, whitener: Floats, centre: Floats) -> engine.Term:
    states, width, size = weights.shape
    columns = size + width
    rows = np.zeros((states, 1 + columns + 2 * width * columns))
    rows[:, 0] = np.log(whitener.diagonal(0, 1, 2) / (2 * np.pi) ** 0.5).sum(axis=1)
    rows[:, 1 : 1 + size] = centre
    maps = np.empty((states, 2, width, columns))
    maps[:, 0, :, :size], maps[:, 0, :, size:] = -weights, np.eye(width)
    maps[:, 1] = 0.5**0.5 * whitener @ maps[:, 0]
    rows[:, 1 + columns :] = maps.reshape(states, -1)
    return engine.Term("regression", rows.T, columns, 1 + columns * (columns + 1) // 2)


def shifted(sums: Sums, step: Floats) -> Sums:
    """What the sums would have been after a (states, responses, predictors) step in the weights."""
    states, width, size = step.shape
    change = np.eye(size + width)[None].repeat(states, axis=0)
    change[:, size:, :size] = -step
    moments = change @ sums.moments @ change.mT
    # A step from very far leaves only rounding of the squares. The next will find them.
    responses = np.arange(size, size + width)
    moments[:, responses, responses] += 1e-15 * sums.moments[:, responses, responses]
    return Sums(sums.rows, (moments + moments.mT) / 2)
