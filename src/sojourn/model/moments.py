"""The mean, variance and autocorrelation that a model implies in the long run."""

from typing import Any, NamedTuple

import numpy as np

from sojourn.arrays import Floats
from sojourn.emissions import AutoRegressive, Emissions
from sojourn.emissions.base import ANGULAR
from sojourn.emissions.wrapper import mixed
from sojourn.errors import SojournError
from sojourn.model.circumstances import circumstances
from sojourn.transitions import long_run

# An autoregression's moments are followed for this many rows at most, until they settle.
_MOST_ROWS = 100_000


class Moments(NamedTuple):
    """The result of `HMM.moments`. With several columns, each has a last axis for them.

    Attributes
    ----------
    mean, variance : float
    autocorrelation : (lags,) array
        At lags 1, 2, ...
    """

    mean: Any
    variance: Any
    autocorrelation: Floats


class _Chain(NamedTuple):
    """The sparse matrix of moves between cells, and each cell's long-run share and state."""

    matrix: Any
    shares: Floats
    states: Any

    def moved(self, amounts: Floats) -> Floats:
        return (self.matrix.T @ amounts.reshape(len(amounts), -1)).reshape(amounts.shape)


def moments(model: Any, lags: int, covariates: Any) -> Moments:
    model.stationary(covariates)  # It names the states, if there is no one long run.
    emissions, dynamics = model.first_order.parts
    transitions, cells = dynamics.transitions, dynamics.chain.cells
    if any(set(part.covariates) - set(emissions.covariates) for part in emissions.parts):
        raise SojournError(
            "Where one column is another's covariate, moments have no closed form. "
            "Take them from a long model.sample(n)."
        )
    arranged = circumstances(covariates, (*transitions.covariates, *emissions.covariates), 1)[0]
    drivers = transitions.drivers(arranged)
    drivers = transitions.lasting(drivers, 1.0) if transitions.timed else drivers
    matrix = transitions.graph(drivers).matrix(cells)
    shares = long_run.sparse_limit(matrix, range(cells))
    chain = _Chain(matrix, shares, np.arange(cells) // (cells // dynamics.states))
    parts = [
        _of_recursion(part, chain, lags)
        if isinstance(part, AutoRegressive)
        else _of_rows_apart(part, x, chain, lags)
        for part, x, _ in emissions.split(emissions.unseen(arranged.table))
    ]
    table = np.hstack(parts)
    with np.errstate(invalid="ignore"):
        table[2:] /= np.where(table[1] < np.inf, table[1], np.nan)
    table = table[:, 0] if table.shape[1] == 1 else table
    return Moments(table[0], table[1], table[2:])


def _of_rows_apart(family: Emissions, x: Any, chain: _Chain, lags: int) -> Floats:
    """(2 + lags, columns): the mean and the autocovariances, where only states link rows."""
    means, variances = (each[0, chain.states] for each in family.mean_and_variance(x))
    mean, variance = mixed(chain.shares[:, None], means, variances)
    gaps = np.where(chain.shares[:, None] > 0, means - mean, 0.0).real
    found = [np.where(np.equal(family.scales, ANGULAR), np.angle(mean), mean.real), variance]
    carried = chain.shares[:, None] * gaps
    for _ in range(lags):
        carried = chain.moved(carried)
        found.append((carried * gaps).sum(axis=0))
    return np.array(found)


def _of_recursion(family: AutoRegressive, chain: _Chain, lags: int) -> Floats:
    """The same for z[t] = F z[t − 1] + noise, where z holds 1 and then the last `order` rows."""
    companions, width = family.companions[chain.states], family.width or 1
    steps, noise = np.zeros((2, len(companions), *np.add(companions.shape[1:], 1)))
    own = slice(1, 1 + width)
    steps[:, 0, 0], steps[:, 1:, 1:] = 1.0, companions
    steps[:, own, 0] = family.intercept.reshape(-1, width)[chain.states]
    noise[:, own, own] = family.cov[chain.states] * chain.shares[:, None, None]

    mean = _second_moments(steps, noise, chain)[:, 1:, 0].sum(axis=0)
    # Moments about the mean keep their digits, however far that lies from zero.
    steps[:, 1:, 0] += companions @ mean - mean
    carried, found = _second_moments(steps, noise, chain), [mean[:width]]
    for _ in range(lags + 1):
        found.append(carried.sum(axis=0).diagonal()[own])
        carried = steps @ chain.moved(carried)
    return np.array(found)


def _second_moments(steps: Floats, noise: Floats, chain: _Chain) -> Floats:
    """For each cell, the long-run mean of z zᵀ in its rows, times its share."""
    found = np.zeros(noise.shape)
    with np.errstate(all="ignore"):
        for _ in range(_MOST_ROWS):
            found[:, 0, 0] = chain.shares
            before, found = found, steps @ chain.moved(found) @ steps.mT + noise
            sizes = np.sqrt(found.sum(axis=0).diagonal())
            if not np.isfinite(sizes).all():
                break
            if (abs(found - before) <= 1e-14 * sizes * sizes[:, None]).all():
                return found
    raise SojournError(
        "The autoregression does not settle, so it has no long-run variance. "
        "Model the differences between rows instead."
    )
