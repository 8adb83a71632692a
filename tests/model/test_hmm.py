"""Making a model, its paths and samples, and naming and ordering its states."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import sojourn as sj
from tests import reference
from tests.models import INITIAL, LEVELS, TRANSITIONS, WEATHER, blank, hmm, normal_densities

THREE = sj.HMM(
    states=["a", "b", "c"],
    initial=[0.5, 0.5, 0],
    transitions=[[0.7, 0.2, 0.1], [0, 0.6, 0.4], [0.3, 0.2, 0.5]],
    emissions=sj.Poisson(sj.fixed([1, 8, 20], where=[True, False, False])),
)


def test_dicts_give_the_same_model_as_arrays():
    model = sj.HMM(
        initial={"rain": 0.2, "sun": 0.8},
        transitions={"sun": {"rain": 0.4, "sun": 0.6}, "rain": {"sun": 0.1, "rain": 0.9}},
        emissions=sj.Categorical(
            {"rain": {"good": 0.3, "bad": 0.7}, "sun": {"bad": 0.2, "good": 0.8}}
        ),
    )
    assert model == WEATHER
    assert model != LEVELS


def test_a_model_cannot_be_changed():
    with pytest.raises(ValueError, match="read-only"):
        WEATHER.transitions[0, 0] = 1
    with pytest.raises(AttributeError):
        WEATHER.initial = [1, 0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"states": 3}, r"`transitions` has shape \(2, 2\), but the model needs \(3, 3\)"),
        ({"states": 0}, "`states` must be a whole number"),
        ({"states": ["a", "a"]}, "'a' more than once"),
        ({"initial": "steady"}, '"stationary"'),
        ({"initial": [0.5, np.nan]}, "is nan"),
        ({"initial": {0: 0.5, 2: 0.5}, "states": 2}, "mentions 2"),
        ({"transitions": [[1, 0, 0], [0, 1, 0]]}, r"shape \(2, 3\)"),
        ({"transitions": [[1, 0], [1]]}, "equally many"),
        ({"end": [0.1, 0]}, r"row 0 sums to 1\.1"),
        ({"end": True, "initial": "stationary"}, "no stationary distribution"),
        ({"emissions": sj.Poisson([1, 2, 3])}, r"`rate` has shape \(3,\)"),
        ({"emissions": None}, "`emissions`"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(sj.SojournError, match=message):
        hmm(**{"emissions": sj.Poisson()} | arguments)


@pytest.mark.parametrize("verb", ["log_likelihood", "filter", "smooth", "viterbi", "explain"])
def test_a_model_with_no_values_says_how_to_get_them(verb):
    with pytest.raises(sj.SojournError, match=r"no values yet for rate.*sj\.fit"):
        getattr(hmm(sj.Poisson()), verb)([1, 2])


def test_a_model_with_no_values_cannot_be_sampled():
    with pytest.raises(sj.SojournError, match="no values yet for initial, transitions, mean"):
        blank(2).sample(5)


def test_segments_do_not_cross_sequences():
    path = LEVELS.viterbi(sj.Sequences([-2, -2, 5, 5, 5, -2], by=list("uuuvvv")))
    assert path.segments() == [(0, 0, 2, "u"), (1, 2, 3, "u"), (1, 0, 2, "v"), (0, 2, 3, "v")]
    assert [segment.length for segment in path.segments()] == [2, 1, 2, 1]


def test_known_states_constrain_decoding():
    x, densities = [0, 0, 1.4, 0], normal_densities([0, 0, 1.4, 0])
    densities[1, 0] = -np.inf
    wanted = reference.by_enumeration(INITIAL, TRANSITIONS, densities)
    data = sj.Sequences(x, labels=[None, 1, None, None])
    assert LEVELS.viterbi(data).states[1] == 1
    assert_allclose(LEVELS.viterbi(data).log_probability, wanted.best)
    assert_allclose(LEVELS.smooth(data), wanted.smoothed)


def test_a_seed_repeats_a_sample_and_no_seed_does_not():
    assert_array_equal(LEVELS.sample(20, seed=3), LEVELS.sample(20, seed=3))
    assert (LEVELS.sample(20).observations != LEVELS.sample(20).observations).all()


def test_samples_move_as_the_chain_does():
    states, counts = THREE.rename(range(3)).sample(50_000, seed=0).states, np.zeros((3, 3))
    np.add.at(counts, (states[:-1], states[1:]), 1)
    means = counts.sum(axis=1, keepdims=True) * THREE.transitions
    assert (abs(counts - means) <= 4 * np.sqrt(means)).all()


def test_samples_begin_and_end_as_the_chain_does():
    model = hmm(sj.Poisson([1, 2]), transitions=[[0, 1], [0, 0.75]], end=[0, 0.25])
    paths = [model.sample(1000, seed=seed).states for seed in range(1000)]
    # Four standard errors. A stay in state 1 has mean 4 and variance 12.
    assert_allclose(np.mean([path[0] for path in paths]), 0.4, 0, 4 * np.sqrt(0.24 / 1000))
    assert_allclose(np.mean([path.sum() for path in paths]), 4, 0, 4 * np.sqrt(12 / 1000))


def test_renaming_changes_only_the_labels():
    renamed, x = THREE.rename({"b": ("b", 2)}), [0, 9, 22]
    assert renamed.viterbi(x).states.tolist() == ["a", ("b", 2), "c"]
    assert renamed.rename(["a", "b", "c"]) == THREE


def test_reordering_moves_names_values_and_constraints():
    moved, x = THREE.reorder(["c", "a", "b"]), [0, 9, 22, 3]
    assert moved.states == ("c", "a", "b")
    assert_allclose(moved.smooth(x), THREE.smooth(x)[:, [2, 0, 1]])
    refitted = sj.fit(moved, THREE.sample(200, seed=0).observations).model
    assert refitted.emissions.rate[1] == 1
    assert refitted.transitions[2, 1] == refitted.initial[0] == 0


@pytest.mark.parametrize("data", [None, THREE.sample(100, seed=0).observations])
def test_aligning_undoes_a_shuffle(data):
    assert THREE.reorder(["c", "a", "b"]).rename(range(3)).align(THREE, data) == THREE


@pytest.mark.parametrize(
    ("verb", "argument", "message"),
    [
        ("rename", ["x", "y"], "2 names for 3 states"),
        ("rename", {"a": "b"}, "'b' more than once"),
        ("rename", {"z": "y"}, "'z' is not among the states"),
        ("reorder", ["a", "b"], "must list all"),
        ("align", WEATHER, "as many states"),
        ("sample", 0, "`n` must be a whole number"),
        ("observation_distribution", 0, "at which values"),
    ],
)
def test_bad_requests(verb, argument, message):
    with pytest.raises(sj.SojournError, match=message):
        getattr(THREE, verb)(argument)
