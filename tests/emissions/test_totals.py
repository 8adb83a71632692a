"""Poisson counts are totalled by the engine, with no histogram."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import sojourn as sj
from sojourn import engine
from tests import reference
from tests.engine.problems import check, one_step, random_chain, random_problem

LENGTHS, WEIGHTS = [300, 1, 120], np.array([0.5, 2, 0])


@pytest.mark.parametrize("states", [1, 3, 6, 40])
@pytest.mark.parametrize("extras", [[], ["missing", "weights"], ["labels", "end"]], ids=str)
def test_a_step_of_em(states, extras):
    check(random_problem("dense", "poisson", states, [1500, 1, 40, 300], states, extras))


@pytest.mark.parametrize("models", [2, 19])
@pytest.mark.parametrize("columns", [1, 3])
def test_a_stack_with_missing_counts_and_weights(models, columns):
    rng, offsets = np.random.default_rng(0), np.cumsum([0, *LENGTHS])
    x = np.where(rng.random((421, columns)) < 0.2, np.nan, rng.poisson(6, (421, columns)))
    rates, chains = rng.uniform(1, 12, (models, 3, columns)), []
    wanted = np.empty((2, models, 3, columns))
    for model, rate in enumerate(rates):
        chains.append(random_chain("dense", 3, rng))
        densities = np.nansum(stats.poisson.logpmf(x[:, None], rate), axis=2)
        answers = [
            reference.in_log_space(*chains[-1], d) for d in np.split(densities, offsets[1:-1])
        ]
        visits = reference.expected_counts(answers, WEIGHTS, False)[2].T
        wanted[:, model] = visits @ (x == x), visits @ np.nan_to_num(x)

    family = sj.Poisson(rates.reshape(-1, columns))
    chain = engine.MatrixChain(*map(np.array, zip(*chains, strict=True)))
    _, tally = engine.expect_stack(chain, lambda rows: family.block(x[rows]), offsets, WEIGHTS)
    assert_allclose(tally.emissions.reshape(wanted.shape), wanted, 1e-10)


def test_a_subclass_keeps_its_own_statistics():
    class Swapped(sj.Poisson):
        def statistics(self, x, weights, column):
            return super().statistics(x, weights, column)[::-1]

        def objective(self, statistics, rate):
            return super().objective(statistics[::-1], rate)

        def estimate(self, statistics):
            return super().estimate(statistics[::-1])

    model = sj.HMM(initial=[1], transitions=[[1]], emissions=Swapped([3.0]))
    assert_allclose(one_step(model, [4, 5, 6]).model.emissions.rate, 5)
