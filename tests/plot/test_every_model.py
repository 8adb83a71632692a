"""Every family and kind of transition is printed, and is drawn or refused by name."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import sojourn as sj
from tests.emissions import catalogue
from tests.transitions import kinds

LINEAR = [
    sj.Regression("y ~ dose", coefficients=[[0, 1], [2, -1]], family=sj.Gaussian(sd=[1, 2])),
    sj.AutoRegressive(1, intercept=[0, 3], coefficients=[[0.8], [-0.4]], sd=0.5, columns="y"),
    sj.MeanAdjustedAR(1, mean=[-1, 2], coefficients=[[0.5]] * 2, sd=0.5, columns="y"),
]


@pytest.fixture(scope="module")
def ax():
    return Figure().add_subplot()


@catalogue.each()
def test_each_familys_densities_add_up_to_the_histogram(name):
    model = catalogue.hmm(catalogue.CASES[name].family)
    data, ax = catalogue.simulated(name, gaps=True), Figure().add_subplot()
    assert "Emissions" in str(model)
    last = data.shape[2] - 1
    if name not in catalogue.GENERATIVE:
        with pytest.raises(sj.SojournError, match=type(model.emissions).__name__):
            sj.plot.densities(model, data)
    elif sj.plot.densities(model, data, last, ax=ax).lines:
        (x, total), (heights, edges, _) = ax.lines[0].get_data(), ax.patches[0].get_data()
        area = total.sum() * np.diff(x).mean()
        assert area == pytest.approx(heights @ np.diff(edges), abs=0.07)
    points = sj.plot.series(model, data, last, ax=ax).collections[-2].get_offsets()
    assert len(points) == np.isfinite(data[..., last]).sum()


@pytest.mark.parametrize("family", LINEAR, ids=lambda family: type(family).__name__)
def test_regressions_draw_their_response(family, ax):
    model, frame = catalogue.hmm(family), kinds.frame([30])
    points = sj.plot.series(model, frame, ax=ax).collections[-2].get_offsets()
    assert points[:, 1].tolist() == frame["y"].tolist()
    assert "coefficients[" in str(model)
    with pytest.raises(sj.SojournError, match=type(family).__name__):
        sj.plot.densities(model, frame)


@pytest.mark.parametrize("kind", list(kinds.KINDS))
def test_each_kind_of_transition(kind):
    model, data = kinds.model(kind), kinds.sequences(kinds.frame([7]))
    assert "Transition" in str(model)
    path = sj.plot.trellis(model, data).lines[0].get_ydata()
    assert path.tolist() == model.viterbi(data).numbers.tolist()
    if kind == "per row":
        with pytest.raises(sj.SojournError, match="a matrix for each row"):
            sj.plot.transitions(model)
    else:
        assert len(sj.plot.transitions(model, {"dose": 1}).patches) > 4


def test_a_chain_with_nothing_hidden(ax):
    fit = sj.fit(sj.MarkovChain(), pd.Series(list("aabba")))
    points = sj.plot.series(fit, "abb", ax=ax).collections[-2].get_offsets()
    assert points[:, 1].tolist() == [0, 1, 1]
