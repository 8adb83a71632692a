"""The compiled terms at the edges of their ranges, and in every layout of the lanes."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

import sojourn as sj
from sojourn.engine import schedule
from tests.emissions import reference
from tests.emissions.catalogue import Gumbel, hmm

STATES = 6
EXTREMES = [5e-324, 3e-310, 1e-300, 1e-17, 1e-9, 0.3, 0.5, 1 - 2.0**-53]


@pytest.fixture(params=["pieces", "states"])
def layout(request, monkeypatch):
    if request.param == "states":
        monkeypatch.setattr(schedule, "suits_lanes", lambda job: False)
        monkeypatch.setattr(schedule, "_PLAN_COST", 0)


def forgetful(family):
    """Its rows are independent, so a row's posterior follows from its own densities."""
    even = np.full((STATES, STATES), 1 / STATES)
    return sj.HMM(initial=even[0], transitions=even, emissions=family)


def agrees(model, data, densities):
    total = special.logsumexp(densities, axis=1, b=1 / STATES).sum()
    assert model.log_likelihood(data) == pytest.approx(total, rel=1e-12)
    assert_allclose(model.smooth(data), special.softmax(densities, axis=1), atol=1e-9)
    best = (densities.max(axis=1) - np.log(STATES)).sum()
    assert model.viterbi(data).log_probability == pytest.approx(best, rel=1e-12)


def test_features_of_the_smallest_and_largest_values():
    x, shapes = np.array(EXTREMES)[:, None], np.linspace(0.5, 3, STATES)
    gamma = (shapes - 1) * np.log(x) - x - special.gammaln(shapes)
    agrees(forgetful(sj.Gamma(shapes, np.sqrt(shapes))), x, gamma)
    agrees(forgetful(sj.Beta(shapes, 2.5)), x, stats.beta.logpdf(x, shapes, 2.5))
    x = np.vstack([x, [0.0], [-0.0]])
    agrees(forgetful(sj.Exponential(shapes)), x, np.log(shapes) - shapes * x)


def test_a_beta_keeps_the_digits_of_tiny_proportions():
    x, b = np.array([[3e-13], [1e-12]]), np.linspace(1, 2, STATES) * 1e12
    agrees(forgetful(sj.Beta(1, b)), x, np.log(b) + (b - 1) * np.log1p(-x))


LINKS = {
    "poisson": (sj.Poisson(), [0, 1, 7, 1023, 1024, 5000], [-1, 0.5, np.inf]),
    "logistic": (sj.Bernoulli(), [0, 1], [-1, 0.5, 2]),
    "gamma": (sj.Gamma(), [3e-310, 0.2, 4, 900], [-1, 0, np.inf]),
}


@pytest.mark.parametrize("link", LINKS)
def test_linked_regressions(link, layout):
    (family, values, bad), rng = LINKS[link], np.random.default_rng(0)
    lines, shape = rng.normal(size=(STATES, 2)), np.linspace(1, 4, STATES)
    y, x = rng.choice(values, (90, 1)), rng.normal(0, 60 if link == "logistic" else 2, (90, 1))
    linear = lines[:, 0] + x * lines[:, 1]
    if link == "poisson":
        densities = stats.poisson.logpmf(y, np.exp(linear))
    elif link == "logistic":
        densities = special.log_expit(np.where(y, linear, -linear))
    else:
        rate = shape / np.exp(linear)
        densities = shape * np.log(rate) + (shape - 1) * np.log(y) - rate * y
        densities -= special.gammaln(shape)
    data = np.hstack([y, x])
    data[::7, 0], densities[::7] = np.nan, 0.0
    given = {"shape": shape} if link == "gamma" else {}
    model = forgetful(sj.Regression("y ~ x", family, lines, **given))
    agrees(model, data, densities)
    for data[40, 0] in bad:
        for verb in (model.log_likelihood, model.viterbi, model.filter):
            with pytest.raises(sj.SojournError, match=r"in row 40.* must be"):
                verb(data)


def test_mixtures_whose_components_lie_far_apart(layout):
    means = np.arange(STATES) * 60.0
    components = [sj.Gaussian(means + offset, 1) for offset in (0, 2, 1000)]
    weights = np.tile([[0.5, 0.3, 0.2], [0, 1, 0]], (STATES // 2, 1))
    family = sj.Mixture(components, weights=weights)
    x = np.random.default_rng(0).uniform(-100, 1500, (200, 1))
    densities = reference.log_density(family, x)
    agrees(forgetful(family), x, densities)
    # With no moves, the state that wins in the end has underflowed on the way.
    still = sj.HMM(
        initial=np.full(STATES, 1 / STATES), transitions=np.eye(STATES), emissions=family
    )
    total = special.logsumexp(densities.sum(axis=0), b=1 / STATES)
    assert still.log_likelihood(x) == pytest.approx(total, rel=1e-12)


def test_many_correlated_columns_with_gaps(layout):
    rng, width, rows = np.random.default_rng(0), 19, 400
    roots, units = rng.normal(size=(STATES, width, 40)), 10.0 ** rng.uniform(-2, 2, width)
    mean, cov = rng.normal(size=(STATES, width)) * units, roots @ roots.mT * np.outer(units, units)
    model = forgetful(sj.Gaussian(mean, cov=cov))
    x = model.sample(rows, seed=0).observations
    x[:150][rng.random((150, width)) < 0.3], x[150:220, ::3] = np.nan, np.nan
    densities = reference.log_density(model.emissions, x)
    agrees(model, x, densities)

    weights = special.softmax(densities, axis=1)[:, 0]
    filled, doubt = x.copy(), np.zeros((width, width))
    for row, weight in zip(filled, weights, strict=True):
        seen, unseen = row == row, row != row
        slopes = np.linalg.solve(cov[0][seen][:, seen], cov[0][seen][:, unseen]).T
        row[unseen] = mean[0, unseen] + slopes @ (row[seen] - mean[0, seen])
        left = cov[0][unseen][:, unseen] - slopes @ cov[0][seen][:, unseen]
        doubt[np.ix_(unseen, unseen)] += weight * left
    learnt = sj.fit(model, x, "em", max_iter=1, tol=0).model.emissions
    assert_allclose(learnt.mean[0], np.average(filled, axis=0, weights=weights), rtol=1e-8)
    expected = np.cov(filled.T, aweights=weights, bias=True) + doubt / weights.sum()
    assert_allclose(learnt.cov[0], expected, rtol=1e-8)


def test_a_gap_in_one_of_two_columns_that_nearly_agree():
    close = 1 - 1e-12
    cov = [[1, close, 0.5], [close, 1, 0.5], [0.5, 0.5, 1]]
    family = sj.Gaussian(np.arange(STATES)[:, None] * np.ones(3), cov=[cov] * STATES)
    x = np.array([[np.nan, 1.5, 2], [0.3, np.nan, -1]])
    agrees(forgetful(family), x, reference.log_density(family, x))


def test_a_family_in_numpy_over_many_stretches():
    model = hmm(Gumbel([0, 7], [1, 1.5]))
    x = model.sample(40_000, seed=0).observations.reshape(-1, 8, 1)
    x[::5, 3] = np.nan
    total, posteriors = reference.forward_backward(model, x)
    assert model.log_likelihood(x) == pytest.approx(total, rel=1e-12)
    assert_allclose(np.reshape(model.smooth(x), (-1, 2)), posteriors, atol=1e-10)
    learnt = sj.fit(sj.HMM(states=1, emissions=Gumbel()), x).model.emissions
    assert_allclose([*learnt.mode, *learnt.scale], stats.gumbel_r.fit(x[x == x]), rtol=1e-4)
