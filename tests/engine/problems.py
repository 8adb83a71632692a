"""Random models with data, and the comparison of every verb with a reference."""

import warnings
from dataclasses import dataclass

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import sojourn as sj
from tests import reference

CHAINS = ("dense", "sticky", "periodic", "left to right", "sparse", "tiny", "separate")
FAMILIES = ("gaussian", "outliers", "poisson", "symbols", "symbols with zeros")
SYMBOLS = 5


def rows_of(weights):
    return weights / weights.sum(axis=-1, keepdims=True)


def random_chain(kind, states, rng):
    initial, same = rng.dirichlet(np.ones(states)), np.eye(states)
    dense, onward = rng.dirichlet(np.ones(states), states), np.roll(same, 1, axis=1)
    match kind:
        case "sticky":
            dense = same + 1e-4 * dense
        case "periodic":
            period = 2 if states % 2 == 0 else states
            dense *= (np.arange(states) - np.arange(states)[:, None] - 1) % period == 0
        case "left to right":
            initial, dense = same[0], same + 0.05 * np.triu(np.tril(dense + onward, 2))
        case "sparse":
            dense *= onward + same + (rng.random(dense.shape) < 1 / states) > 0
        case "tiny":
            powers = [0, 0, 20, 99, 160, 250, 300]
            dense = same + dense * 0.1 ** rng.choice(powers, dense.shape)
            initial = rng.permutation(same[0] + initial * 0.1 ** rng.choice(powers, states))
        case "separate":
            dense *= (np.arange(states) - np.arange(states)[:, None]) % 2 == 0
    return rows_of(initial), rows_of(dense)


@dataclass
class Problem:
    """`values` are the family's: means, rates or rows of probabilities."""

    initial: np.ndarray
    transitions: np.ndarray
    family: str
    values: np.ndarray
    x: np.ndarray
    lengths: list
    end: np.ndarray = None
    labels: np.ndarray = None
    weights: np.ndarray = None

    @property
    def sd(self):
        return np.linspace(1, 1.3, len(self.initial))

    @property
    def model(self):
        if self.family == "gaussian":
            emissions = sj.Gaussian(self.values, self.sd)
        else:
            emissions = (sj.Poisson if self.family == "poisson" else sj.Categorical)(self.values)
        return sj.HMM(
            initial=self.initial, transitions=self.transitions, emissions=emissions, end=self.end
        )

    @property
    def data(self):
        return sj.Sequences(self.x, self.lengths, labels=self.labels, weights=self.weights)

    def split(self, rows):
        return np.split(rows, np.cumsum(self.lengths)[:-1])

    @property
    def densities(self):
        """For each sequence."""
        x = np.nan_to_num(self.x)[:, None]
        if self.family == "gaussian":
            table = stats.norm.logpdf(x, self.values, self.sd)
        elif self.family == "poisson":
            table = stats.poisson.logpmf(x, self.values)
        else:
            table = reference.log(self.values.T[x[:, 0].astype(int)])
        table[np.isnan(self.x)] = 0.0
        if self.labels is not None:
            table[abs(self.labels[:, None] - np.arange(len(self.initial))) > 0] = -np.inf
        return self.split(table)

    def answers(self, solve=reference.in_log_space):
        return [solve(self.initial, self.transitions, each, self.end) for each in self.densities]


def random_problem(chain, family, states, lengths, seed=0, extras=(), spread=2.0):
    """`extras` may hold "end", "labels", "weights" and "missing".

    The data is simulated, so that it is possible. Outliers come from states that the chain is not
    in, or from none, which makes weights underflow that later turn out to matter.
    """
    rng, rows = np.random.default_rng(seed), int(np.sum(lengths))
    initial, transitions = random_chain(chain, states, rng)
    bounds, path = np.vstack([transitions, initial]).cumsum(axis=1), []
    for length in lengths:
        state = states
        for draw in rng.random(length) * (1 - 1e-12):
            path.append(state := bounds[state].searchsorted(draw))
    path = np.array(path)

    if family == "gaussian":
        values = spread * rng.standard_normal(states)
        x = rng.normal(values[path])
    elif family == "outliers":
        family, values = "gaussian", 40.0 * rng.permutation(states) / max(1, states / 4)
        odd = np.where(rng.random(rows) < 0.1, rng.integers(states, size=rows), path)
        x = rng.normal(values[odd]) + 70 * (rng.random(rows) < 0.02)
    elif family == "poisson":
        values = rng.uniform(0.5, 30, states)
        x = rng.poisson(values[path])
    else:
        values = rng.dirichlet(np.ones(SYMBOLS), states)
        if family == "symbols with zeros":
            values = rows_of(values * (values > 0.15))
        family, x = "symbols", (values.cumsum(axis=1)[path] < rng.random((rows, 1))).sum(axis=1)

    problem = Problem(initial, transitions, family, values, x, list(lengths))
    if "missing" in extras:
        problem.x = np.where((rng.random(rows) < 0.2) & (np.arange(rows) > 0), np.nan, x)
    if "labels" in extras:
        problem.labels = np.where(rng.random(rows) < 0.1, path, np.nan)
    if "weights" in extras:
        problem.weights = np.append(1.5, rng.choice([0, 0.25, 1, 3], len(lengths) - 1))
    if "end" in extras:
        problem.end = rng.choice([0, 1e-200, 0.01, 0.3], states)
        last = path[np.cumsum(lengths) - 1]
        problem.end[last] = np.maximum(problem.end[last], 1e-200)
        problem.transitions = transitions * (1 - problem.end[:, None])
    return problem


def check(problem, solve=reference.in_log_space):
    """Every verb, and a step of Baum-Welch, must agree with the reference."""
    model, data, answers = problem.model, problem.data, problem.answers(solve)
    weights = np.ones(len(answers)) if problem.weights is None else problem.weights
    scores = np.array([each.log_likelihood for each in answers])
    steps = np.concatenate([each.steps for each in answers])
    total = weights[weights > 0] @ scores[weights > 0]
    assert_allclose(model.log_likelihood(data), total, 1e-11, 1e-11)
    assert_allclose(model.log_likelihood(data, per="sequence"), scores, 1e-11, 1e-11)
    assert_allclose(model.log_likelihood(data, per="step"), steps, 1e-9, 1e-9)
    if scores.min() == -np.inf:
        _check_refusal(problem, answers)
        return

    for verb, name in ((model.filter, "filtered"), (model.smooth, "smoothed")):
        wanted = np.concatenate([getattr(each, name) for each in answers])
        assert_allclose(verb(data), wanted, 1e-8, 1e-14, err_msg=name)

    path, best = model.viterbi(data), np.array([each.best for each in answers])
    reached = [
        reference.log_joint(problem.initial, problem.transitions, densities, states, problem.end)
        for densities, states in zip(problem.densities, problem.split(path.states), strict=True)
    ]
    assert_allclose(reached, best, 1e-11, 1e-11)
    assert_allclose(path.log_probability, weights @ best, 1e-11, 1e-11)
    _check_step(problem, answers, weights, total)


def _check_refusal(problem, answers):
    sequence = next(i for i, each in enumerate(answers) if each.log_likelihood == -np.inf)
    row = np.argmax(answers[sequence].steps == -np.inf)
    # The filter is not told that the sequence ends.
    for verb in ["smooth", "viterbi"] + ["filter"] * (problem.end is None):
        with pytest.raises(sj.ImpossibleSequenceError) as caught:
            getattr(problem.model, verb)(problem.data)
        assert (caught.value.sequence, caught.value.row) == (sequence, row)


def one_step(model, data):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", sj.SojournWarning)  # Random models have empty states.
        return sj.fit(model, data, method="em", max_iter=1, tol=0)


def _check_step(problem, answers, weights, total):
    first, moves, visits = reference.expected_counts(answers, weights, problem.end is not None)
    fit = one_step(problem.model, problem.data)
    learnt, seen = fit.model, ~np.isnan(problem.x)
    assert_allclose(fit.history[0], total, 1e-11, 1e-11)
    assert_allclose(learnt.initial, rows_of(first), 1e-8, 1e-14)

    # Counts are compared, since a state with next to no weight has no meaningful ratios.
    rows = learnt.transitions if learnt.end is None else np.c_[learnt.transitions, learnt.end]
    assert_allclose(rows * moves.sum(axis=1, keepdims=True), moves, 1e-8, 1e-12)
    x, visits = problem.x[seen], visits[seen]
    sizes, family = visits.sum(axis=0), learnt.emissions
    if problem.family == "symbols":
        counts = visits.T @ (x[:, None] == np.arange(SYMBOLS))
        assert_allclose(family.probabilities * sizes[:, None], counts, 1e-8, 1e-12)
    elif problem.family == "poisson":
        assert_allclose(family.rate * sizes, x @ visits, 1e-8, 1e-10)
    else:
        assert_allclose(family.mean * sizes, x @ visits, 1e-8, 1e-10)
        squares, spread_out = ((x[:, None] - family.mean) ** 2 * visits).sum(axis=0), sizes > 5
        assert_allclose((family.sd**2 * sizes)[spread_out], squares[spread_out], 1e-8)
