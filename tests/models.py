"""Small models whose answers can be worked out on paper."""

import numpy as np
from scipy import stats

import sojourn as sj

INITIAL, TRANSITIONS = [0.6, 0.4], [[0.7, 0.3], [0.2, 0.8]]
SHARES = np.array([[0.5, 0.4, 0.1], [0.1, 0.3, 0.6]])
#: Two clear levels.
SIX = np.array([-1.0, 0, 1, 9, 10, 11])


def hmm(emissions, **others):
    return sj.HMM(**{"initial": INITIAL, "transitions": TRANSITIONS} | others, emissions=emissions)


WEATHER = sj.HMM(
    states=["sun", "rain"],
    initial=[0.8, 0.2],
    transitions=[[0.6, 0.4], [0.1, 0.9]],
    emissions=sj.Categorical([[0.8, 0.2], [0.3, 0.7]], symbols=["good", "bad"]),
)
SYMBOLS = hmm(sj.Categorical(SHARES))
LEVELS = hmm(sj.Gaussian([0, 3], 1))


def normal_densities(x, mean=(0, 3), sd=1):
    """log P(row | state), by default for `LEVELS`. It is 0 where a row is missing."""
    return np.nan_to_num(stats.norm.logpdf(np.array(x, float)[:, None], mean, sd))


def blank(states, **others):
    """A Gaussian model with everything to learn."""
    return sj.HMM(states=states, emissions=sj.Gaussian(), **others)
