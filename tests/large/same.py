"""Data in blocks must give what the same data gives in memory, where other tests check it."""

import numpy as np
from numpy.testing import assert_allclose

import sojourn as sj

STICKY = sj.HMM(
    initial=[0.5, 0.3, 0.2],
    transitions=[[0.9, 0.06, 0.04], [0.08, 0.85, 0.07], [0.02, 0.03, 0.95]],
    emissions=sj.Gaussian([-2.0, 0.0, 3.0], 1.0),
)
ONE_WAY = sj.HMM(
    initial=[1, 0, 0],
    transitions=[[0.999, 0.001, 0], [0, 0.999, 0.001], [0, 0, 1]],
    emissions=sj.Gaussian([0.0, 0.3, 0.0], 1.0),
)


def signal(rows, model=STICKY):
    return model.sample(rows, seed=1).observations


def close(found, expected):
    assert_allclose(np.asarray(found), np.asarray(expected), rtol=1e-10, atol=1e-10)


def same_answers(model, blocks, whole):
    for per in (None, "sequence", "step"):
        close(model.log_likelihood(blocks, per), model.log_likelihood(whole, per))
    close(model.filter(blocks), model.filter(whole))
    close(model.smooth(blocks), model.smooth(whole))
    found, expected = model.viterbi(blocks), model.viterbi(whole)
    close(found.log_probability, expected.log_probability)
    assert np.asarray(found.states).tolist() == np.asarray(expected.states).tolist()
    assert found.segments() == expected.segments()


def same_fits(found, expected, within=1e-10):
    close(found.history[0], expected.history[0])
    assert_allclose(found.history, expected.history, rtol=within)
    close(found.n_rows, expected.n_rows)
    for mine, theirs in zip(found.model.parameters, expected.model.parameters, strict=True):
        assert_allclose(mine.values, theirs.values, within, within, err_msg=mine.name)


def same_steps(model, blocks, whole, within=1e-10):
    fits = [sj.fit(model, data, "em", max_iter=2, tol=0) for data in (blocks, whole)]
    same_fits(*fits, within)
