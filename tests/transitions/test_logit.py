"""`Logit` at its edges."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

import sojourn as sj

MOVES = sj.Logit("~ dose", [[[0, 0], [0, -1]], [[0, 0], [0, 0]]])
MODEL = sj.HMM(initial=[1, 0], transitions=MOVES, emissions={"y": sj.Gaussian([0, 60], 1)})


def test_a_move_too_unlikely_for_a_float_is_still_possible():
    rows = pd.DataFrame({"y": [0.0, 60.0], "dose": [0.0, 1801.0]})
    staying, moving = 2 * stats.norm.logpdf(0) - np.array([1800, 1801])
    total, shares = np.logaddexp(staying, moving), special.softmax([staying, moving])
    assert MODEL.log_likelihood(rows) == pytest.approx(total, abs=1e-9)
    assert MODEL.log_joint(rows, [0, 1]) == pytest.approx(moving, abs=1e-9)
    assert_allclose(MODEL.smooth(rows).iloc[1], shares)
    assert_allclose(MODEL.transition_counts(rows)[0], shares)
    assert_allclose([path.log_probability for path in MODEL.best_paths(rows, 2)], [staying, moving])
    assert MODEL.sample_paths(rows, 4000, 0)[:, 1].mean() == pytest.approx(shares[1], abs=0.03)
    assert_allclose(MODEL.belief().update(rows[:1]).update(rows[1:]).probabilities, shares)
    assert_allclose(MODEL.stream(1).update(rows), [[1, 0]])
    assert MODEL.viterbi(rows.assign(dose=1000.0)).states.tolist() == [0, 1]


def test_a_step_with_no_row_has_no_covariates():
    rows = pd.DataFrame({"y": [0.0, 1.0, 2.0], "dose": 1.0, "day": [1, 2, 4]})
    with pytest.raises(sj.SojournError, match=r"With `step`, row 2 .*'dose'"):
        MODEL.smooth(sj.Sequences(rows, time="day", step=1))


def test_errors_ignore_a_covariates_offset():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"y": rng.integers(2, size=300), "dose": rng.normal(size=300)})
    model = sj.MarkovChain(2, sj.Logit("~ dose"), sj.Logit("~ dose"))
    near, far = (
        sj.fit(model, sj.Sequences(rows.assign(dose=rows.dose + offset), [5] * 60)).summary()
        for offset in (0, 1e6)
    )
    assert far.status.tolist() == near.status.tolist()
    slopes = ["dose" in str(label) for label in near.index]
    assert near.se[slopes].count() == 3
    assert_allclose(far.se[slopes], near.se[slopes], rtol=1e-3)


def test_a_first_state_too_unlikely_for_a_float_is_kept():
    start = sj.Logit("~ dose", [[0, 0], [0, -1]])
    model = sj.HMM(initial=start, transitions=np.eye(2), emissions=sj.Gaussian([0, 100], 1))
    row, expected = {"y": 100.0, "dose": 800.0}, -800 - np.log(2 * np.pi) / 2
    assert_allclose(model.log_likelihood(pd.DataFrame([row])), expected)
    assert_allclose(model.belief(row).update(row).log_likelihood, expected)
