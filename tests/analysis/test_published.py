"""Models with covariates and lags on real data, from default starts, against others' figures."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import sojourn as sj

pytestmark = pytest.mark.filterwarnings("error::sojourn.SojournWarning")


@pytest.fixture(scope="module")
def case(shared_data):
    entries = json.loads((shared_data / "references.json").read_text())
    return lambda file, key: (pd.read_csv(shared_data / f"{file}.csv"), entries[file][key])


def figure(entry, start):
    return next(each["value"] for each in entry["figures"] if each["name"].startswith(start))


@pytest.mark.parametrize("arrangement", ["one_sequence", "three_series"])
def test_speed(case, arrangement):
    """There, the earlier row's pay-off drives a move."""
    frame, entry = case("speed", f"rt_corr_pacc_{arrangement}")
    families = {"rt": sj.Gaussian(), "corr": sj.Bernoulli()}
    model = sj.HMM(states=2, transitions=sj.Logit("~ earlier"), emissions=families)
    by = "series" if arrangement == "three_series" else None
    fit = sj.fit(model, sj.Sequences(frame.assign(earlier=frame.Pacc.shift()), by=by))
    assert fit.log_likelihood == pytest.approx(entry["loglik"], abs=1e-5)


def test_elk(case):
    frame, entry = case("elk", "2state")
    families = {"step": sj.ZeroInflated(sj.Gamma()), "angle": sj.VonMises()}
    model = sj.HMM(states=2, transitions=sj.Logit("~ dist_water_z"), emissions=families)
    fit = sj.fit(model, sj.Sequences(frame, by="id"))
    assert fit.log_likelihood == pytest.approx(entry["loglik"], abs=1e-5)
    assert fit.n_parameters == entry["n_free"]
    summary = fit.summary()
    labels = [
        f"transition coefficients[{move}, {term}]"
        for term in ("Intercept", "dist_water_z")
        for move in ("0, 1", "1, 0")
    ]
    assert_allclose(summary.se[labels], figure(entry, "standard errors"), rtol=1e-3)
    assert summary.status["step.zero[1]"] == "on the boundary"


def assert_published_errors(family, data, entry, labels):
    model = sj.HMM(states=2, initial="stationary", emissions=family)
    se, published = sj.fit(model, data, tol=1e-12).summary().se, figure(entry, "standard errors")
    assert_allclose(se[labels], list(published.values()), rtol=1e-4)


def test_fedfunds_with_a_lag(case):
    """The published regimes are in the order of their slopes."""
    frame, entry = case("fedfunds", "lag1")
    labels = ["transitions[0, 0]", "transitions[1, 0]", "intercept[0]", "intercept[1]"]
    labels += ["coefficients[0, lag 1]", "coefficients[1, lag 1]"]
    assert_published_errors(sj.AutoRegressive(1, sd=sj.tied()), frame.fedfunds, entry, labels)


def test_hamiltons_gnp(case):
    frame, entry = case("hamilton_gnp", "ar4")
    labels = ["transitions[0, 0]", "transitions[1, 0]", "mean[0]", "mean[1]"]
    labels += [f"coefficients[0, lag {lag}]" for lag in (1, 2, 3, 4)]
    family = sj.MeanAdjustedAR(4, coefficients=sj.tied(), sd=sj.tied())
    assert_published_errors(family, frame.growth, entry, labels)


@pytest.mark.parametrize("states", [2, 3])
def test_earthquakes(case, states):
    frame, entry = case("earthquakes", f"poisson{states}_stationary")
    blank = sj.HMM(states=states, initial="stationary", emissions=sj.Poisson())
    model = sj.fit(blank, frame["count"], tol=1e-12).model
    mean, variance, autocorrelation = model.moments(8)
    assert np.round([mean, variance], 3).tolist() == figure(entry, "marginal mean, variance")
    assert autocorrelation.round(3).tolist() == figure(entry, "model autocorrelation")
    if states == 3:
        forecast, years = model.forecast(frame["count"], 30), [0, 1, 2, 9, 19, 29]
        chances = forecast.density(range(46))[years]
        assert forecast.probabilities[years].round(3).tolist() == figure(entry, "state probab")
        assert_allclose(forecast.mean[years], figure(entry, "forecast mean"), rtol=1e-6)
        assert_allclose(chances[0], figure(entry, "forecast pmf"), atol=1e-6)
        assert chances.argmax(axis=1).tolist() == figure(entry, "forecast mode")
