"""Ages in the lanes and moves that vary, on data long enough to be cut, against log space."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import linalg, stats

import sojourn as sj
from tests import reference
from tests.reference import log
from tests.transitions.kinds import INITIAL, JUMPS, MEANS

ROWS, AGES = 6000, 16


def by_ages(lengths):
    """The start and the matrix of the chain on (state, age)."""
    lasting = lengths[:, ::-1].cumsum(axis=1)[:, ::-1]
    leaving = np.divide(lengths, lasting, out=np.ones(lengths.shape), where=lasting > 0)
    moves = np.zeros((3, AGES, 3, AGES))
    moves[..., 0] = leaving[..., None] * JUMPS[:, None]
    for k, age in np.ndindex(3, AGES - 1):
        moves[k, age, k, age + 1] = 1 - leaving[k, age]
    return np.kron(INITIAL, np.eye(AGES)[0]), moves.reshape(3 * AGES, -1)


@pytest.mark.parametrize("case", ["plain", "symbols", "outliers", "never forgets"])
def test_semi_markov(case):
    rng = np.random.default_rng(0)
    lengths = np.eye(AGES)[[3, 7, 15]] if case == "never forgets" else rng.dirichlet([1] * AGES, 3)
    symbols = rng.dirichlet([1] * 4, 3)
    emissions = sj.Categorical(symbols) if case == "symbols" else sj.Gaussian(MEANS, 1)
    model = sj.HMM(initial=INITIAL, transitions=sj.SemiMarkov(lengths, JUMPS), emissions=emissions)
    x = np.ravel(model.sample(ROWS, seed=0).observations)
    if case == "outliers":
        x[1000:1040] = 400.0
    logs = np.log(symbols.T[x]) if case == "symbols" else stats.norm.logpdf(x[:, None], MEANS)
    wanted = reference.in_log_space(*by_ages(lengths), logs.repeat(AGES, axis=1))
    assert_allclose(model.log_likelihood(x), wanted.log_likelihood, 1e-12)
    assert_allclose(model.filter(x), wanted.filtered.reshape(ROWS, 3, -1).sum(axis=2), atol=1e-9)
    assert_allclose(model.smooth(x), wanted.smoothed.reshape(ROWS, 3, -1).sum(axis=2), atol=1e-9)
    moves = wanted.moves.reshape(3, AGES, 3, AGES).sum(axis=(1, 3))
    assert_allclose(model.transition_counts(x), moves, 1e-9)
    path = model.viterbi(x)
    assert_allclose([path.log_probability, model.log_joint(x, path)], wanted.best, 1e-12)


@pytest.mark.parametrize("slight", [1e-200, 1e-318])
def test_a_slight_move_in_one_row_that_later_proves_right(slight):
    moves, x = np.array([[1, slight], [0, 1]]), np.r_[np.zeros(900), 0.0, np.full(99, 30.0)]
    by_row = np.tile(np.eye(2), (len(x), 1, 1))
    by_row[900] = moves
    model = sj.HMM(initial=[1, 0], transitions=by_row, emissions=sj.Gaussian([0, 30], 1))
    wanted = np.log(slight) + stats.norm.logpdf(x, 30.0 * (np.arange(len(x)) >= 900)).sum()
    assert_allclose([model.log_likelihood(x), model.viterbi(x).log_probability], wanted, 1e-13)


@pytest.mark.parametrize("outlier", [0, 400], ids=["plain", "in logarithms"])
@pytest.mark.parametrize("states", [2, 3, 5, 6])
def test_continuous_time(states, outlier):
    """Along a line, with gaps from short to so long that they are halved several times."""
    rng, rows, means = np.random.default_rng(states), 1000, np.arange(states)
    rates = rng.exponential(size=(states, states)) * (abs(means - means[:, None]) == 1)
    generator, initial = rates - np.diag(rates.sum(axis=1)), np.eye(states)[0]
    gaps = 10 ** rng.uniform(-3, 1.3, rows)
    gaps[700:702] = 1
    x, gaps = rng.normal(states / 2, 1, rows), np.diff(times := gaps.cumsum())
    x[700:702] += [outlier, -outlier]
    moves, emitted = (
        log(linalg.expm(generator * gaps[:, None, None])),
        stats.norm.logpdf(x[:, None], means),
    )
    alpha, beta, best = np.zeros((3, rows, states))
    alpha[0] = best[0] = log(initial) + emitted[0]
    for t in range(1, rows):
        alpha[t] = np.logaddexp.reduce(alpha[t - 1, :, None] + moves[t - 1], axis=0) + emitted[t]
        best[t] = (best[t - 1, :, None] + moves[t - 1]).max(axis=0) + emitted[t]
        beta[-t - 1] = np.logaddexp.reduce(moves[-t] + emitted[-t] + beta[-t], axis=1)
    score = np.logaddexp.reduce(alpha[-1])
    logs = alpha[:-1, :, None] + (emitted + beta)[1:, None] - score
    pairs, worth = np.exp(logs + moves), np.exp(np.where(moves > -np.inf, logs, -np.inf))
    blocks = np.kron(np.eye(2), generator.T) * np.ones((rows - 1, 1, 1))
    scales = worth.max(axis=(1, 2), keepdims=True)
    blocks[:, :states, states:] = worth / scales
    slopes = (scales * linalg.expm(blocks * gaps[:, None, None])[:, :states, states:]).sum(axis=0)

    chain, data = sj.ContinuousTime(generator), sj.Sequences(x, time=times)
    model = sj.HMM(
        initial=initial, transitions=chain, emissions=sj.Gaussian(sj.fixed(means), sj.fixed(1))
    )
    assert_allclose(model.log_likelihood(data), score, 1e-12)
    assert_allclose(model.viterbi(data).log_probability, best[-1].max(), 1e-12)
    assert_allclose(model.smooth(data), np.exp(alpha + beta - score), atol=1e-7)
    assert_allclose(model.transition_counts(data), pairs.sum(axis=0), 1e-7)
    learnt = sj.fit(model, data, "em", max_iter=1, tol=0).model.transitions.rates
    assert_allclose(learnt * (rates > 0), rates * slopes / slopes.diagonal()[:, None], 1e-7)
