"""States that shrink onto tied values are flagged, and those that are merely narrow are exact."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import sojourn as sj
from tests.emissions import reference
from tests.emissions.catalogue import CASES, GENERATIVE, Gumbel, blank, each, hmm

FORMS = ["full", "diagonal", "spherical", "tied"]
WITH_SPREAD = [
    *(sj.Gaussian(), sj.StudentT(), sj.LogNormal(), sj.Gamma(), sj.Weibull(), sj.Beta()),
    *(sj.VonMises(), Gumbel(), sj.ZeroInflated(sj.Gamma())),
]

# A fit that warns where none is expected fails.
strict = pytest.mark.filterwarnings("error::sojourn.SojournWarning")


def noise(*shape):
    return np.random.default_rng(0).standard_normal(shape)


def fitted(family, x, states=1):
    return sj.fit(sj.HMM(states=states, emissions=family), x)


@pytest.mark.parametrize("x", [1e9 + np.array([-1, 0, 1]), np.float32([9999, 10000, 10001])])
@pytest.mark.parametrize("family", [sj.Gaussian(), sj.Gaussian(0.0, 1.0)], ids=["blank", "far"])
@strict
def test_a_large_offset_costs_no_digits(family, x):
    assert fitted(family, x).model.emissions.cov.item() == pytest.approx(2 / 3, rel=1e-9)


@pytest.mark.parametrize("covariance", FORMS)
@pytest.mark.parametrize("width", [1, 2])
@strict
def test_narrow_gaussian_states_are_not_biased(covariance, width):
    z = noise(2, 100, width)
    z = (z - z.mean(axis=1, keepdims=True)) / z.std(axis=1, keepdims=True)
    fit = fitted(sj.Gaussian(covariance=covariance), np.vstack([z[0], z[1] + 1e6]), 2)
    assert_allclose(fit.model.emissions.sd, 1, rtol=1e-6)


@pytest.mark.parametrize("family", [sj.StudentT(), Gumbel()], ids=repr)
@strict
def test_other_narrow_states_are_not_biased(family):
    z = np.random.default_rng(0).gumbel(size=200)
    scale = fitted(family, z).model.emissions.scale.item()
    assert_allclose(fitted(family, np.r_[z, z + 1e6], 2).model.emissions.scale, scale, rtol=1e-3)


@pytest.mark.parametrize("family", [sj.Gamma(), sj.LogNormal(), sj.Weibull()], ids=repr)
@pytest.mark.parametrize("level", [1e-3, 1, 1e3, 1e9])
@strict
def test_positive_states_may_be_a_thousandth_as_wide_as_their_mean(family, level):
    x = level * (1 + 1e-3 * noise(200))
    fit = fitted(family, x)
    law = reference.Law(fit.model.emissions)
    assert law.law.std(*law.arguments).item() == pytest.approx(x.std(), rel=0.35)
    assert fit.log_likelihood == pytest.approx(law.logpdf(x).sum(), abs=1e-4)


@pytest.mark.parametrize("family", WITH_SPREAD, ids=repr)
def test_a_state_on_one_value_is_flagged(family):
    x = np.r_[np.full(30, 0.25), np.round(0.7 + 0.05 * noise(60), 2)]
    data = sj.Sequences(x, labels=[0] * 30 + [1] * 60)
    with pytest.warns(sj.SojournWarning, match="State 0 has collapsed"):
        fit = fitted(family, data, 2)
    assert fit.collapsed_states == (0,)
    assert fit.model.log_likelihood(data) == pytest.approx(fit.log_likelihood)


def test_an_exponential_state_on_zeros_is_flagged():
    data = sj.Sequences([0, 0, 0, 0, 1, 3, 2, 7], labels=[0] * 4 + [1] * 4)
    with pytest.warns(sj.SojournWarning, match="State 0 has collapsed"):
        assert np.isfinite(fitted(sj.Exponential(), data, 2).log_likelihood)


@pytest.mark.parametrize("family", [sj.Gaussian(sd=sj.fixed(1e-3)), Gumbel(scale=sj.fixed(1e-3))])
@strict
def test_a_narrow_spread_that_was_fixed_is_no_collapse(family):
    fit = fitted(family, [1, 1, 1, 5, 5, 5], 2)
    assert not fit.collapsed_states
    assert fit.model.viterbi([1, 5]).states.tolist() == [0, 1]


@pytest.mark.parametrize("family", WITH_SPREAD, ids=repr)
def test_constant_data_gives_a_valid_model_and_says_so(family):
    with pytest.warns(sj.SojournWarning, match="Column 0 is constant"):
        fit = fitted(family, np.full(20, 0.25))
    assert fit.model.log_likelihood([0.25] * 20) == pytest.approx(fit.log_likelihood)


@pytest.mark.parametrize(
    ("other", "message"),
    [(lambda a: a, "Columns 'a', 'b' are identical"), (lambda a: 0 * a + 3, "'b' is constant")],
)
@pytest.mark.parametrize("covariance", ["full", "tied"])
def test_degenerate_columns_are_named_alike_at_any_scale(other, message, covariance):
    a, scores = noise(80) + np.repeat([0, 8], 40), []
    for unit in (1e-8, 1, 1e8):
        frame = unit * pd.DataFrame({"a": a, "b": other(a), "c": noise(160)[80:]})
        with pytest.warns(sj.SojournWarning, match=message):
            fit = fitted(sj.Gaussian(covariance=covariance), frame, 2)
        assert list(fit.model.viterbi(frame).states) == [0] * 40 + [1] * 40
        scores.append(fit.model.log_likelihood(frame) + frame.size * np.log(unit))
    assert_allclose(scores, scores[0], atol=1e-3)


@strict
def test_a_constant_column_does_not_make_a_spherical_state_collapse():
    x = np.column_stack([noise(50), np.ones(50)])
    fit = fitted(sj.Gaussian(covariance="spherical"), x)
    assert_allclose(fit.model.emissions.sd, np.sqrt(x.var(axis=0).mean()))


@each(GENERATIVE)
@pytest.mark.filterwarnings("ignore::sojourn.SojournWarning")
@pytest.mark.parametrize("rows", [1, 4])
def test_far_too_little_data_still_gives_a_valid_model(name, rows, tmp_path):
    x = hmm(CASES[name].family).sample(rows, seed=0).observations.reshape(rows, -1)
    model = sj.HMM(states=2, emissions=blank(CASES[name].family))
    fit = sj.fit(model, x, restarts=2, max_iter=30)
    fit.model.save(tmp_path / "model.json")
    score = sj.load(tmp_path / "model.json").log_likelihood(x)
    assert np.isfinite(score) and score == pytest.approx(fit.log_likelihood, abs=1e-4)


@pytest.mark.parametrize(
    ("family", "limit"),
    [
        (sj.NegativeBinomial(), lambda x: stats.poisson.logpmf(x, x.mean())),
        (sj.StudentT(), lambda x: stats.norm.logpdf(x, x.mean(), x.std())),
        (sj.StudentT(df=sj.tied()), lambda x: stats.norm.logpdf(x, x.mean(), x.std())),
        (sj.ZeroInflated(sj.Poisson()), lambda x: stats.poisson.logpmf(x, x.mean())),
    ],
)
@strict
def test_an_optimum_at_the_limit_of_a_family_is_reached(family, limit):
    x = np.tile([2, 3, 4, 5], 25)
    fit = fitted(family, x)
    assert fit.converged
    assert fit.log_likelihood == pytest.approx(limit(x).sum(), abs=1e-3)


@strict
def test_columns_are_not_dependent_just_because_few_complete_rows_are_neighbours():
    x = noise(200, 3)
    x[3::2] = np.nan
    complete = x[~np.isnan(x[:, 0])]
    assert_allclose(fitted(sj.Gaussian(), x).model.emissions.cov[0], np.cov(complete.T, ddof=0))
