"""Each plan for long sequences, forced on data whose seams are hard for it."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import sojourn as sj
from sojourn import engine
from sojourn.engine import beyond, schedule
from sojourn.engine.kernels.task import ENTERING, LATER, PATH
from sojourn.model import streams
from tests import reference
from tests.engine.problems import SYMBOLS, Problem, check, random_problem


def force(monkeypatch, plan):
    for module in (engine, beyond):
        monkeypatch.setattr(module, "solve", plan)


def guess(margin, across=False):
    """It never gives up."""

    def plan(job):
        pieces = min(32, int(job.offsets[-1]))
        return schedule._guess(job._replace(across=across), pieces, margin, np.inf)

    return plan


def coins(seed, lengths):
    """Two that mirror one another, so that a switch is as likely at many rows."""
    rng, rows = np.random.default_rng(seed), sum(lengths)
    x = 1.0 * (rng.random(rows) < 0.4 + 0.2 * (np.arange(rows) // 300 % 2))
    x[np.arange(rows) % 300 > 150] = np.nan
    moves, shares = np.array([[0.99, 0.01], [0.01, 0.99]]), np.zeros((2, SYMBOLS))
    shares[:, :2] = [0.6, 0.4], [0.4, 0.6]
    return Problem(np.full(2, 0.5), moves, "symbols", shares, x, lengths)


PLANS = {"transfer": schedule._transfer, "relay": schedule._relay, "guess": guess(8)}


@pytest.mark.parametrize("plan", PLANS)
@pytest.mark.parametrize("lengths", [[6000], [2500, 1, 3499]], ids=len)
@pytest.mark.parametrize("seed", range(3))
def test_best_paths_that_tie_meet_at_the_seams(plan, lengths, seed, monkeypatch):
    force(monkeypatch, PLANS[plan])
    check(coins(seed, lengths))


@pytest.mark.parametrize("plan", PLANS)
@pytest.mark.parametrize("seed", range(3))
def test_ties_in_a_decoder(plan, seed, monkeypatch):
    force(monkeypatch, PLANS[plan])
    monkeypatch.setattr(streams, "_LONG", 900)
    problem = coins(seed, [6000])
    decoder, blocks = problem.model.decoder(), np.split(problem.x, [250, 3200])
    path = np.concatenate([*map(decoder.update, blocks), decoder.pending()])
    score = reference.log_joint(problem.initial, problem.transitions, *problem.densities, path)
    assert_allclose(score, problem.answers()[0].best, 1e-12)


def test_ties_in_a_long_run_of_slowly_switching_coins():
    rng, moves = np.random.default_rng(0), [[0.999, 0.001], [0.001, 0.999]]
    shares = sj.Categorical([[0.55, 0.45], [0.45, 0.55]])
    model = sj.HMM(initial=[0.5, 0.5], transitions=moves, emissions=shares)
    for _ in range(8):
        coin = (rng.random(300_000) < 1e-3).cumsum() % 2
        path = model.viterbi(x := 1 * (rng.random(len(coin)) < 0.45 + 0.1 * coin))
        score = reference.log_joint(
            [0.5, 0.5], moves, np.log(shares.probabilities.T)[x], path.states
        )
        assert_allclose(path.log_probability, score, 1e-12)


@pytest.mark.parametrize("across", [False, True], ids=["in lanes", "across"])
@pytest.mark.parametrize("states", [2, 7, 20])
def test_wrong_guesses_at_the_seams_of_a_path_are_mended(states, across, monkeypatch):
    """Margins of two rows are too short both to forget a prior and to find the path."""
    compare, faults = schedule._check(), []

    def watched(seams, joints, compared, wrong):
        count = compare(seams, joints, compared, wrong)
        if compared == 1:
            faults.append(wrong.any(axis=0))
        return count

    monkeypatch.setattr(schedule, "_check", lambda: watched)
    force(monkeypatch, guess(2, across))
    check(random_problem("dense", "gaussian", states, [2000, 1, 700], 1, ["weights"], 0.3))
    assert np.any(faults, axis=0)[[ENTERING, LATER]].all() and not faults[-1].any()


def test_long_pieces_that_were_run_across_are_not_mended_in_lanes(monkeypatch):
    """Their records would take many times the memory that is allowed."""
    run, layouts = schedule.run, set()

    def watched(job, *rest):
        layouts.add((job.kind, job.across))
        return run(job, *rest)

    monkeypatch.setattr(schedule, "run", watched)
    force(monkeypatch, guess(2, across=True))
    problem = random_problem("dense", "gaussian", 20, [2000], spread=0.3)
    problem.model.viterbi(problem.data)
    assert layouts == {(PATH, True)}
