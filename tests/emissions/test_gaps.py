"""Missing values in autoregressions, against a sum over every path of a joint Gaussian."""

from functools import cache
from itertools import product

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

import sojourn as sj
from sojourn.fitting.objective import Objective
from sojourn.fitting.preparation import prepared
from sojourn.fitting.space import Space
from tests.transitions import kinds

INITIAL, MOVES = np.array([0.3, 0.7]), np.array([[0.9, 0.1], [0.2, 0.8]])
PHI, LEVEL, SD = np.array([[0.5, -0.2], [0.1, 0.3]]), np.array([-1.0, 2.0]), np.array([0.5, 0.8])
LEVELS = np.array([[-1.0, 0.0], [2.0, 1.0]])
MATRICES = np.random.default_rng(0).uniform(-0.4, 0.4, (2, 2, 2, 2))
COV = np.array([[[1.0, 0.3], [0.3, 0.5]], [[0.4, -0.2], [-0.2, 0.6]]])
#: Each family, and the values that are missing from ten rows.
CASES = {
    "order 1": (sj.AutoRegressive(1, LEVEL, PHI[:, :1], SD), np.s_[[0, 2, 3, 4, 6, 9], 0]),
    "order 2": (sj.AutoRegressive(2, LEVEL, PHI, SD), np.s_[[3, 5, 6], 0]),
    "late start": (sj.AutoRegressive(2, LEVEL, PHI, SD), np.s_[[1, 4, 8], 0]),
    "columns": (
        sj.AutoRegressive(2, LEVELS, MATRICES, cov=COV),
        ([2, 3, 3, 5, 9], [0, 0, 1, 1, 0]),
    ),
    "mean-adjusted": (sj.MeanAdjustedAR(2, LEVEL, PHI, SD), np.s_[[3, 5, 9], 0]),
}
every_case = pytest.mark.parametrize("name", CASES)


def hmm(emissions):
    return sj.HMM(initial=INITIAL, transitions=MOVES, emissions=emissions)


def rows_of(name, count=10):
    family, missing = CASES[name]
    y = hmm(family).sample(count, seed=1).observations.reshape(count, -1)
    for start in range(0, count, 20):
        y[start:][missing] = np.nan
    return y


def gaussian(family, y, path):
    """The first row that is scored, and the mean and covariance of the rows from there on."""
    (rows, width), order = y.shape, family.order
    first = next(t for t in range(order, rows + 1) if not np.isnan(y[t - order : t]).any())
    lags = family.coefficients.reshape(-1, order, width, width)
    means, loadings = np.nan_to_num(y), np.zeros((rows, width, rows, width))
    adjusted = isinstance(family, sj.MeanAdjustedAR)
    for t in range(first, rows):
        k = path[t]
        means[t] = family.mean[k] if adjusted else family.intercept[k]
        loadings[t, :, t] = np.linalg.cholesky(family.cov[k])
        for i, matrix in enumerate(lags[k], 1):
            means[t] += matrix @ (means[t - i] - (family.mean[path[t - i]] if adjusted else 0))
            loadings[t] += np.tensordot(matrix, loadings[t - i], 1)
    loadings = loadings[first:].reshape(-1, rows * width)
    return first, means[first:].ravel(), loadings @ loadings.T


def emitted(family, y, paths):
    """(paths, rows): each row's log-density given those before; and each value's rank, likewise."""
    logs, ranks = np.zeros((len(paths), *y.shape)), np.full((len(paths), *y.shape), np.nan)
    for path, log, rank in zip(paths, logs, ranks, strict=True):
        first, mean, cov = gaussian(family, y, path)
        seen = ~np.isnan(y[first:])
        root = np.linalg.cholesky(cov[np.ix_(seen.ravel(), seen.ravel())])
        z = np.linalg.solve(root, (y[first:].ravel() - mean)[seen.ravel()])
        log[first:][seen] = -(z**2 + np.log(2 * np.pi)) / 2 - np.log(root.diagonal())
        rank[first:][seen] = special.ndtr(z)
    return logs.sum(axis=2), ranks


@cache
def enumerated(name):
    """Every path, and its log-probability with the rows up to each."""
    paths = np.array(list(product(range(2), repeat=10)))
    chain = np.log(INITIAL[paths[:, 0]] * MOVES[paths[:, :-1], paths[:, 1:]].prod(axis=1))
    logs, ranks = emitted(hmm(CASES[name][0]).emissions, rows_of(name), paths)
    return paths, chain[:, None] + logs.cumsum(axis=1), ranks


@every_case
def test_inference(name):
    model, y, (paths, running, _) = hmm(CASES[name][0]), rows_of(name), enumerated(name)
    scores, totals = running[:, -1], special.logsumexp(running, axis=0)
    shares, ranking = special.softmax(scores), np.argsort(-scores)
    assert_allclose(model.log_likelihood(y, per="step").cumsum(), totals, atol=1e-10)
    assert_allclose(model.log_likelihood([y, y[:1], y], per="sequence")[::2], totals[-1])
    assert_allclose(model.filter(y)[:, 1], (special.softmax(running, 0) * paths).sum(axis=0))
    assert_allclose(model.smooth(y)[:, 1], shares @ paths)
    assert model.viterbi(y).states.tolist() == paths[ranking[0]].tolist()
    assert model.log_joint(y, paths[77]) == pytest.approx(scores[77])
    best = model.best_paths(y, 5)
    assert [path.states.tolist() for path in best] == paths[ranking[:5]].tolist()
    assert_allclose([path.log_probability for path in best], scores[ranking[:5]])
    assert_allclose(model.sample_paths(y, 20_000, seed=0).mean(axis=0), shares @ paths, atol=0.015)
    pairs = np.bincount((2 * paths[:, :-1] + paths[:, 1:]).ravel(), shares.repeat(9))
    assert_allclose(model.transition_counts(y).ravel(), pairs)
    belief = model.belief().update(y)
    assert belief.log_likelihood == pytest.approx(totals[-1])
    assert belief.probabilities[1] == pytest.approx(shares @ paths[:, -1])


@every_case
def test_residuals(name):
    _, running, ranks = enumerated(name)
    expected = (special.softmax(running[:, :-1], 0) * ranks[:, 1:, 0]).sum(axis=0)
    found = hmm(CASES[name][0]).residuals(rows_of(name)).reshape(10, -1)
    assert_allclose(found[1:, 0], special.ndtri(expected), atol=1e-9)


@pytest.mark.parametrize("kind", [kind for kind in kinds.KINDS if "stays" not in kind][:-1])
def test_other_transitions_and_columns(kind):
    form = sj.MeanAdjustedAR if "with" in kind else sj.AutoRegressive
    rows = kinds.frame([7]).assign(w=[0.3, 1.0, np.nan, np.nan, -0.5, 0.2, 2.0])
    family = form(1, kinds.MEANS, [[0.5], [-0.3], [0.1]], [1, 0.5, 2])
    families = {"y": sj.Gaussian(kinds.MEANS, 1), "w": family}
    model = sj.HMM(**{"initial": kinds.INITIAL} | kinds.KINDS[kind][0], emissions=families)
    paths, joint = kinds.every_path(kind, rows)
    paths, joint, data = paths[joint > 0], joint[joint > 0], kinds.sequences(rows)
    joint *= np.exp(emitted(model.emissions["w"], rows[["w"]].to_numpy(), paths)[0].sum(axis=1))
    assert model.log_likelihood(data) == pytest.approx(np.log(joint.sum()))
    assert_allclose(model.smooth(data)[0], joint @ (paths == 0) / joint.sum())
    assert model.best_paths(data, 2)[1].log_probability == pytest.approx(np.log(np.sort(joint)[-2]))
    pairs = np.bincount((3 * paths[:, :-1] + paths[:, 1:]).ravel(), joint.repeat(6), 9)
    assert_allclose(model.transition_counts(data) @ np.eye(3), pairs.reshape(3, 3) / joint.sum())


@every_case
def test_slopes_agree_with_finite_differences(name):
    """With enough rows that the engine takes them in several blocks."""
    model, evidence = prepared(hmm(CASES[name][0]), rows_of(name, 3000))
    space = Space(*model.parts, 1)
    objective, point = Objective(space, evidence), space.points(*model.parts)
    gradient, rng = objective(point).slope().gradient[0], np.random.default_rng(0)
    steps = [rng.normal(size=p.values.shape) for p in model.parameters]
    step = space.packed(s + s.mT if s.ndim == 3 else s for s in steps)
    ahead, behind = (objective(space.moved(point, h * step)[0]).scores for h in (1e-6, -1e-6))
    assert gradient @ step[0] == pytest.approx((ahead - behind)[0] / 2e-6, rel=1e-6)


@every_case
def test_em_never_falls_whatever_the_offset(name):
    y = rows_of(name, 200)
    blank = sj.HMM(states=2, emissions=type(CASES[name][0])(CASES[name][0].order))
    near, far = (sj.fit(blank, y + offset, "em", 1, 8, 0).history for offset in (0, 1e6))
    assert (np.diff(near) > 0).all()
    assert_allclose(far, near, atol=1e-4)


def test_a_default_fit_has_the_exact_optimum_and_its_errors():
    """In one state and given the first row, a value after k steps has a closed form."""
    y = rows_of("order 1", 400)[1:, 0]
    seen = np.flatnonzero(~np.isnan(y))
    steps, fit = np.diff(seen), sj.fit(sj.HMM(states=1, emissions=sj.AutoRegressive(1)), y)

    def score(c, phi, sd):
        mean = c * (1 - phi**steps) / (1 - phi) + phi**steps * y[seen[:-1]]
        spread = sd * np.sqrt((1 - phi ** (2 * steps)) / (1 - phi**2))
        return stats.norm.logpdf(y[seen[1:]], mean, spread).sum()

    table, h = fit.summary().iloc[-3:], 1e-4 * np.eye(3)
    at = table.estimate.to_numpy()
    assert (fit.n_rows, fit.log_likelihood) == (len(steps), pytest.approx(score(*at)))
    assert_allclose([(score(*at + a) - score(*at - a)) / 2e-4 for a in h], 0, atol=0.01)
    bends = [[score(*at + a + b) - score(*at + a - b) - score(*at - a + b) + score(*at - a - b)
              for a in h] for b in h]  # fmt: skip
    assert_allclose(table.se, np.sqrt(np.linalg.inv(np.divide(bends, -4e-8)).diagonal()), 1e-3)


def test_a_default_fit_of_two_states():
    truth = hmm(CASES["order 1"][0])
    y = truth.sample(3000, seed=0).observations
    y[np.random.default_rng(0).random(len(y)) < 0.1] = np.nan
    fit = sj.fit(sj.HMM(states=2, emissions=sj.AutoRegressive(1)), y)
    assert fit.converged
    assert fit.log_likelihood == pytest.approx(fit.model.log_likelihood(y))
    assert fit.log_likelihood >= sj.fit(truth, y).log_likelihood - 1e-4


@every_case
def test_a_forecast_goes_on_from_the_exact_belief(name):
    model, y = hmm(CASES[name][0]), rows_of(name, 14)
    longer = np.vstack([y, y[-1:]])
    expected = model.log_likelihood(longer, per="step")[-1]
    assert np.log(model.forecast(y, 1).density(longer[-1:])).item() == pytest.approx(expected)


def test_a_long_gap_is_refused_until_the_user_chooses_to_start_afresh(tmp_path):
    y = rows_of("order 1", 60)[:, 0]
    y[30:45] = np.nan
    data = sj.Sequences(pd.DataFrame({"y": [0.0, *y], "id": ["a"] + ["b"] * 60}), by="id")
    with pytest.raises(sj.SojournError, match=r"row 29 of sequence 'b'.*16 rows.*longest_gap=11"):
        hmm(CASES["order 1"][0]).log_likelihood(data)
    hmm(sj.AutoRegressive(1, LEVEL, PHI[:, :1], SD, longest_gap=11)).save(tmp_path / "model.json")
    model = sj.load(tmp_path / "model.json")
    before = model.filter(y[:29])[-1] @ np.linalg.matrix_power(MOVES, 17)
    afresh = sj.HMM(initial=before, transitions=MOVES, emissions=CASES["order 1"][0])
    expected = model.log_likelihood(y[:29]) + afresh.log_likelihood(y[45:])
    assert model.log_likelihood(data) == pytest.approx(expected)


def test_missing_rows_at_either_end_cost_nothing():
    model, y, padding = hmm(CASES["order 2"][0]), rows_of("order 2")[:, 0], [np.nan] * 100
    assert model.log_likelihood([*y, *padding]) == pytest.approx(model.log_likelihood(y))
    later = sj.HMM(
        initial=model.state_distribution(100), transitions=MOVES, emissions=model.emissions
    )
    assert model.log_likelihood([*padding, *y]) == pytest.approx(later.log_likelihood(y))
    assert model.belief().update(None).update(1.0).update(None).update(y[:3]).step == 5


def test_missing_last_rows_are_forecast_too():
    model = hmm(CASES["order 1"][0])
    whole, later = model.forecast([1.0, 2.0], 5), model.forecast([1.0, 2.0, None, None], 3)
    for ask in (
        lambda f: f.probabilities,
        lambda f: f.mean,
        lambda f: f.quantiles(0.3),
        lambda f: f.density(1.0),
    ):
        assert_allclose(ask(later), ask(whole)[2:])
    assert repr(later).startswith("Forecast of 3 steps")


def test_a_saved_belief_knows_that_it_is_within_a_gap(tmp_path):
    model = hmm(CASES["order 1"][0])
    model.belief().update(1.0).update(None).save(tmp_path / "belief.json")
    with pytest.raises(sj.SojournError, match="within a gap"):
        model.load_belief(tmp_path / "belief.json").update(2.0)


GAP = [1.0, None, 2.0]


@pytest.mark.parametrize(
    "action",
    [
        lambda m: m.explain(GAP),
        lambda m: m.stream(1).update(GAP),
        lambda m: m.decoder().update(GAP),
        lambda m: m.belief().update(1.0).elapse(2).update(2.0),
        lambda m: sj.HMM(
            initial=INITIAL, transitions=sj.SemiMarkov(sj.Poisson([1, 2])), emissions=m.emissions
        ).smooth(GAP),
        lambda m: sj.HMM(
            initial=INITIAL, transitions=sj.ContinuousTime(MOVES - np.eye(2)), emissions=m.emissions
        ).smooth(sj.Sequences(GAP, time=[0, 1, 2]), at=[0.5]),
    ],
)
def test_what_cannot_integrate_a_gap_names_a_remedy_that_works(action):
    with pytest.raises(sj.SojournError, match="longest_gap=0"):
        action(hmm(CASES["order 1"][0]))
    action(hmm(sj.AutoRegressive(1, LEVEL, PHI[:, :1], SD, longest_gap=0)))
