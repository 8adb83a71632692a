"""Regressions and autoregressions, against sums over every path of SciPy's densities."""

import pickle
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

import sojourn as sj
from sojourn.data import Expected, arrange
from sojourn.emissions import Past
from sojourn.fitting.objective import Objective
from sojourn.fitting.preparation import prepared
from sojourn.fitting.space import Space

INITIAL, MOVES = np.array([0.3, 0.7]), np.array([[0.9, 0.1], [0.2, 0.8]])
B = np.array([[-1.0, 0.8, 0.3], [1.5, -0.6, 0.3]])
PHI, LEVEL, SD = np.array([[0.5, -0.2], [0.1, 0.3]]), np.array([-1.0, 2.0]), np.array([0.5, 0.8])
LEVELS = np.array([[-1.0, 0.0], [2.0, 1.0]])
MATRICES = np.random.default_rng(0).uniform(-0.3, 0.3, (2, 2, 2, 2))
COV = np.array([[[1.0, 0.3], [0.3, 0.5]], [[0.4, -0.2], [-0.2, 0.6]]])
SHAPE = np.array([3.0, 8.0])


class Case(NamedTuple):
    """`law(frame, t, path)` is the distribution of row t."""

    family: Any
    blank: Any
    law: Any
    columns: tuple = ("y",)


def regression(family, law, blank=None, **given):
    def of_row(frame, t, path):
        return law(B[path[t]] @ [1, frame.x[t], frame.z[t]], path[t])

    known = sj.Regression("y ~ x + z", family, B, shared="z", **given)
    return Case(known, sj.Regression("y ~ x + z", blank or family, shared="z"), of_row)


def autoregression(frame, t, path):
    k = path[t]
    return stats.norm(LEVEL[k] + PHI[k] @ [frame.y[t - 1], frame.y[t - 2]], SD[k])


def vector(frame, t, path):
    k, y = path[t], frame[["y", "w"]].to_numpy()
    mean = LEVELS[k] + MATRICES[k, 0] @ y[t - 1] + MATRICES[k, 1] @ y[t - 2]
    return stats.multivariate_normal(mean, COV[k])


def hamilton(frame, t, path):
    k, gaps = path[t], [frame.y[t - i] - LEVEL[path[t - i]] for i in (1, 2)]
    return stats.norm(LEVEL[k] + PHI[k] @ gaps, SD[k])


CASES = {
    "gaussian": regression(sj.Gaussian(sd=SD), lambda e, k: stats.norm(e, SD[k]), sj.Gaussian()),
    "poisson": regression(sj.Poisson(), lambda e, k: stats.poisson(np.exp(e))),
    "bernoulli": regression(sj.Bernoulli(), lambda e, k: stats.bernoulli(special.expit(e))),
    "gamma": regression(
        sj.Gamma(), lambda e, k: stats.gamma(SHAPE[k], scale=np.exp(e) / SHAPE[k]), shape=SHAPE
    ),
    "ar": Case(sj.AutoRegressive(2, LEVEL, PHI, SD), sj.AutoRegressive(2), autoregression),
    "var": Case(
        sj.AutoRegressive(2, LEVELS, MATRICES, cov=COV), sj.AutoRegressive(2), vector, ("y", "w")
    ),
    "hamilton": Case(sj.MeanAdjustedAR(2, LEVEL, PHI, SD), sj.MeanAdjustedAR(2), hamilton),
}
every_case = pytest.mark.parametrize("case", CASES.values(), ids=CASES)


def hmm(emissions):
    return sj.HMM(initial=INITIAL, transitions=MOVES, emissions=emissions)


def table(data):
    return arrange(data, Expected()).table


def simulated(case, rows, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(rows, 2)), columns=["x", "z"])
    path = sj.MarkovChain(2, INITIAL, MOVES).sample(rows, seed).states
    emissions = hmm(case.family).emissions
    frame[list(case.columns)] = emissions.sample_given(path, rng, table(frame)).reshape(rows, -1)
    return frame[[*case.columns, *emissions.covariates]].astype(float)


def enumerated(case, frame):
    """Every path, and the log-probability of each with the data."""
    y, memory = frame[list(case.columns)].to_numpy(), case.family.memory
    paths = np.array(list(product(range(2), repeat=len(y))))
    scores = np.log(INITIAL[paths[:, 0]] * MOVES[paths[:, :-1], paths[:, 1:]].prod(axis=1))
    for t in range(memory, len(y)):
        if not np.isnan(y[t - memory : t + 1]).any():
            runs = [tuple(path[t - memory : t + 1]) for path in paths]
            laws = {
                run: case.law(frame, t, p) for run, p in dict(zip(runs, paths, strict=True)).items()
            }
            densities = {
                run: (getattr(law, "logpmf", None) if discrete(law) else law.logpdf)(y[t].squeeze())
                for run, law in laws.items()
            }
            scores += [densities[run] for run in runs]
    return paths, scores


def discrete(law):
    return isinstance(getattr(law, "dist", None), stats.rv_discrete)


@every_case
def test_inference_agrees_with_enumeration(case):
    first, second, short = simulated(case, 9), simulated(case, 5, 1), simulated(case, 1, 2)
    first.loc[4, ["y", *case.family.covariates]] = np.nan
    family = case.family
    if family.memory:  # Gaps that are integrated out have tests of their own.
        family = type(family)(**family.arguments() | {"longest_gap": 0})
    model, sequences = hmm(family), [first, short, second]
    answers = [enumerated(case, frame) for frame in sequences]
    totals = [special.logsumexp(scores) for _, scores in answers]
    assert_allclose(model.log_likelihood(sequences, per="sequence"), totals, atol=1e-10)
    smoothed = np.concatenate([special.softmax(scores) @ paths for paths, scores in answers])
    assert_allclose(model.smooth(sequences)[1], smoothed, atol=1e-10)
    paths, scores = answers[0]
    assert model.viterbi(first).log_probability == pytest.approx(scores.max())
    assert model.log_joint(first, model.viterbi(first)) == pytest.approx(scores.max())
    assert model.log_joint(first, paths[77]) == pytest.approx(scores[77])
    assert model.filter(first)[1].iloc[-1] == pytest.approx(smoothed[8])


@pytest.mark.parametrize("name", ["gaussian", "poisson", "bernoulli", "gamma", "ar"])
def test_cumulative(name):
    case = CASES[name]
    frame, emissions = simulated(case, 6), hmm(case.family).emissions
    below = emissions.cumulative(emissions.read(emissions.select(table(frame))))
    expected = [[case.law(frame, t, [k] * 6).cdf(frame.y[t]) for k in (0, 1)] for t in range(2, 6)]
    assert_allclose(below[2:, :, 0], expected)
    assert np.isnan(below[: emissions.memory]).all()


@every_case
def test_slopes_agree_with_finite_differences(case):
    frame = simulated(case, 200)
    frame.loc[50, "y"] = np.nan
    model, evidence = prepared(hmm(case.family), frame)
    space = Space(*model.parts, 1)
    objective, point = Objective(space, evidence), space.points(*model.parts)
    gradient, rng = objective(point).slope().gradient[0], np.random.default_rng(0)
    for chosen in range(len(model.parameters)):
        steps = []
        for index, p in enumerate(model.parameters):
            step = p.averaged(rng.normal(size=p.values.shape)) * (index == chosen)
            steps.append(step + step.mT if p.name == "cov" else step)
        step = space.packed(steps)
        ahead, behind = (objective(space.moved(point, h * step)[0]).scores for h in (1e-6, -1e-6))
        assert gradient @ step[0] == pytest.approx((ahead - behind)[0] / 2e-6, rel=1e-6, abs=1e-6)


@every_case
def test_a_fit_recovers_what_was_sampled_and_is_saved(case, tmp_path):
    frame, truth = simulated(case, 6000), hmm(case.family)
    fit = sj.fit(sj.HMM(states=2, emissions=case.blank), frame)
    assert fit.converged
    assert 0 < fit.log_likelihood - truth.log_likelihood(frame) < fit.n_parameters + 8
    assert_allclose(fit.model.emissions.coefficients, case.family.coefficients, atol=0.2)
    for p in fit.model.emissions.parameters:
        assert tuple(map(len, p.axes or ())) == p.values.shape[1:]
    for model in (fit.model, truth, sj.HMM(states=2, emissions=case.blank)):
        model.save(tmp_path / "model.json")
        assert sj.load(tmp_path / "model.json") == model == pickle.loads(pickle.dumps(model))
    fit.model.save(tmp_path / "model.json")
    assert sj.load(tmp_path / "model.json").log_likelihood(frame) == fit.model.log_likelihood(frame)


@every_case
def test_em_never_falls(case):
    frame = simulated(case, 300)
    fit = sj.fit(sj.HMM(states=2, emissions=case.blank), frame, "em", 1, 30, 0)
    assert (np.diff(fit.history) > -1e-9).all()


@every_case
def test_a_fit_ignores_units_and_offsets(case):
    frame, model = simulated(case, 400), sj.HMM(states=2, emissions=case.blank)
    if case.family.covariates:
        other, jacobian = frame.assign(x=frame.x * 1e-6, z=frame.z * 1e3 + 1e8), 0.0
    else:
        other, jacobian = frame.assign(y=frame.y * 1e3 + 1e8), 398 * np.log(1e3)
    expected = sj.fit(model, frame).log_likelihood - jacobian
    assert sj.fit(model, other).log_likelihood == pytest.approx(expected, abs=1e-4)


def test_known_states_give_least_squares_with_shared_and_fixed_coefficients():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(60, 3)), columns=["y", "x", "z"])
    states = rng.integers(2, size=60)
    start = sj.fixed([[0, 0, 0], [0, 0.5, 0]], where=[[False] * 3, [False, True, False]])
    family = sj.Regression("y ~ x + z", sj.Gaussian(sd=sj.tied()), start, shared="Intercept")
    fit = sj.fit(sj.HMM(emissions=family), sj.Sequences(frame, labels=states))
    design = np.c_[np.ones(60), frame.x * (1 - states), frame.z * (1 - states), frame.z * states]
    (a, b, c, d), squares, *_ = np.linalg.lstsq(design, frame.y - 0.5 * frame.x * states)
    assert_allclose(fit.model.emissions.coefficients, [[a, b, c], [a, 0.5, d]], atol=1e-6)
    assert fit.model.emissions.coefficients[1, 1] == 0.5
    assert_allclose(fit.model.emissions.sd, np.sqrt(squares[0] / 60), atol=1e-6)
    assert fit.n_parameters == 3 + 4 + 1


def test_a_dict_of_families_with_levels_and_splines(tmp_path):
    frame = simulated(CASES["gaussian"], 300).assign(
        g=list("abc") * 100,
        n=simulated(CASES["poisson"], 300).y,
        h=simulated(CASES["hamilton"], 300).y,
    )
    families = {
        "n": sj.Regression("~ y + g", sj.Poisson(), shared="g"),
        "y": sj.Regression("~ bs(x, df=4) + center(z)"),
        "h": sj.MeanAdjustedAR(1),
    }
    fit = sj.fit(sj.HMM(states=2, emissions=families), frame)
    emissions = fit.model.emissions
    assert (emissions.covariates, emissions.memory) == (("g", "x", "z"), 1)
    assert emissions["n"].names == ("Intercept", "y", "g[T.b]", "g[T.c]")
    assert fit.n_parameters == 3 + 6 + 14 + 6
    fit.model.save(tmp_path / "model.json")
    loaded = sj.load(tmp_path / "model.json")
    assert loaded == fit.model
    assert loaded.log_likelihood(frame[:2]) == fit.model.log_likelihood(frame[:2])
    assert loaded.log_likelihood(frame) == pytest.approx(fit.log_likelihood)
    rng, rows = np.random.default_rng(0), table(frame)
    drawn = emissions.sample_given(np.zeros(5, int), rng, rows, Past(rows, np.array([1])))
    assert (drawn.dtype.names, len(drawn)) == (("n", "y", "h"), 5)


def test_sampling_continues_from_earlier_rows():
    rng, past = np.random.default_rng(0), Past(table(np.array([9.0, 1.0, 4.0])), np.array([1, 0]))
    paths = np.array([[1, 0], [0, 0]])
    plain = hmm(sj.AutoRegressive(2, LEVEL, PHI, 1e-12)).emissions
    assert_allclose(plain.sample_given(paths, rng, past=past), [[2.7, -0.45], [0.8, -1.4]])
    adjusted = hmm(sj.MeanAdjustedAR(2, LEVEL, PHI, 1e-12)).emissions
    assert_allclose(adjusted.sample_given(paths[0], rng, past=past), [2.2, -1.9])


def test_the_response_may_be_left_unnamed():
    frame = simulated(CASES["gaussian"], 20)
    model = hmm(sj.Regression("~ x + z", sj.Gaussian(sd=SD), B))
    expected = hmm(CASES["gaussian"].family).log_likelihood(frame)
    for data in (frame[["z", "y", "x"]], frame.to_numpy(), frame.to_numpy().tolist()):
        assert model.log_likelihood(data) == expected
    assert sj.fit(model, frame).model.emissions.columns == ("y",)


def test_collinear_covariates_are_named():
    frame = simulated(CASES["gaussian"], 200)
    with pytest.warns(sj.SojournWarning, match="not identified"):
        fit = sj.fit(sj.HMM(states=2, emissions=sj.Regression("y ~ x + I(2 * x)")), frame)
    plain = sj.fit(sj.HMM(states=2, emissions=sj.Regression("y ~ x")), frame)
    assert fit.log_likelihood == pytest.approx(plain.log_likelihood, abs=1e-5)


FRAME = pd.DataFrame({"y": [1.0, 0.5, 2.0], "x": [0.0, 1.0, np.nan], "z": [1.0, 2.0, 4.0]})


def fitting(emissions, data=FRAME):
    return sj.fit(sj.HMM(states=2, emissions=emissions), data)


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda: fitting(sj.Regression("y ~ x")), "row 2, column 'x' is missing"),
        (lambda: fitting(sj.Regression("y ~ z", sj.Poisson())), "0.5 in row 1, column 'y'"),
        (lambda: fitting(sj.Regression("y ~ z", sj.Gamma()), -FRAME), "-1.0 in row 0"),
        (lambda: fitting(sj.Regression("y ~ z"), FRAME.assign(y=[1, np.inf, 2])), "inf in row 1"),
        (lambda: fitting(sj.Regression("y ~ z"), FRAME.assign(y=np.nan)), "No usable row"),
        (lambda: fitting(sj.Regression("y ~ q")), "no column 'q'"),
        (lambda: fitting(sj.Regression("~ z")), "Name it left of the ~"),
        (lambda: fitting(sj.Regression("y ~ z", shared="x")), "`shared` names 'x'"),
        (lambda: fitting(sj.Regression("y ~ z", coefficients=B)), "needs 2"),
        (lambda: fitting({"x": sj.Regression("y ~ z")}), "Make the two agree"),
        (lambda: fitting({"x": sj.Regression("y ~ 1")}), "Make the two agree"),
        (lambda: sj.Regression("y ~ y"), "both the response and a covariate"),
        (lambda: sj.Regression("y ~ x", sj.Beta()), "not Beta"),
        (lambda: sj.Regression("y ~ x", sj.Poisson([1, 2])), "the formula gives"),
        (lambda: sj.Regression("y ~ x", sj.Gamma(sd=1)), "`shape`"),
        (lambda: sj.Mixture(sj.AutoRegressive(), 2), "cannot be mixed"),
        (lambda: fitting(sj.AutoRegressive(5), FRAME.y), "nothing to fit"),
        (lambda: fitting(sj.MeanAdjustedAR(1)), "takes one column"),
        (lambda: fitting(sj.MeanAdjustedAR(12), FRAME.y), "Lower the order"),
        (lambda: hmm(CASES["hamilton"].family).explain(FRAME.y), "earlier states"),
        (lambda: hmm(CASES["poisson"].family).sample(3), "covariates"),
    ],
)
def test_refusals(action, message):
    with pytest.raises(sj.SojournError, match=message):
        action()


def test_a_state_does_not_collapse_onto_repeated_values():
    y = simulated(CASES["ar"], 300).y.round(1).to_numpy().copy()
    y[100:106] = y[100]
    fit = fitting(sj.AutoRegressive(1), y)
    assert not fit.collapsed_states
    assert fit.model.emissions.sd.min() > 0.1


def test_an_exact_line_is_named_as_a_collapse():
    x = np.random.default_rng(0).normal(size=30)
    with pytest.warns(sj.SojournWarning):
        fit = sj.fit(sj.HMM(states=1, emissions=sj.Regression("y ~ x")), np.c_[1 + 2 * x, x])
    assert fit.collapsed_states == (0,)
    assert_allclose(fit.model.emissions.coefficients, [[1, 2]])


def test_hamiltons_form_with_an_end():
    case, end = CASES["hamilton"], np.array([0.1, 0.3])
    frame = simulated(case, 6)
    moves = MOVES * (1 - end[:, None])
    model = sj.HMM(initial=INITIAL, transitions=moves, end=end, emissions=case.family)
    paths, scores = enumerated(case, frame)
    scores += np.log((1 - end)[paths[:, :-1]].prod(axis=1) * end[paths[:, -1]])
    assert model.log_likelihood(frame) == pytest.approx(special.logsumexp(scores))


@pytest.mark.parametrize(
    ("options", "count"),
    [
        ({"sd": sj.tied()}, 4 + 16 + 2),
        ({"covariance": "spherical"}, 4 + 16 + 2),
        ({"covariance": "tied", "coefficients": sj.tied()}, 4 + 8 + 3),
        ({"intercept": sj.fixed(0.0)}, 16 + 6),
        ({"intercept": LEVELS}, 4 + 16 + 6),
    ],
)
def test_constraints_on_a_vector_autoregression(options, count):
    fit = fitting(sj.AutoRegressive(2, **options), simulated(CASES["var"], 300))
    assert fit.converged
    assert fit.n_parameters == 3 + count
    assert pickle.loads(pickle.dumps(fit.model)) == fit.model
