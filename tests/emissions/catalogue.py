"""Every family and form with two states, and what the contract needs to know about each."""

from functools import cache
from typing import NamedTuple

import numpy as np
import pytest

import sojourn as sj
from sojourn.emissions import ByColumn, Emissions
from sojourn.parameters import Marked

INITIAL, TRANSITIONS = [0.6, 0.4], [[0.9, 0.1], [0.15, 0.85]]
STEPS = 20


class Gumbel(sj.Family):
    domains = {"mode": sj.domains.REAL.in_units_of("scale"), "scale": sj.domains.POSITIVE}

    def log_density(self, x, mode, scale):
        z = (x - mode) / scale
        return -z - np.exp(-z) - np.log(scale)

    def cdf(self, x, mode, scale):
        return np.exp(-np.exp((mode - x) / scale))

    def draw(self, rng, mode, scale):
        return rng.gumbel(mode, scale)

    def from_moments(self, mean, variance):
        return mean, np.sqrt(variance)


class Case(NamedTuple):
    """`free` counts the family's parameters, and `bad` cannot be in its last column."""

    family: Emissions
    free: int
    bad: float
    has_units: bool = False


MEANS = [[0.0, 1.0, -1.0], [3.0, -2.0, 0.5]]
SDS = [[1.0, 0.5, 2.0], [0.7, 1.5, 1.0]]
COVS = [
    [[1.0, 0.5, -0.3], [0.5, 2.0, 0.4], [-0.3, 0.4, 1.5]],
    [[0.8, -0.4, 0.2], [-0.4, 1.0, 0.1], [0.2, 0.1, 0.6]],
]
SHARES = [[0.7, 0.2, 0.1], [0.1, 0.3, 0.6]]
WEIGHTS = [[0.4, 0.6], [0.7, 0.3]]
INF = np.inf


def _mixture(*components):
    return sj.Mixture(list(components), weights=WEIGHTS)


CASES = {
    "gaussian": Case(sj.Gaussian([0, 3], [1, 0.6]), 4, INF, True),
    "gaussian-variances": Case(sj.Gaussian([0, 3], cov=[1, 0.4]), 4, -INF, True),
    "gaussian-one-tied": Case(sj.Gaussian([0, 3], 0.8, covariance="tied"), 3, INF, True),
    "full": Case(sj.Gaussian(MEANS, cov=COVS), 18, INF, True),
    "tied": Case(sj.Gaussian(MEANS, cov=COVS[0], covariance="tied"), 12, -INF, True),
    "diagonal": Case(sj.Gaussian(MEANS, SDS), 12, INF, True),
    "diagonal-variances": Case(sj.Gaussian(MEANS, cov=SDS, covariance="diagonal"), 12, INF, True),
    "spherical": Case(sj.Gaussian(MEANS, [1, 0.6], covariance="spherical"), 8, INF, True),
    "categorical": Case(sj.Categorical(SHARES), 4, 3),
    "categorical-labels": Case(sj.Categorical(SHARES, [2, 5, 7]), 4, 3),
    "poisson": Case(sj.Poisson([1.5, 9]), 2, 2.5),
    "poisson-large": Case(sj.Poisson([900, 1000]), 2, INF),
    "poisson-columns": Case(sj.Poisson([[1.5, 20], [9, 12]]), 4, -1),
    "bernoulli": Case(sj.Bernoulli([0.1, 0.85]), 2, 2),
    "bernoulli-columns": Case(sj.Bernoulli([[0.1, 0.7], [0.85, 0.2]]), 4, 0.5),
    "binomial": Case(sj.Binomial(12, [0.2, 0.7]), 2, 13),
    "multinomial": Case(sj.Multinomial(SHARES, trials=6), 4, -1),
    "negative-binomial": Case(sj.NegativeBinomial([2, 25], [1.5, 4]), 4, -INF),
    "student": Case(sj.StudentT([0, 6], [1, 0.7], [3, 2]), 6, INF, True),
    "student-columns": Case(sj.StudentT([[0, 2], [6, -1]], [[1, 2], [0.7, 1]], 2.5), 12, INF, True),
    "log-normal": Case(sj.LogNormal([0, 2], [0.6, 0.4]), 4, 0, True),
    "gamma": Case(sj.Gamma([1, 8], [0.8, 2.5]), 4, -1.5, True),
    "gamma-columns": Case(sj.Gamma([[1, 5], [8, 2]], [[0.8, 1], [2.5, 1]]), 8, 0, True),
    "exponential": Case(sj.Exponential([3, 0.2]), 2, -1.5, True),
    "weibull": Case(sj.Weibull([1.2, 3], [1, 7]), 4, 0, True),
    "beta": Case(sj.Beta([2, 9], [7, 3]), 4, 1),
    "von-mises": Case(sj.VonMises([-0.5, 3], [3, 6]), 4, INF),
    "user": Case(Gumbel([0, 7], [1, 1.5]), 4, INF, True),
    "user-columns": Case(Gumbel([[0, 3], [7, 1]], [[1, 2], [1.5, 1]]), 8, -INF, True),
    "zero-poisson": Case(sj.ZeroInflated(sj.Poisson([2.5, 12]), [0.4, 0.2]), 4, 2.5),
    "zero-negative-binomial": Case(
        sj.ZeroInflated(sj.NegativeBinomial([5, 50], [3, 5]), [0.4, 0.2]), 6, -1
    ),
    "zero-binomial-columns": Case(
        sj.ZeroInflated(sj.Binomial(9, [[0.3, 0.6], [0.8, 0.3]]), [[0.4, 0.2], [0.2, 0.3]]), 8, 10
    ),
    "zero-gamma": Case(sj.ZeroInflated(sj.Gamma([1, 8], [0.8, 2.5]), [0.4, 0.2]), 6, -1.5, True),
    "zero-full": Case(sj.ZeroInflated(sj.Gaussian(MEANS, cov=COVS), 0.2), 24, INF, True),
    "mixed-gaussian": Case(
        _mixture(sj.Gaussian([0, 3], [0.6, 0.5]), sj.Gaussian([6, 10], [0.7, 1])), 10, INF, True
    ),
    "mixed-full": Case(
        _mixture(sj.Gaussian(MEANS, cov=COVS), sj.Gaussian(np.add(MEANS, 6), cov=COVS)), 38, INF
    ),
    "mixed-poisson": Case(_mixture(sj.Poisson([1, 12]), sj.Poisson([30, 70])), 6, 2.5),
    "mixed-weibull": Case(_mixture(sj.Weibull(5, [1, 3]), sj.Weibull(6, [8, 20])), 10, -1.5),
    "mixed-multinomial": Case(
        _mixture(
            sj.Multinomial(SHARES, 30), sj.Multinomial([[0.4, 0.1, 0.5], [0.2, 0.7, 0.1]], 30)
        ),
        10,
        0.5,
    ),
    "mixed-zero-gamma": Case(
        _mixture(
            sj.ZeroInflated(sj.Gamma([1, 4], [0.3, 0.6]), sj.fixed(0.2)),
            sj.ZeroInflated(sj.Gamma([10, 25], [1, 3]), sj.fixed(0.2)),
        ),
        10,
        -1.5,
    ),
    "dict": Case(
        ByColumn(
            {
                (0, 1, 2): sj.Gaussian(MEANS, cov=COVS),
                3: sj.Categorical(SHARES),
                4: sj.Weibull([1.2, 3], [1, 7]),
                5: sj.Poisson([1.5, 9]),
            }
        ),
        28,
        2.5,
    ),
    "likelihoods": Case(sj.Likelihoods(), 0, -1.5),
    "log-likelihoods": Case(sj.Likelihoods(log=True), 0, INF),
    "classifier": Case(sj.Classifier([0.3, 0.7]), 0, -1.5),
}
#: Those that describe data, as against taking evidence that the user computed.
GENERATIVE = [name for name, case in CASES.items() if case.free]


def each(names=CASES):
    return pytest.mark.parametrize("name", list(names))


def hmm(family):
    return sj.HMM(initial=INITIAL, transitions=TRANSITIONS, emissions=family)


def with_fixed_chain(family):
    return sj.HMM(initial=sj.fixed(INITIAL), transitions=sj.fixed(TRANSITIONS), emissions=family)


@cache
def simulated(name, sequences=25, gaps=False):
    """(sequences, STEPS, columns). With `gaps`, rows are missing, and where allowed, parts."""
    family, rows, rng = CASES[name].family, sequences * STEPS, np.random.default_rng(1)
    if name in GENERATIVE:
        x = hmm(family).sample(rows, seed=2).observations.reshape(rows, -1).astype(float)
    else:
        values = hmm(sj.Gaussian([0, 2], 1)).sample(rows, seed=2).observations
        x = -((values[:, None] - [0, 2]) ** 2) / 2
        x = x if family.log else np.exp(x)
    if gaps:
        x[rng.random(rows) < 0.1] = np.nan
        x[(rng.random(x.shape) < 0.15) & (name in GENERATIVE)] = np.nan
    x.flags.writeable = False
    return x.reshape(sequences, STEPS, -1)


def rebuilt(given, change):
    """A family made anew, with `change(name, mark)` in place of each parameter."""
    if isinstance(given, Emissions):
        return type(given)(**rebuilt(given.arguments(), change))
    if isinstance(given, dict):
        return {
            key: change(key, value) if isinstance(value, Marked) else rebuilt(value, change)
            for key, value in given.items()
        }
    return [rebuilt(part, change) for part in given] if isinstance(given, list) else given


def marks(family):
    """Each parameter's name and `Marked`, in the order in which `rebuilt` visits them."""
    found = []
    rebuilt(family, lambda name, mark: found.append((name, mark)) or mark)
    return found


def blank(family):
    """With only the fixed values."""
    return rebuilt(family, lambda _, mark: mark if mark.fixed is True else Marked(ties=mark.ties))
