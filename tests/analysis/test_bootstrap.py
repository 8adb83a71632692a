import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import sojourn as sj
from tests.emissions.catalogue import CASES, GENERATIVE, each, hmm, simulated

TRUTH = hmm(sj.Poisson([2, 9]))
COUNTS = TRUTH.sample(2000, seed=0).observations.reshape(100, 20, 1)


def arrangements():
    gaps = np.where(np.random.default_rng(0).random(COUNTS.shape) < 0.5, np.nan, COUNTS)
    frame = pd.DataFrame(
        {"n": COUNTS.ravel(), "odd": gaps.ravel() % 2, "id": np.arange(2000) // 20}
    )
    known = np.where(np.arange(2000) % 3, None, TRUTH.sample(2000, seed=0).states)
    ending = sj.HMM(
        initial=[0.5, 0.5],
        transitions=[[0.8, 0.1], [0.1, 0.7]],
        end=[0.1, 0.2],
        emissions=sj.Poisson([2, 9]),
    )
    columns = hmm({"n": sj.Poisson([2, 9]), "odd": sj.Categorical([[0.5, 0.5]] * 2)})
    return {
        "gaps": (TRUTH, gaps),
        "weights": (TRUTH, sj.Sequences(COUNTS[:30], weights=[0, 4, 5] * 10)),
        "labels": (TRUTH, sj.Sequences(COUNTS.ravel(), lengths=[20] * 100, labels=known)),
        "columns": (columns, sj.Sequences(frame, by="id")),
        "end": (ending, [ending.sample(999, seed=s).observations for s in range(200)]),
    }


@pytest.mark.parametrize("name", ["gaps", "weights", "labels", "columns", "end"])
def test_it_agrees_with_the_information(name):
    """An error from 200 refits is itself uncertain by 5%."""
    fit = sj.fit(*arrangements()[name])
    assert_allclose(fit.bootstrap(200).summary().se, fit.summary().se, rtol=0.25)


@each(GENERATIVE)
def test_every_family(name):
    fit = sj.fit(hmm(CASES[name].family), simulated(name, gaps=True))
    assert fit.bootstrap(3).summary().index.equals(fit.summary().index)


def test_a_seed_settles_it_and_it_pickles():
    fit = sj.fit(TRUTH, COUNTS[:5])
    assert pickle.loads(pickle.dumps(fit.bootstrap(3, seed=1))).models == fit.bootstrap(3, 1).models
    assert fit.bootstrap(3, seed=2).models != fit.bootstrap(3, seed=1).models


def test_refusals():
    with pytest.raises(sj.SojournError, match="`n`"):
        sj.fit(TRUTH, COUNTS).bootstrap(1)
    with pytest.raises(sj.SojournError, match=r"sequence 1 is 0\.5"):
        sj.fit(TRUTH, sj.Sequences(COUNTS[:2], weights=[1, 0.5])).bootstrap()
