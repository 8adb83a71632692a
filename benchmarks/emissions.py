"""Random emission models, in NumPy and SciPy so that the data favours no library.

Each public function takes a generator and a number of states, and returns `Emissions`.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy import special, stats

TRIALS = 20


@dataclass(frozen=True)
class Emissions:
    """A family with values, under sojourn's names.

    Parameters of scalar families have shape (states, columns). ``draw(state, n)`` gives
    (n, columns) rows, and ``log_density(state, rows)`` one number for each row.
    """

    family: str
    parameters: dict[str, np.ndarray]
    draw: Callable[[int, int], np.ndarray]
    log_density: Callable[[int, np.ndarray], np.ndarray]
    parts: tuple[Emissions, ...] = ()

    @property
    def parameters_per_state(self) -> int:
        own = sum(values[0].size for values in self.parameters.values())
        return own + sum(part.parameters_per_state for part in self.parts)

    def stacked(self, name: str) -> np.ndarray:
        """One parameter of all the parts, as (states, parts, columns)."""
        return np.stack([part.parameters[name] for part in self.parts], axis=1)


def _scalar(rng: Generator, family: str, law: Callable, **parameters: np.ndarray) -> Emissions:
    """Independent columns that follow the SciPy distribution ``law(**parameters)``."""
    columns = next(iter(parameters.values())).shape[1]

    def in_state(state):
        return law(**{name: values[state] for name, values in parameters.items()})

    def draw(state, n):
        return in_state(state).rvs((n, columns), random_state=rng)

    def log_density(state, rows):
        frozen = in_state(state)
        terms = frozen.logpmf(rows) if hasattr(frozen, "logpmf") else frozen.logpdf(rows)
        return np.where(np.isnan(rows), 0.0, terms).sum(axis=1)

    return Emissions(family, parameters, draw, log_density)


def gaussian(rng: Generator, states: int, columns: int = 1, spread: float = 2.0) -> Emissions:
    mean = spread * rng.normal(size=(states, columns))
    return _scalar(
        rng, "Gaussian", lambda mean, sd: stats.norm(mean, sd), mean=mean, sd=np.ones_like(mean)
    )


def full_gaussian(rng: Generator, states: int, columns: int) -> Emissions:
    mean = 2 * rng.normal(size=(states, columns))
    loadings = rng.uniform(-0.7, 0.7, (states, columns, 1))
    cov = np.where(np.eye(columns, dtype=bool), 1.0, loadings * loadings.mT)
    return Emissions(
        "Gaussian",
        {"mean": mean, "cov": cov},
        lambda state, n: rng.multivariate_normal(mean[state], cov[state], n),
        lambda state, rows: stats.multivariate_normal.logpdf(rows, mean[state], cov[state]),
    )


def categorical(rng: Generator, states: int, symbols: int) -> Emissions:
    table = rng.dirichlet(np.ones(symbols), states)
    return Emissions(
        "Categorical",
        {"probabilities": table},
        lambda state, n: rng.choice(symbols, (n, 1), p=table[state]),
        lambda state, rows: np.log(table[state])[rows[:, 0]],
    )


def multinomial(rng: Generator, states: int, columns: int) -> Emissions:
    table = rng.dirichlet(np.full(columns, 3.0), states)
    return Emissions(
        "Multinomial",
        {"probabilities": table},
        lambda state, n: rng.multinomial(TRIALS, table[state], n),
        lambda state, rows: stats.multinomial.logpmf(rows, TRIALS, table[state]),
    )


def poisson(rng: Generator, states: int, columns: int = 1) -> Emissions:
    rate = rng.uniform(1, 20, (states, columns))
    return _scalar(rng, "Poisson", lambda rate: stats.poisson(rate), rate=rate)


def bernoulli(rng: Generator, states: int, columns: int = 1) -> Emissions:
    p = rng.uniform(0.05, 0.95, (states, columns))
    return _scalar(rng, "Bernoulli", stats.bernoulli, p=p)


def binomial(rng: Generator, states: int) -> Emissions:
    p = rng.uniform(0.05, 0.95, (states, 1))
    return _scalar(rng, "Binomial", lambda p: stats.binom(TRIALS, p), p=p)


def negative_binomial(rng: Generator, states: int) -> Emissions:
    def law(mean, size):
        return stats.nbinom(size, size / (size + mean))

    mean, size = rng.uniform(1, 40, (states, 1)), rng.uniform(3, 10, (states, 1))
    return _scalar(rng, "NegativeBinomial", law, mean=mean, size=size)


def student_t(rng: Generator, states: int) -> Emissions:
    def law(location, scale, df):
        return stats.t(df, location, scale)

    location, ones = 2 * rng.normal(size=(states, 1)), np.ones((states, 1))
    return _scalar(rng, "StudentT", law, location=location, scale=ones, df=5 * ones)


def log_normal(rng: Generator, states: int) -> Emissions:
    def law(mean_log, sd_log):
        return stats.lognorm(sd_log, scale=np.exp(mean_log))

    mean_log, sd_log = rng.normal(size=(states, 1)), np.full((states, 1), 0.5)
    return _scalar(rng, "LogNormal", law, mean_log=mean_log, sd_log=sd_log)


def gamma(rng: Generator, states: int) -> Emissions:
    def law(mean, sd):
        return stats.gamma((mean / sd) ** 2, scale=sd**2 / mean)

    mean = rng.uniform(1, 20, (states, 1))
    return _scalar(rng, "Gamma", law, mean=mean, sd=mean / 3)


def exponential(rng: Generator, states: int) -> Emissions:
    rate = rng.lognormal(sigma=1.5, size=(states, 1))
    return _scalar(rng, "Exponential", lambda rate: stats.expon(scale=1 / rate), rate=rate)


def weibull(rng: Generator, states: int) -> Emissions:
    def law(shape, scale):
        return stats.weibull_min(shape, scale=scale)

    shape, scale = rng.uniform(1.5, 3, (states, 1)), rng.uniform(1, 20, (states, 1))
    return _scalar(rng, "Weibull", law, shape=shape, scale=scale)


def beta(rng: Generator, states: int) -> Emissions:
    a, b = rng.uniform(1, 20, (2, states, 1))
    return _scalar(rng, "Beta", stats.beta, a=a, b=b)


def von_mises(rng: Generator, states: int) -> Emissions:
    def law(mean, concentration):
        return stats.vonmises(concentration, mean)

    mean, concentration = rng.uniform(-3, 3, (states, 1)), rng.uniform(1, 8, (states, 1))
    return _scalar(rng, "VonMises", law, mean=mean, concentration=concentration)


def zero_inflated_poisson(rng: Generator, states: int) -> Emissions:
    base, zero = poisson(rng, states), rng.uniform(0.1, 0.4, states)

    def draw(state, n):
        return base.draw(state, n) * (rng.random((n, 1)) >= zero[state])

    def log_density(state, rows):
        from_base = np.log1p(-zero[state]) + base.log_density(state, rows)
        return np.where(rows[:, 0] == 0, np.logaddexp(np.log(zero[state]), from_base), from_base)

    return Emissions("ZeroInflated", {"zero": zero}, draw, log_density, (base,))


def gaussian_mixture(rng: Generator, states: int, components: int) -> Emissions:
    parts = tuple(gaussian(rng, states, spread=4.0) for _ in range(components))
    weights = rng.dirichlet(np.full(components, 5.0), states)

    def draw(state, n):
        chosen = rng.choice(components, (n, 1), p=weights[state])
        return np.choose(chosen, [part.draw(state, n) for part in parts])

    def log_density(state, rows):
        terms = np.column_stack([part.log_density(state, rows) for part in parts])
        return special.logsumexp(terms, b=weights[state], axis=1)

    return Emissions("Mixture", {"weights": weights}, draw, log_density, parts)


def mixed_columns(rng: Generator, states: int) -> Emissions:
    parts = gaussian(rng, states), poisson(rng, states), bernoulli(rng, states)

    def draw(state, n):
        return np.hstack([part.draw(state, n) for part in parts])

    def log_density(state, rows):
        return sum(part.log_density(state, rows[:, [i]]) for i, part in enumerate(parts))

    return Emissions("Columns", {}, draw, log_density, parts)
