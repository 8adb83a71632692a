import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import sojourn as sj


def ring(states, dense=False):
    """Each state may stay, move on by one or jump; and state 0 can reach every state."""
    rng, index = np.random.default_rng(0), np.arange(states)
    origins = np.r_[index, index, index, np.zeros(states, int)]
    destinations = np.r_[index, (index + 1) % states, rng.integers(states, size=states), index]
    matrix = sparse.csr_array((rng.uniform(0.2, 1, 4 * states), (origins, destinations)))
    matrix = sparse.diags_array(1 / matrix.sum(axis=1)) @ matrix
    return sj.HMM(
        initial=np.full(states, 1 / states),
        transitions=matrix.toarray() if dense else matrix,
        emissions=sj.Gaussian(rng.normal(0, 3, states), sj.fixed(1)),
    )


@pytest.mark.parametrize("lengths", [[900], [20] * 45], ids=len)
def test_it_is_the_same_model_as_its_dense_matrix(lengths):
    thin, full = ring(70), ring(70, dense=True)
    data = sj.Sequences(thin.sample(900, seed=0).observations, lengths)
    assert_allclose(thin.smooth(data), full.smooth(data), atol=1e-12)
    assert_allclose(thin.stationary(), full.stationary())
    assert_allclose(thin.mean_stays(), full.mean_stays())
    assert_allclose(thin.state_distribution(9), full.state_distribution(9))
    fits = [sj.fit(each, data, "em", max_iter=3, tol=0, prior=0.5) for each in (thin, full)]
    assert_allclose(fits[0].history, fits[1].history)
    assert_allclose(fits[0].model.transitions.toarray(), fits[1].model.transitions)
    assert fits[0].n_parameters == fits[1].n_parameters


@pytest.mark.filterwarnings("ignore::sojourn.SojournWarning")
def test_a_hundred_thousand_states_need_no_square_array(tmp_path):
    model = ring(100_000)
    states, x = model.sample(12, seed=0)
    tracemalloc.start()
    score, path = model.log_likelihood(x), model.viterbi(x)
    assert model.log_joint(x, states) <= path.log_probability < score
    assert_allclose(model.smooth(x).sum(axis=1), 1)
    assert_allclose(model.belief().update(x[:11]).update(x[11]).log_likelihood, score)
    assert_allclose(model.best_paths(x, 2)[0].log_probability, path.log_probability)
    assert model.log_joint(x, model.sample_paths(x, 1, seed=0)[0]) > -np.inf
    assert sj.fit(model, x, "em", max_iter=1).log_likelihood > score
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1e9


def test_the_long_run_of_a_chain_that_mixes_slowly():
    matrix = sj.banded(400)
    wanted = sj.MarkovChain(transitions=matrix).stationary()
    assert_allclose(sj.MarkovChain(transitions=sparse.coo_array(matrix)).stationary(), wanted)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([[0.5, 0.4], [0, 1]], "row 0 sums to 0.9"),
        ([[1, 0], [0, 0]], "row 1 is empty"),
        ([[1.5, -0.5], [0, 1]], "must be a probability"),
        ([[0.5, 0.5]], "must be square"),
    ],
)
def test_refusals(rows, message):
    with pytest.raises(sj.SojournError, match=message):
        sj.MarkovChain(transitions=sparse.csr_array(np.array(rows)))


def test_the_limit_lies_beyond_a_state_that_is_left_slowly():
    matrix = np.zeros((5, 5))
    matrix[:3, 3], matrix[3, 3:], matrix[4, 4] = 1, [1 - 1e-6, 1e-6], 1
    chain = sj.MarkovChain(transitions=sparse.csr_array(matrix))
    assert chain.stationary().tolist() == [0, 0, 0, 0, 1]


@pytest.mark.parametrize("states", [2, 400])
def test_the_limit_of_a_chain_that_hardly_moves(states):
    leaving, same = 1e-18 * np.arange(1, states + 1), np.eye(states)
    matrix = sparse.csr_array(same + leaving[:, None] * np.roll(same, 1, axis=1))
    wanted = (1 / leaving) / (1 / leaving).sum()
    assert_allclose(sj.MarkovChain(transitions=matrix).stationary(), wanted, 1e-12)
