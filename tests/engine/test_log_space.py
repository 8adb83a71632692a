"""Long and awkward problems against the recursions in log space.

The engine chooses its plan from the data's shape and the chain's memory, so those are varied here.
"""

from itertools import product

import numpy as np
import pytest

import sojourn as sj
from sojourn.engine import schedule
from tests.engine.problems import CHAINS, FAMILIES, Problem, check, random_problem

EXTRAS = ["end", "labels", "weights", "missing"]


def ragged(count, longest, seed=0):
    return [1, *np.random.default_rng(seed).integers(1, longest, count), 1]


@pytest.mark.parametrize(("chain", "family"), list(product(CHAINS, FAMILIES)))
def test_one_long_sequence(chain, family):
    seed = CHAINS.index(chain) + FAMILIES.index(family)
    check(random_problem(chain, family, 2 + seed % 4, [3001], seed))


@pytest.mark.parametrize(("chain", "family"), list(product(CHAINS, FAMILIES)))
def test_many_ragged_sequences(chain, family):
    seed = 5 * CHAINS.index(chain) + FAMILIES.index(family)
    extras = [name for bit, name in enumerate(EXTRAS) if seed >> bit & 1]
    check(random_problem(chain, family, 2 + seed % 6, ragged(90, 40, seed), seed, extras))


@pytest.mark.parametrize("family", ["gaussian", "outliers"])
@pytest.mark.parametrize("chain", CHAINS)
def test_very_uneven_sequences_with_every_option(chain, family):
    check(random_problem(chain, family, 4, [1, 2500, 3, 1, 700, 17, 1], 1, EXTRAS))


@pytest.mark.parametrize("states", [1, 2, 3, 4, 5, 7, 8, 9, 11, 12, 13, 16, 17, 31, 33, 64, 70])
def test_any_number_of_states(states):
    lengths = [min(1200, 20_000 // states), 1, 30]
    check(random_problem("dense", "gaussian", states, lengths, states))
    chain, family = CHAINS[1 + states % 6], FAMILIES[states % 5]
    check(random_problem(chain, family, states, lengths, states))


@pytest.mark.parametrize("chain", ["left to right", "sparse", "periodic"])
@pytest.mark.parametrize("family", ["gaussian", "outliers"])
def test_large_chains_with_few_moves(chain, family):
    check(random_problem(chain, family, 25, [900, *ragged(20, 30)], 2, ["end", "missing"]))


@pytest.mark.parametrize("boundary", [2, 16, 32, 64, 128, 256, 512, 1024, 2048, 4096])
def test_lengths_around_lanes_and_tiles(boundary):
    for rows in (boundary - 1, boundary, boundary + 1):
        check(random_problem("dense", "gaussian", 3, [rows], rows))
        check(random_problem("left to right", "outliers", 3, [rows], rows))


@pytest.mark.parametrize("count", [15, 16, 17, 31, 32, 33])
@pytest.mark.parametrize("length", [1, 63, 64, 65])
def test_equal_sequences_around_lanes_and_tiles(count, length):
    check(random_problem("dense", "poisson", 5, [length] * count, count, ["weights"]))


@pytest.mark.parametrize("rows", [16_383, 16_384, 16_385, 33_000])
def test_lengths_around_the_longest_piece_in_a_chain_that_never_forgets(rows):
    check(random_problem("separate", "gaussian", 2, [rows], rows, spread=0.01))


@pytest.mark.parametrize(("states", "lengths"), [(21, [17_000, 5]), (131, [4000, 1, 2000])])
def test_long_sequences_in_a_large_chain_that_never_forgets(states, lengths):
    """Pieces are run from every state or, where those are too many, one after another."""
    check(random_problem("periodic", "symbols", states, lengths))


def test_a_slowly_mixing_chain():
    check(random_problem("sticky", "gaussian", 2, [40_000], spread=0.05))


@pytest.mark.parametrize("gaps", [[(9_100, 9_900)], [(2_700, 4_300), (15_000, 15_700)]])
def test_a_chain_that_forgets_except_across_gaps(gaps):
    """Guesses hold at most seams, and fail at those where nothing is observed."""
    problem = random_problem("sticky", "gaussian", 8, [20_000])
    problem.values = 6.0 * np.arange(8)
    problem.x = np.random.default_rng(0).normal(problem.values[np.arange(20_000) // 250 % 8])
    for start, stop in gaps:
        problem.x[start:stop] = np.nan
    check(problem)


@pytest.mark.parametrize("chain", ["dense", "sticky"])
def test_a_large_chain_is_guessed_in_two_halves(chain, monkeypatch):
    """The sticky one remembers across the gap in the middle, so its seam must be mended."""
    guess, plans = schedule._guess, []
    monkeypatch.setattr(
        schedule, "_guess", lambda job, *rest: plans.append(job.across) or guess(job, *rest)
    )
    problem = random_problem(chain, "gaussian", 60, [1500])
    problem.x[600:900] = np.nan
    check(problem)
    assert any(plans)


@pytest.mark.parametrize("before", [1, 1000, 5000])
def test_a_state_that_underflowed_turns_out_to_be_the_true_one(before):
    x = np.repeat([0.0, 5, 0], [before, 400, 1500])
    moves = np.array([[0.9, 0.1], [0, 1]])
    check(Problem(np.array([1.0, 0]), moves, "gaussian", np.array([0.0, 5]), x, [len(x)]))


@pytest.mark.parametrize("chain", ["dense", "left to right"])
@pytest.mark.parametrize("lengths", [[5000], [2000, 1, 2999], [50] * 100], ids=len)
@pytest.mark.parametrize("row", [0, 2000, 2500, 4999])
def test_an_impossible_row(chain, lengths, row):
    problem = random_problem(chain, "symbols", 3, lengths)
    problem.values[:, 0] += problem.values[:, 4]
    problem.values[:, 4] = 0
    problem.x %= 4
    problem.x[row] = 4
    check(problem)


def test_an_impossible_sequence_does_not_spoil_the_next_in_a_chain_that_never_forgets():
    x, shares = np.random.default_rng(0).integers(2, size=30_001), [[0.5, 0.5, 0], [0.49, 0.51, 0]]
    x[10_000] = 2
    model = sj.HMM(initial=[0.5, 0.5], transitions=np.eye(2), emissions=sj.Categorical(shares))
    scores = model.log_likelihood(sj.Sequences(x, lengths=[10_003, 19_998]), per="sequence")
    second = np.logaddexp(*np.log(np.array(shares)[:, x[10_003:]]).sum(axis=1)) + np.log(0.5)
    assert scores.tolist() == pytest.approx([-np.inf, second])


def test_moves_that_vary_among_thousands_of_states():
    states = 2600
    moves = np.broadcast_to(np.eye(states), (2, states, states))
    model = sj.HMM(initial=np.full(states, 1 / states), transitions=moves, emissions=sj.Poisson(1))
    assert model.log_likelihood([0, 0]) == pytest.approx(-2)


@pytest.mark.parametrize("far", [1e4, 1e9, 1e100])
@pytest.mark.parametrize("sds", [[1, 2, 1], [1, 2, 2]], ids=["one widest", "two tied"])
@pytest.mark.parametrize("rows", [3, 3000])
def test_an_extreme_outlier_does_not_round_away_the_chain(far, sds, rows):
    """Only the widest states can emit it, so it says as much as an outlier of 200 does."""
    model = sj.HMM(
        initial=[0.5, 0.3, 0.2],
        transitions=[[0.8, 0.1, 0.1], [0.02, 0.9, 0.08], [0.3, 0.2, 0.5]],
        emissions=sj.Gaussian(0, sds),
    )
    x = np.random.default_rng(0).normal(0, 1.2, rows)
    near, x = (np.where(np.arange(rows) % 7 == 1, outlier, x) for outlier in (200, far))
    filtered, belief = model.filter(near), model.belief()
    assert (model.viterbi(x).states == model.viterbi(near).states).all()
    assert np.allclose(model.explain(x).filtered, filtered, rtol=0, atol=1e-12)
    assert np.allclose(belief.update(x).probabilities, filtered[-1], rtol=0, atol=1e-12)
    assert np.allclose(model.stream(0).update(x), filtered, rtol=0, atol=1e-12)
    for row, expected in zip(x[:3], filtered, strict=False):
        belief = belief.update(row)
        assert np.allclose(belief.probabilities, expected, rtol=0, atol=1e-12)
    assert (model.best_paths(x, 1)[0].states == model.viterbi(near).states).all()
    decoder = model.decoder()
    assert [*decoder.update(x), *decoder.pending()] == model.viterbi(near).states.tolist()
