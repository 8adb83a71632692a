"""Paths and streams over many rows, which cross the bounds of vectors, tasks and blocks."""

import gc
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats

import sojourn as sj
from sojourn import engine
from sojourn.model import alternatives, continuation, streams
from tests import reference
from tests.models import INITIAL, LEVELS, TRANSITIONS, hmm, normal_densities
from tests.transitions import kinds

X = LEVELS.sample(3000, seed=0).observations
each_form = pytest.mark.parametrize("kind", ["matrix", "logit with zeros", "table of stays"])


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(alternatives, "_BLOCK", 1000)
    monkeypatch.setattr(continuation, "_BLOCK", 1000)
    monkeypatch.setattr(streams, "_LONG", 900)


def best_scores(densities, count):
    """By keeping the best few scores into each state."""
    scores = (np.log(INITIAL) + densities[0])[None]
    for row in densities[1:]:
        onward = (scores[..., None] + np.log(TRANSITIONS)).reshape(-1, 2) + row
        scores = np.sort(onward, axis=0)[-count:]
    return np.sort(scores, axis=None)[::-1][:count]


@pytest.mark.parametrize("x", [X, X.round(), np.linspace(1.5, -3, 3000)], ids=["", "ties", "ramp"])
@pytest.mark.parametrize("count", [2, 200])
def test_the_best_paths_of_a_long_sequence(x, count):
    found, densities = LEVELS.best_paths(x, count), normal_densities(x)
    scores, paths = [p.log_probability for p in found], np.array([p.states for p in found])
    assert_allclose(scores, best_scores(densities, count), rtol=1e-12)
    assert_allclose(reference.log_joint(INITIAL, TRANSITIONS, densities, paths), scores, rtol=1e-12)
    assert len(set(map(bytes, paths))) == count


def test_detours_that_get_ever_cheaper_are_not_all_kept(monkeypatch):
    monkeypatch.setattr(alternatives, "_BLOCK", 100_000)
    x = np.linspace(1.5, -3, 50_000)
    LEVELS.best_paths(x, 2)
    tracemalloc.start()
    LEVELS.best_paths(x, 2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 12 * x.nbytes


@each_form
def test_paths_through_many_weighted_sequences(kind):
    model, rows = kinds.model(kind), kinds.frame([300, 1, 450, 49])
    data = kinds.sequences(rows, weights=[1, 0.01, 3, 0.5])
    found = model.best_paths(data, 5)
    assert_array_equal(found[0].states, model.viterbi(data).states)
    assert_allclose([p.log_probability for p in found], [model.log_joint(data, p) for p in found])
    drawn = model.sample_paths(data, 400, seed=0)
    assert_allclose((drawn[..., None] == np.arange(3)).mean(axis=0), model.smooth(data), atol=0.125)
    assert model.log_joint(data, drawn[0]) > -np.inf


@each_form
@pytest.mark.parametrize("lag", [3, 40])
def test_streams_of_long_blocks(kind, lag):
    model, rows = kinds.model(kind), kinds.frame([900])[["dose", "y"]]
    stream, decoder, blocks = model.stream(lag), model.decoder(), [rows[:17], rows[17:]]
    lagged = np.vstack([*map(stream.update, blocks), stream.pending()])
    for t in (0, 15, 16, 17, 335, 350, 700, 897):
        assert_allclose(lagged[t], model.smooth(rows[: t + lag + 1]).iloc[t], atol=1e-12)
    decoded = np.concatenate([*map(decoder.update, blocks), decoder.pending()])
    assert_array_equal(decoded, model.viterbi(rows).states)


@each_form
def test_a_decoder_leaps_over_long_blocks(kind, monkeypatch):
    model, rows = kinds.model(kind), kinds.frame([4000])[["dose", "y"]]
    blocks, answers = [rows[:1000], rows[1000:1017], rows[1017:2500], rows[2500:]], []
    for long in (900, np.inf):
        monkeypatch.setattr(streams, "_LONG", long)
        decoder = model.decoder()
        answers.append(
            [each.tolist() for each in (*map(decoder.update, blocks), decoder.pending())]
        )
    assert answers[0] == answers[1]
    assert_array_equal(np.concatenate(answers[0]), model.viterbi(rows).states)


@each_form
def test_single_paths_are_drawn_from_the_posterior(kind):
    model, rows, rng = kinds.model(kind), kinds.frame([70, 1, 29]), np.random.default_rng(0)
    data = kinds.sequences(rows)
    drawn = np.vstack([model.sample_paths(data, 1, rng) for _ in range(400)])
    assert_allclose((drawn[..., None] == np.arange(3)).mean(axis=0), model.smooth(data), atol=0.1)
    assert all(model.log_joint(data, path) > -np.inf for path in drawn[:20])


def test_all_the_paths_of_a_short_sequence_in_order():
    found, densities = LEVELS.best_paths(X[:10], 2000), normal_densities(X[:10])
    paths = np.array([path.states for path in found])
    scores = reference.log_joint(INITIAL, TRANSITIONS, densities, paths)
    assert len(set(map(bytes, paths))) == len(paths) == 2**10 and (np.diff(scores) < 1e-12).all()
    assert_allclose([path.log_probability for path in found], scores, rtol=1e-12)


def test_a_lag_reaches_back_to_a_weight_that_underflowed():
    moves, x = [[0.9, 0.1], [0, 1]], np.repeat([0.0, 5, 0], [1, 80, 200])
    stream = hmm(sj.Gaussian([0, 5], 1), initial=[1, 0], transitions=moves).stream(190)
    wanted = reference.in_log_space([1, 0], moves, normal_densities(x, (0, 5))).smoothed
    assert_allclose(stream.update(x)[-1], wanted[90], atol=1e-12)
    assert_allclose(stream.pending(), wanted[91:], atol=1e-12)


def test_a_path_whose_weight_underflowed_is_drawn_as_often_as_any():
    model = sj.HMM(initial=[0.5, 0.5], transitions=np.eye(2), emissions=sj.Gaussian([0, 3], 1))
    x, rng = np.repeat([0.0, 3.0], 400), np.random.default_rng(0)
    seconds = sum(model.sample_paths(x, 1, rng)[0, 0] for _ in range(300))
    assert stats.binomtest(int(seconds), 300, 0.5).pvalue > 0.001


def test_a_shared_generator_never_gives_the_same_numbers_twice(monkeypatch):
    rng, filtered, meanwhile = np.random.default_rng(0), engine.filtered, []

    def interrupted(*arguments):
        """As by another thread, while a kernel runs."""
        monkeypatch.setattr(engine, "filtered", filtered)
        meanwhile.append(LEVELS.sample_paths(X, 1, rng))
        return filtered(*arguments)

    monkeypatch.setattr(engine, "filtered", interrupted)
    assert (LEVELS.sample_paths(X, 1, rng) != meanwhile[0]).any()


def test_a_decoder_holds_the_rows_of_paths_that_never_meet():
    model = hmm(LEVELS.emissions, transitions=np.eye(2))
    decoder = model.decoder()
    assert not len(decoder.update(X[:2000])) and not len(decoder.update(X[2000:]))
    assert_array_equal(decoder.pending(), model.viterbi(X).states)


def test_the_working_keeps_weights_that_are_too_small_for_a_float():
    x = np.where(np.arange(3000) % 1000 == 700, 400.0, X)
    wanted = reference.in_log_space(INITIAL, TRANSITIONS, normal_densities(x))
    assert_allclose(LEVELS.explain(x).log_alpha, wanted.log_alpha, rtol=1e-12)


def test_the_residuals_of_many_rows():
    rng = np.random.default_rng(0)
    rows = np.column_stack([rng.normal(1, 2, 40_000), rng.poisson(3, 40_000)])
    rows[::11, 1] = np.nan
    model = hmm({0: LEVELS.emissions, 1: sj.Poisson([2, 5])})
    shares = np.vstack([INITIAL, model.filter(rows)[:-1] @ TRANSITIONS])
    ranks, seen = special.ndtr(model.residuals(rows)), rows[:, 1] == rows[:, 1]
    assert_allclose(ranks[:, 0], (shares * stats.norm.cdf(rows[:, :1], [0, 3])).sum(axis=1))
    low, high = ((shares * stats.poisson.cdf(rows[:, 1:] - d, [2, 5])).sum(axis=1) for d in (1, 0))
    assert_array_equal(np.isnan(ranks[:, 1]), ~seen)
    assert stats.kstest(((ranks[:, 1] - low) / (high - low))[seen], "uniform").pvalue > 0.01


def test_segments_leave_the_collector_as_it_was():
    for switch, running in ((gc.disable, False), (gc.enable, True)):
        switch()
        assert LEVELS.viterbi(X).segments()[-1].stop == len(X)
        assert gc.isenabled() == running


@pytest.mark.parametrize("rows", [300, 6000])
@pytest.mark.parametrize("spacing", [0.5, 3], ids=["in range", "underflowing"])
def test_the_working_of_many_states(rows, spacing):
    rng, means = np.random.default_rng(0), spacing * np.arange(21)
    initial, moves = np.full(21, 1 / 21), rng.dirichlet(np.ones(21), 21)
    model = sj.HMM(initial=initial, transitions=moves, emissions=sj.Gaussian(means, 1))
    x = model.sample(rows, seed=0).observations
    wanted = reference.in_log_space(initial, moves, normal_densities(x, means))
    assert_allclose(model.explain(x).log_alpha, wanted.log_alpha, rtol=1e-12)
    assert_allclose(model.best_paths(x, 1)[0].log_probability, wanted.best, rtol=1e-12)
