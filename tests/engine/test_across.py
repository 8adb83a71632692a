"""The serial path, in which lanes hold states, on problems that would seldom be given to it."""

import numpy as np
import pytest

from sojourn.engine import pieces, schedule
from tests.engine.problems import CHAINS, FAMILIES, Problem, check, random_problem


@pytest.fixture(autouse=True)
def always_across(monkeypatch):
    monkeypatch.setattr(schedule, "suits_lanes", lambda job: False)
    monkeypatch.setattr(schedule, "_PLAN_COST", 0)
    monkeypatch.setattr(pieces, "_STEPS", 70)


@pytest.mark.parametrize("states", [1, 3, 15, 16, 17, 63, 65, 130])
@pytest.mark.parametrize("chain", CHAINS)
def test_any_chain(chain, states):
    seed = states + CHAINS.index(chain)
    extras = ["end", "labels", "weights", "missing"] if seed % 2 else []
    family = FAMILIES[seed % len(FAMILIES)]
    check(random_problem(chain, family, states, [150, 1, 20], seed, extras))


@pytest.mark.parametrize("concentration", [0.02, 1, 1000])
@pytest.mark.parametrize("spread", [0, 0.3, 30])
@pytest.mark.parametrize("stay", [0, 0.9])
def test_pruned_moves_could_not_have_won(stay, spread, concentration):
    """From a few states that lead to all of them, and from moves alike to moves far apart."""
    problem = random_problem("dense", "gaussian", 97, [120, 2], spread=spread)
    moves = np.random.default_rng(0).dirichlet(np.full(97, concentration), 97)
    problem.transitions = stay * np.eye(97) + (1 - stay) * moves
    check(problem)


@pytest.mark.parametrize("states", [3, 16, 40])
def test_weight_that_is_lost_in_one_lane_is_missed_in_another(states):
    """The only way to state 2 is through state 1, at a row where that underflows."""
    moves, means = np.eye(states), np.r_[0.0, -50, np.full(states - 2, 10)]
    moves[:2, :3] = [0.9, 0.1, 0], [0, 0, 1]
    x = np.r_[0.0, 0, np.linspace(9, 11, 58)]
    check(Problem(np.eye(states)[0], moves, "gaussian", means, x, [60]))
