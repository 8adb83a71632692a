"""Any model's answers by a sum over every path, from the values that it reads back."""

from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse, special, stats

import sojourn as sj
from tests.emissions import reference as plain
from tests.reference import log, log_sum


class Rows(NamedTuple):
    """In time order. `y` is (rows, columns), and `label` is a state's number or -1."""

    y: np.ndarray
    dose: np.ndarray
    time: np.ndarray
    label: np.ndarray
    matrix: np.ndarray

    def take(self, rows):
        return Rows(*(column[rows] for column in self))

    @property
    def design(self):
        return np.column_stack([np.ones(len(self.dose)), self.dose])


# The chain


def _first(model, rows):
    if isinstance(model.initial, sj.Logit):
        return special.softmax(model.initial.coefficients @ rows.design[0])
    if isinstance(model.arguments()["initial"], str):
        return np.linalg.matrix_power(model.transitions, 2**16)[0]
    return model.initial


def _matrices(kind, rows):
    """Of the move into each row but the first."""
    if isinstance(kind, sj.Logit):
        return special.softmax(np.inner(rows.design[1:], kind.coefficients), axis=2)
    if isinstance(kind, sj.ContinuousTime):
        rates = kind.rates * (1 - (eye := np.eye(len(kind.rates))))
        if kind.formula is not None:
            doses = rows.dose[1:, None] - (0 if kind.centre is None else kind.centre)
            rates = rates * np.exp(np.inner(doses, kind.effects))
        generators = rates - eye * rates.sum(axis=-1, keepdims=True)
        return linalg.expm(generators * np.diff(rows.time)[:, None, None]).clip(0)
    if np.ndim(matrix := kind.toarray() if sparse.issparse(kind) else kind) == 2:
        return np.broadcast_to(matrix, (len(rows.y) - 1, *matrix.shape))
    return rows.matrix[1:]


def _with_dated_deaths(model, rows, matrices, dated):
    """A row that shows anything gives the very time of a death, unless the row before gave it."""
    dead, rates = model.states.index(model.transitions.exact[0]), model.transitions.rates
    scored = emitted(model.emissions, rows, np.zeros((1, len(rows.y)), int))[0] != 0
    shown = scored | (rows.label >= 0)
    for t in np.flatnonzero(shown[:dated][1:]):
        matrices[t, :, dead] = matrices[t] @ rates[:, dead]
        matrices[t, dead, dead] = shown[t]
    return matrices


def _by_stays(kind, paths):
    lengths = np.arange(paths.shape[1])[:, None]
    if isinstance(kind.durations, np.ndarray):
        exactly = np.pad(kind.durations.T, [(0, len(lengths)), (0, 0)])
        at_least = exactly[::-1].cumsum(axis=0)[::-1]
    else:
        law = plain.Law(kind.durations)
        exactly, at_least = (each(lengths[..., None])[..., 0] for each in (law.pmf, law.sf))
        at_least = at_least + exactly
    ended, age, found = np.ones(len(paths)), np.zeros(len(paths), int), [np.ones(len(paths))]
    for before, state in zip(paths.T, paths.T[1:], strict=False):
        ended *= np.where(state == before, 1, exactly[age, before] * kind.jumps[before, state])
        age = np.where(state == before, age + 1, 0)
        found.append(ended * at_least[age, state])
    return log(found).T


def chain(model, rows, paths, dated=None):
    """(paths, rows): the log-probability of each path as far as each row."""
    first, count = log(_first(model, rows))[paths[:, :1]], paths.shape[1]
    if count == 1:
        return first
    if isinstance(model.transitions, sj.SemiMarkov):
        return first + _by_stays(model.transitions, paths)
    matrices = _matrices(model.transitions, rows)
    if getattr(model.transitions, "exact", None):
        matrices = _with_dated_deaths(model, rows, matrices, dated)
    moves = matrices[np.arange(count - 1), paths[:, :-1], paths[:, 1:]]
    return np.hstack([first, log(moves)]).cumsum(axis=1)


# The emissions


def _regression(family, rows):
    line, name = (rows.design @ family.coefficients.T)[..., None], type(family.family).__name__
    if name == "Gaussian":
        return stats.norm, line, family.sd[:, None]
    if name == "Gamma":
        return stats.gamma, family.shape[:, None], 0, np.exp(line) / family.shape[:, None]
    return (
        (stats.poisson, np.exp(line))
        if name == "Poisson"
        else (stats.bernoulli, special.expit(line))
    )


def _autoregression(family, y, paths):
    """Along each path, a Kalman filter on the last rows, of which the latest is first."""
    (count, width), order, adjusted = y.shape, family.order, isinstance(family, sj.MeanAdjustedAR)
    lags = family.coefficients.reshape(-1, order, width, width).swapaxes(1, 2)
    size, mean = order * width, None
    logs, ranks = np.zeros((len(paths), count)), np.full((len(paths), count, width), np.nan)
    for t in range(order, count):
        if not np.isnan(last := y[t - order : t][::-1].ravel()).any():
            mean, cov = np.tile(last[:, None], (len(paths), 1, 1)), np.zeros((size, size))
        elif mean is None or family.longest_gap == 0:
            continue
        states, step = paths[:, t], np.tile(np.eye(size, k=-width), (len(paths), 1, 1))
        step[:, :width] = lags[states].reshape(-1, width, size)
        mean, cov = step @ mean, step @ cov @ step.mT
        level = (family.mean if adjusted else family.intercept)[states].reshape(-1, width, 1)
        if adjusted:
            level = level - step[:, :1] @ family.mean[paths[:, t - order : t][:, ::-1], None]
        mean[:, :width] += level
        cov[:, :width, :width] += family.cov[states]
        sd = np.sqrt(cov.diagonal(0, 1, 2)[:, :width])
        ranks[:, t] = special.ndtr((y[t] - mean[:, :width, 0]) / sd)
        for column in np.flatnonzero(~np.isnan(y[t])):
            error, variance = y[t, column] - mean[:, column, 0], cov[:, column, column]
            logs[:, t] -= (error**2 / variance + np.log(2 * np.pi * variance)) / 2
            gain = cov[:, :, [column]] / variance[:, None, None]
            mean, cov = mean + gain * error[:, None, None], cov - gain * cov[:, [column]]
    return logs, ranks


def _parts(family, rows):
    """A dict's families have the columns in turn."""
    stops = np.cumsum([np.size(key) for key in family])
    for part, y in zip(family.values(), np.split(rows.y, stops[:-1], axis=1), strict=True):
        yield part, rows._replace(y=y)


def emitted(family, rows, paths):
    """(paths, rows): each row's log-density, given the rows before it."""
    if hasattr(family, "items"):
        return sum(emitted(*part, paths) for part in _parts(family, rows))
    if isinstance(family, sj.AutoRegressive):
        return _autoregression(family, rows.y, paths)[0]
    if isinstance(family, sj.Regression):
        law, *values = _regression(family, rows)
        logs = (law.logpmf if hasattr(law, "pmf") else law.logpdf)(rows.y[:, None], *values)
        logs = np.where(np.isnan(rows.y), 0, logs[..., 0])
    else:
        with np.errstate(divide="ignore", over="ignore"):
            logs = plain.log_density(family, rows.y)
    return logs[np.arange(len(logs)), paths]


def ranks(family, rows, paths):
    """(paths, rows, columns): P(at most each value | the rows before it)."""
    if hasattr(family, "items"):
        return np.concatenate([ranks(*part, paths) for part in _parts(family, rows)], axis=2)
    if isinstance(family, sj.AutoRegressive):
        return _autoregression(family, rows.y, paths)[1]
    if isinstance(family, sj.Regression):
        law, *values = _regression(family, rows)
        found = law.cdf(rows.y[:, None], *values)
    else:
        found = plain.cumulative(family, rows.y)
    return found[np.arange(len(found)), paths]


def rank_ranges(family, rows, paths):
    """Just below each value, and at it."""
    below = rows._replace(y=np.where(rows.y == np.rint(rows.y), rows.y - 1e-11, rows.y))
    return ranks(family, below, paths), ranks(family, rows, paths)


# Both


@cache
def every_path(states, rows):
    return np.array(list(product(range(states), repeat=rows)))


class Sum:
    """Over the paths of one sequence.

    `before` and `after` are (paths, rows): log P(the path as far as a row, and the rows before it),
    without that row and with it. `joint` is of each whole path, with any end. Only the first
    `dated` rows, by default all, can date a death.
    """

    def __init__(self, model, rows, dated=None):
        self.family, self.rows, self.states = model.emissions, rows, len(model.states)
        self.paths = paths = every_path(self.states, len(rows.y))
        known = log((rows.label < 0) | (paths == rows.label))
        seen, moved = (
            (emitted(self.family, rows, paths) + known).cumsum(axis=1),
            chain(model, rows, paths, dated),
        )
        self.before, self.after = moved + np.pad(seen[:, :-1], [(0, 0), (1, 0)]), moved + seen
        self.joint = self.after[:, -1] + (0 if model.end is None else log(model.end)[paths[:, -1]])
        self.total = log_sum(self.joint)

    def shares(self, logs):
        """(rows, states), from a log-weight for each path, or for each path and row."""
        weights = special.softmax(logs.reshape(len(logs), -1), axis=0)
        return (weights[..., None] * np.eye(self.states)[self.paths]).sum(axis=0)

    def so_far(self):
        """log P(the rows up to each). Each beginning of a path is listed once for each ending."""
        return log_sum(self.after) - np.arange(len(self.rows.y))[::-1] * np.log(self.states)

    def moves(self):
        found, weights = np.zeros((self.states,) * 2), np.exp(self.joint - self.total)
        np.add.at(found, (self.paths[:, :-1], self.paths[:, 1:]), weights[:, None])
        return found

    def through(self, states):
        """Which paths have these states, of which -1 is any."""
        return ((states < 0) | (self.paths == states)).all(axis=1)

    def rank_ranges(self):
        """Of each value, in its forecast from the rows before it."""
        weights = special.softmax(self.before, axis=0)[..., None]
        both = rank_ranges(self.family, self.rows, self.paths)
        return [(weights * each).sum(axis=0) for each in both]
