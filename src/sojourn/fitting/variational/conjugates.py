"""Conjugate priors: from expected statistics to a posterior over one part of a model.

Priors take their scale from the data, so that a fit does not depend on units.
"""

from typing import Any, NamedTuple, Protocol

import numpy as np
lazy from scipy.special import digamma, gammaln, multigammaln

from sojourn import engine
from sojourn.arrays import Floats, log
from sojourn.parameters import Parameter

# A mean's prior is worth this much of a row. A spread's is worth one row with this variance, in
# units of the column's own.
_MEAN_ROWS, _VARIANCE = 0.01, 0.01
_SYMBOL_COUNT = 0.5
_LOG_TAU = np.log(2 * np.pi)


class Posterior(NamedTuple):
    """
    Attributes
    ----------
    weights : (states, features) array
        The expected log-density is their product with a row's features.
    divergence : float
        Kullback and Leibler's, from the prior.
    values : list of arrays
        The parameters' estimates.
    """

    weights: Floats
    divergence: float
    values: list[Floats]


class Conjugate(Protocol):
    """Its statistics are (states, size): the features of the rows, summed by state."""

    size: int

    def posterior(self, statistics: Floats) -> Posterior: ...

    def source(self, weights: Floats) -> engine.Source: ...


def dirichlet(parameter: Parameter, counts: Floats, concentration: float) -> Posterior:
    """Over the shares of what each row's fixed values leave. The weights are E log p."""
    free = ~parameter.held
    left = parameter.totals(parameter.values * free)
    shapes = np.where(free, concentration + counts, 1.0)
    # A row with nothing free gets totals that cancel.
    none = ~free.any(axis=1, keepdims=True)
    total, before = (parameter.totals(each * free) + none for each in (shapes, concentration))
    logs = digamma(shapes) - digamma(total)
    by_cell = gammaln(concentration) - gammaln(shapes) + (shapes - concentration) * logs
    divergence = (gammaln(total) - gammaln(before)).sum() + by_cell[free].sum()
    weights = np.where(free, logs + log(left), log(parameter.values))
    return Posterior(weights, divergence, [parameter.updated(left * shapes / total)])


def _gamma_divergence(shape: Any, rate: Any, prior_shape: Any, prior_rate: Any) -> Any:
    normalisers = gammaln(prior_shape) - gammaln(shape) + prior_shape * np.log(rate / prior_rate)
    return normalisers + (shape - prior_shape) * digamma(shape) + shape * (prior_rate / rate - 1)


def _mean_divergence(rows: Floats, weighted_square: Floats, width: int = 1) -> Floats:
    """Of normal means given their precision, averaged over that."""
    ratio = _MEAN_ROWS / rows
    return (width * (ratio - 1 - np.log(ratio)) + _MEAN_ROWS * weighted_square) / 2


class Symbols:
    """Categorical, with a Dirichlet prior."""

    def __init__(self, shares: Parameter, codes: Any) -> None:
        self.shares, self.codes, self.size = shares, codes, shares.values.shape[1]

    def posterior(self, statistics: Floats) -> Posterior:
        return dirichlet(self.shares, statistics, _SYMBOL_COUNT)

    def source(self, weights: Floats) -> engine.Source:
        term = engine.table(weights.T)
        return lambda rows: engine.Block(term, self.codes[rows], lambda sums: sums[:-2].T)


class _Linear:
    """A family whose log-density is linear in some features of a row."""

    def __init__(self, features: list[Any]) -> None:
        self.features = np.hstack(features, dtype=np.float64).copy(order="C")
        self.size = self.features.shape[1]

    def source(self, weights: Floats) -> engine.Source:
        term = engine.Term("linear", weights.T.copy(), self.size, self.size)
        return lambda rows: engine.Block(term, self.features[rows], np.transpose)


def _average(x: Floats, weights: Floats) -> Floats:
    """Of each column's values that are not missing."""
    return weights @ np.nan_to_num(x) / np.maximum(weights @ (x == x), np.finfo(float).tiny)


class Counts(_Linear):
    """Poisson, with an exponential prior whose mean is the column's."""

    def __init__(self, rate: Parameter, x: Floats, weights: Floats) -> None:
        self.shape, mean, counts = rate.values.shape, _average(x, weights), np.nan_to_num(x)
        self.prior_rate = 1 / np.where(mean > 0, mean, 1e-3)
        super().__init__([x == x, counts, gammaln(counts + 1)])

    def posterior(self, statistics: Floats) -> Posterior:
        rows, total, _ = np.hsplit(statistics, 3)
        shape, rate = 1 + total, self.prior_rate + rows
        return Posterior(
            np.hstack([-shape / rate, digamma(shape) - np.log(rate), -np.ones(rows.shape)]),
            _gamma_divergence(shape, rate, 1.0, self.prior_rate).sum(),
            [(shape / rate).reshape(self.shape)],
        )


class _Normal(_Linear):
    """It works with z: the columns, standardised, and 0 where they are missing."""

    def __init__(self, mean: Parameter, spread: Parameter, x: Floats, weights: Floats) -> None:
        self.mean, self.spread, self.centre = mean, spread, _average(x, weights)
        sd = np.sqrt(_average((x - self.centre) ** 2, weights))
        varies = sd > 1e-14 * abs(self.centre)
        self.unit = self._unit(np.where(varies, sd, np.where(self.centre, abs(self.centre), 1.0)))
        super().__init__(self._features(x == x, np.nan_to_num((x - self.centre) / self.unit)))

    def _unit(self, sd: Floats) -> Floats:
        return sd

    def _features(self, seen: Any, z: Floats) -> list[Any]:
        raise NotImplementedError

    def _means(self, standard: Floats) -> Floats:
        return (self.centre + self.unit * standard).reshape(self.mean.values.shape)


class IndependentNormal(_Normal):
    """Gaussian columns that are independent, with a normal-gamma prior."""

    @property
    def _spherical(self) -> bool:
        return self.spread.values.size < self.mean.values.size

    def _unit(self, sd: Floats) -> Floats:
        return np.full(len(sd), np.sqrt(np.mean(sd**2))) if self._spherical else sd

    def _features(self, seen: Any, z: Floats) -> list[Any]:
        return [seen, z, z * z]

    def _pooled(self, amounts: Floats) -> Floats:
        """Sums over all that share a precision."""
        shared = amounts.sum(axis=1, keepdims=True) if self._spherical else amounts
        return np.broadcast_to(self.spread.pooled(shared), amounts.shape)

    def posterior(self, statistics: Floats) -> Posterior:
        count, first, second = np.hsplit(statistics, 3)
        rows = _MEAN_ROWS + count
        mean = first / rows
        shape = (1 + self._pooled(count)) / 2
        rate = (_VARIANCE + self._pooled(second - first * mean)) / 2
        precision = shape / rate
        peak = (digamma(shape) - np.log(rate) - _LOG_TAU - 1 / rows) / 2 - np.log(self.unit)
        sharing = self._pooled(np.ones(count.shape))
        divergence = _gamma_divergence(shape, rate, 0.5, _VARIANCE / 2) / sharing
        variance = (self.unit**2 / precision)[:, : 1 if self._spherical else None]
        spread = np.sqrt(variance) if self.spread.name == "sd" else variance
        return Posterior(
            np.hstack([peak - precision * mean**2 / 2, precision * mean, -precision / 2]),
            (divergence + _mean_divergence(rows, precision * mean**2)).sum(),
            [self._means(mean), spread.reshape(self.spread.values.shape)],
        )


class CorrelatedNormal(_Normal):
    """Gaussian columns with a covariance matrix, and a normal-Wishart prior."""

    def _features(self, seen: Any, z: Floats) -> list[Any]:
        return [seen[:, :1], z, (z[:, :, None] * z[:, None]).reshape(len(z), -1)]

    def posterior(self, statistics: Floats) -> Posterior:
        width, pooled = len(self.unit), self.spread.pooled
        count, first, second = np.hsplit(statistics, [1, 1 + width])
        rows = _MEAN_ROWS + count[:, 0]
        mean = first / rows[:, None]
        squares = second.reshape(-1, width, width) - first[:, :, None] * mean[:, None]
        scatter = _VARIANCE * np.eye(width) + pooled(squares + squares.mT) / 2
        freedom = width + pooled(count[:, 0])
        cov = scatter / freedom[:, None, None]
        precision, log_size = np.linalg.inv(cov), np.linalg.slogdet(scatter)[1]
        pull = (precision @ mean[..., None])[..., 0]
        square = (pull * mean).sum(axis=1)
        digammas = digamma((freedom[:, None] - np.arange(width)) / 2).sum(axis=1)
        peak = (digammas - log_size - width * (np.log(np.pi) + 1 / rows)) / 2
        wishart = (
            multigammaln(width / 2, width)
            - multigammaln(freedom / 2, width)
            + width * (log_size - width * np.log(_VARIANCE)) / 2
            + (freedom - width) * digammas / 2
            + (_VARIANCE * precision.trace(0, 1, 2) - freedom * width) / 2
        )
        constant = peak - square / 2 - np.log(self.unit).sum()
        return Posterior(
            np.column_stack([constant, pull, -precision.reshape(len(rows), -1) / 2]),
            (wishart / pooled(np.ones(len(rows))) + _mean_divergence(rows, square, width)).sum(),
            [self._means(mean), cov * np.outer(self.unit, self.unit)],
        )
