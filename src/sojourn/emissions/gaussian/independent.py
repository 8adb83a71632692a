"""A Gaussian whose columns are independent given the state."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from sojourn import engine
from sojourn.arrays import Floats, Ints
from sojourn.emissions.resolution import Resolution, too_few
from sojourn.parameters import Parameter, Slope
from sojourn.parameters.distributions import NO_WEIGHT


def normal_term(mean: Floats, sd: Floats, centre: Floats) -> engine.Term:
    """From (states, columns) arrays. Its sums are each column's moments about `centre`."""
    states, width = mean.shape
    rows = [mean, 0.5**0.5 / sd, -np.log(sd * math.tau**0.5), centre]
    by_column = np.concatenate(rows).T.reshape(-1, states)
    return engine.Term("diagonal", by_column, width, 3 * width)


class Independent:
    """Its statistics are moments 0, 1 and 2 about `centre`, each (states, columns)."""

    def __init__(
        self, mean: Parameter, spread: Parameter, centre: Any, resolution: Resolution | None
    ) -> None:
        self.own, self.resolution = (mean, spread), resolution
        self.mean = mean.values.reshape(len(mean.values), -1)
        self.centre = self.mean if centre is None else centre
        #: The power of the spread that is the variance.
        self.power = 2 if spread.name == "sd" else 1
        self.spread = spread.values.reshape(len(self.mean), -1)
        self.spherical = self.spread.shape != self.mean.shape
        if self.spherical:
            self.spread = self.spread.repeat(self.mean.shape[1], axis=1)
        self.sd = self.spread if self.power == 2 else np.sqrt(self.spread)

    @property
    def cov(self) -> Floats:
        return self.spread[..., None] ** self.power * np.eye(self.mean.shape[1])

    @cached_property
    def term(self) -> engine.Term:
        return normal_term(self.mean, self.sd, self.centre)

    def block(self, encoded: Any) -> engine.Block:
        return engine.Block(self.term, encoded, _by_moment)

    def coloured(self, noise: Floats, states: Ints) -> Floats:
        return noise * self.sd.take(states, axis=0)

    def about_centre(self, statistics: Floats) -> tuple[Floats, Floats]:
        """The mean and mean square of the distance from the centre."""
        count = np.maximum(statistics[0], NO_WEIGHT)
        return statistics[1] / count, statistics[2] / count

    def _about(self, mean: Floats, statistics: Floats) -> tuple[Floats, Floats]:
        """The first two moments about `mean`."""
        shift, first = mean - self.centre, statistics[1]
        pull = first - statistics[0] * shift
        return pull, statistics[2] - shift * (first + pull)

    def _per_spread(self, amounts: Floats) -> Floats:
        """Sums over the columns that share a spread, in that parameter's shape."""
        return amounts.sum(axis=1) if self.spherical else amounts.reshape(self.own[1].values.shape)

    def _pooled(self, amounts: Floats) -> Floats:
        """Likewise, and over the states that share one."""
        return self.own[1].pooled(self._per_spread(amounts))

    @property
    def _floor(self) -> Any:
        if self.resolution is None:
            return 0.0
        return self.resolution.floor.min() if self.spherical else self.resolution.floor

    def maximised(self, statistics: Floats) -> list[Floats]:
        (mean, spread), count = self.own, statistics[0]
        if mean.ties is None:
            best = self.centre + statistics[1] / np.maximum(count, NO_WEIGHT)
        else:
            pull, precision = self._about(self.mean, statistics)[0], self.sd**-2
            weight = np.maximum(mean.pooled(count * precision), np.finfo(float).tiny)
            best = self.mean + mean.pooled(pull * precision) / weight
        best = np.where(mean.pooled(count) > NO_WEIGHT, best, self.mean)
        best = mean.updated(best.reshape(mean.values.shape))

        squares = self._about(best.reshape(self.mean.shape), statistics)[1]
        squares, count = self._pooled(squares), self._pooled(count)
        least = np.minimum(self._floor**2, spread.values**self.power)
        variance = np.maximum(squares / np.maximum(count, NO_WEIGHT), least)
        widest = np.where(count > NO_WEIGHT, variance ** (1 / self.power), spread.values)
        return [best, spread.updated(widest)]

    def slopes(self, statistics: Floats) -> list[Slope]:
        (mean, spread), count, precision = self.own, statistics[0], self.sd**-2
        pull, squares = self._about(self.mean, statistics)
        shape, half = mean.values.shape, self.power / 2
        widening = self._per_spread(squares * precision - count)
        at_floor = spread.values**self.power <= self._floor**2 * 1.001
        return [
            mean.slope((pull * precision).reshape(shape), (count * precision).reshape(shape)),
            spread.slope(
                half * np.where(at_floor & (widening < 0), 0.0, widening),
                half**2 * self._per_spread(np.maximum(squares * precision, count) + count),
            ),
        ]

    def floored(self, factor: float) -> Ints:
        """For each state, how many learnt spreads are within `factor` of their floor."""
        return self._near_floor(factor).sum(axis=1)

    def _near_floor(self, factor: float) -> Any:
        return (self.sd < factor * self._floor) & ~self.own[1].held.reshape(len(self.sd), -1)

    def starved(self, statistics: Floats) -> Any:
        return too_few(statistics[0].max(axis=1), 1)

    def collapsed(self) -> Any:
        assert self.resolution is not None
        return (self._near_floor(2) & ~self.resolution.constant).any(axis=1)


def _by_moment(sums: Floats) -> Floats:
    """A copy, as NumPy takes three times as long over a small array that is not contiguous."""
    return sums.reshape(-1, 3, sums.shape[1]).transpose(1, 2, 0).copy()
