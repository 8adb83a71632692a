import numpy as np

import sojourn as sj


def cells(model):
    return [line.split() for line in str(model).splitlines()]


def test_a_gaussian_shows_its_correlations():
    family = sj.Gaussian([[1, 2]], cov=[[[4, 3], [3, 9]]], columns=["x", "y"])
    model = sj.HMM(initial=[1], transitions=[[1]], emissions=family)
    assert "correlation[x, y]" in str(model)
    assert ["0", "1", "2", "2", "3", "0.5"] in cells(model)


def test_coefficients_have_a_row_for_each_move():
    moves = sj.Logit("~ dose", [[[0, 0], [-2, 1]], [[-1, 3], [0, 0]]])
    assert cells(sj.MarkovChain(["a", "b"], [1, 0], moves))[-3:] == [
        ["move", "Intercept", "dose"],
        ["a", "to", "b", "-2", "1"],
        ["b", "to", "a", "-1", "3"],
    ]


def test_a_large_model_is_cut_short():
    shown = cells(sj.MarkovChain(300, np.eye(300)[0], np.eye(300)))
    assert len(shown) < 30 and shown[-1][:2] == ["280", "more"] and len(shown[-2]) == 14


def test_a_name_cannot_drive_the_terminal():
    assert "\x1b" not in str(sj.MarkovChain(["\x1b[2J"], [1], [[1]]))


def test_a_model_without_values_shows_its_arguments():
    model = sj.HMM(states=["<a>", "b"], emissions=sj.Poisson())
    assert str(model) == repr(model)
    assert "&lt;a&gt;" in model._repr_html_()
