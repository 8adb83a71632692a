"""Many models in the lanes at once, against each of them alone in log space."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from sojourn import engine
from tests import reference
from tests.engine.problems import random_chain


def expect(initial, matrices, densities, offsets, weights):
    """`densities` are (rows, models, states)."""
    term = engine.table(densities.reshape(len(densities), -1))
    codes = np.arange(len(densities), dtype=float)[:, None]

    def source(rows):
        return engine.Block(term, codes[rows], np.sum)

    return engine.expect_stack(engine.MatrixChain(initial, matrices), source, offsets, weights)


@pytest.mark.parametrize(("chain", "states"), [("left to right", 13), ("tiny", 5), ("dense", 1)])
def test_more_models_than_lanes(chain, states):
    rng, offsets = np.random.default_rng(0), np.array([0, 60])
    chains = [random_chain(chain, states, rng) for _ in range(35)]
    initial, matrices = map(np.array, zip(*chains, strict=True))
    densities = -rng.exponential(300, (60, 35, states))
    scores, tally = expect(initial, matrices, densities, offsets, None)
    for model, each in enumerate(chains):
        wanted = reference.in_log_space(*each, densities[:, model])
        assert_allclose(scores[model], wanted.log_likelihood, 1e-11)
        assert_allclose(tally.moves[model], wanted.moves, 1e-8, 1e-12)


def test_chains_with_no_moves():
    """The first sequence is impossible, which calls for logarithms, but has no weight."""
    densities = np.full((2, 3, 2), -1.0)
    densities[0] = -np.inf
    initial, matrices = np.full((3, 2), 0.5), np.zeros((3, 2, 2))
    scores, tally = expect(initial, matrices, densities, np.arange(3), np.array([0.0, 1.0]))
    assert_allclose(scores, -1)
    assert not tally.moves.any()
