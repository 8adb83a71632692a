"""Forecasts, residuals and moments, against sums over paths, SciPy and long simulations."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats

import sojourn as sj
from tests.emissions import reference
from tests.emissions.catalogue import CASES, GENERATIVE, TRANSITIONS, each, hmm, simulated
from tests.transitions import kinds

LEVELS = np.array([0.05, 0.5, 0.9])
GOING_ON = [kind for kind in kinds.KINDS if kind not in ("per row", "exact death")]


def ahead(kind, rows, seen):
    """P(state at each row | the first `seen` rows), by a sum over every path."""
    paths = np.array(list(product(range(3), repeat=len(rows))))
    joint = stats.norm.pdf(rows.y[:seen].to_numpy(), kinds.MEANS[paths[:, :seen]]).prod(axis=1)
    joint = joint * list(map(kinds.KINDS[kind][1](rows), paths.tolist()))
    return np.array([np.bincount(visited, joint, 3) for visited in paths.T]) / joint.sum()


@pytest.mark.parametrize("kind", GOING_ON)
def test_every_kind_of_transition(kind):
    model, rows = kinds.model(kind), kinds.frame([5])
    times = rows.t[3:] if "rates" in kind else None
    forecast = model.forecast(kinds.sequences(rows[:3]), 2, rows[3:], times)
    shares = ahead(kind, rows, 3)[3:]
    assert not forecast.simulated
    assert_allclose(forecast.probabilities, shares, atol=1e-12)
    assert_allclose(forecast.mean, shares @ kinds.MEANS, atol=1e-12)
    assert_allclose(forecast.density(0.3), shares @ stats.norm.pdf(0.3, kinds.MEANS))
    below = stats.norm.cdf(forecast.quantiles(0.2)[:, None], kinds.MEANS)
    assert_allclose((below * shares).sum(axis=1), 0.2)


@pytest.mark.parametrize("kind", [*GOING_ON, "per row"])
def test_residuals_rank_each_row_given_those_before_it(kind):
    rows = kinds.frame([4, 3])
    expected = [
        ahead(kind, own[: t + 1], t)[t] @ stats.norm.cdf(own.y.iloc[t], kinds.MEANS)
        for _, own in rows.groupby("id")
        for t in range(len(own))
    ]
    found = kinds.model(kind).residuals(kinds.sequences(rows))
    assert found.index.equals(rows.index)
    assert_allclose(special.ndtr(found), expected)


@each(GENERATIVE)
def test_every_family(name):
    model, x = hmm(CASES[name].family), simulated(name)[0]
    forecast, width = model.forecast(x, 2), x.shape[1]
    shares = model.filter(x)[-1] @ TRANSITIONS
    chance = model.log_likelihood(np.vstack([x, x[:1]]), per="step")[-1]
    assert_allclose(forecast.density(x[:1])[0], np.exp(chance))
    assert forecast.simulated == name.startswith("user")
    assert repr(forecast).startswith("Forecast of 2 steps")

    found, slack = forecast.quantiles(LEVELS)[0].reshape(3, width), forecast.simulated * 0.015
    low, high = (shares @ reference.cumulative(model.emissions, found + d) for d in (-1e-7, 1e-7))
    assert ((low - slack < LEVELS[:, None]) & (high + slack >= LEVELS[:, None])).all()

    rng = np.random.default_rng(0)
    drawn = model.emissions.sample(rng.choice(2, 40_000, p=shares), rng).astype(float)
    if name == "von-mises":
        assert forecast.mean[0] == pytest.approx(stats.circmean(drawn, np.pi, -np.pi), abs=0.05)
    else:
        error = drawn.std(axis=0) / 200 * (1 + forecast.simulated)
        assert (abs(forecast.mean[0] - drawn.mean(axis=0)) < 4.5 * error).all()


@each(GENERATIVE)
def test_residuals_and_moments_of_every_family(name):
    model = hmm(CASES[name].family)
    x = model.sample(20_000, seed=3).observations.reshape(20_000, -1).astype(float)
    for column in model.residuals(x).reshape(x.shape).T:
        assert stats.kstest(column, "norm").pvalue > 1e-4
    if not name.startswith(("user", "student", "von")):
        mean, variance, (first,) = model.moments(1)
        assert (abs(mean - x.mean(axis=0)) < 0.08 * x.std(axis=0)).all()
        assert_allclose(variance, x.var(axis=0), rtol=0.12)
        assert_allclose(first, [np.corrcoef(c[1:], c[:-1])[0, 1] for c in x.T], atol=0.04)


@pytest.mark.parametrize("kind", [kind for kind in GOING_ON if kind != "logit start"])
def test_moments_of_every_kind_of_transition(kind):
    model, held = kinds.model(kind), {"dose": 0.4}
    y = model.sample(50_000, seed=0, covariates=held).observations["y"]
    mean, variance, autocorrelation = model.moments(3, held)
    assert mean == pytest.approx(model.stationary(held) @ kinds.MEANS)
    assert variance == pytest.approx(y.var(), rel=0.04)
    assert_allclose(
        autocorrelation, [np.corrcoef(y[h:], y[:-h])[0, 1] for h in (1, 2, 3)], atol=0.025
    )


def test_future_covariates_of_a_regression():
    slopes = np.array([[0.0, 1.0], [1.0, -0.5]])
    model = hmm({"n": sj.Regression("~ x", sj.Poisson(), slopes), "z": sj.Gaussian([0, 1], 1)})
    past = pd.DataFrame({"n": [1, 4], "z": [0.2, None], "x": [0.0, 1.0]})
    forecast = model.forecast(past, 2, {"x": [2.0, -1.0]})
    rates, shares = np.exp([[1, 2], [1, -1]] @ slopes.T), forecast.probabilities
    assert_allclose(forecast.mean.T, [(shares * rates).sum(axis=1), shares[:, 1]])
    chances = (shares * stats.poisson.pmf(3, rates)).sum(axis=1)
    assert_allclose(forecast.density({"n": 3, "z": None}), chances)
    assert model.residuals(past).isna().to_dict("list") == {"n": [0, 0], "z": [0, 1]}
    with pytest.raises(sj.SojournError, match="covariates 'x'"):
        model.forecast(past, 2)


def test_a_column_that_is_anothers_covariate_is_simulated():
    follower = sj.Regression("~ x", sj.Gaussian(sd=0.1), [[0, 2], [0, 2]])
    model = hmm({"y": follower, "x": sj.Gaussian([0, 3], 1)})
    forecast = model.belief().forecast(2)
    assert forecast.simulated
    assert_allclose(forecast.mean, np.outer(forecast.probabilities[:, 1], [6, 3]), atol=0.1)
    assert_array_equal(forecast.quantiles(0.3), model.belief().forecast(2).quantiles(0.3))


def test_words_have_probabilities_but_no_mean():
    model = hmm(sj.Categorical([[0.9, 0.1], [0.2, 0.8]], ["dry", "wet"]))
    forecast = model.forecast(["dry", "wet"], 3)
    assert_allclose(forecast.density(), forecast.probabilities @ model.emissions.probabilities)
    assert_allclose(forecast.density("wet"), forecast.density()[:, 1])
    assert np.isnan(forecast.mean).all()


LAGS = [[0.6, -0.3], [-0.4, 0.2]]
AFRESH = {"longest_gap": 0}
REMEMBERING = {
    "plain": sj.AutoRegressive(2, [0, 2], LAGS, [1, 0.5], **AFRESH),
    "mean-adjusted": sj.MeanAdjustedAR(2, [0, 2], LAGS, [1, 0.5], **AFRESH),
    "columns": sj.AutoRegressive(
        1,
        [[0, 1], [2, 0]],
        [[[[0.5, 0.3], [-0.2, 0.1]]]] * 2,
        cov=[[[1, 0.6], [0.6, 1]]] * 2,
        **AFRESH,
    ),
    "dict": {0: sj.MeanAdjustedAR(2, [0, 2], LAGS, 1, **AFRESH), 1: sj.Poisson([1, 3])},
    "two orders": {
        0: sj.AutoRegressive(2, [0, 2], LAGS, 1, **AFRESH),
        1: sj.AutoRegressive(1, 0, 0.5, 1, **AFRESH),
    },
}


@each(REMEMBERING)
def test_beliefs_and_streams_remember_earlier_rows(name, tmp_path):
    model = hmm(REMEMBERING[name])
    y = model.sample(14, seed=0).observations.astype(float)
    y[5] = np.nan
    belief, filtered = model.belief(), model.filter(y)
    for t, row in enumerate(y):
        belief.update(None if t == 5 else row).save(tmp_path / "belief.json")
        belief = model.load_belief(tmp_path / "belief.json")
        assert_allclose(belief.probabilities, filtered[t])
    assert belief.log_likelihood == pytest.approx(model.log_likelihood(y))
    skipping = model.belief().update(y[:5]).elapse(2).observe(y[6]).update(y[7:])
    assert skipping.log_likelihood == pytest.approx(belief.log_likelihood)
    assert model.belief() == model.belief()

    stream, decoder = model.stream(lag=20), model.decoder()
    decided = [decoder.update(block) for block in (y[:1], y[1:8], y[8:])]
    assert_array_equal(np.concatenate([*decided, decoder.pending()]), model.viterbi(y).states)
    stream.update(y[:3]), stream.update(y[3:])
    assert_allclose(stream.pending(), model.smooth(y))


@each(REMEMBERING)
def test_an_autoregression_is_forecast(name):
    model = hmm(REMEMBERING[name])
    y = model.sample(200_000, seed=1).observations.astype(float)
    forecast, first = model.forecast(y[:9], 60), model.forecast(y[:9], 1)
    assert forecast.simulated and not first.simulated
    assert_array_equal(forecast.quantiles(LEVELS)[0], first.quantiles(LEVELS)[0])
    chance = np.exp(model.log_likelihood(y[:10], per="step")[-1])
    assert first.density(y[9:10]).item() == pytest.approx(chance)

    mean, variance, autocorrelation = model.moments(2)
    assert_allclose(forecast.mean[-1], mean, atol=1e-6)
    assert_allclose(forecast.quantiles(0.7)[-1], np.quantile(y, 0.7, axis=0), atol=0.07)
    assert_allclose([mean, variance], [y.mean(axis=0), y.var(axis=0)], atol=0.04)
    gaps = (y - y.mean(axis=0)) / y.std(axis=0)
    assert_allclose(autocorrelation, [(gaps[h:] * gaps[:-h]).mean(0) for h in (1, 2)], atol=0.015)
    residuals = model.residuals(y[:5000]).reshape(5000, -1)
    assert np.isnan(residuals[0, 0]) and stats.kstest(residuals[2:, 0], "norm").pvalue > 1e-3


@each(["plain", "mean-adjusted"])
def test_the_second_step_of_an_autoregression_integrates_over_the_first(name):
    model, past, grid = hmm(REMEMBERING[name]), [0.3, 2.5, 1.0], np.linspace(-7, 9, 81)
    pairs = np.array([[*past, *pair] for pair in product(grid, grid)])[..., None]
    joint = np.exp(model.log_likelihood(pairs, per="sequence") - model.log_likelihood(past))
    second, forecast = joint.reshape(81, 81).sum(axis=0) * 0.2, model.forecast(past, 2)
    assert forecast.mean[1] == pytest.approx(second @ grid * 0.2, abs=1e-6)
    assert_allclose(forecast.density(grid)[1], second, atol=0.02)


def test_a_belief_passes_over_a_row():
    regression = sj.Regression("~ x", sj.Gaussian(sd=1), [[0, 1], [1, 1]])
    for family in (regression, {"y": regression, "n": sj.Poisson([1, 2])}):
        model = hmm(family)
        belief = model.belief().update(None).update(None)
        assert_allclose(belief.probabilities, model.state_distribution(1))
    with pytest.raises(sj.SojournError, match=r"'dose'.*as a dict"):
        kinds.model("logit").belief().update(None)


@pytest.mark.parametrize(
    ("ask", "words"),
    [
        (lambda m: m.belief().update([1.0, None]).forecast(2), "complete rows"),
        (lambda m: m.forecast([np.ones(3), np.ones(3)], 2), "2 sequences"),
        (lambda m: m.forecast([1.0, 2.0], 0), "`steps`"),
        (lambda m: m.forecast([1.0, 2.0], 1, times=[3]), "ContinuousTime"),
        (lambda m: m.forecast([1.0, 2.0], 1).quantiles(95), "`q`"),
        (lambda m: m.forecast([1.0, 2.0], 1).density(), "at which values"),
        (lambda m: m.belief().observe(1.0).observe(1.0), "one row at each step"),
        (lambda m: m.observation_distribution(1, at=[0.0]), "forecast"),
        (lambda m: m.align(m), "only on data"),
        (lambda m: m.residuals(sj.Sequences([1.0, 2.0], labels=[0, 1])), "known states"),
        (lambda m: hmm(sj.AutoRegressive(1, [0, 1], 1.5, 1)).moments(), "does not settle"),
    ],
)
def test_refusals(ask, words):
    with pytest.raises(sj.SojournError, match=words):
        ask(hmm(REMEMBERING["mean-adjusted"]))


def test_residuals_do_not_share_their_draws_with_a_sample():
    model = hmm(sj.Poisson([0.1, 0.5]))
    counts = model.sample(20_000, seed=0).observations
    assert model.residuals(counts, seed=0).std() == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize("kind", ["logit", "table of stays", "rates with covariates"])
def test_an_autoregression_under_other_transitions(kind):
    """Its exact mean is that of its simulated density."""
    family = {"y": sj.AutoRegressive(1, kinds.MEANS, [[0.5], [-0.3], [0.1]], 1)}
    model = sj.HMM(initial=kinds.INITIAL, emissions=family, **kinds.KINDS[kind][0])
    rows, grid = kinds.frame([7]), np.linspace(-9, 9, 61)
    times = rows.t[3:] if "rates" in kind else None
    forecast = model.forecast(kinds.sequences(rows[:3]), 4, rows[3:], times)
    assert_allclose(forecast.density(grid) @ grid * 0.3, forecast.mean, atol=0.09)


def test_rounding_does_not_carry_a_quantile_past_its_atom():
    forecast = hmm(sj.Categorical([[0.1] * 10] * 2)).belief().forecast(1)
    assert forecast.quantiles([0.3, 0.8, 1 - 1e-16]).tolist() == [[2, 7, 9]]
