"""Regressions and autoregressions on real data, against published fits."""

import json

import pandas as pd
import pytest
from numpy.testing import assert_allclose

import sojourn as sj

# The formula, and the first row that is scored.
FEDFUNDS = {
    "const": ("fedfunds ~ 1", 0),
    "lag1": ("fedfunds ~ lag", 1),
    "lag1_exog_3state": ("fedfunds ~ lag + ogap + inf", 4),
    "lag1_exog_3state_best": ("fedfunds ~ lag + ogap + inf", 4),
}


@pytest.fixture(scope="module")
def references(shared_data):
    return json.loads((shared_data / "references.json").read_text())


@pytest.fixture(scope="module")
def fedfunds(shared_data):
    frame = pd.read_csv(shared_data / "fedfunds.csv")
    return frame.assign(lag=frame.fedfunds.shift())


@pytest.fixture(scope="module")
def gnp(shared_data):
    return pd.read_csv(shared_data / "hamilton_gnp.csv")


def published(given, emissions):
    return sj.HMM(initial="stationary", transitions=given["transition"], emissions=emissions)


def fitted(states, emissions, data, **options):
    return sj.fit(sj.HMM(states=states, initial="stationary", emissions=emissions), data, **options)


def maximum(case):
    figures = {figure["name"]: figure.get("value") for figure in case["figures"]}
    return figures.get("maximum loglik", case["loglik"])


@pytest.mark.parametrize("name", FEDFUNDS)
def test_fedfunds_is_scored_and_fitted(references, fedfunds, name):
    case, (formula, first) = references["fedfunds"][name], FEDFUNDS[name]
    given, data = case["params"], fedfunds[first:]
    model = published(given, sj.Regression(formula, sj.Gaussian(sd=given["sd"]), given["coef"]))
    assert model.log_likelihood(data) == pytest.approx(case["loglik"], abs=1e-8)
    fit = fitted(len(given["sd"]), sj.Regression(formula, sj.Gaussian(sd=sj.tied())), data)
    assert fit.log_likelihood == pytest.approx(maximum(case), abs=1e-5)


def test_fedfunds_probabilities(fedfunds):
    model = fitted(2, sj.Regression("fedfunds ~ 1", sj.Gaussian(sd=sj.tied())), fedfunds).model
    assert_allclose(model.filter(fedfunds)[0], fedfunds.ref_filtered1_const, atol=1e-5)
    assert_allclose(model.smooth(fedfunds)[0], fedfunds.ref_smoothed1_const, atol=1e-5)


def test_fedfunds_as_an_autoregression(references, fedfunds):
    fit = fitted(2, sj.AutoRegressive(1, sd=sj.tied()), fedfunds.fedfunds)
    assert fit.log_likelihood == pytest.approx(maximum(references["fedfunds"]["lag1"]), abs=1e-5)
    assert (fit.n_rows, fit.n_parameters) == (225, 7)


@pytest.mark.parametrize(("name", "shared"), [("ar4", sj.tied()), ("ar1_switching", None)])
def test_hamiltons_gnp_is_scored_and_fitted(references, gnp, name, shared):
    case = references["hamilton_gnp"][name]
    given, order = case["params"], len(case["params"]["ar"][0])
    model = published(given, sj.MeanAdjustedAR(order, given["mean"], given["ar"], given["sd"]))
    assert model.log_likelihood(gnp.growth) == pytest.approx(case["loglik"], abs=1e-8)
    fit = fitted(2, sj.MeanAdjustedAR(order, coefficients=shared, sd=sj.tied()), gnp.growth)
    assert fit.log_likelihood == pytest.approx(maximum(case), abs=1e-5)
    if name == "ar4":
        assert_allclose(fit.model.filter(gnp.growth)[1][4:], gnp.ref_filtered2_ar4[4:], atol=1e-5)
        assert_allclose(fit.model.smooth(gnp.growth)[1][4:], gnp.ref_smoothed2_ar4[4:], atol=1e-5)
