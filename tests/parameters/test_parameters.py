"""Parsing, constraints, coordinates and Newton's method, apart from any family."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import sojourn as sj
from sojourn.parameters import (
    ANGLE,
    DISTRIBUTION,
    POSITIVE,
    PROBABILITY,
    REAL,
    distributions,
    newton,
)
from sojourn.parameters.parsing import as_marked, parse, sized


def parsed(given, shape, domain=REAL):
    return sized(parse("p", domain, given, (0, 1, 2)), shape)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ([[1, 2], [3]], "equally many in each row"),
        (["1", "2"], "must hold numbers"),
        ([], "must hold numbers"),
        ([1, None], r"`p`\[1\] is nan"),
        (np.ones((2, 1, 1)), "states on the first axis"),
        (sj.fixed(None), "fixed but has no values"),
        (sj.fixed([1, 2], where=[0, 1]), "True or False"),
        (sj.fixed([1, 2], where=[True]), "True or False"),
        (sj.tied([1, 2]), "must have the same values"),
        (sj.tied(sj.fixed([1, 1], [True, False])), "the same ones fixed"),
        (sj.tied(groups=[0, 0, 1]), "3 labels for 2 states"),
        (sj.tied(groups=[[0, 0]]), "a label for each state"),
        (sj.tied(groups=[[0, 0], [1]]), "a label for each state"),
    ],
)
def test_refusals(given, message):
    with pytest.raises(sj.SojournError, match=message):
        parsed(given, (2,))


def test_values_are_copied():
    given = np.array([1.0, 2.0])
    parameter = parsed(given, (2,))
    given[0] = 5
    assert parameter.values[0] == 1


def test_rounding_is_normalised_and_more_is_refused():
    assert_allclose(parsed([[0.333] * 3], (1, 3), DISTRIBUTION).values, 1 / 3)
    with pytest.raises(sj.SojournError, match=r"row 1 sums to 0\.9"):
        parsed([[0.5, 0.5], [0.5, 0.4]], (2, 2), DISTRIBUTION)


def test_ties_pool_within_groups_and_within_each_model_of_a_stack():
    parameter = parsed(sj.tied(groups=["a", "b", "a"]), (3,))
    assert_array_equal(parameter.pooled(np.arange(6.0)), [2, 1, 2, 8, 4, 8])
    assert_array_equal(parameter.reordered(np.array([1, 0, 2])).ties, [0, 1, 1])


@pytest.mark.parametrize(
    ("given", "free"),
    [
        ([[0.2, 0.3, 0.5]] * 2, 4),
        ([[0.0, 0.5, 0.5], [0, 0, 1]], 1),
        (sj.tied([[0.2, 0.3, 0.5]] * 2), 2),
        (sj.fixed([[0.2, 0.3, 0.5]] * 2, [True, False]), 2),
        (sj.fixed([[0.2, 0.3, 0.5]] * 2, [[True, True, False], [True, False, False]]), 1),
    ],
)
def test_free_probabilities_are_counted_also_after_a_round_trip(given, free):
    parameter = parsed(given, (2, 3), DISTRIBUTION)
    assert parameter.free_count == free
    assert parsed(as_marked(parameter), (2, 3), DISTRIBUTION).free_count == free


def test_counts_share_what_fixed_probabilities_leave():
    given = sj.fixed([[0.2, 0.3, 0.5]] * 2, [[True, False, False]] * 2)
    counts = np.array([[50.0, 3, 1], [9, 0, 0]])
    best = distributions.most_likely(parsed(given, (2, 3), DISTRIBUTION), counts)
    assert_allclose(best, [[0.2, 0.6, 0.2], [0.2, 0.3, 0.5]])


@pytest.mark.parametrize("domain", [REAL, ANGLE, POSITIVE, PROBABILITY])
def test_coordinates_round_trip_and_never_leave_the_domain(domain):
    values = np.array([1e-200, 0.3, 0.999])
    assert_allclose(domain.from_coordinates(domain.to_coordinates(values)), values)
    assert domain.allows(domain.from_coordinates(np.array([-1e9, 1e9]))).all()


def test_newton_climbs_each_cell_within_its_constraints():
    def objective(a, b):
        return -((a - [1, 2, 6]) ** 2) - (np.log(b) - a) ** 2

    a, b = parsed(sj.fixed([0, 0, 4], [False, False, True]), (3,)), parsed(1, (3,), POSITIVE)
    a, b = newton.climb(objective, [a, b], 30)
    assert_allclose([a.values, np.log(b.values)], [[1, 2, 4]] * 2, atol=1e-6)
    (shared,) = newton.climb(lambda a: -((a - [1, 2, 6]) ** 2), [parsed(sj.tied(0), (3,))], 30)
    assert_allclose(shared.values, 3)
