"""Dicts by column, mixtures, computed evidence and families that users write."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import sojourn as sj
from tests.emissions import reference
from tests.emissions.catalogue import CASES, INITIAL, SHARES, TRANSITIONS, WEIGHTS, hmm, simulated

BY_NAME = {"score": sj.Gaussian([0, 3], 1), "mood": sj.Categorical(SHARES, ["low", "ok", "high"])}


def test_a_dict_reads_its_columns_by_name_and_samples_them_by_name():
    model = hmm(BY_NAME)
    rows = model.sample(50, seed=0).observations
    frame = pd.DataFrame(rows).assign(other="x")[["other", "mood", "score"]]
    assert model.log_likelihood(frame) == model.log_likelihood(rows)
    only_scores = hmm(BY_NAME["score"]).log_likelihood(rows["score"])
    assert model.log_likelihood(frame.assign(mood=None)) == pytest.approx(only_scores)


def test_a_fitted_family_can_move_to_a_column_of_another_name():
    x = simulated("poisson")[0, :, 0]
    model = sj.fit(hmm(CASES["poisson"].family), pd.DataFrame({"old": x})).model
    moved = hmm({"new": model.emissions}).log_likelihood(pd.DataFrame({"new": x}))
    assert moved == pytest.approx(hmm(model.emissions).log_likelihood(x))


@pytest.mark.parametrize(
    "base",
    [
        sj.Categorical(),
        sj.Bernoulli(),
        sj.Gaussian(covariance="spherical"),
        sj.Mixture(sj.Poisson(), 2),
        {"a": sj.Categorical(), "b": sj.Poisson()},
    ],
    ids=["categorical", "bernoulli", "spherical", "mixture", "dict"],
)
def test_a_mixture_over_several_columns_fits_saves_and_samples(base, tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.integers(2, size=(60, 2)), columns=["a", "b"])
    if isinstance(base, sj.Gaussian):
        frame = frame + 0.1 * rng.standard_normal(frame.shape)
    fit = sj.fit(sj.HMM(states=2, emissions=sj.Mixture(base, 2)), frame, restarts=4)
    fit.model.save(tmp_path / "model.json")
    model = sj.load(tmp_path / "model.json")
    assert model == fit.model
    assert model.log_likelihood(frame[["b", "a"]]) == pytest.approx(fit.log_likelihood)
    assert np.isfinite(model.log_likelihood(model.sample(9, seed=0).observations))


def test_components_learnt_from_scratch_are_in_order():
    model = sj.HMM(states=2, emissions=sj.Mixture(sj.Poisson(), 2))
    low, high = sj.fit(model, simulated("mixed-poisson")).model.emissions.components
    assert_allclose([low.rate, high.rate], [[1, 12], [30, 70]], rtol=0.2)


@pytest.mark.parametrize("family", [sj.Poisson, lambda mean: sj.NegativeBinomial(mean, 50)])
@pytest.mark.parametrize("rows", [50, 30_000])
def test_counts_too_large_for_a_table(family, rows):
    model = hmm(sj.Mixture([family([1, 1e6]), family([300, 1e5])], weights=WEIGHTS))
    x = model.sample(rows, seed=0).observations.astype(float).reshape(-1, 10, 1)
    x[0, 3] = np.nan
    assert model.log_likelihood(x) == pytest.approx(reference.forward_backward(model, x)[0], 1e-9)


def test_a_multinomial_takes_each_total_as_given():
    model, x = hmm(sj.Multinomial(SHARES)), np.array([[[5, 0, 1], [0, 0, 0], [9000, 2000, 1000]]])
    assert model.log_likelihood(x) == pytest.approx(reference.forward_backward(model, x)[0])


@pytest.mark.parametrize("family", [sj.Likelihoods(), sj.Classifier({"b": 7, "a": 3})], ids=repr)
def test_computed_evidence_is_matched_to_the_states_by_name(family):
    family, x = pickle.loads(pickle.dumps(family)), simulated("classifier")[0]
    model = sj.HMM(states=["a", "b"], initial=INITIAL, transitions=TRANSITIONS, emissions=family)
    frame = pd.DataFrame({"other": 1.0, "b": x[:, 1], "a": x[:, 0]})
    plain = hmm(sj.Classifier([0.3, 0.7]) if isinstance(family, sj.Classifier) else family)
    assert_allclose(model.smooth(frame), plain.smooth(x))
    assert_allclose(model.reorder(["b", "a"]).smooth(frame)[["a", "b"]], plain.smooth(x))


def test_a_likelihood_of_zero_rules_a_state_out():
    x = np.array([[0.0, 0.2], [0.5, 0.0]])
    assert_array_equal(hmm(sj.Likelihoods()).smooth(x), [[0, 1], [1, 0]])
    assert sj.fit(sj.HMM(states=2, emissions=sj.Likelihoods()), x).model.transitions[1, 0] > 0.999


class Heading(sj.Family):
    domains = {"direction": sj.domains.ANGLE, "sharpness": sj.domains.POSITIVE}

    def log_density(self, x, direction, sharpness):
        return stats.vonmises.logpdf(x, sharpness, direction)


def test_an_angle_of_ones_own_can_cross_the_cut_at_pi():
    x = np.random.default_rng(0).vonmises(-3.0, 8, 200)
    fit = sj.fit(sj.HMM(emissions=Heading([np.pi - 1e-5], [5])), x, "em")
    best = sj.fit(sj.HMM(states=1, emissions=sj.VonMises()), x)
    assert fit.log_likelihood == pytest.approx(best.log_likelihood, abs=1e-6)


def test_a_family_of_ones_own_says_what_it_lacks():
    model = hmm(Heading([0, 1], 5))
    with pytest.raises(sj.SojournError, match="needs a `draw` method"):
        model.sample(3)
    with pytest.raises(sj.SojournError, match="starting values, or `from_moments`"):
        sj.fit(sj.HMM(states=2, emissions=Heading()), [0.1, 0.5, 2])


def test_a_density_that_breaks_down_is_reported():
    class Root(sj.Family):
        domains = {"scale": sj.domains.POSITIVE}

        def log_density(self, x, scale):
            return -np.sqrt(x / scale)

    with pytest.raises(sj.SojournError, match=r"gives nan for the value -1.0 in state 0.*support"):
        hmm(Root([1, 2])).log_likelihood([1, -1])


@pytest.mark.parametrize(
    "family", [sj.StudentT(sj.tied(9), [0.1, 0.3], 3), sj.StudentT([0, 1], 1, sj.tied(1e6))]
)
def test_ties_survive_long_newton_steps_and_limits(family):
    rng = np.random.default_rng(0)
    x = np.r_[rng.uniform(-1, 1, 200), rng.standard_t(3, 8)]
    data = sj.Sequences(x, labels=[0] * 200 + [1] * 8)
    for steps in (1, 2, 5):
        fitted = sj.fit(hmm(family), data, "em", max_iter=steps).model.emissions
        assert_array_equal(*next(p.values for p in fitted.own if p.ties is not None))


@pytest.mark.parametrize("zero", [False, True])
@pytest.mark.parametrize("family", [sj.Likelihoods(), sj.Classifier([3, 1])])
def test_computed_evidence_is_about_the_latest_of_a_run_of_states(family, zero):
    rows = np.random.default_rng(0).random((6, 3))
    rows[2, 1] *= not zero
    lags = {"coefficients": [[0], [0]], "sd": [1, 1]}
    lifted, plain = (
        sj.HMM(
            initial=[0.5, 0.5],
            transitions=[[0.9, 0.1], [0.3, 0.7]],
            emissions={0: first, (1, 2): family},
        )
        for first in (
            sj.MeanAdjustedAR(1, mean=[0, 1], **lags),
            sj.AutoRegressive(1, intercept=[0, 1], **lags),
        )
    )
    assert lifted.belief().update(rows).log_likelihood == pytest.approx(plain.log_likelihood(rows))
