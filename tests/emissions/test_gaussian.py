"""The many ways to give a Gaussian's spread."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import sojourn as sj
from tests.emissions import reference
from tests.emissions.catalogue import CASES, COVS, MEANS, SDS, hmm, simulated

DIAGONALS = np.square(SDS)[..., None] * np.eye(3)
SPHERES = np.array([4, 9])[:, None, None] * np.eye(3)
ONE_COLUMN = [[[4]], [[9]]]


@pytest.mark.parametrize(
    ("mean", "given", "covariance", "cov"),
    [
        ([0, 3], {"sd": [2, 3]}, "diagonal", ONE_COLUMN),
        ([0, 3], {"sd": [[2], [3]]}, "diagonal", ONE_COLUMN),
        ([[0], [3]], {"sd": [2, 3]}, "diagonal", ONE_COLUMN),
        ([0, 3], {"sd": [2, 3], "covariance": "spherical"}, "spherical", ONE_COLUMN),
        ([[0], [3]], {"cov": ONE_COLUMN, "covariance": "spherical"}, "spherical", ONE_COLUMN),
        ([0, 3], {"cov": [4, 9]}, "full", ONE_COLUMN),
        ([0, 3], {"cov": [[4], [9]]}, "full", ONE_COLUMN),
        ([0, 3], {"cov": ONE_COLUMN}, "full", ONE_COLUMN),
        ([0, 3], {"cov": [[4]], "covariance": "tied"}, "tied", [[[4]]] * 2),
        ([0, 3], {"cov": 4, "covariance": "tied"}, "tied", [[[4]]] * 2),
        (0, {"sd": [2, 3]}, "diagonal", ONE_COLUMN),
        (MEANS, {"cov": COVS}, "full", COVS),
        (0, {"cov": COVS}, "full", COVS),
        (MEANS, {"cov": 4}, "full", [4 * np.eye(3)] * 2),
        (MEANS, {"sd": SDS, "covariance": "full"}, "full", DIAGONALS),
        (MEANS, {"sd": SDS}, "diagonal", DIAGONALS),
        (MEANS, {"sd": 2}, "diagonal", [4 * np.eye(3)] * 2),
        (MEANS, {"cov": np.square(SDS), "covariance": "diagonal"}, "diagonal", DIAGONALS),
        (MEANS, {"cov": DIAGONALS, "covariance": "diagonal"}, "diagonal", DIAGONALS),
        (MEANS, {"sd": [2, 3], "covariance": "spherical"}, "spherical", SPHERES),
        (MEANS, {"sd": [[2] * 3, [3] * 3], "covariance": "spherical"}, "spherical", SPHERES),
        (MEANS, {"cov": [4, 9], "covariance": "spherical"}, "spherical", SPHERES),
        (MEANS, {"cov": SPHERES, "covariance": "spherical"}, "spherical", SPHERES),
        (MEANS, {"cov": COVS[0], "covariance": "tied"}, "tied", [COVS[0]] * 2),
        (MEANS, {"cov": [COVS[0]] * 2, "covariance": "tied"}, "tied", [COVS[0]] * 2),
        (MEANS, {"sd": [SDS[0]] * 2, "covariance": "tied"}, "tied", [DIAGONALS[0]] * 2),
    ],
)
@pytest.mark.filterwarnings("ignore:State 1 is empty")
def test_every_way_to_give_a_spread(mean, given, covariance, cov, tmp_path):
    model = hmm(sj.Gaussian(mean, **given))
    family, x = model.emissions, simulated("full")[:3, :, : np.shape(cov)[1]]
    assert family.covariance == covariance
    assert_allclose(family.cov, cov)
    assert_allclose(family.sd, np.sqrt(np.diagonal(cov, 0, 1, 2)).reshape(family.mean.shape))
    assert model.log_likelihood(x) == pytest.approx(reference.forward_backward(model, x)[0])
    again = sj.Gaussian(family.mean, cov=family.cov, covariance=covariance)
    assert hmm(again).log_likelihood(x) == pytest.approx(model.log_likelihood(x))
    model.save(tmp_path / "model.json")
    assert sj.load(tmp_path / "model.json") == model

    # With the mean left to be learnt, the spread is read in the same way.
    held = {key: value if key == "covariance" else sj.fixed(value) for key, value in given.items()}
    learnt = sj.fit(sj.HMM(states=2, emissions=sj.Gaussian(**held)), x, restarts=2).model.emissions
    assert_allclose(learnt.cov.diagonal(0, 1, 2), np.diagonal(cov, 0, 1, 2))


@pytest.mark.parametrize("name", ["full", "tied", "diagonal", "spherical"])
def test_samples_have_the_covariance(name):
    model = hmm(CASES[name].family)
    sample = model.sample(40_000, seed=0)
    for state, cov in enumerate(model.emissions.cov):
        assert_allclose(np.cov(sample.observations[sample.states == state].T), cov, atol=0.1)


def test_a_covariance_fixed_at_zero_stays_there():
    where = np.zeros((2, 3, 3), bool)
    where[:, 0, 1] = True
    family = sj.Gaussian(MEANS, cov=sj.fixed([np.eye(3)] * 2, where))
    fit = sj.fit(hmm(family), simulated("full"))
    assert not fit.model.emissions.cov[:, [0, 1], [1, 0]].any()
    assert fit.n_parameters == 3 + 16
