import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import linalg

import sojourn as sj
from tests.models import hmm


@pytest.mark.parametrize("states", [1, 2, 5, 40])
def test_distributions_agree_with_linear_algebra(states):
    initial, *rows = np.random.default_rng(states).dirichlet(np.ones(states), states + 1)
    chain = sj.MarkovChain(states, initial, rows)
    limit = linalg.null_space(np.transpose(rows) - np.eye(states), rcond=1e-10)[:, 0]
    assert_allclose(chain.stationary(), limit / limit.sum())
    for t in (0, 1, 3, 101):
        assert_allclose(chain.state_distribution(t), initial @ np.linalg.matrix_power(rows, t))


@pytest.mark.parametrize(
    ("transitions", "limit"),
    [
        ([[0, 1], [1, 0]], [0.5, 0.5]),
        ([[0.5, 0.5], [0, 1]], [0, 1]),
        ([[1, 0], [0.5, 0.5]], [1, 0]),
        ([[0, 0, 1], [0.2, 0.3, 0.5], [0.5, 0, 0.5]], [1 / 3, 0, 2 / 3]),
        ([[1, 1e-200], [3e-200, 1]], [0.75, 0.25]),
        ([[1, 1e-200], [0.5, 0.5]], [1, 2e-200]),
    ],
)
def test_periodic_transient_and_nearly_split_chains(transitions, limit):
    chain = sj.MarkovChain(initial="stationary", transitions=transitions)
    assert_allclose(chain.stationary(), limit, rtol=1e-14)
    assert_allclose(chain.initial, limit, rtol=1e-14)


def test_a_periodic_chain_keeps_its_phase_for_ever():
    chain = sj.MarkovChain(3, [1, 0, 0], np.roll(np.eye(3), 1, axis=1))
    assert chain.state_distribution(3 * 10**15 + 2).tolist() == [0, 0, 1]


def test_a_limit_that_depends_on_the_start_is_refused():
    split, message = [[1, 0, 0], [0.3, 0.4, 0.3], [0, 0, 1]], r"not unique.*\['[ac]'\].*\['[ac]'\]"
    with pytest.raises(sj.SojournError, match=message):
        sj.MarkovChain(list("abc"), transitions=split).stationary()
    with pytest.raises(sj.SojournError, match=message):
        sj.MarkovChain(list("abc"), "stationary", split)


def test_a_chain_that_ends_is_described_given_that_it_has_not():
    model = hmm(sj.Poisson(), transitions=[[0.5, 0], [0, 0.25]], end=[0.5, 0.75])
    assert_allclose(model.state_distribution(1), [0.75, 0.25])
    with pytest.raises(sj.SojournError, match="no long run"):
        model.stationary()
