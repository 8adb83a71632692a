"""Standard errors, against published figures, closed forms and differences of the likelihood."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

import sojourn as sj
from sojourn.analysis.cells import Cells
from sojourn.analysis.quantities import point_of
from sojourn.fitting.space import Space
from tests.emissions.catalogue import CASES, each, hmm, simulated

TRUTH = sj.HMM(
    states=["calm", "busy"],
    initial="stationary",
    transitions=[[0.9, 0.1], [0.2, 0.8]],
    emissions=sj.Gaussian([0, 3], [1, 1.5]),
)
X = TRUTH.sample(400, seed=0).observations


def published(folder, name, model):
    figures = json.loads((folder / "references.json").read_text())[name][model]["figures"]
    return next(figure["value"] for figure in figures if "standard errors" in figure["name"])


def test_fetal_lamb(shared_data):
    counts = pd.read_csv(shared_data / "fetal_lamb.csv")["count"]
    fit = sj.fit(sj.HMM(states=2, initial="stationary", emissions=sj.Poisson()), counts, tol=1e-12)
    se = fit.summary().se[["rate[0]", "rate[1]", "transitions[0, 1]", "transitions[1, 0]"]]
    assert_allclose(se, published(shared_data, "fetal_lamb", "poisson2_stationary"), rtol=1e-5)


def test_fedfunds(shared_data):
    rates = pd.read_csv(shared_data / "fedfunds.csv")["fedfunds"]
    model = sj.HMM(states=2, initial="stationary", emissions=sj.Gaussian(sd=sj.tied()))
    se = sj.fit(model, rates, tol=1e-12).summary().se
    expected = published(shared_data, "fedfunds", "const")
    assert_allclose(
        se[["transitions[0, 0]", "transitions[1, 0]", "mean[0]", "mean[1]"]],
        [expected[name] for name in ("p[0->0]", "p[1->0]", "const[0]", "const[1]")],
        rtol=1e-5,
    )
    assert se["sd[0]"] == se["sd[1]"]


def test_intervals_cover():
    truth = np.array([0.9, 0.1, 0.2, 0.8, 0, 3, 1, 1.5, 2 / 3, 1 / 3])
    covered = []
    for seed in range(400):
        fit = sj.fit(TRUTH, TRUTH.sample(1000, seed=seed).observations)
        table = pd.concat([fit.summary(), fit.derived(sj.HMM.stationary, within=(0, 1))])
        covered.append((table.lower <= truth) & (truth <= table.upper))
    shares = np.mean(covered, axis=0)
    assert ((shares >= 0.92) & (shares <= 0.98)).all(), shares


@each()
def test_every_family_bends_as_its_errors_say(name):
    """With one value held a tenth of an error away, the best log-likelihood is 0.005 lower."""
    data = simulated(name, sequences=100, gaps=True)
    fit = sj.fit(hmm(CASES[name].family), data, tol=1e-11)
    table = fit.summary()
    assert table.index.is_unique
    assert (table.se.isna() == table.status.isin(["on the boundary", "not identified"])).all()
    assert set(table.status) <= {"estimated", "fixed"}
    assert ((table.lower <= table.estimate) & (table.estimate <= table.upper)).all()
    falls = []
    for side in (-0.1, 0.1):
        moves = fit.model.transitions + side * table.se["transitions[0, 1]"] * np.array(
            [[-1, 1], [0, 0]]
        )
        held = {"transitions": sj.fixed(moves, where=[True, False])}
        profile = sj.fit(sj.HMM(**fit.model.arguments() | held), data, tol=1e-11)
        assert profile.converged
        falls.append(fit.log_likelihood - profile.log_likelihood)
    assert np.mean(falls) == pytest.approx(0.005, rel=2e-3)


@pytest.mark.parametrize("correlation", [0.5, 0.999])
def test_a_covariance_matrix_has_its_textbook_errors(correlation):
    x = np.random.default_rng(0).multivariate_normal(
        [0, 0], np.eye(2) * (1 - correlation) + correlation, 500
    )
    frame = pd.DataFrame(x * [1, 1000], columns=["a", "b"])
    fit = sj.fit(sj.HMM(states=1, emissions=sj.Gaussian()), frame)
    (a, c), (_, b) = np.cov(frame.T, bias=True)
    names = ["mean[0, a]", "mean[0, b]", "cov[0, a, a]", "cov[0, a, b]", "cov[0, b, b]"]
    variances = np.array([a, b, 2 * a * a, a * b + c * c, 2 * b * b]) / 500
    assert_allclose(fit.summary().se[names], np.sqrt(variances), rtol=1e-4)


@pytest.mark.parametrize(("scale", "offset"), [(1e-9, 0), (1e9, 0), (1, 1e8)])
def test_units_do_not_matter(scale, offset):
    model = sj.HMM(states=2, emissions=sj.Gaussian())
    plain, other = (sj.fit(model, x, tol=1e-11).summary() for x in (X, X * scale + offset))
    assert_allclose(other.se, plain.se * np.repeat([1, scale], [6, 4]), rtol=1e-4)
    assert other.status.equals(plain.status)


def test_weights_act_as_repeats():
    parts = list(X.reshape(4, -1))
    weighted = sj.fit(TRUTH, sj.Sequences(parts, weights=[2, 1, 0, 1]), tol=1e-12)
    repeated = sj.fit(TRUTH, [parts[k] for k in (0, 0, 1, 3)], tol=1e-12)
    assert_allclose(weighted.summary().se, repeated.summary().se, rtol=1e-5)


def test_a_prior_counts_as_data():
    model, prior = sj.HMM(states=1, emissions=sj.Poisson()), sj.Prior(rows=[10], weight=4)
    assert sj.fit(model, [0], prior=prior).summary().se["rate[0]"] == pytest.approx((8 / 5) ** 0.5)


@pytest.mark.parametrize("method", ["auto", "em"])
def test_boundaries_are_named_and_leave_the_rest_right(method):
    table = sj.fit(sj.MarkovChain(), "aabbbcaaabcbbcca", method).summary()
    assert set(table.status[["initial[a]", "initial[b]", "transitions[a, c]"]]) == {
        "on the boundary"
    }
    assert table.se["transitions[a, b]"] == pytest.approx((0.4 * 0.6 / 5) ** 0.5)
    assert table.se["transitions[c, c]"] == pytest.approx((0.25 * 0.75 / 4) ** 0.5)


@pytest.mark.parametrize(
    ("family", "data", "name"),
    [
        (sj.Poisson(), [0] * 20, "rate[0]"),
        (sj.Bernoulli(), [1] * 20, "p[0]"),
        (sj.NegativeBinomial(), [3, 4, 5] * 20, "size[0]"),
        (sj.StudentT(), np.linspace(0, 1, 50), "df[0]"),
        (sj.ZeroInflated(sj.Poisson()), [3, 4, 5] * 20, "zero[0]"),
    ],
)
def test_each_kind_of_boundary(family, data, name):
    status = sj.fit(sj.HMM(states=1, emissions=family), data).summary().status
    assert status[name] == "on the boundary"
    assert set(status.drop(name)) <= {"fixed", "estimated"}


def test_fixed_values_and_written_zeros():
    model = sj.HMM(
        initial=[1, 0],
        transitions=[[0.9, 0.1], [0, 1]],
        emissions=sj.Gaussian(sj.fixed([0, 3], where=[True, False]), [1, 1]),
    )
    table = sj.fit(model, np.sort(X)).summary()
    fixed = table[table.status == "fixed"]
    assert list(fixed.index) == [
        *("initial[0]", "initial[1]", "transitions[1, 0]", "transitions[1, 1]", "mean[0]")
    ]
    assert (fixed.se == 0).all() and fixed.lower.equals(fixed.estimate)


def test_a_ridge_is_named_and_leaves_the_rest_right():
    """Sequences of one row show only a mixture of two coins."""
    coins = sj.HMM(initial=[0.4, 0.6], emissions=sj.Bernoulli([0.2, 0.7]))
    fit = sj.fit(coins, sj.Sequences([0] * 60 + [1] * 40, lengths=[1] * 100))
    assert set(fit.summary().status) == {"not identified"}
    heads = fit.derived(lambda m: m.initial @ m.emissions.p)
    assert heads.se["value"] == pytest.approx((0.24 / 100) ** 0.5, rel=1e-4)


def test_an_empty_state_is_named_and_leaves_the_rest_right():
    model = sj.HMM(
        initial=[0.5, 0.5], transitions=[[0.5, 0.5]] * 2, emissions=sj.Gaussian([0, 1e4], 1)
    )
    with pytest.warns(sj.SojournWarning, match="empty"):
        fit = sj.fit(model, X)
    for table in (fit.summary(), fit.bootstrap(10).summary()):
        assert set(table.status[["mean[1]", "sd[1]", "transitions[1, 0]"]]) == {"not identified"}
        assert table.status["transitions[0, 1]"] == "on the boundary"
    assert fit.summary().se["mean[0]"] == pytest.approx(X.std() / 20)


def test_an_angle_may_lie_on_the_cut():
    x = stats.vonmises.rvs(4, size=100, random_state=0)
    x, model = np.append(x, -x), sj.HMM(states=1, emissions=sj.VonMises())
    near, far = (sj.fit(model, x + turn, tol=1e-12).summary().se for turn in (0, np.pi))
    assert_allclose(far, near, rtol=1e-5)


def test_labels_name_columns_symbols_and_components():
    frame = pd.DataFrame({"size": X, "sign": np.where(X > 1, "up", "down")})
    families = {"size": sj.Mixture(sj.Gaussian(), 2), "sign": sj.Categorical()}
    labels = sj.fit(sj.HMM(states=["only"], emissions=families), frame).summary().index
    assert {"size.components[1].sd[only]", "sign.probabilities[only, up]"} <= set(labels)


def test_derived_values_agree_with_the_summary_and_keep_their_range():
    fit = sj.fit(TRUTH, X / 10)
    same = fit.derived(
        lambda m: {"A": m.transitions, "mean": m.emissions.mean, "sd": m.emissions.sd}
    )
    assert_allclose(same.iloc[:, :4], fit.summary().iloc[:, :4], rtol=1e-6)
    gap = fit.derived(lambda m: m.transitions[1, 0] - m.transitions[0, 1], level=0.99999).iloc[0]
    assert gap.lower < 0 < gap.estimate
    stay = fit.derived(lambda m: 1 / m.transitions[1, 0], level=1 - 1e-12, within=(1, np.inf))
    assert stay.lower["value"] > 1


def test_a_derived_value_that_rests_on_the_boundary_says_so():
    fit = sj.fit(sj.HMM(states=2, emissions=sj.Gaussian()), X)
    table = fit.derived(
        lambda m: {"first": m.initial[0], "two": 2, "later": m.state_distribution(9)[0]}
    )
    assert list(table.status) == ["on the boundary", "fixed", "estimated"]


@pytest.mark.parametrize("data", [X, pd.DataFrame({"x": X})], ids=["array", "frame"])
def test_a_fit_pickles_before_and_after(data):
    fit = sj.fit(TRUTH, data)
    before, table = pickle.dumps(fit), fit.summary()
    for saved in (before, pickle.dumps(fit)):
        pd.testing.assert_frame_equal(pickle.loads(saved).summary(), table)


def test_refusals():
    x = X.copy()
    changed, fit = sj.fit(TRUTH, x), sj.fit(TRUTH, X)
    x *= 2
    for action, words in [
        (changed.summary, "has been changed"),
        (sj.fit(TRUTH, X, "viterbi").summary, "viterbi"),
        (lambda: fit.summary(95), "`level`"),
        (lambda: fit.derived(3), "Give a function"),
        (lambda: fit.derived(lambda m: m.states), "must give a number"),
        (lambda: fit.derived(lambda m: np.nan), "NaN"),
        (lambda: fit.derived(lambda m: 2, within=(0, 1)), "Widen"),
        (lambda: fit.derived(lambda m: 2, within="positive"), "two numbers"),
    ]:
        with pytest.raises(sj.SojournError, match=words):
            action()
    with pytest.warns(sj.SojournWarning, match="not converged"):
        sj.fit(TRUTH, X, max_iter=1).summary()


@pytest.mark.parametrize("offset", [1e6, 1e8])
def test_a_regressions_errors_ignore_an_offset(offset):
    frame = pd.DataFrame({"y": X, "n": np.arange(400) % 3, "z": X[::-1], "x": np.roll(X, 5)})
    families = {"n": sj.Poisson(), "y": sj.AutoRegressive(2), "z": sj.Regression("~ x", shared="x")}
    model = sj.HMM(states=2, initial="stationary", emissions=families)
    near = sj.fit(model, frame).summary()
    far = sj.fit(model, frame.assign(y=frame.y + offset, x=frame.x + offset)).summary()
    assert set(far.status) == {"estimated"}
    same = ["intercept" not in str(label).lower() for label in near.index]
    assert_allclose(far.se[same], near.se[same], rtol=1e-3)


@pytest.mark.parametrize(("mean", "size"), [(1e6, 5), (1e6, 1e5), (1e9, 200)])
def test_errors_of_large_negative_binomial_counts(mean, size):
    x = np.random.default_rng(0).negative_binomial(size, size / (size + mean), 500)
    fit = sj.fit(sj.HMM(states=1, emissions=sj.NegativeBinomial()), x)
    table = fit.summary().iloc[-2:]
    mean, size = table.estimate
    expected = stats.nbinom.pmf(x, size, size / (size + mean))
    assert fit.log_likelihood == pytest.approx(np.log(expected).sum(), abs=1e-6)
    bend = special.polygamma(1, size) - special.polygamma(1, size + x) - mean / size / (size + mean)
    assert_allclose(table.se, [np.sqrt((mean + mean**2 / size) / 500), bend.sum() ** -0.5], 1e-3)


def test_a_size_whose_information_is_lost_to_rounding_is_on_the_boundary():
    model = sj.HMM(initial=[1], transitions=[[1]], emissions=sj.NegativeBinomial([4], 1.8e9))
    cells = Cells(Space(*model.parts, 1), point_of(model))
    size = cells.point == 1.8e9
    held = cells.held(np.where(size, 0.0, 100.0), np.array([False]), 1.0)
    assert held.boundary[size].tolist() == [True]
