"""How responses lie about their linear predictor."""

from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np

from sojourn import engine
from sojourn.arrays import Floats, Ints
from sojourn.emissions.linear.survey import Survey
from sojourn.emissions.resolution import too_few
from sojourn.emissions.support import REALS, Support
from sojourn.parameters import Parameter, Slope

_triangle = cache(np.tril_indices)


class Sums(NamedTuple):
    """Each state's weight of rows, and Σ weight · g gᵀ, where g begins with predictors − centre.

    What follows in g, and so what the last rows of `moments` mean, depends on the `Noise`.
    """

    rows: Floats
    moments: Floats

    def __add__(self, other: Any) -> Sums:
        return Sums(self.rows + other.rows, self.moments + other.moments)


class Noise:
    """A distribution about `weights` @ predictors, where those are (states, responses, predictors).

    `spread` holds its own parameter, if it has one. Slopes and steps in the weights are for the
    predictors less their `centre`.
    """

    support: Support = REALS

    def __init__(
        self, weights: Floats, spread: tuple[Parameter, ...], survey: Survey | None
    ) -> None:
        self.weights, self.spread, self.survey = weights, spread, survey
        self.size = weights.shape[2]
        self.centre = np.zeros(self.size) if survey is None else survey.centre

    @staticmethod
    def linearised(responses: Floats) -> Floats:
        """Roughly on the scale of the linear predictor, so that least squares gives a start."""
        return responses

    @staticmethod
    def first_spread(spread: Parameter, squares: Floats) -> Floats:
        """From the (states, responses, responses) mean squares of `linearised` residuals."""
        raise NotImplementedError

    @cached_property
    def term(self) -> engine.Term:
        """Its sums are the weight of rows, and then the lower triangle of the moments."""
        raise NotImplementedError

    def block(self, encoded: Floats) -> engine.Block:
        return engine.Block(self.term, encoded, self.unpacked)

    def unpacked(self, sums: Floats) -> Sums:
        size = sum(self.weights.shape[1:])
        moments, (rows, columns) = np.empty((sums.shape[1], size, size)), _triangle(size)
        moments[:, rows, columns] = moments[:, columns, rows] = sums[1:].T
        return Sums(sums[0], moments)

    def curvature(self, sums: Sums) -> tuple[Floats, Floats]:
        """The gradient in the weights, flattened for each state, and its information matrix."""
        raise NotImplementedError

    def safe_share(self, step: Floats) -> Floats:
        """For each state, a share of Newton's step that is sure to gain."""
        return np.ones(len(step))

    def best_spread(self, sums: Sums, step: Floats) -> list[Floats]:
        """The M-step for `spread`, given that the weights take a step."""
        return []

    def spread_slopes(self, sums: Sums) -> list[Slope]:
        return []

    def cdf(self, responses: Floats, linear: Floats) -> Floats:
        """From (rows, 1, responses) and (rows, states, responses)."""
        raise NotImplementedError

    def moments(self, linear: Floats) -> tuple[Floats, Floats]:
        """The mean and variance, in the shape of (rows, states, responses)."""
        raise NotImplementedError

    def draw(self, linear: Floats, states: Ints, rng: np.random.Generator) -> Any:
        """(rows, responses), from the linear predictor in that shape."""
        raise NotImplementedError

    def admissible(self) -> Any:
        return True

    def collapsed(self) -> Any:
        return False

    def starved(self, sums: Sums) -> Any:
        if not self.spread or self.spread[0].constrained:
            return False
        return too_few(sums.rows, self.size + self.weights.shape[1] - 1)
