"""One EM step, and pseudo-counts, against the textbook's formulas."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import sojourn as sj
from tests.emissions import reference
from tests.emissions.catalogue import CASES, each, hmm, simulated


def stepped(name, prior=None):
    """The family after a step, the rows, and their posteriors before it."""
    model, x = hmm(CASES[name].family), simulated(name)
    family = sj.fit(model, x, "em", max_iter=1, tol=0, prior=prior).model.emissions
    return family, np.concatenate(x), reference.forward_backward(model, x)[1]


@each(["gaussian", "full", "tied", "diagonal", "spherical"])
def test_gaussian(name):
    family, x, posteriors = stepped(name)
    means = [np.average(x, axis=0, weights=weights) for weights in posteriors.T]
    covs = np.array([np.atleast_2d(np.cov(x.T, aweights=w, ddof=0)) for w in posteriors.T])
    eye = np.eye(x.shape[1])
    expected = {
        "tied": [np.average(covs, axis=0, weights=posteriors.sum(axis=0))] * 2,
        "diagonal": covs * eye,
        "spherical": [cov.diagonal().mean() * eye for cov in covs],
    }
    assert_allclose(family.mean.reshape(2, -1), means, rtol=1e-10)
    assert_allclose(family.cov, expected.get(name, covs), rtol=1e-10)


def test_poisson():
    family, x, posteriors = stepped("poisson-columns")
    assert_allclose(family.rate, posteriors.T @ x / posteriors.sum(axis=0)[:, None], rtol=1e-11)


@each(["categorical", "multinomial"])
@pytest.mark.parametrize("pseudo", [0, 2.5, [1, 2, 3], [[1, 2, 3], [0, 9, 0]]])
def test_shares(name, pseudo):
    family, x, posteriors = stepped(name, sj.Prior(emissions=pseudo))
    counts = posteriors.T @ (x == [0, 1, 2] if name == "categorical" else x) + pseudo
    assert_allclose(family.probabilities, counts / counts.sum(axis=1, keepdims=True), rtol=1e-11)


@pytest.mark.parametrize("pseudo", [0, 2.5])
def test_binomial(pseudo):
    family, x, posteriors = stepped("binomial", sj.Prior(emissions=pseudo))
    trials = 12 * posteriors.sum(axis=0)
    assert_allclose(family.p, (x[:, 0] @ posteriors + pseudo) / (trials + 2 * pseudo), rtol=1e-11)


@pytest.mark.parametrize("pseudo", [0, 2.5])
def test_zeros_beside_a_continuous_base(pseudo):
    family, x, posteriors = stepped("zero-gamma", sj.Prior(emissions=pseudo))
    zeros, rows = (x[:, 0] == 0) @ posteriors, posteriors.sum(axis=0)
    assert_allclose(family.zero, (zeros + pseudo) / (rows + 2 * pseudo), rtol=1e-11)


@pytest.mark.parametrize("pseudo", [0, 2.5])
def test_mixture_weights(pseudo):
    family, x, posteriors = stepped("mixed-poisson", sj.Prior(emissions=pseudo))
    old = CASES["mixed-poisson"].family
    joint = old.weights * np.exp(np.stack([reference.log_density(c, x) for c in old.components], 2))
    counts = np.einsum("nk,nkm->km", posteriors / joint.sum(axis=2), joint) + pseudo
    assert_allclose(family.weights, counts / counts.sum(axis=1, keepdims=True), rtol=1e-10)


def test_a_prior_by_column_reaches_only_its_column():
    model = sj.HMM(states=1, emissions={0: sj.Categorical(), 1: sj.Bernoulli()})
    x = np.array([[0, 0], [0, 0], [0, 0], [1, 1]])
    families = sj.fit(model, x, prior=sj.Prior(emissions={1: 2})).model.emissions
    assert_allclose(families[0].probabilities, [[0.75, 0.25]])
    assert_allclose(families[1].p, [3 / 8])


def test_a_zero_that_was_written_stays_and_is_no_parameter():
    model = sj.HMM(emissions=sj.Categorical([[0.5, 0.5, 0], [0.2, 0.3, 0.5]]))
    fit = sj.fit(model, simulated("categorical"), prior=1)
    assert fit.model.emissions.probabilities[0, 2] == 0
    assert fit.n_parameters == 3 + 3
