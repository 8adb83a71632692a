import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import sojourn as sj
from tests.emissions.catalogue import hmm

Y = hmm(sj.Gaussian([0, 4], 1)).sample(160, seed=0).observations
FRAME = pd.DataFrame({"y": Y, "x": np.sin(np.arange(160))}, index=np.arange(160) + 1900)
MODELS = {
    "plain": sj.HMM(states=2, emissions={"y": sj.Gaussian()}),
    "lags": sj.HMM(states=2, emissions={"y": sj.AutoRegressive(1)}),
    "learnt scales": sj.HMM(
        states=2, transitions=sj.Logit("~ scale(x)"), emissions=sj.Regression("y ~ center(x)")
    ),
}


@pytest.mark.parametrize("name", MODELS)
def test_later_rows_change_nothing(name):
    altered = FRAME.copy()
    altered.iloc[130:] = 3 * altered.iloc[130:] + 1
    one, other = (sj.walk_forward(MODELS[name], each, 100, 20) for each in (FRAME, altered))
    assert_array_equal(one.probabilities[:130], other.probabilities[:130])
    assert one.models[120] == other.models[120] and one.models[140] != other.models[140]
    assert one.probabilities.index.equals(FRAME.index) and one.scores[:100].isna().all()


def test_each_row_is_filtered_by_the_fit_to_its_window():
    walk = sj.walk_forward(sj.HMM(states=2, emissions=sj.Gaussian()), Y, 100, 40, window=80)
    assert list(walk.models) == [100, 140]
    for now, model in walk.models.items():
        best = sj.fit(sj.HMM(states=2, emissions=sj.Gaussian()), Y[now - 80 : now])
        assert_allclose(model.emissions.mean, best.model.emissions.mean, atol=0.01)
        rows = Y[now - 80 : now + 40]
        assert_allclose(walk.probabilities[now : now + 40], model.filter(rows)[80:])
        assert_allclose(walk.scores[now : now + 40], model.log_likelihood(rows, per="step")[80:])


def test_refusals():
    model = sj.HMM(states=1, emissions=sj.Categorical())
    with pytest.raises(sj.SojournError, match="'c' in row 5"):
        sj.walk_forward(model, "ababac", 4, window=3)
    with pytest.raises(sj.SojournError, match="`start`"):
        sj.walk_forward(model, "abab", 4)
    with pytest.raises(sj.SojournError, match="one sequence"):
        sj.walk_forward(model, sj.Sequences("abab", lengths=[2, 2]), 1)
