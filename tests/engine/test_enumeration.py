"""Small models against a sum over every path."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from tests import reference
from tests.engine.problems import CHAINS, FAMILIES, SYMBOLS, check, random_problem

repeatably = settings(max_examples=200, derandomize=True, deadline=None, database=None)
lengths = st.lists(st.integers(1, 5), min_size=1, max_size=4)
seeds, chains = st.integers(0, 2**32), st.sampled_from(CHAINS)
extras = st.sets(st.sampled_from(["end", "labels", "weights", "missing"]))


@repeatably
@given(chains, st.sampled_from(FAMILIES), st.integers(1, 4), lengths, seeds, extras)
def test_every_verb_agrees_with_enumeration(chain, family, states, lengths, seed, extras):
    check(random_problem(chain, family, states, lengths, seed, extras), reference.by_enumeration)


@repeatably
@given(chains, st.integers(1, 4), lengths, seeds, extras)
def test_data_that_may_be_impossible(chain, states, lengths, seed, extras):
    problem = random_problem(chain, "symbols with zeros", states, lengths, seed, extras)
    problem.x[seed % len(problem.x)] = seed // 100 % SYMBOLS
    if problem.weights is not None:
        problem.weights += 1
    check(problem, reference.by_enumeration)


@pytest.mark.parametrize("chain", CHAINS)
def test_the_two_references_agree(chain):
    problem = random_problem(chain, "gaussian", 3, [6], extras=["end", "missing"])
    (summed,), (recursed,) = problem.answers(reference.by_enumeration), problem.answers()
    for name in ("log_likelihood", "steps", "filtered", "smoothed", "moves", "best"):
        assert_allclose(getattr(recursed, name), getattr(summed, name), 1e-11, 1e-13)
    assert_allclose(np.logaddexp.reduce(recursed.log_alpha + recursed.log_beta, 1), summed[0])
