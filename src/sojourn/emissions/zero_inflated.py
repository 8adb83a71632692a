"""More zeros than a family would give by itself."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
lazy from scipy import special

from sojourn import engine
from sojourn.arrays import Bundle, Floats, Ints, log
from sojourn.data import Table
from sojourn.emissions.base import ANGULAR, as_family
from sojourn.emissions.composite import Abreast
from sojourn.emissions.family import Family
from sojourn.emissions.gaussian import Gaussian
from sojourn.emissions.groups import Groups
from sojourn.emissions.scalar import Scalar
from sojourn.emissions.wrapper import Wrapper, mixed
from sojourn.errors import SojournError
from sojourn.parameters import PROBABILITY, Slope
from sojourn.parameters.distributions import NO_WEIGHT, chance, pseudo_counts
from sojourn.parameters.parsing import as_marked, column_axis, parse, sized


class ZeroInflated(Wrapper):
    """With probability `zero` a value is 0, and otherwise it comes from `base`.

    A base of counts gives zeros of its own as well. Any other gives only the values that are not 0.

    Parameters
    ----------
    base : a scalar family, or Gaussian
    zero : (states,) or (states, columns) array_like, optional

    Examples
    --------
    >>> import sojourn as sj
    >>> model = sj.HMM(states=1, emissions=sj.ZeroInflated(sj.Gamma()))
    >>> sj.fit(model, [0, 1.5, 2.5, 4]).model.emissions.zero
    array([0.25])
    """

    def __init__(self, base: Any, zero: Any = None) -> None:
        if not isinstance(as_family(base, "`base`"), Scalar | Gaussian):
            raise SojournError(
                f"ZeroInflated needs a family of numbers, such as sj.Poisson(), not {base!r:.60}. "
                "For a mixture, use Mixture(ZeroInflated(...))."
            )
        self.own, self.parts = (parse("zero", PROBABILITY, zero, (0, 1, 2)),), (base,)

    @property
    def base(self) -> Any:
        return self.parts[0]

    def arguments(self) -> dict[str, Any]:
        return {"base": self.base, "zero": as_marked(self.own[0])}

    @property
    def width(self) -> int | None:
        return self.base.width or ((*self.zero.shape, 1)[1] if np.ndim(self.zero) else None)

    def for_states(self, labels: Sequence[Any]) -> Self:
        family = super().for_states(labels).but(_states=len(labels))
        return family if family.width is None else family._sized(family.width)

    def for_table(self, table: Table) -> Self:
        return super().for_table(table)._sized(table.width)

    def _sized(self, width: int) -> Self:
        return self.but(own=(sized(self.own[0], (self._states, *column_axis(self.own, width))),))

    @property
    def _zero_by_column(self) -> Floats:
        return self.zero.reshape(len(self.zero), -1)

    @property
    def _counts(self) -> bool:
        return isinstance(self.base, Family) and self.base.support.counts

    def for_rows(self, x: Any) -> Self:
        return self.with_parts([self.base.for_rows(_without_zeros(x))])

    def check(self, x: Any, table: Table) -> None:
        self.base.check(_without_zeros(x), table)

    def encode(self, x: Any) -> Abreast:
        """For each value, 1 if it is zero and 0 if not, beside the base's form of the others."""
        zeros = x == 0
        gaps = x.dtype.kind == "f" and np.isnan(x.max())
        codes = np.where(x == x, zeros, np.nan) if gaps else zeros.astype(np.float64, order="C")
        return Abreast([codes, self.base.encode(_without_zeros(x))])

    def block(self, encoded: Abreast) -> engine.Block:
        zero = self._zero_by_column
        if "term" not in self.cache:
            natural = 0.0
            if self._counts:
                natural = (1 - zero) * np.exp(self.base.log_density(0.0, *self.base.by_column))
            tables = np.array([log(1 - zero), log(zero + natural)]).transpose(2, 0, 1)
            self.cache["term"] = engine.summed([engine.table(table) for table in tables])
            self.cache["natural"] = natural / np.maximum(zero + natural, 1e-300)

        own = engine.Block(self.cache["term"], encoded.parts[0], lambda sums: sums)
        blocks = [own, self.base.block(encoded.parts[1])]
        return engine.together(blocks, self._statistics, self.cache)

    def _statistics(self, parts: list[Any]) -> Bundle:
        """Hand the base the share of the zeros that it would have given by itself."""
        histograms, base = parts
        others, zeros = histograms.reshape(-1, 4, len(self.zero)).transpose(1, 2, 0)[:2]
        natural = zeros * self.cache["natural"]
        if self._counts:
            at_zero = np.zeros((1, 1))
            columns = [self.base.statistics(at_zero, w[None], c) for c, w in enumerate(natural.T)]
            base = base + self.base.joined(columns)
        counts = np.array([zeros - natural, others + natural])
        return Bundle([counts.reshape(2, *self.zero.shape), base])

    def at_most(self, x: Any, y: Floats) -> Floats:
        zero = self._zero_by_column
        return zero * (y[:, None] >= 0) + (1 - zero) * self.base.at_most(x, y)

    def mean_and_variance(self, x: Any) -> tuple[Any, Floats]:
        (mean, variance), zero = self.base.mean_and_variance(x), self._zero_by_column[None]
        # The unit vector of the angle 0 is 1.
        means = np.array([np.full(mean.shape, float(ANGULAR in self.scales)), mean])
        return mixed(np.array([zero, 1 - zero]), means, np.array([np.zeros(mean.shape), variance]))

    def sample(self, states: Ints, rng: np.random.Generator) -> Any:
        drawn = self.base.sample(states, rng)
        return np.where(rng.random(drawn.shape) < self.zero[states].reshape(drawn.shape), 0, drawn)

    def started(self, x: Any, groups: Groups, rng: np.random.Generator) -> Self:
        share = (groups.sums((x == 0) * 1.0) + 0.5) / (groups.sums((x == x) * 1.0) + 1)
        if self._counts:
            share *= rng.uniform(0.3, 0.95, share.shape)
        rest = column_axis(self.own, share.shape[1])
        family = self.with_parts([self.base.started(_without_zeros(x), groups, rng)])
        return family.but(own=(self.own[0].started(share.reshape(-1, *rest)),))

    def maximised(self, statistics: Bundle) -> list[Floats]:
        zero = self.own[0]
        zeros, others = map(zero.pooled, statistics[0])
        share = np.where(zeros + others > NO_WEIGHT, chance(zeros, others), zero.values)
        return [zero.updated(share), *super().maximised(statistics)]

    def slopes(self, statistics: Bundle) -> list[Slope]:
        (zeros, others), zero = statistics[0], self.zero
        gradient = zeros * (1 - zero) - others * zero
        information = (zeros + others) * zero * (1 - zero)
        return [self.own[0].slope(gradient, information), *super().slopes(statistics)]

    def with_counts(self, statistics: Bundle, counts: Any, states: int) -> tuple[Bundle, Any]:
        added, prior = super().with_counts(statistics, counts, states)
        if np.ndim(counts):
            return added, prior
        counts = pseudo_counts("emissions", counts, (1,), 1) * ~self.own[0].held
        own = special.xlogy(counts, self.zero * (1 - self.zero)).reshape(len(counts), -1)
        return Bundle([added[0] + counts, added[1]]), prior + own.sum(axis=1)

    def positions(self) -> Floats:
        return (1 - self._zero_by_column[:, 0]) * self.base.positions()


def _without_zeros(x: Any) -> Floats:
    # 0 / 0 is several times quicker than a choice that cannot be predicted.
    with np.errstate(invalid="ignore"):
        return np.divide(x, x != 0, dtype=np.float64)
