"""The methods, and what the default fit promises."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import sojourn as sj
from tests import reference
from tests.models import INITIAL, LEVELS, SIX, TRANSITIONS, blank, hmm, normal_densities

X = LEVELS.sample(300, seed=0).observations


def simulated(states, rows):
    """A sticky chain whose neighbouring levels overlap, and a sample from it."""
    rng = np.random.default_rng(states)
    truth = sj.HMM(
        initial=np.full(states, 1 / states),
        transitions=0.9 * np.eye(states) + 0.1 * rng.dirichlet(np.full(states, 3), states),
        emissions=sj.Gaussian(2.5 * rng.permutation(states), rng.uniform(0.7, 1.3, states)),
    )
    return truth, truth.sample(rows, seed=rng).observations


def test_em_takes_exactly_the_textbook_steps():
    initial, moves, mean, sd, scores = INITIAL, TRANSITIONS, [0, 3], 1, []
    for _ in range(4):
        answers = reference.in_log_space(initial, moves, normal_densities(X, mean, sd))
        scores.append(answers.log_likelihood)
        shares = answers.smoothed / answers.smoothed.sum(axis=0)
        initial, moves = answers.smoothed[0], answers.moves / answers.moves.sum(axis=1)[:, None]
        mean = X @ shares
        sd = np.sqrt(X**2 @ shares - mean**2)
    fit = sj.fit(LEVELS, X, "em", max_iter=4, tol=0)
    assert_allclose(fit.history, [*scores, fit.model.log_likelihood(X)], 1e-12)
    assert_allclose(fit.model.transitions, moves, 1e-10)
    assert_allclose([fit.model.emissions.mean, fit.model.emissions.sd], [mean, sd], 1e-10)


@pytest.mark.parametrize("method", ["auto", "em", "direct"])
@pytest.mark.parametrize("start", [blank(2), hmm(sj.Gaussian([1, 1.5], 2))], ids=["blank", "poor"])
def test_every_method_climbs_to_the_same_optimum(start, method):
    fit, best = sj.fit(start, X, method), sj.fit(LEVELS, X, "em", max_iter=200, tol=0)
    assert fit.converged
    assert fit.log_likelihood == pytest.approx(best.log_likelihood, abs=1e-6)
    assert fit.log_likelihood == pytest.approx(fit.model.log_likelihood(X), abs=1e-9)
    assert np.diff(fit.history).min() > -1e-9


@pytest.mark.parametrize("start", [blank(2), LEVELS], ids=["blank", "given"])
def test_viterbi_training_ends_at_the_estimates_from_its_own_best_path(start):
    fit = sj.fit(start, X, "viterbi")
    path = fit.model.viterbi(X)
    assert_allclose(fit.model.emissions.mean, [X[path.states == k].mean() for k in (0, 1)])
    assert fit.history[-1] == pytest.approx(path.log_probability)
    assert fit.log_likelihood == pytest.approx(fit.model.log_likelihood(X))


@pytest.mark.parametrize("states", [2, 3, 5, 8, 12])
def test_the_default_does_as_well_as_a_start_at_the_truth_and_sorts_the_states(states):
    truth, x = simulated(states, 300 * states)
    fit = sj.fit(blank(states), x)
    assert fit.log_likelihood > sj.fit(truth, x).log_likelihood - 0.01
    assert (np.diff(fit.model.emissions.mean) > 0).all()


def test_a_fit_repeats_whatever_the_global_random_state():
    fits = []
    for seed in (1, 2):
        np.random.seed(seed)
        fits.append(sj.fit(blank(3), X))
        assert np.random.random() == np.random.RandomState(seed).random()
    assert fits[0].model == fits[1].model
    assert_array_equal(fits[0].history, fits[1].history)


def test_a_fit_does_not_depend_on_the_number_of_threads():
    _, x = simulated(3, 200_000)
    try:
        models = [sj.set_threads(count) or sj.fit(blank(3), x).model for count in (1, 3)]
    finally:
        sj.set_threads(None)
    assert models[0] == models[1]


@pytest.mark.parametrize(("scale", "offset"), [(1e-9, 0), (1e9, 0), (1, 1e7), (1e-3, -5)])
def test_a_fit_does_not_depend_on_units_or_offset(scale, offset):
    _, x = simulated(3, 500)
    plain, moved = sj.fit(blank(3), x), sj.fit(blank(3), x * scale + offset)
    assert_allclose(moved.log_likelihood + 500 * np.log(scale), plain.log_likelihood, 0, 1e-5)
    assert_allclose(moved.model.smooth(x * scale + offset), plain.model.smooth(x), atol=1e-4)


def test_given_states_keep_their_order_and_names_through_a_refit():
    first = sj.fit(blank(2), X).model.rename(["low", "high"]).reorder(["high", "low"])
    second = sj.fit(first, LEVELS.sample(300, seed=1).observations + 1)
    assert second.model.states == ("high", "low")
    assert second.model.emissions.mean.round().tolist() == [4, 1]
    assert second.starts == 1


def test_given_values_are_the_start_even_if_others_are_not_given():
    model = sj.HMM(emissions=sj.Gaussian(mean=[7, 2]))
    assert sj.fit(model, SIX, max_iter=0).model.emissions.mean.tolist() == [7, 2]
    assert_allclose(sj.fit(model, SIX).model.emissions.mean, [10, 0], atol=1e-9)


def test_a_refit_reopens_a_zero_that_was_learnt():
    first = sj.fit(blank(2), SIX * 10).model
    assert first.transitions[1, 0] < 1e-30
    second = sj.fit(first, SIX[::-1] * 10)
    assert second.model.transitions[1, 0] == pytest.approx(1 / 3)
    assert second.n_parameters == 7


def test_the_report_counts_the_starts():
    fit = sj.fit(blank(2), X, restarts=5)
    assert 1 <= fit.agreeing_starts <= fit.starts == 5
    assert f"{fit.agreeing_starts} of 5 starts agreed" in str(fit)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"method": "newton"}, "`method` must be one of"),
        ({"tol": -1}, "`tol`"),
        ({"max_iter": 1.5}, "`max_iter`"),
        ({"restarts": -1}, "`restarts`"),
        ({"seed": "a"}, "`seed`"),
        ({"prior": -1}, "`prior`"),
        ({"prior": sj.Prior(transitions=np.ones((3, 3)))}, "transitions"),
        ({"model": X}, "must be an HMM"),
        ({"model": blank(None)}, "no states"),
        ({"data": [None, None]}, "nothing to fit"),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises(sj.SojournError, match=message):
        sj.fit(**{"model": blank(2), "data": SIX} | arguments)
