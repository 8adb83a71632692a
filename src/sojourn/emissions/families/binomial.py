"""Successes in a known number of trials."""

from typing import Any, ClassVar

import numpy as np
lazy from scipy import special

from sojourn import engine
from sojourn.arrays import Floats, Ints
from sojourn.emissions.family import Family
from sojourn.emissions.support import counts_up_to
from sojourn.errors import whole_number
from sojourn.parameters import PROBABILITY
from sojourn.parameters.distributions import chance, pseudo_counts


def binomial_cdf(x: Floats, trials: Any, p: Floats) -> Floats:
    below = special.betaincc(np.floor(x) + 1, trials - np.floor(x), p)
    return np.where(x < 0, 0.0, np.where(x >= trials, 1.0, below))


class Binomial(Family):
    """The number of successes in `trials` trials.

    Where the number of trials varies, give successes and failures to `Multinomial`.

    Parameters
    ----------
    trials : int
    p : (states,) or (states, columns) array_like, optional
        The probability of success.

    Examples
    --------
    >>> import sojourn as sj
    >>> fit = sj.fit(sj.HMM(states=1, emissions=sj.Binomial(trials=10)), [1, 2, 3])
    >>> fit.model.emissions.p
    array([0.2])
    """

    domains = {"p": PROBABILITY}
    settings: ClassVar[tuple[str, ...]] = ("trials",)
    exact = True

    def __init__(self, trials: int, p: Any = None, *, columns: Any = None) -> None:
        super().__init__(p, columns=columns)
        self.trials = whole_number("trials", trials, 1, 2**52)
        self.support = counts_up_to(self.trials)

    def log_density(self, x: Floats, p: Floats) -> Floats:
        n = self.trials
        ways = special.gammaln(n + 1) - special.gammaln(x + 1) - special.gammaln(n - x + 1)
        return ways + special.xlogy(x, p) + special.xlog1py(n - x, -p)

    def cdf(self, x: Floats, p: Floats) -> Floats:
        return binomial_cdf(x, self.trials, p)

    def moments(self, p: Floats) -> tuple[Floats, Floats]:
        return self.trials * p, self.trials * p * (1 - p)

    def draw(self, rng: np.random.Generator, p: Floats) -> Ints:
        return rng.binomial(self.trials, p)

    def from_moments(self, mean: Floats, variance: Floats) -> tuple[Floats]:
        return ((mean + 0.05) / (self.trials + 0.1),)

    def statistics(self, x: Floats, weights: Floats, column: int) -> Floats:
        """Trials, successes and failures."""
        successes, failures = x[:, 0] @ weights, (self.trials - x[:, 0]) @ weights
        return np.array([successes + failures, successes, failures])

    def objective(self, statistics: Floats, p: Floats) -> Floats:
        return special.xlogy(statistics[1], p) + special.xlog1py(statistics[2], -p)

    def estimate(self, statistics: Floats) -> tuple[Floats]:
        return (chance(statistics[1], statistics[2]),)

    def with_counts(self, statistics: Floats, counts: Any, states: int) -> tuple[Floats, Floats]:
        p = self.own[0]
        counts = pseudo_counts("emissions", counts, (states, *p.values.shape[1:]), len(p.values))
        added = np.array([2 * counts, counts, counts]) * ~p.held
        return statistics + added, self.objective(added, p.values).reshape(len(counts), -1).sum(1)


class Bernoulli(Binomial):
    """0 or 1, or False or True.

    Parameters
    ----------
    p : (states,) or (states, columns) array_like, optional
        The probability of 1.

    Examples
    --------
    >>> import sojourn as sj
    >>> sj.fit(sj.HMM(states=1, emissions=sj.Bernoulli()), [0, 0, 0, 1]).model.emissions.p
    array([0.25])
    """

    settings = ()

    def __init__(self, p: Any = None, *, columns: Any = None) -> None:
        super().__init__(1, p, columns=columns)

    def block(self, encoded: Any) -> engine.Block:
        return self._counts_block(encoded, 2)
