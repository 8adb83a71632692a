import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import sojourn as sj
from tests.models import blank


@pytest.mark.parametrize(
    ("matrix", "down", "up"),
    [
        (sj.left_to_right(1), 0, 0),
        (sj.left_to_right(5), 0, 1),
        (sj.left_to_right(5, skip=2), 0, 3),
        (sj.banded(5, width=2), 2, 2),
        (sj.banded(3, width=9), 2, 2),
    ],
)
def test_the_allowed_moves(matrix, down, up):
    assert_array_equal(matrix > 0, np.triu(np.tril(np.ones(matrix.shape), up), -down))
    assert_allclose(matrix.sum(axis=1), 1)


@pytest.mark.parametrize("pattern", [sj.left_to_right, sj.banded])
@pytest.mark.parametrize("arguments", [{"states": 0}, {"states": 2.5}, {"stay": 1}, {"stay": "a"}])
def test_refusals(pattern, arguments):
    with pytest.raises(sj.SojournError, match=f"`{next(iter(arguments))}` must be"):
        pattern(**{"states": 3} | arguments)


@pytest.mark.parametrize(("pattern", "moves"), [(sj.left_to_right, 3), (sj.banded, 6)])
def test_a_fit_from_scratch_puts_the_states_in_the_order_of_the_chain(pattern, moves):
    chain = {"initial": [1, 0, 0, 0], "transitions": pattern(4)}
    truth = sj.HMM(**chain, emissions=sj.Gaussian([8, 0, 12, 4], 1))
    data = [truth.sample(30, seed=seed).observations for seed in range(20)]
    fit = sj.fit(blank(4, **chain), data)
    assert fit.log_likelihood == pytest.approx(sj.fit(truth, data).log_likelihood, abs=1e-5)
    assert fit.model.emissions.mean.round().tolist() == [8, 0, 12, 4]
    assert (fit.model.transitions[pattern(4) == 0] == 0).all()
    assert fit.n_parameters == moves + 8
