import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import sojourn as sj

CHAIN = sj.MarkovChain(["a", "b"], [0.8, 0.2], [[0.6, 0.4], [0.1, 0.9]])


def test_the_likelihood_is_a_product_of_moves():
    assert_allclose(CHAIN.log_likelihood("abba"), np.log(0.8 * 0.4 * 0.9 * 0.1))
    assert_allclose(CHAIN.log_likelihood(["a", None, "a"]), np.log(0.8 * (0.36 + 0.04)))


def test_a_fit_counts_moves_within_sequences_only():
    frame = pd.DataFrame({"id": [1, 1, 1, 1, 2, 2, 3], "state": list("aaabbab")})
    fit = sj.fit(sj.MarkovChain(), sj.Sequences(frame, by="id"))
    assert type(fit.model) is sj.MarkovChain
    assert fit.model.states == ("a", "b")
    assert_allclose(fit.model.initial, [1 / 3, 2 / 3])
    assert_allclose(fit.model.transitions, [[2 / 3, 1 / 3], [1, 0]], atol=1e-15)
    assert fit.n_parameters == 3


def test_pseudo_counts_are_added_to_the_counts():
    model = sj.fit(sj.MarkovChain(), "aaaba", prior=1).model
    assert_allclose(model.transitions, [[3 / 5, 2 / 5], [2 / 3, 1 / 3]])


def test_a_sample_observes_its_states():
    sample = CHAIN.sample(50, seed=0)
    assert_array_equal(sample.observations, sample.states)
    assert set(sample.states) == {"a", "b"}


def test_an_unknown_state_is_named():
    with pytest.raises(sj.SojournError, match="'c' in row 1"):
        CHAIN.log_likelihood("ac")
