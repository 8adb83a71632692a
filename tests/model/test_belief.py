import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

import sojourn as sj
from tests import reference
from tests.models import INITIAL, LEVELS, TRANSITIONS, WEATHER, hmm, normal_densities


def test_updates_give_the_filter_and_the_likelihood():
    x, belief = [0.3, None, 60, np.nan, 1.5], LEVELS.belief()
    wanted = reference.by_enumeration(INITIAL, TRANSITIONS, normal_densities(x))
    for step, row in enumerate(x):
        belief = belief.update(row)
        assert_allclose(belief.probabilities, wanted.filtered[step])
        assert_allclose(belief.log_likelihood, wanted.steps[: step + 1].sum())
        assert belief.step == step


@pytest.mark.parametrize("steps", [0, 1, 2, 7, 10**18])
def test_elapsing_is_a_power_of_the_matrix(steps):
    # The stationary distribution, plus what is left of the start: the other eigenvalue is 1/2.
    wanted = np.array([0.2, 0.8]) + 0.5**steps * np.array([0.6, -0.6])
    assert_allclose(WEATHER.belief().elapse(steps).probabilities, wanted)


def test_an_update_after_elapsing_lets_no_more_time_pass():
    later = WEATHER.belief().observe("bad").elapse()
    assert later.update("good").step == 1
    assert_allclose(later.update("good").probabilities, WEATHER.filter(["bad", "good"])[1])


def test_two_observations_of_one_step_multiply_and_leave_the_first_belief_alone():
    first = WEATHER.belief()
    twice = first.observe("good").observe("bad")
    assert_allclose(twice.probabilities, np.array([0.128, 0.042]) / 0.17)
    assert_allclose(first.probabilities, [0.8, 0.2])


def test_a_state_too_faint_for_a_float_comes_back():
    model = hmm(sj.Gaussian([0, 50], 1), transitions=np.eye(2))
    assert_allclose(model.belief().update(50).update(0).probabilities, INITIAL)


@pytest.mark.parametrize(
    "row",
    [
        [2, "bad"],
        {"sky": "bad", "n": 2, "other": 0},
        pd.Series({"sky": "bad", "n": 2}),
        pl.DataFrame({"sky": ["bad"], "n": [2]}),
    ],
)
def test_every_form_of_a_row(row):
    model = hmm({"n": sj.Poisson([1, 5]), "sky": WEATHER.emissions})
    joint = np.exp([-1, -5]) * [1, 25] / 2 * [0.2, 0.7] * INITIAL
    assert_allclose(model.belief().observe(row).probabilities, joint / joint.sum())


def test_refusals():
    belief = hmm(sj.Categorical(np.eye(2)), transitions=np.eye(2)).belief().update(0)
    with pytest.raises(sj.ImpossibleSequenceError, match="Row 1"):
        belief.update(1)
    with pytest.raises(sj.SojournError, match="one row at a time"):
        belief.observe(np.zeros((3, 1)))
    with pytest.raises(sj.SojournError, match="`steps` must be a whole number"):
        belief.elapse(-1)


@pytest.mark.parametrize("columns", ["y", "yx"])
def test_a_row_of_a_frame_is_read_by_name(columns):
    model = hmm({name: sj.Gaussian([0, 3 + i], 1) for i, name in enumerate(columns)})
    frame = pd.DataFrame({"x": [3.0, 2.0], "y": [0.0, 1.0]})
    wanted = model.belief().update({"x": 3.0, "y": 0.0})
    for row in (frame.iloc[0], next(frame.itertuples(index=False))):
        assert model.belief().update(row) == wanted


@pytest.mark.parametrize(
    ("columns", "row"),
    [
        (["x", "return"], next(pd.DataFrame({"x": [3], "return": [0]}).itertuples(index=False))),
        ([1, 2], pd.Series([3.0, 0.0])),
        (["x", "y"], pd.Series([0.0, 3.0, 5.0, 6.0], ["y", "x", "note", "note"])),
    ],
)
def test_rows_with_awkward_labels(columns, row):
    model = hmm(sj.Gaussian([[0, 0], [3, 4]], 1, columns=columns))
    assert model.belief().update(row) == model.belief().update((3.0, 0.0))


@pytest.mark.parametrize(
    ("name", "index"),
    [("y", None), (0, None), ("y", ["x", "y"]), ("2020", pd.date_range("2020", periods=2))],
)
def test_a_column_of_a_frame_is_a_block(name, index):
    model = hmm({name: sj.Gaussian([0, 3], 1)})
    assert model.belief().update(pd.Series([3.0, 0.0], index, name=name)).step == 1
