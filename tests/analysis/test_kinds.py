"""Errors, the bootstrap and selection, for every kind of transition and for regressions."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import sojourn as sj
from tests.emissions.catalogue import each, hmm
from tests.transitions import kinds

APART = {"y": sj.Gaussian(sj.fixed([-4.0, 0, 4]), sj.fixed(1.0))}
LAGS = [[0.5], [-0.3]]
LINEAR = {
    "regression": sj.Regression("y ~ dose", sj.Gaussian(sd=1), [[0, 1], [4, 1]], shared="dose"),
    "counts": {"y": sj.Regression("~ dose", sj.Poisson(), [[0, 0.5], [2.5, -0.2]])},
    "lags": {"y": sj.AutoRegressive(1, [0, 5], LAGS, 1)},
    "mean-adjusted": {"y": sj.MeanAdjustedAR(1, [0, 5], LAGS, 1)},
}
#: For each: one label, and the same value as a function of the model.
VALUES = {
    "sparse": ("transitions[2, 1]", lambda m: m.transitions[2, 1]),
    "per row": ("y.mean[1]", lambda m: m.emissions["y"].mean[1]),
    "logit": ("transition coefficients[0, 1, dose]", lambda m: m.transitions.coefficients[0, 1, 1]),
    "logit with zeros": (
        "transition coefficients[0, 2, dose]",
        lambda m: m.transitions.coefficients[0, 2, 1],
    ),
    "logit start": ("initial coefficients[1, Intercept]", lambda m: m.initial.coefficients[1, 0]),
    "table of stays": ("durations[0, 3]", lambda m: m.transitions.durations[0, 2]),
    "Poisson stays": ("duration rate[1]", lambda m: m.transitions.durations.rate[1]),
    "negative binomial stays": ("duration mean[1]", lambda m: m.transitions.durations.mean[1]),
    "stays with a cut": ("duration rate[1]", lambda m: m.transitions.durations.rate[1]),
    "rates": ("rates[1, 2]", lambda m: m.transitions.rates[1, 2]),
    "rates with covariates": ("effects[0, 1, dose]", lambda m: m.transitions.effects[0, 1, 0]),
    "regression": ("shared_coefficients[0, dose]", lambda m: m.emissions.coefficients[0, 1]),
    "counts": ("y.coefficients[1, dose]", lambda m: m.emissions["y"].coefficients[1, 1]),
    "lags": ("y.coefficients[0, lag 1]", lambda m: m.emissions["y"].coefficients[0, 0]),
    "mean-adjusted": ("y.mean[1]", lambda m: m.emissions["y"].mean[1]),
}


@cache
def problem(name):
    """A model, and data from it in which a tenth of the values are missing.

    Gaps bias an autoregression, so its refits would not centre on the fit. It has none.
    """
    rng, lengths = np.random.default_rng(0), [12] * 150 if name == "logit start" else [150] * 4
    if name == "per row":
        matrices, lengths = rng.dirichlet(np.ones(3), (900, 3)), [900]
        family = {"y": sj.Gaussian([-4, 0, 4], 1)}
        model = sj.HMM(initial=kinds.INITIAL, transitions=matrices, emissions=family)
    elif name in LINEAR:
        model = hmm(LINEAR[name])
    else:
        model = sj.HMM(**{"initial": kinds.INITIAL} | kinds.KINDS[name][0], emissions=APART)
    rows = kinds.frame(lengths)
    drawn = [
        model.sample(len(own), rng, covariates=own, times=own.t).observations
        for _, own in rows.groupby("id")
    ]
    share = 0.0 if model.emissions.memory else 0.1
    y = pd.DataFrame(np.concatenate(drawn)).iloc[:, 0].mask(rng.random(len(rows)) < share)
    dose = rows.dose.mask(y.isna() & (name in LINEAR))
    return model, kinds.sequences(rows.assign(y=y, dose=dose))


@each(VALUES)
def test_the_information_the_delta_method_and_the_bootstrap_agree(name):
    """An error from n refits is itself uncertain by 1 / √(2n), and may be off by three of those."""
    refits = 8 if "stays" in name or "rates" in name else 30
    fit, (label, function) = sj.fit(*problem(name)), VALUES[name]
    summary, derived = fit.summary(), fit.derived(function).iloc[0]
    assert "not identified" not in set(summary.status)
    own = summary.loc[label]
    assert_allclose([own.estimate, own.se], [derived.estimate, derived.se], rtol=1e-4)
    bootstrap = fit.bootstrap(refits)
    assert bootstrap.summary().se[label] == pytest.approx(own.se, rel=3 / np.sqrt(2 * refits))
    mean = np.mean([function(model) for model in bootstrap.models])
    assert mean == pytest.approx(own.estimate, abs=3.5 * own.se / np.sqrt(refits))


@each(["logit", "rates with covariates", "Poisson stays"])
def test_padding_is_not_reported(name):
    labels = sj.fit(*problem(name)).summary().index
    assert not labels.str.contains(r"\[0, 0|effects\[0, 2").any()


def test_a_small_probability_is_not_taken_for_a_ridge():
    model = kinds.model("Poisson stays")
    summary = sj.fit(model, model.sample(600, seed=0).observations).summary()
    assert 0 < summary.estimate["jumps[2, 1]"] < 0.01
    assert "not identified" not in set(summary.status)


def test_exact_times_have_errors_but_no_bootstrap():
    times = np.random.default_rng(0).exponential(2.0, 50)
    rows = np.tile(["well", "dead"], 50)
    data = sj.Sequences(rows, lengths=[2] * 50, time=np.column_stack([0 * times, times]).ravel())
    fit = sj.fit(sj.MarkovChain(["well", "dead"], [1, 0], sj.ContinuousTime(exact="dead")), data)
    own = fit.summary().loc["rates[well, dead]"]
    assert_allclose([own.estimate, own.se], np.array([1, 50**-0.5]) / times.mean(), rtol=1e-4)
    with pytest.raises(sj.SojournError, match="`exact`"):
        fit.bootstrap(5)


BLANK = {
    "logit": {"transitions": sj.Logit("~ dose")},
    "logit start": {"initial": sj.Logit("~ dose")},
    "Poisson stays": {"transitions": sj.SemiMarkov(sj.Poisson())},
    "rates": {"transitions": sj.ContinuousTime()},
    "regression": {"emissions": sj.Regression("y ~ dose")},
    "lags": {"emissions": {"y": sj.AutoRegressive(1)}},
    "mean-adjusted": {"emissions": {"y": sj.MeanAdjustedAR(1)}},
}


@each(BLANK)
def test_selection(name):
    (truth, data), model = (
        problem(name),
        sj.HMM(**{"emissions": {"y": sj.Gaussian()}} | BLANK[name]),
    )
    states = len(truth.states)
    selection = sj.select(model, data, [states - 1, states], "held_out", restarts=3)
    assert len(selection.best.model.states) == states
    assert selection.table.bic.idxmin() == selection.table.icl.idxmin() == states


@each(VALUES)
def test_a_variational_fit_is_refused_by_name(name):
    model, data = problem(name)
    with pytest.raises(sj.SojournError, match=r"cannot fit (a )?[A-Z]\w+.*Leave"):
        sj.fit(model, data, method="variational")
