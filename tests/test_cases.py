"""Small inputs on which HMM software often goes wrong. Answers are closed forms or sums over paths.

That each family's samples follow its density is in emissions/test_contract_inference.py.
"""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize

import sojourn as sj
from tests import reference
from tests.models import (
    INITIAL,
    LEVELS,
    SIX,
    SYMBOLS,
    TRANSITIONS,
    WEATHER,
    blank,
    hmm,
    normal_densities,
)

pytestmark = pytest.mark.filterwarnings("error::sojourn.SojournWarning")
ONE_WAY = {"initial": [1, 0], "transitions": [[0.9, 0.1], [0, 1]]}


def near(value, within=1e-10):
    return pytest.approx(value, abs=within, rel=0)


def test_time_passes_and_then_evidence_arrives():
    later = WEATHER.belief().elapse()
    seen = later.observe("good")
    assert later.probabilities == near([0.5, 0.5])
    assert seen.probabilities == near([8 / 11, 3 / 11])
    assert np.exp(seen.log_likelihood) == near(0.55)


def test_distributions_with_nothing_observed():
    assert WEATHER.observation_distribution(0) == near([0.7, 0.3])
    assert WEATHER.observation_distribution(1) == near([0.55, 0.45])
    assert WEATHER.stationary() == near([0.2, 0.8])


def test_viterbi_is_not_greedy():
    x = ["bad"] * 3
    path = WEATHER.viterbi(x)
    assert path.states.tolist() == ["rain"] * 3
    assert np.exp(path.log_probability) == near(0.055566)
    assert np.exp(WEATHER.log_joint(x, ["sun", "rain", "rain"])) == near(0.028224)
    assert np.exp(WEATHER.log_likelihood(x)) == near(0.09525)


def test_an_outlier_does_not_force_a_move_that_cannot_be_undone():
    model, x = hmm(sj.Gaussian([0, 40], 1), **ONE_WAY), [0, 40, 0, 0]
    assert model.log_likelihood(x) == near(-803.9918356798)
    assert model.viterbi(x).states.tolist() == [0] * 4
    assert model.smooth(x)[:, 0] == near([1] * 4)


def test_a_state_that_faded_below_the_smallest_float_comes_back():
    model = hmm(sj.Gaussian([0, 5], 1), **ONE_WAY)
    assert model.log_likelihood([0] + [5] * 80 + [0] * 200) == near(-1287.7226718006)


def test_a_value_whose_density_underflows_in_every_state():
    assert LEVELS.log_likelihood([0, 60, 3]) == near(-1629.17242734, 1e-8)


@pytest.mark.parametrize("verb", ["filter", "smooth", "viterbi", "explain", "fit"])
def test_impossible_data_scores_minus_infinity_and_other_verbs_name_the_row(verb):
    model = hmm(sj.Categorical(np.eye(2)), initial=[1, 0], transitions=[[0.5, 0.5], [0, 1]])
    assert model.log_likelihood([0, 1, 0]) == -np.inf
    with pytest.raises(sj.ImpossibleSequenceError, match="row 2") as caught:
        sj.fit(model, [0, 1, 0]) if verb == "fit" else getattr(model, verb)([0, 1, 0])
    assert (caught.value.sequence, caught.value.row) == (0, 2)


def test_filtering_and_smoothing_differ_until_the_last_row():
    assert SYMBOLS.filter([1, 2, 2])[:, 0] == near([2 / 3, 0.16, 0.0608695652])
    assert SYMBOLS.smooth([1, 2, 2])[:, 0] == near([0.4673913043, 0.0869565217, 0.0608695652])


def test_a_sequence_of_one_row_alone_and_among_longer_ones():
    among = sj.Sequences([0, 1, 2, 2, 1, 0], lengths=[3, 1, 2])
    assert SYMBOLS.log_likelihood([2]) == near(-1.2039728043)
    assert SYMBOLS.log_likelihood(among, per="sequence")[1] == near(-1.2039728043)
    assert SYMBOLS.smooth([2])[0] == near([0.2, 0.8])
    assert SYMBOLS.smooth(among)[3] == near([0.2, 0.8])


def test_missing_rows_are_integrated_out():
    assert LEVELS.log_likelihood([0, np.nan, 3]) == near(-3.1223685634)
    assert SYMBOLS.log_likelihood([0, None, 2]) == near(-2.1584847490)


def test_a_row_of_three_columns_is_not_taken_for_a_sequence():
    with pytest.raises(sj.SojournError, match="has 1 column, but the data has 3"):
        LEVELS.log_likelihood(np.array([[0, 1, 2]]))
    assert LEVELS.log_likelihood([0, 1, 2]) == near(-5.2413901408)


@pytest.mark.parametrize("emissions", [sj.Gaussian(), {"a": sj.Gaussian(), "b": sj.Gaussian()}])
def test_a_frame_is_matched_by_column_name(emissions):
    rows = hmm(sj.Gaussian([[0, 9], [4, 5]], 1)).sample(60, seed=0).observations
    frame = pd.DataFrame(rows, columns=["a", "b"])
    fit = sj.fit(sj.HMM(states=2, emissions=emissions), frame)
    assert fit.model.log_likelihood(frame[["b", "a"]]) == near(fit.log_likelihood)
    with pytest.raises(sj.SojournError, match="no column 'b'"):
        fit.model.log_likelihood(frame[["a"]])


@pytest.mark.parametrize(
    ("model", "x", "message"),
    [
        (WEATHER, ["good", "ugly"], "'ugly' in row 1"),
        (SYMBOLS, [0, 1, 3], "3 in row 2"),
        (hmm(sj.Poisson([1, 5])), [1, 2.5], r"2\.5 in row 1"),
        (LEVELS, [0, 1, np.inf], "inf in row 2"),
    ],
)
def test_a_value_that_no_state_could_emit_is_named_with_its_row(model, x, message):
    with pytest.raises(sj.SojournError, match=message):
        model.log_likelihood(x)


def test_rounded_probabilities_are_normalised():
    assert_allclose(sj.MarkovChain(transitions=[[0.333] * 3] * 3).transitions, 1 / 3, rtol=1e-15)


@pytest.mark.parametrize("row", [[0.7, 0.7], [0.5, 0.4], [1.1, -0.1]])
def test_a_row_that_is_no_distribution_is_named(row):
    with pytest.raises(sj.SojournError, match=r"transitions.*(row|state) 1"):
        hmm(sj.Poisson(), transitions=[[0.5, 0.5], row])


def test_a_state_that_is_never_left_keeps_its_row():
    model = hmm(sj.Categorical(np.eye(2)), initial=[1, 0], transitions=np.full((2, 2), 0.5))
    fit = sj.fit(model, [0, 0, 0, 1], method="em", max_iter=1, tol=0)
    assert_allclose(fit.model.transitions, [[2 / 3, 1 / 3], [0.5, 0.5]], rtol=1e-12)
    assert fit.log_likelihood == near(np.log(4 / 27))


def test_an_unused_state_stays_finite_and_is_reported():
    even = np.full((3, 3), 1 / 3)
    model = hmm(sj.Gaussian([0, 10, 1000], 1), initial=even[0], transitions=even)
    with pytest.warns(sj.SojournWarning, match="State 2 is empty"):
        fit = sj.fit(model, SIX, method="em", max_iter=5, tol=0)
    learnt = fit.model.emissions
    assert learnt.mean[:2] == near([0, 10])
    assert learnt.sd[:2] ** 2 == near([2 / 3, 2 / 3])
    assert fit.log_likelihood == near(-9.2067783798)
    assert np.isfinite([learnt.mean, learnt.sd, *fit.model.transitions]).all()
    assert fit.empty_states == (2,)


@pytest.mark.parametrize("x", [1e9 + SIX[:3], (1e4 + SIX[:3]).astype(np.float32)])
def test_an_offset_does_not_cancel_the_variance(x):
    assert sj.fit(blank(1), x).model.emissions.sd ** 2 == near([2 / 3])


def test_small_units_meet_no_floor():
    model = sj.fit(blank(2), SIX * 1e-4).model
    assert model.emissions.mean == near([0, 1e-3], 1e-12)
    assert_allclose(model.emissions.sd**2, 2 / 3 * 1e-8, rtol=1e-8)
    assert model.viterbi(SIX * 1e-4).states.tolist() == [0, 0, 0, 1, 1, 1]


def test_every_seed_gives_the_same_states_in_the_same_order():
    paths = [sj.fit(blank(2), SIX, seed=seed).model.viterbi(SIX).states for seed in range(30)]
    assert_array_equal(paths, [[0, 0, 0, 1, 1, 1]] * 30)


def test_levels_a_million_apart_keep_their_own_spread():
    noise = np.random.default_rng(0).standard_normal((2, 200))
    fit = sj.fit(blank(2), (noise + np.array([[0], [1e6]])).ravel())
    assert fit.model.emissions.sd == near(noise.std(axis=1), 1e-8)


@pytest.mark.parametrize("seed", range(3))
def test_a_collapse_onto_tied_values_does_not_win(shared_data, seed):
    fit = sj.fit(blank(3), pd.read_csv(shared_data / "old_faithful.csv").duration, seed=seed)
    assert fit.log_likelihood == near(-195.1713, 5e-5)
    assert fit.collapsed_states == ()


@pytest.mark.parametrize(
    ("other", "message"), [(1, "Columns 'a', 'b' are identical"), (0, "Column 'b' is constant")]
)
def test_degenerate_columns_give_a_valid_model_and_are_named_at_any_scale(other, message):
    x, paths = LEVELS.sample(80, seed=0).observations, []
    for scale in (1e-6, 1, 1e6):
        frame = pd.DataFrame({"a": x, "b": other * x + 1 - other}) * scale
        with pytest.warns(sj.SojournWarning, match=message):
            fit = sj.fit(blank(2), frame)
        assert np.linalg.eigvalsh(fit.model.emissions.cov).min() > 0
        paths.append(fit.model.viterbi(frame).states.tolist())
    assert paths[0] == paths[1] == paths[2]


def test_reaching_the_limit_is_not_convergence():
    fit = sj.fit(SYMBOLS, [0, 1, 2, 2, 1, 0, 0], max_iter=1)
    assert not fit.converged
    assert "limit" in fit.reason
    assert fit.reason in str(fit)


def test_a_prior_may_lower_the_likelihood_without_a_warning():
    family, x = sj.Categorical(sj.fixed(np.eye(2))), [0, 0, 0, 0, 1, 1, 1, 1, 0]
    model = hmm(family, initial=[1, 0], transitions=[[0.75, 0.25], [0.25, 0.75]])
    fit = sj.fit(model, x, prior=sj.Prior(transitions=4))
    assert fit.model.transitions.diagonal() == near([7 / 12, 7 / 12])
    assert fit.log_likelihood < model.log_likelihood(x)
    assert fit.history[-1] > fit.history[0]
    assert fit.converged


def test_a_fixed_value_stays_and_the_others_are_the_best_given_it():
    x = LEVELS.sample(60, seed=1).observations
    family = sj.Gaussian(sj.fixed([-1, 3], where=[True, False]), [1, 1])
    fit = sj.fit(hmm(family, initial=sj.fixed(INITIAL), transitions=sj.fixed(TRANSITIONS)), x)

    def loss(free):
        densities = normal_densities(x, [-1, free[0]], np.exp(free[1:]))
        return -reference.in_log_space(INITIAL, TRANSITIONS, densities).log_likelihood

    best = optimize.minimize(loss, [3, 0, 0])
    assert fit.model.emissions.mean[0] == -1
    assert fit.log_likelihood == near(-best.fun, 1e-7)
    assert fit.model.emissions.sd == near(np.exp(best.x[1:]), 1e-4)


def test_the_only_state_that_can_end_may_have_underflowed():
    chain = {"initial": [0.5, 0.5], "transitions": [[0.45, 0.45], [0.5, 0.5]], "end": [0.1, 0]}
    model = hmm(sj.Gaussian([0, 40], 1), **chain)
    assert model.log_likelihood([0, 0, 40]) == near(-807.3495632656)
