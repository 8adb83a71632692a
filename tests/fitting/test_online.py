import numpy as np
import pytest
from numpy.testing import assert_allclose

import sojourn as sj
from tests import reference
from tests.models import INITIAL, LEVELS, hmm, normal_densities

X = LEVELS.sample(300, seed=0).observations


def test_one_block_is_one_step_of_baum_welch():
    online = sj.OnlineFit(LEVELS, weight=0).update(X)
    batch = sj.fit(LEVELS, X, "em", max_iter=1, tol=0).model
    assert_allclose(online.transitions, batch.transitions)
    assert_allclose(online.emissions.mean, batch.emissions.mean)
    assert_allclose(online.emissions.sd, batch.emissions.sd)


def test_the_move_between_two_blocks_is_counted():
    known = sj.Gaussian(sj.fixed([0, 3]), sj.fixed(1))
    online = sj.OnlineFit(hmm(known), weight=0)
    online.update(X[0])
    moves = reference.in_log_space(INITIAL, online.model.transitions, normal_densities(X)).moves
    assert_allclose(online.update(X[1:]).transitions, moves / moves.sum(axis=1, keepdims=True))


@pytest.mark.parametrize(
    ("truth", "start", "name"),
    [
        (sj.Gaussian([0, 3], 1), sj.Gaussian([-1, 2], 2), "mean"),
        (sj.Poisson([2, 9]), sj.Poisson([3, 6]), "rate"),
        (sj.Gamma([1, 6], [1, 2]), sj.Gamma([2, 5], [2, 3]), "mean"),
        (
            sj.Categorical([[0.9, 0.1, 0], [0, 0.2, 0.8]]),
            sj.Categorical([[0.6, 0.3, 0.1], [0.1, 0.3, 0.6]]),
            "probabilities",
        ),
    ],
)
def test_a_long_stream_comes_close_to_the_batch_fit(truth, start, name):
    x = hmm(truth).sample(60_000, seed=1).observations
    online, batch = sj.OnlineFit(hmm(start), forgetting=2e-4), sj.fit(hmm(start), x).model
    for block in np.split(x, 300):
        online.update(block)
    assert_allclose(getattr(online.model.emissions, name), getattr(batch.emissions, name), atol=0.1)
    assert_allclose(online.model.transitions, batch.transitions, atol=0.03)


def test_forgetting_follows_a_change_row_by_row():
    keeping, forgetting = sj.OnlineFit(LEVELS), sj.OnlineFit(LEVELS, forgetting=0.01)
    for value in np.r_[X, X + 0.5, X + 1, X + 1]:
        keeping.update(value)
        forgetting.update(value)
    assert_allclose(forgetting.model.emissions.mean, [1, 4], atol=0.3)
    assert (keeping.model.emissions.mean < forgetting.model.emissions.mean - 0.2).all()


def test_a_bad_row_changes_nothing():
    online = sj.OnlineFit(hmm(sj.Poisson([1, 5])))
    before = online.update([1, 2, 7])
    with pytest.raises(sj.SojournError, match=r"2\.5"):
        online.update([1, 2.5])
    assert online.model is before and online.belief.step == 2


@pytest.mark.parametrize("family", [sj.StudentT([0, 3], 1, 4), sj.LogNormal([0, 1], 1)])
def test_families_without_lasting_statistics_are_refused(family):
    with pytest.raises(sj.SojournError, match="cannot be learnt online"):
        sj.OnlineFit(hmm(family))
