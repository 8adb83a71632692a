"""Real data and teaching examples, against published figures and other programs' answers.

The reference files count states and rows from 1.
"""

import json
from decimal import Decimal
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import sojourn as sj
from examples.rounded import RoundedNormal

pytestmark = pytest.mark.filterwarnings("error::sojourn.SojournWarning")


# Each takes a function from the name of a parameter to its values, or to None.
def poisson(get):
    return {"count": sj.Poisson(get("rate"))}


def normal(column, family=sj.Gaussian):
    return lambda get: {column: family(get("mean"), get("sd"))}


def symbols(column, alphabet):
    return lambda get: {column: sj.Categorical(get("emission"), alphabet)}


def speed_and_accuracy(get):
    return normal("rt")(get) | {"corr": sj.Bernoulli(get("p_corr"))}


def life_course(get):
    return {c: sj.Categorical(get(f"emission_{c}")) for c in ("married", "children", "left")}


BEST_OF_MANY = {
    "earthquakes/poisson1": poisson,
    "earthquakes/poisson2_free": poisson,
    "earthquakes/poisson2_stationary": poisson,
    "earthquakes/poisson3_free": poisson,
    "earthquakes/poisson3_stationary": poisson,
    "fetal_lamb/poisson2_free": poisson,
    "fetal_lamb/poisson2_stationary": poisson,
    "old_faithful/waiting_interval2_stationary": normal("waiting", RoundedNormal),
    "old_faithful/waiting_interval3_stationary": normal("waiting", RoundedNormal),
    "old_faithful/waiting_gaussian2_free": normal("waiting"),
    "old_faithful/waiting_gaussian3_free": normal("waiting"),
    "old_faithful/bivariate_full2_free": lambda get: {
        ("waiting", "duration"): sj.Gaussian(get("mean"), cov=get("cov"))
    },
    "old_faithful/long_bernoulli2_stationary": lambda get: {"long": sj.Bernoulli(get("p"))},
    "speed/rt_one_sequence": normal("rt"),
    "speed/rt_corr_three_series": speed_and_accuracy,
    "sp500_daily/gaussian2_free": normal("return_pct"),
    "lambda_phage/categorical2_free": symbols("base", "ACGT"),
}
EMISSIONS = BEST_OF_MANY | {
    "earthquakes/poisson2_em_trace": poisson,
    "earthquakes/poisson3_em_trace": poisson,
    "speed/rt_corr_three_series_fixed": speed_and_accuracy,
    "biofam/three_channel": life_course,
    "ice_cream/baum_welch": symbols("cones", [1, 2, 3]),
    "casino/true_model": symbols("roll", range(1, 7)),
    "umbrella/textbook": symbols("umbrella", [0, 1]),
}
BY = {"speed/rt_corr": "series", "biofam": "id", "umbrella": "sequence"}


class Reference(NamedTuple):
    """`model` has the reference's values, and `blank` has none."""

    frame: pd.DataFrame
    data: sj.Sequences
    model: sj.HMM
    blank: sj.HMM
    entry: dict

    def figure(self, name):
        return next(each["value"] for each in self.entry["figures"] if each["name"] == name)


@pytest.fixture(scope="module")
def references(shared_data):
    entries = json.loads((shared_data / "references.json").read_text())

    @cache
    def reference(name):
        file, key = name.split("/")
        frame, entry = pd.read_csv(shared_data / f"{file}.csv"), entries[file][key]
        by = next((column for start, column in BY.items() if name.startswith(start)), None)

        def model(get):
            return sj.HMM(
                states=len(entry["params"]["initial"]),
                initial="stationary" if "stationary" in key else get("initial"),
                transitions=get("transition"),
                emissions=EMISSIONS[name](get),
                end=get("stop"),
            )

        data = sj.Sequences(frame, by=by)
        return Reference(frame, data, model(entry["params"].get), model({}.get), entry)

    return reference


@pytest.fixture(scope="module")
def default_fit(references):
    return cache(lambda name: sj.fit(references(name).blank, references(name).data))


# These were printed from fits that stopped just short. The references' own optima give the second.
CORRECTED = {0.065961: 0.065959, 707.1216: 707.1215, 5.809: 5.8095}


def assert_as_printed(actual, printed):
    """Equal to as many decimals as each figure was printed with."""
    for value, figure in zip(np.ravel(actual), np.ravel(printed).tolist(), strict=True):
        figure = CORRECTED.get(figure, figure)
        assert round(value, -Decimal(repr(figure)).as_tuple().exponent) == figure


@pytest.mark.parametrize("name", EMISSIONS)
def test_the_likelihood_at_the_given_values(references, name):
    given = references(name)
    assert_allclose(given.model.log_likelihood(given.data), given.entry["loglik"], 0, 1e-7)


@pytest.mark.parametrize("name", BEST_OF_MANY)
def test_a_default_fit_reaches_the_best_of_many_starts(references, default_fit, name):
    entry, fit = references(name).entry, default_fit(name)
    assert fit.log_likelihood > entry["loglik"] - 1e-5
    assert fit.converged
    assert fit.collapsed_states == fit.empty_states == ()
    if "n_free" in entry:
        assert fit.n_parameters == entry["n_free"]


@pytest.mark.parametrize(
    "name",
    [
        "old_faithful/waiting_gaussian2_free",
        "old_faithful/waiting_gaussian3_free",
        "old_faithful/bivariate_full2_free",
        "sp500_daily/gaussian2_free",
        "lambda_phage/categorical2_free",
        "casino/true_model",
    ],
)
def test_the_probability_of_the_best_path(references, name):
    given = references(name)
    best = given.figure("Viterbi path log-probability")
    assert_allclose(given.model.viterbi(given.data).log_probability, best, 0, 1e-7)


@pytest.mark.parametrize(
    ("name", "column"),
    [
        ("earthquakes/poisson3_stationary", "ref_viterbi_poisson3_stationary"),
        ("speed/rt_corr_three_series", "ref_viterbi_rt_corr_three_series"),
        ("casino/true_model", "ref_viterbi"),
    ],
)
def test_the_best_path(references, name, column):
    given = references(name)
    assert_array_equal(given.model.viterbi(given.data).states + 1, given.frame[column])


@pytest.mark.parametrize(
    ("name", "figure"),
    [(name, "-loglik, AIC, BIC") for name in BEST_OF_MANY if "quakes" in name and "_" in name]
    + [(name, "AIC, BIC") for name in BEST_OF_MANY if "interval" in name]
    + [("speed/rt_one_sequence", "AIC, BIC (7 free parameters)")],
)
def test_published_information_criteria(references, default_fit, name, figure):
    fit = default_fit(name)
    assert_as_printed([fit.aic, fit.bic], references(name).figure(figure)[-2:])


@pytest.mark.parametrize("start", ["free", "stationary"])
def test_earthquakes_published_estimates(references, default_fit, start):
    two, three = f"earthquakes/poisson2_{start}", f"earthquakes/poisson3_{start}"
    model = default_fit(two).model
    moves, rates = model.transitions[[0, 1], [1, 0]], model.emissions["count"].rate
    printed = references(two).figure("g12, g21, rate1, rate2, initial1")
    assert_as_printed([*moves, *rates, model.initial[0]], printed)
    model = default_fit(three).model
    assert_as_printed(model.emissions["count"].rate, references(three).figure("rate"))
    assert_as_printed(model.transitions, references(three).figure("transition"))


@pytest.mark.parametrize("states", [2, 3])
def test_earthquakes_marginal_moments(references, states):
    given, counts = references(f"earthquakes/poisson{states}_stationary"), np.arange(150)
    shares = given.model.observation_distribution(0, at=counts)
    moments = shares @ counts, shares @ (counts - shares @ counts) ** 2
    assert_as_printed(moments, given.figure("marginal mean, variance"))


def test_earthquakes_smoothed_and_predicted_states(references):
    given = references("earthquakes/poisson3_stationary")
    smoothed, path = given.model.smooth(given.data), given.model.viterbi(given.data)
    assert_allclose(smoothed, given.frame.filter(like="ref_smoothed"), 0, 1e-10)
    differing = given.frame.year[smoothed.idxmax(axis=1) != path.states]
    assert differing.tolist() == given.figure("years where local and Viterbi decoding differ")

    belief = given.model.belief()
    for count in given.frame["count"]:
        belief = belief.update(count)
    assert_as_printed(
        [belief.elapse(years).probabilities for years in (1, 2, 3, 10, 20, 30)],
        given.figure("state probabilities for 2007, 2008, 2009, 2016, 2026, 2036"),
    )


@pytest.mark.parametrize("states", [2, 3])
def test_earthquakes_published_em_trace(references, states):
    given = references(f"earthquakes/poisson{states}_em_trace")
    fits = [sj.fit(given.model, given.data, "em", max_iter=n, tol=0) for n in (1, 2, 30)]
    scores, rates = -fits[2].history[[0, 1, 2, 30]], [f.model.emissions["count"].rate for f in fits]
    assert_as_printed(scores, given.figure("-loglik after 0, 1, 2, 30 iterations"))
    assert_as_printed(rates[:2], given.figure("rates after 1, 2 iterations"))


def test_fetal_lamb_published_estimates(references, default_fit):
    name = "fetal_lamb/poisson2_stationary"
    model = default_fit(name).model
    estimates = [*model.emissions["count"].rate, *model.transitions[[0, 1], [1, 0]]]
    # They are printed to eight decimals. Stopping at a gain of 1e-8 settles about four digits.
    assert_allclose(estimates, references(name).figure("rate1, rate2, g12, g21"), rtol=1e-4)


def test_old_faithful_published_estimates(references, default_fit):
    name = "old_faithful/waiting_interval3_stationary"
    given, model = references(name), default_fit(name).model
    family = model.emissions["waiting"]
    assert_as_printed([family.mean, family.sd], given.figure("mean, sd"))
    assert_as_printed(model.transitions, given.figure("transition"))


@pytest.mark.parametrize("steps", range(11))
def test_ice_cream_values_after_each_iteration(references, steps):
    given = references("ice_cream/baum_welch")
    fit = sj.fit(given.model, given.data, "em", max_iter=steps, tol=0)
    scores = given.figure("loglik after 0..10 iterations (log of the sheet's total probability)")
    model, sheet = fit.model, given.figure("parameters after 0..10 iterations")[steps]
    assert_allclose(fit.history, scores[: steps + 1], rtol=1e-12)
    assert_allclose(model.initial, sheet["initial"], rtol=1e-9)
    assert_allclose(model.transitions, sheet["transition"], rtol=1e-9)
    assert_allclose(model.end, sheet["stop"], rtol=1e-9)
    assert_allclose(model.emissions["cones"].probabilities, sheet["emission"], rtol=1e-9)
    if steps in (0, 10):
        assert_allclose(model.smooth(given.data)[1], given.frame[f"ref_p_hot_iter{steps}"], 0, 1e-9)


def test_umbrella(references):
    given = references("umbrella/textbook")
    rain, path = given.model.smooth(given.data)[0], given.model.viterbi(given.data).states
    for number, rows in given.frame.groupby("sequence").groups.items():
        assert_as_printed(rain[rows], given.figure(f"sequence {number}: smoothed P(rain)"))
        assert_array_equal(path[rows] + 1, given.figure(f"sequence {number}: Viterbi"))


def test_a_default_fit_finds_the_seven_segments_of_lambda_phage(shared_data, references):
    bases = pd.read_csv(shared_data / "lambda_phage.csv").base
    fit = sj.fit(sj.HMM(states=2, emissions=sj.Categorical()), bases)
    segments = fit.model.viterbi(bases).segments()

    given = references("lambda_phage/categorical2_free")
    starts = given.figure("first row of each new Viterbi segment (path starts in state 1)")
    assert [segment.start + 1 for segment in segments] == [1, *starts]
