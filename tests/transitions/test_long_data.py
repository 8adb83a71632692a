"""Ages in the lanes and moves that vary, on data long enough to be cut, against log space."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import sojourn as sj
from tests import reference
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
