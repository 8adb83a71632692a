"""Operations on vectors, against exact arithmetic, and the padding that they work on too."""

from decimal import Decimal

import numba
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import sojourn as sj
from sojourn.engine import launch
from sojourn.engine.simd import elementary, memory, vectors
from sojourn.engine.simd.vectors import LANES
from tests import reference
from tests.emissions.catalogue import CASES, each, hmm, simulated
from tests.engine.problems import one_step, random_chain

EPSILON = np.finfo(float).eps


def applied(operation, values, count):
    load = memory.several(count)

    @numba.njit
    def apply(numbers):
        pointer = memory.lanes(numbers)
        for at in range(0, len(numbers) // LANES, count):
            pointer[at] = operation(load(pointer, at))
        return numbers

    return apply(np.resize(values, 2048).view(float))[: len(values)]


@pytest.mark.parametrize("count", [1, 4])
def test_exp_is_exact_to_rounding(count):
    rng = np.random.default_rng(0)
    x = np.r_[0, -708.39, 708.9, rng.uniform(-1, 1, 1000), rng.uniform(-708, 708, 1000)]
    found = applied(elementary.exp, np.r_[x, -708.4, -np.inf], count)
    assert (found[0], *found[-2:]) == (1, 0, 0)
    exact = np.array([float(Decimal(value).exp()) for value in x])
    assert_allclose(found[:-2], exact, 2 * EPSILON)


@pytest.mark.parametrize("count", [1, 4])
def test_log_is_exact_to_rounding(count):
    rng = np.random.default_rng(0)
    x = np.r_[0, 1, 5e-324, rng.uniform(0.5, 2, 1000), 10 ** rng.uniform(-320, 308, 1000)]
    exact = [float(Decimal(value).ln()) for value in x]
    assert_allclose(applied(elementary.log_of_any, x, count), exact, 3 * EPSILON)


def test_any_integer_becomes_the_nearest_float():
    rng, limits = np.random.default_rng(0), np.iinfo(np.int64)
    drawn = rng.integers(limits.min, limits.max, 2000) >> rng.integers(64, size=2000)
    x = np.r_[0, -1, 2**32, -(2**32), 2**53 + 1, limits.min, limits.max, drawn]
    assert_array_equal(applied(vectors.from_integers, x, 1), x.astype(float))


@each()
def test_what_the_workspace_held_before_does_not_matter(name, monkeypatch):
    model, x = hmm(CASES[name].family), list(simulated(name)[:11, :7])

    def answers(leftover):
        for verb in (model.smooth, lambda x: model.viterbi(x).states, learnt_score):
            monkeypatch.setattr(launch._own, "workspace", np.full(200_000, leftover))
            yield verb(x)

    def learnt_score(x):
        return one_step(model, x).log_likelihood

    for clean, littered in zip(answers(0.0), answers(np.nan), strict=True):
        assert_array_equal(littered, clean)


@pytest.mark.parametrize("columns", [2, 3, 4, 7, 10])
@pytest.mark.parametrize("states", [1, 2, 5])
def test_correlated_columns_that_do_not_fill_their_pairs(states, columns):
    rng = np.random.default_rng(columns)
    initial, transitions = random_chain("dense", states, rng)
    means = 0.3 * rng.standard_normal((states, columns))
    covs = stats.wishart(30, np.eye(columns) / 30).rvs(states, rng).reshape(states, columns, -1)
    model = sj.HMM(initial=initial, transitions=transitions, emissions=sj.Gaussian(means, cov=covs))
    x = rng.standard_normal((1001, columns))
    densities = np.transpose(
        [stats.multivariate_normal(*own).logpdf(x) for own in zip(means, covs, strict=True)]
    )
    answer, learnt = reference.in_log_space(initial, transitions, densities), one_step(model, x)
    assert_allclose(model.log_likelihood(x), answer.log_likelihood, 1e-13)
    spreads = [np.cov(x.T, aweights=weights, ddof=0) for weights in answer.smoothed.T]
    assert_allclose(learnt.model.emissions.cov, spreads, 1e-10, 1e-13)
