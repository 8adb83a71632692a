"""The serial path, in which lanes hold states, on problems that would seldom be given to it."""

import pytest

from sojourn.engine import pieces, schedule
from tests.engine.problems import CHAINS, FAMILIES, check, random_problem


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
