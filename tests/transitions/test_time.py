"""Explicit durations and continuous time: where they are the ordinary chain, and on real data."""

import json
import warnings
from itertools import product

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import linalg, special, stats

import sojourn as sj
from sojourn.fitting.scratch import Found
from sojourn.fitting.stays import UnknownStays
from tests.transitions import kinds
from tests.transitions.kinds import DEFECTIVE, INITIAL, JUMPS, MEANS, RATES

X = np.random.default_rng(0).normal(MEANS[np.arange(3000) // 40 % 3])


def hmm(transitions, emissions=None):
    return sj.HMM(
        initial=INITIAL, transitions=transitions, emissions=emissions or sj.Gaussian(MEANS, 1)
    )


def assert_same(model, data, plain):
    assert_allclose(model.log_likelihood(data), plain.log_likelihood(X), rtol=1e-12)
    assert_allclose(model.smooth(data), plain.smooth(X), atol=1e-10)
    assert model.viterbi(data).states.tolist() == plain.viterbi(X).states.tolist()
    assert_allclose(model.stationary(), plain.stationary())


def test_geometric_stays_are_the_ordinary_chain():
    stay = np.array([0.9, 0.5, 0.97])
    model = hmm(sj.SemiMarkov(sj.NegativeBinomial(stay / (1 - stay), 1), JUMPS))
    plain = hmm(np.diag(stay) + (1 - stay)[:, None] * JUMPS)
    assert_same(model, X, plain)
    assert_allclose(model.mean_stays(), plain.mean_stays())
    assert_allclose(model.state_distribution(30), plain.state_distribution(30))


def test_equal_gaps_are_the_ordinary_chain():
    model = hmm(sj.ContinuousTime(RATES))
    assert_same(model, sj.Sequences(X, time=0.25 * np.arange(3000)), hmm(linalg.expm(RATES / 4)))
    assert_allclose(model.mean_stays(), -1 / RATES.diagonal())


def test_no_long_stay_is_impossible_unless_it_is_cut():
    lasting = [0] * 500
    chain = sj.MarkovChain(3, INITIAL, sj.SemiMarkov(sj.Poisson(2), JUMPS))
    last = int(stats.poisson.isf(1e-12, 2)) + 1
    tail = (499 - last) * np.log(stats.poisson.sf(last, 2) / stats.poisson.sf(last - 1, 2))
    assert_allclose(
        chain.log_likelihood(lasting), np.log(0.5) + stats.poisson.logsf(last - 1, 2) + tail
    )
    cut = sj.MarkovChain(3, INITIAL, sj.SemiMarkov(sj.Poisson(2), JUMPS, longest=499))
    assert cut.log_likelihood(lasting) == -np.inf < cut.log_likelihood(lasting[1:])


@pytest.mark.parametrize("time", [1e-9, 0.3, 40.0, 1e9])
def test_a_defective_generator_over_any_gap(time):
    matrix = sj.MarkovChain(transitions=sj.ContinuousTime(DEFECTIVE)).transition_matrix(time=time)
    events = 0.7 * time
    wanted = [*stats.poisson.pmf([0, 1], events), stats.poisson.sf(1, events)]
    assert_allclose(matrix[0], wanted, rtol=1e-11)


def test_dates_need_a_unit():
    days = np.array([0, 3, 4, 30])
    dated = pd.DataFrame(
        {"y": X[:4], "on": pd.Timestamp("2020-02-27") + pd.to_timedelta(days, "D")}
    )
    wanted = hmm(sj.ContinuousTime(RATES)).log_likelihood(sj.Sequences(X[:4], time=days / 7))
    weekly, data = hmm(sj.ContinuousTime(RATES, "weeks")), sj.Sequences(dated, time="on")
    assert_allclose(weekly.log_likelihood(data), wanted)
    belief = weekly.belief()
    for row in dated.itertuples():
        belief = belief.update(row.y, time=row.on)
    assert_allclose(belief.log_likelihood, wanted)
    with pytest.raises(sj.SojournError, match="say what the rates are per"):
        hmm(sj.ContinuousTime(RATES)).log_likelihood(data)


@pytest.mark.parametrize("kind", ["rates", "rates with covariates", "exact death"])
def test_the_state_between_and_after_the_visits(kind):
    rows, model = kinds.frame([4]), kinds.model(kind)
    times = [rows["t"][3] + 2, (rows["t"][2] + rows["t"][3]) / 2]
    added = pd.DataFrame({"id": 0, "t": times, "dose": rows["dose"][3], "y": np.nan})
    rows["known"] = [None, None, 1, 2] if kind == "exact death" else None
    data = kinds.sequences(rows, labels="known")
    wanted = model.smooth(kinds.sequences(pd.concat([rows, added]), labels="known"))
    assert_allclose(model.smooth(data, at=times), wanted[4:])
    assert_allclose(wanted[:4], model.smooth(data))
    if kind == "rates":
        assert_allclose(wanted.iloc[4], wanted.iloc[3] @ linalg.expm(2 * RATES))


def test_simulated_durations_and_rates_are_recovered():
    apart, times = (
        sj.Gaussian([0, 3, 6], 1),
        np.random.default_rng(0).exponential(0.5, 20_000).cumsum(),
    )
    x = hmm(sj.SemiMarkov(sj.Poisson([3, 9, 20]), JUMPS), apart).sample(8000, seed=0).observations
    found = sj.fit(
        sj.HMM(states=3, transitions=sj.SemiMarkov(sj.Poisson()), emissions=sj.Gaussian()),
        x,
        restarts=4,
    )
    assert_allclose(found.model.transitions.durations.rate, [3, 9, 20], rtol=0.1)
    assert_allclose(found.model.transitions.jumps, JUMPS, atol=0.1)
    x = hmm(sj.ContinuousTime(RATES), apart).sample(20_000, seed=0, times=times).observations
    found = sj.fit(hmm(sj.ContinuousTime((RATES > 0) * 1.0), apart), sj.Sequences(x, time=times))
    assert_allclose(found.model.transitions.rates, RATES, rtol=0.15)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: hmm(sj.SemiMarkov(jumps=np.full((3, 3), 1 / 3))), "zeros on its diagonal"),
        (lambda: sj.SemiMarkov(sj.Gaussian()), "a family of counts"),
        (lambda: sj.ContinuousTime([[-1, 2], [0, 0]]), "row 0 sums to 1"),
        (lambda: hmm(sj.ContinuousTime(RATES, exact=[2])), "must be absorbing"),
        (lambda: hmm(sj.ContinuousTime(RATES)).filter(X), "needs the time of each row"),
        (lambda: hmm(sj.ContinuousTime(RATES)).belief().update(0).update(0), "say when each row"),
        (lambda: hmm(sj.SemiMarkov(sj.Poisson(1), JUMPS)).transition_matrix(), "`jumps`"),
        (lambda: sj.MarkovChain(3, "stationary", sj.SemiMarkov()), "SemiMarkov .*stationary"),
        (
            lambda: sj.HMM(transitions=sj.ContinuousTime(RATES), emissions=sj.Poisson(), end=True),
            "`end`",
        ),
    ],
)
def test_refusals(make, message):
    with pytest.raises(sj.SojournError, match=message):
        make()


@pytest.fixture
def known(shared_data):
    references = json.loads((shared_data / "references.json").read_text())

    def read(file, model):
        entry = references[file][model]
        return pd.read_csv(shared_data / f"{file}.csv"), entry["params"], entry["loglik"]

    return read


def test_earthquakes_with_poisson_stays(known):
    rows, given, score = known("earthquakes", "hsmm3_poisson_dwell")
    stays = sj.SemiMarkov(sj.Poisson(given["dwell_rate"]), given["transition"], given["max_dwell"])
    model = sj.HMM(initial=given["initial"], transitions=stays, emissions=sj.Poisson(given["rate"]))
    assert_allclose(model.log_likelihood(rows["count"]), score, atol=1e-8)
    blank = sj.HMM(states=3, transitions=sj.SemiMarkov(sj.Poisson()), emissions=sj.Poisson())
    assert sj.fit(blank, rows["count"]).log_likelihood > score - 1e-4


def test_returns_with_negative_binomial_stays(known):
    rows, given, score = known("sp500_daily", "hsmm2_nbinom_dwell")
    size, chance = np.array([given["dwell_size"], given["dwell_prob"]])
    stays = sj.NegativeBinomial(size * (1 - chance) / chance, size)
    model = sj.HMM(
        initial=sj.fixed(given["initial"]),
        transitions=sj.SemiMarkov(stays, longest=given["max_dwell"]),
        emissions=sj.Gaussian(given["mean"], given["sd"]),
    )
    assert_allclose(model.log_likelihood(rows["return_pct"]), score, atol=1e-8)
    blank = sj.SemiMarkov(sj.NegativeBinomial(), longest=given["max_dwell"])
    blank = sj.HMM(initial=sj.fixed([0.5, 0.5]), transitions=blank, emissions=sj.Gaussian())
    assert sj.fit(blank, rows["return_pct"], restarts=2).log_likelihood > score - 1e-4


def grafts(given):
    return sj.HMM(
        states=[1, 2, 3, 4],
        initial=given["initial"],
        transitions=sj.ContinuousTime(given["generator"], exact=[4]),
        emissions={"state": sj.Categorical(given["emission"], [1, 2, 3, 4])},
    )


def test_heart_transplants(known):
    rows, start, score = known("cav", "fixed")
    assert_allclose(
        grafts(start).log_likelihood(sj.Sequences(rows, by="id", time="years")), score, atol=1e-8
    )

    _, given, score = known("cav", "misclassification")
    data = sj.Sequences(
        rows.assign(state=rows["state"].mask(rows["firstobs"] == 1)), by="id", time="years"
    )
    assert_allclose(grafts(given).log_likelihood(data), score, atol=1e-8)
    assert grafts(given).viterbi(data).states.tolist() == rows["ref_viterbi"].tolist()
    fit = sj.fit(grafts(start), data)
    assert fit.n_parameters == 9 and fit.log_likelihood > score - 1e-6
    assert_allclose(fit.model.transitions.rates, given["generator"], atol=1e-5)
    assert_allclose(fit.model.emissions["state"].probabilities, given["emission"], atol=1e-5)


def test_a_covariate_far_from_zero_has_the_same_effect():
    rng, year = np.random.default_rng(1), np.repeat([2019, 2020, 2021], 200)
    states = (rng.random(600) < 0.03 * 3.0 ** (year - 2019)).cumsum() % 2
    data = sj.Sequences(pd.DataFrame({"y": rng.normal(3 * states), "year": year}), time=range(600))
    plain, centred = (
        sj.fit(
            sj.HMM(
                states=2, transitions=sj.ContinuousTime(formula=formula), emissions=sj.Gaussian()
            ),
            data,
            restarts=1,
        )
        for formula in ("~ year", "~ center(year)")
    )
    assert_allclose(plain.log_likelihood, centred.log_likelihood)
    assert_allclose(plain.model.transitions.effects, centred.model.transitions.effects, atol=1e-3)
    assert_allclose(
        plain.model.mean_stays({"year": 2021}), centred.model.mean_stays({"year": 2021}), rtol=1e-3
    )


def test_stays_that_were_learnt_from_short_sequences_serve_for_long_ones():
    start = hmm(sj.SemiMarkov(sj.Poisson(30), JUMPS))
    fitted = sj.fit(start, sj.Sequences(X[:400], lengths=[10] * 40), max_iter=0).model
    assert fitted.log_likelihood(X) == start.log_likelihood(X)


def test_a_dated_death_after_a_row_with_nothing_observed():
    rates = sj.ContinuousTime([[-0.1, 0.1], [0, 0]], exact=1)
    model = sj.HMM(initial=[1, 0], transitions=rates, emissions=sj.Categorical(np.eye(2)))
    alive = model.belief().update(0, time=0)
    scores = [
        each.update(1, time=8).log_likelihood
        for each in (alive, alive.update(None, time=5), alive.elapse(5))
    ]
    scores.append(model.log_likelihood(sj.Sequences([0, None, 1], time=[0, 5, 8])))
    assert_allclose(scores, np.log(0.1) - 0.8)


@pytest.mark.parametrize(
    "times", [(np.datetime64("2020-01-01"), 1e6), (1.0, np.datetime64("2020"))]
)
def test_a_belief_refuses_dates_mixed_with_numbers(times, tmp_path):
    moves = sj.ContinuousTime([[0, 1], [1, 0]], unit="day")
    model = sj.HMM(initial=[0.5, 0.5], transitions=moves, emissions=sj.Poisson([1, 5]))
    model.belief().update(1, time=times[0]).elapse(1).save(tmp_path / "belief.json")
    belief = model.load_belief(tmp_path / "belief.json")
    assert belief.forecast(2).mean.shape == (2,)
    with pytest.raises(sj.SojournError, match="times have been"):
        belief.update(2, time=times[1])


def test_text_in_at_is_blamed_on_at():
    with pytest.raises(sj.SojournError, match=r"`at` must hold numbers or dates.* 'noon'"):
        kinds.model("rates").smooth(kinds.sequences(kinds.frame([3])), at="noon")


@pytest.mark.parametrize("gap", [500, 800, 1e5])
def test_a_move_too_rare_for_a_float_is_not_impossible(gap):
    """Along a line of equal rates, n moves in a gap have a Poisson probability."""
    rates = [[-1, 1, 0], [0, -1, 1], [0, 0, 0]]

    def score(states, **options):
        moves = sj.ContinuousTime(rates, **options)
        model = sj.HMM(initial=[1, 0, 0], transitions=moves, emissions=sj.Categorical(np.eye(3)))
        return model.log_likelihood(sj.Sequences(states, time=[0, 2, 2 + gap]))

    assert_allclose(score([0, 0, 0]), -2 - gap, rtol=1e-13)
    assert_allclose(score([0, 0, 1]), -2 + stats.poisson.logpmf(1, gap), rtol=1e-13)
    assert_allclose(score([0, 0, 2]), -2, rtol=1e-13)
    assert_allclose(score([0, 0, 2], exact=[2]), -2 + stats.poisson.logpmf(1, gap), rtol=1e-13)


@pytest.mark.parametrize(
    ("method", "exact"), [*product(["auto", "em", "direct"], [None, [1]]), ("from scratch", [1])]
)
def test_a_fit_counts_a_stay_too_rare_for_a_float(method, exact):
    """Of many who are seen again after a unit of time, one lives on for 3000."""
    died, lived, long = 3000, 400, 3000
    states = np.column_stack([np.zeros(died + lived + 1), np.arange(died + lived + 1) < died])
    times = np.append(np.tile([0, 1], died + lived), [0, long])
    data = sj.Sequences(states.ravel(), lengths=[2] * len(states), time=times)
    start = None if method == "from scratch" else [[0, 0.01], [0, 0]]
    moves, shown = sj.ContinuousTime(start, exact=exact), sj.Categorical(sj.fixed(np.eye(2)))
    model = sj.HMM(initial=sj.fixed([1, 0]), transitions=moves, emissions=shown)
    fit = sj.fit(model, data, method.replace("from scratch", "auto"), tol=1e-13)
    rate = died / (died + lived + long) if exact else np.log1p(died / (lived + long))
    dying = np.log(rate) - rate if exact else np.log(-np.expm1(-rate))
    assert rate * long > 1000
    assert_allclose(fit.model.transitions.rates[0, 1], rate, rtol=1e-5)
    assert_allclose(fit.log_likelihood, died * dying - rate * (lived + long), rtol=1e-10)


@pytest.mark.parametrize("gap", [3.0, 800, 1e5])
@pytest.mark.parametrize("exact", [None, [2]])
def test_a_step_of_em_over_gaps_in_which_little_happened(gap, exact):
    """At equal rates along a line, the one jump is as likely at any time."""
    moves = sj.ContinuousTime([[-1, 1, 0], [0, -1, 1], [0, 0, 0]], exact=exact)
    shown = sj.Categorical(sj.fixed(np.eye(3)))
    model = sj.HMM(initial=sj.fixed([1, 0, 0]), transitions=moves, emissions=shown)
    states, times = [0, 0, 2 if exact else 1], [0, 3 * gap, 4 * gap]
    with pytest.warns(sj.SojournWarning, match="is empty"):
        fit = sj.fit(model, sj.Sequences(states, time=times), "em", max_iter=1, tol=0)
    rates = fit.model.transitions.rates
    assert_allclose([rates[0, 1], rates[1, 2]], np.array([1 / 3.5, 2 * bool(exact)]) / gap, 1e-9)


@pytest.mark.parametrize("states", [(0, 1, 2), ("well", "ill", "dead")])
def test_a_fit_from_scratch_leaves_death_in_its_place(states, tmp_path):
    y = np.random.default_rng(0).normal(np.tile([5, 5, 5, 9, 9, 9, 0], 60))
    data, moves = sj.Sequences(y, [7] * 60, time=range(420)), sj.ContinuousTime(exact=states[2:])
    model = sj.fit(sj.HMM(states=states, transitions=moves, emissions=sj.Gaussian()), data).model
    assert_allclose(model.emissions.mean, [5, 9, 0], atol=0.3)
    model.save(tmp_path / "model.json")
    assert sj.load(tmp_path / "model.json") == model


@pytest.mark.parametrize(("rates", "rows"), [([150, 300], 2000), ([4, 9], 35_000)])
def test_a_default_fit_finds_long_stays_and_searches_long_data(rates, rows):
    truth = sj.HMM(
        initial=[0.5, 0.5],
        transitions=sj.SemiMarkov(sj.Poisson(rates)),
        emissions=sj.Gaussian([0, 1 + (rows > 2000)], 1),
    )
    x = truth.sample(rows, seed=1).observations
    blank = sj.HMM(states=2, transitions=sj.SemiMarkov(sj.Poisson()), emissions=sj.Gaussian())
    fit = sj.fit(blank, x)
    assert fit.log_likelihood > sj.fit(truth, x).log_likelihood - 0.01
    assert_allclose(fit.model.log_likelihood(x), fit.log_likelihood, rtol=1e-12)


def alternating(rates, gap, rows):
    stays = sj.SemiMarkov(sj.Poisson(rates))
    truth = sj.HMM(initial=[0.5, 0.5], transitions=stays, emissions=sj.Gaussian([0, gap], 1))
    return truth.sample(rows, seed=0).observations


@pytest.mark.parametrize(
    ("rates", "gap", "guessed"), [([60, 90], 2, False), ([60, 90], 0.2, True), ([4, 9], 5, True)]
)
def test_only_long_stays_of_evident_states_need_no_guesses(monkeypatch, rates, gap, guessed):
    calls = []
    monkeypatch.setattr(UnknownStays, "_own", lambda *_: calls.append(1) or Found([]))
    blank = sj.HMM(states=2, transitions=sj.SemiMarkov(), emissions=sj.Gaussian())
    with warnings.catch_warnings(action="ignore", category=sj.SojournWarning):
        sj.fit(blank, alternating(rates, gap, 600))
    assert bool(calls) == guessed


def line(rates, start=0, **options):
    """Each state leads to the next, and is seen as it is."""
    certain = np.eye(len(rates) + 1)
    moves, shown = (
        sj.ContinuousTime(np.diag(rates, 1), **options),
        sj.Categorical(sj.fixed(certain)),
    )
    return sj.HMM(initial=sj.fixed(certain[start]), transitions=moves, emissions=shown)


@pytest.mark.parametrize(
    ("rate", "gap", "jumps"),
    [(1e-200, 1, 2), (1, 1e-200, 2), (1e-200, 1e-200, 1), (1e-90, 3, 4), (1, 1e-3, 90)],
)
def test_jumps_too_rare_for_a_float_are_not_impossible(rate, gap, jumps):
    wanted = jumps * (np.log(rate) + np.log(gap)) - rate * gap - special.gammaln(jumps + 1)
    data = sj.Sequences([0, jumps, 0, 0], lengths=[2, 2], time=[0, gap, 0, gap])
    model = line([rate] * (jumps + 1))
    assert_allclose(model.log_likelihood(data), wanted - rate * gap, rtol=1e-13)
    assert_allclose(model.viterbi(data).log_probability, wanted - rate * gap, rtol=1e-13)
    dated = line([rate] * (jumps + 1), exact=[jumps + 1])
    found = dated.log_likelihood(sj.Sequences([0, jumps + 1], time=[0, gap]))
    assert_allclose(found, wanted + np.log(rate), rtol=1e-13)


@pytest.mark.parametrize("gap", [0.5, 40, 1e6])
def test_tiny_rates_beside_a_large_one(gap):
    """The chance is 10⁻⁴⁰⁰ ∫ (1 − exp(−s)) (gap − s) ds."""
    wanted = 2 * np.log(1e-200) + np.log(gap**2 / 2 - gap - np.expm1(-gap))
    found = line([1e-200, 1, 1e-200]).log_likelihood(sj.Sequences([0, 3], time=[0, gap]))
    assert_allclose(found, wanted, rtol=1e-13)


def test_a_tiny_rate_against_a_large_one():
    moves, shown = sj.ContinuousTime([[0, 1e-305], [1, 0]]), sj.Categorical(np.eye(2))
    model = sj.HMM(initial=[1, 0], transitions=moves, emissions=shown)
    found = model.log_likelihood(sj.Sequences([0, 1], time=[0, 0.5]))
    assert_allclose(found, np.log(1e-305) + np.log(-np.expm1(-0.5)), rtol=1e-13)


@pytest.mark.filterwarnings("ignore::sojourn.SojournWarning")
def test_a_step_of_em_from_tiny_rates():
    def stepped(rate, states, times):
        data = sj.Sequences(states, time=times)
        return sj.fit(line([rate, rate]), data, "em", max_iter=1, tol=0).model.transitions.rates

    # Two jumps cut a gap into thirds, on average.
    assert_allclose(stepped(1e-200, [0, 0, 2], [0, 1, 7]).diagonal(1), [1 / 3, 1 / 2], rtol=1e-9)
    assert_allclose(stepped(1e-100, [0, 0, 1], [-4, 0, 1e-200])[0, 1], 1 / 4, rtol=1e-9)
    assert 1e-100 < stepped(1e-280, [0, 1], [0, 1e-100])[0, 1] < 2e100  # Part of the way.
