import numpy as np
import pandas as pd
import pytest

import sojourn as sj
from tests.emissions.catalogue import hmm

X = hmm(sj.Gaussian([0, 5], 1)).sample(400, seed=0).observations
BLANK = sj.HMM(emissions=sj.Gaussian())


@pytest.mark.parametrize("by", ["bic", "icl", "held_out"])
def test_it_finds_the_number_of_states(by):
    selection = sj.select(BLANK, X, range(1, 4), by)
    assert selection.best is selection.fits[2]
    assert selection.best.n_rows == 400


def test_the_criteria():
    selection = sj.select(BLANK, X, [2, 1], "aic")
    fit, row = sj.fit(BLANK.with_states(2), X), selection.table.loc[2]
    doubt = fit.log_likelihood - fit.model.log_joint(X, fit.model.viterbi(X))
    assert selection.best.model == fit.model
    assert [row.aic, row.bic, row.icl] == pytest.approx([fit.aic, fit.bic, fit.bic + 2 * doubt])


def test_the_end_of_a_series_is_scored_from_the_filtered_belief():
    model = sj.fit(BLANK.with_states(2), X[:300]).model
    expected = model.log_likelihood(X) - model.log_likelihood(X[:300])
    assert sj.select(BLANK, X, [2], "held_out").table.held_out[2] == pytest.approx(expected)


def test_many_sequences_are_held_out_whole():
    parts, one = list(X.reshape(2, -1)), BLANK.with_states(1)
    score = sj.select(BLANK, sj.Sequences(parts, weights=[3, 3]), [1], "held_out").table.held_out[1]
    either = [3 * sj.fit(one, a).model.log_likelihood(b) for a, b in (parts, parts[::-1])]
    assert min(abs(score - np.array(either))) < 1e-8


def test_a_collapsed_fit_cannot_win():
    tied = [0.0] * 30 + [1.0] * 30
    selection = sj.select(BLANK, tied, [1, 2], restarts=1)
    assert selection.table.note[2] == "collapsed"
    assert selection.table.bic[2] < selection.table.bic[1]
    assert selection.best is selection.fits[1]
    with pytest.raises(sj.SojournError, match="Every fit"):
        sj.select(BLANK, tied, [2], restarts=1)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"states": 3}, "must list"),
        ({"states": [0]}, "`states`"),
        ({"by": "dic"}, "`by`"),
        ({"by": "held_out", "held_out": 2}, "`held_out`"),
        ({"model": sj.MarkovChain()}, "must be an HMM"),
        ({"model": hmm(sj.Gaussian())}, "does not allow states=1"),
        (
            {"model": sj.HMM(emissions=sj.Categorical()), "data": "abababac", "by": "held_out"},
            "prior=1",
        ),
    ],
)
def test_refusals(arguments, words):
    with pytest.raises(sj.SojournError, match=words):
        sj.select(**{"model": BLANK, "data": X, "states": [1, 2]} | arguments)


def test_a_level_that_only_held_out_rows_have_is_refused():
    frame = pd.DataFrame({"y": np.arange(40) % 7, "site": [*"ab" * 18, *"cccc"]})
    with pytest.raises(sj.SojournError, match="'c' of 'site' occurs only"):
        sj.select(sj.HMM(emissions=sj.Regression("y ~ site")), frame, [1], by="held_out")
