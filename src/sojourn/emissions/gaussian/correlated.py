"""A Gaussian with a full covariance matrix."""

from functools import cache, cached_property
from typing import Any

import numpy as np

from sojourn import engine
from sojourn.arrays import Floats, Ints
from sojourn.emissions.groups import Groups
from sojourn.emissions.resolution import Resolution, sample_of, too_few
from sojourn.parameters import Parameter, Slope
from sojourn.parameters.distributions import NO_WEIGHT

# A matrix whose correlations have a smaller eigenvalue than this cannot be factorised reliably.
_SINGULAR = 1e-13
_triangle = cache(np.tril_indices)


def with_dependence(resolution: Resolution, x: Any) -> Resolution:
    """Find columns that follow exactly from others, and give them a floor that rounding allows.

    The directions of the steps between rows show that, however far apart the states lie.
    """
    rows = sample_of(x)
    steps = np.diff(rows[~np.isnan(rows).any(axis=1)], axis=0)
    steps = steps[steps.any(axis=1)]
    varied = steps.any(axis=0) & ~resolution.constant
    if varied.sum() < 2:
        return resolution
    steps = steps[:, varied]
    typical = np.array([np.quantile(abs(step[step != 0]), 0.25) for step in steps.T])
    steps /= typical
    steps /= np.linalg.norm(steps, axis=1, keepdims=True)
    squares = steps.T @ steps
    sizes, axes = np.linalg.eigh(squares / np.sqrt(np.outer(*[squares.diagonal()] * 2)))
    flat = axes[:, sizes < 1e-10]
    floor, dependent = resolution.floor.copy(), np.zeros(len(varied), bool)
    dependent[varied] = (flat**2).sum(axis=1) > 1e-6
    floor[dependent] = 1e-3 * typical[dependent[varied]]
    return resolution._replace(floor=floor, dependent=dependent, lost=flat.shape[1])


class Correlated:
    """Its statistics are Σ weight · g gᵀ for each state, where g is 1 and then x − `centre`."""

    def __init__(
        self, mean: Parameter, spread: Parameter, centre: Any, resolution: Resolution | None
    ) -> None:
        self.own, self.resolution = (mean, spread), resolution
        self.mean, self.cov = mean.values, spread.values
        self.centre = self.mean if centre is None else centre
        self.sd = np.sqrt(self.cov.diagonal(0, 1, 2))

    @cached_property
    def root(self) -> Floats:
        return np.linalg.cholesky(self.cov)

    @cached_property
    def whitener(self) -> Floats:
        return np.linalg.inv(self.root / self.sd[..., None]) / self.sd[:, None]

    @cached_property
    def precision(self) -> Floats:
        return self.whitener.mT @ self.whitener

    @cached_property
    def term(self) -> engine.Term:
        width = self.mean.shape[1]
        peak = -np.log(self.root.diagonal(0, 1, 2) * (2 * np.pi) ** 0.5).sum(axis=1, keepdims=True)
        whitener = engine.in_pairs(self.whitener * 0.5**0.5)
        rows = np.concatenate([peak, self.mean, self.centre, whitener], axis=1).T
        return engine.Term("correlated", rows, width, (width + 1) * (width + 2) // 2)

    @cached_property
    def term_with_gaps(self) -> engine.Term:
        sd, whole = self.sd.T, self.term
        correlations = (self.cov / _outer(self.sd)).reshape(len(self.cov), -1).T
        rows = [whole.parameters, sd, 1 / sd, -np.log(sd * (2 * np.pi) ** 0.5), correlations]
        return engine.Term("correlated with gaps", np.concatenate(rows), whole.columns, whole.sums)

    def block(self, encoded: Any) -> engine.Block:
        term = self.term_with_gaps if np.isnan(encoded.max()) else self.term
        return engine.Block(term, encoded, self._moments)

    def _moments(self, sums: Floats) -> Floats:
        size = self.mean.shape[1] + 1
        moments, (rows, columns) = np.empty((len(self.mean), size, size)), _triangle(size)
        moments[:, rows, columns] = moments[:, columns, rows] = sums.T
        return moments

    def coloured(self, noise: Floats, states: Ints) -> Floats:
        for state, root in enumerate(self.root):
            rows = np.flatnonzero(states == state)
            noise[rows] = noise[rows] @ root.T
        return noise

    @staticmethod
    def guess(x: Floats, groups: Groups, variances: Floats) -> Floats:
        """Matrices with these variances, and each group's correlations shrunk towards none."""
        counts, _, gaps = groups.gaps(x)
        width = x.shape[1]
        products = np.stack([groups.sums(gaps * gaps[..., i, None]) for i in range(width)], axis=1)
        sd = np.sqrt(products.diagonal(0, 1, 2)) + 1e-150
        trust = 0.95 * counts.min(axis=1) / (counts.min(axis=1) + 2 * width)
        correlations = products / _outer(sd) * trust[:, None, None]
        return np.where(np.eye(width), 1.0, correlations) * _outer(np.sqrt(variances))

    def about_centre(self, statistics: Floats) -> tuple[Floats, Floats]:
        """The mean and mean square of the distance from the centre."""
        count = np.maximum(statistics[:, :1, 0], NO_WEIGHT)
        return statistics[:, 1:, 0] / count, statistics.diagonal(0, 1, 2)[:, 1:] / count

    def _about(self, mean: Floats, statistics: Floats) -> tuple[Floats, Floats]:
        """The first two moments about `mean`."""
        count, first, shift = statistics[:, :1, 0], statistics[:, 1:, 0], mean - self.centre
        cross = shift[..., None] * (first - count * shift / 2)[:, None]
        return first - count * shift, statistics[:, 1:, 1:] - (cross + cross.mT)

    def maximised(self, statistics: Floats) -> list[Floats]:
        (mean, spread), count = self.own, statistics[:, :1, :1]
        if mean.constrained:
            best = self.mean + self._constrained_shift(statistics)
        else:
            best = self.centre + self.about_centre(statistics)[0]
            best = np.where(count[:, 0] > NO_WEIGHT, best, self.mean)
        squares, count = spread.pooled(self._about(best, statistics)[1]), spread.pooled(count)
        cov = np.where(count > NO_WEIGHT, squares / np.maximum(count, NO_WEIGHT), self.cov)
        cov = self._above_floor(cov)
        if spread.fixed is not None:
            cases = zip(self.cov, cov, spread.held, strict=True)
            cov = np.array([_nearest_with_fixed(*case) for case in cases])
        return [best, cov]

    def _constrained_shift(self, statistics: Floats) -> Floats:
        """The best change in the free and tied means, given the present covariances."""
        mean, count = self.own[0], statistics[:, :1, :1]
        free = ~mean.held & (mean.pooled(count[:, 0]) > NO_WEIGHT)
        pull = mean.pooled(self.precision @ self._about(self.mean, statistics)[0][..., None])
        weight = np.where(_outer(free), mean.pooled(count * self.precision), np.eye(free.shape[1]))
        return np.linalg.solve(weight, pull * free[..., None])[..., 0] * free

    def _floors(self, cov: Floats) -> Floats:
        """(states, columns): a matrix may be nowhere narrower than one with these sds."""
        floor = 0.0 if self.resolution is None else self.resolution.floor
        return np.maximum(floor, np.sqrt(_SINGULAR * abs(cov.diagonal(0, 1, 2))))

    def _above_floor(self, cov: Floats) -> Floats:
        floors = np.minimum(self._floors(cov), np.maximum(self.sd, 1e-6 * self._floors(cov)))
        scaled = cov / _outer(floors)
        try:
            np.linalg.cholesky(scaled - np.eye(cov.shape[1]))
        except np.linalg.LinAlgError:
            sizes, axes = np.linalg.eigh(scaled)
            lift = (axes * np.maximum(1 - sizes, 0)[:, None]) @ axes.mT
            return cov + (lift + lift.mT) / 2 * _outer(floors)
        return cov

    def slopes(self, statistics: Floats) -> list[Slope]:
        (mean, spread), count, precision = self.own, statistics[:, :1, :1], self.precision
        pull, squares = self._about(self.mean, statistics)
        sharpness = precision.diagonal(0, 1, 2)
        # Variances move by their logarithms, and each covariance stands in two places.
        stretch = np.where(np.eye(pull.shape[1]), self.cov, 1.0)
        gradient = (precision @ squares @ precision - count * precision) / 2 * stretch
        information = count * _outer(sharpness) * stretch**2
        movable = (self.floored(1.001) == 0)[:, None, None]
        return [
            mean.slope((precision @ pull[..., None])[..., 0], count[:, 0] * sharpness),
            spread.slope((gradient + gradient.mT) / 2 * movable, information / 2),
        ]

    def floored(self, factor: float) -> Ints:
        """For each state, in how many directions it is within `factor` of its floor."""
        sizes = np.linalg.eigvalsh(self.cov / _outer(self._floors(self.cov)))
        held = self.own[1].held.all(axis=(1, 2))
        return np.where(held, 0, (sizes < factor**2).sum(axis=1))

    def starved(self, statistics: Floats) -> Any:
        return too_few(statistics[:, 0, 0], self.mean.shape[1])

    def collapsed(self) -> Any:
        assert self.resolution is not None
        return self.floored(2) > self.resolution.lost + self.resolution.constant.sum()


def _outer(vectors: Any) -> Any:
    return vectors[..., None] * vectors[..., None, :]


def _nearest_with_fixed(cov: Floats, target: Floats, held: Any) -> Floats:
    """The best matrix for data with covariance `target`, if it keeps the `held` entries of `cov`.

    Fisher scoring, with steps halved until they gain.
    """
    if not held.any():
        return target
    rows, columns = np.nonzero(np.tril(~held))

    def loss(matrix: Floats) -> float:
        try:
            log_root = np.log(np.linalg.cholesky(matrix).diagonal()).sum()
        except np.linalg.LinAlgError:
            return np.inf
        return 2 * log_root + np.linalg.solve(matrix, target).trace()

    for _ in range(50 if len(rows) else 0):
        p, half = np.linalg.inv(cov), np.zeros(cov.shape)
        information = p[rows][:, rows] * p[columns][:, columns]
        information += p[rows][:, columns] * p[columns][:, rows]
        half[rows, columns] = np.linalg.solve(information, (p @ (target - cov) @ p)[rows, columns])
        trials, enough = (cov + (half + half.T) / 2**cut for cut in range(12)), loss(cov) - 1e-14
        if (better := next((trial for trial in trials if loss(trial) < enough), None)) is None:
            break
        cov = better
    return cov
