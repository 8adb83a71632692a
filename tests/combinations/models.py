"""Every family and kind of chain, with three states."""

from dataclasses import replace
from functools import cache

import numpy as np
from scipy import sparse

import sojourn as sj
from tests.emissions import catalogue
from tests.emissions.catalogue import rebuilt
from tests.transitions.kinds import EXTRA, INITIAL, JUMPS, LENGTHS, MATRIX, RATES, SLOPES

WORDS = ["dry", "mild", "wet"]
_LINES = [[-0.5, 0.8], [0.4, -0.3], [1.5, 0.2]]
_LEVELS, _SD, _LAGS = [-1, 0.5, 2], [0.8, 1, 1.5], np.array([[0.5, -0.2], [0.1, 0.3], [-0.4, 0.1]])


def _with_a_third_state(_, mark):
    if np.shape(mark.values)[:1] != (2,):
        return mark
    values = np.asarray(mark.values, float)
    return replace(mark, values=np.concatenate([values, [0.4 * values[0] + 0.6 * values[1]]]))


FAMILIES = {
    name: rebuilt(case.family, _with_a_third_state) for name, case in catalogue.CASES.items()
}
FAMILIES |= {
    "classifier": sj.Classifier([0.3, 0.5, 0.2]),
    "words": sj.Categorical(FAMILIES["categorical"].probabilities, WORDS),
    "regression": sj.Regression("y0 ~ dose", sj.Gaussian(sd=_SD), _LINES),
    "regression-poisson": sj.Regression("y0 ~ dose", sj.Poisson(), _LINES),
    "regression-bernoulli": sj.Regression("y0 ~ dose", sj.Bernoulli(), _LINES),
    "regression-gamma": sj.Regression("y0 ~ dose", sj.Gamma(), _LINES, shape=[2, 3, 5]),
    "autoregression": sj.AutoRegressive(2, _LEVELS, _LAGS, _SD),
    "autoregression-afresh": sj.AutoRegressive(1, _LEVELS, _LAGS[:, :1], _SD, longest_gap=0),
    "autoregression-columns": sj.AutoRegressive(
        1,
        _LINES,
        np.random.default_rng(0).uniform(-0.4, 0.4, (3, 1, 2, 2)),
        cov=np.multiply.outer(_SD, [[1, 0.3], [0.3, 0.5]]),
    ),
    "mean-adjusted": sj.MeanAdjustedAR(1, _LEVELS, _LAGS[:, :1], _SD),
}
FAMILIES["dict-linear"] = sj.emissions.ByColumn(
    {
        "y0": FAMILIES["regression-poisson"],
        "y1": FAMILIES["autoregression"],
        "y2": FAMILIES["zero-gamma"],
    }
)

_MORTAL = np.array([[-0.8, 0.7, 0.1], [0.4, -0.7, 0.3], [0, 0, 0]])
_END = np.array([0.1, 0.2, 0.3])
#: From a function that marks values, or leaves them out, to a model's arguments.
CHAINS = {
    "matrix": lambda mark: {"transitions": mark(MATRIX)},
    "end": lambda mark: {
        "transitions": mark(MATRIX * (1 - _END[:, None])),
        "end": True if mark(_END) is None else mark(_END),
    },
    "sparse": lambda mark: {"transitions": mark(matrix := sparse.csr_array(MATRIX), matrix)},
    "logit": lambda mark: {"transitions": sj.Logit("~ dose", mark(SLOPES))},
    "per row": lambda mark: {},
    "table of stays": lambda mark: {
        "transitions": sj.SemiMarkov(mark(LENGTHS), mark(JUMPS), longest=3)
    },
    "family of stays": lambda mark: {
        "transitions": sj.SemiMarkov(sj.Poisson(mark(EXTRA)), mark(JUMPS))
    },
    "rates": lambda mark: {"transitions": sj.ContinuousTime(mark(RATES))},
    "rates with deaths": lambda mark: {"transitions": sj.ContinuousTime(mark(_MORTAL), exact=[2])},
    "rates with covariates": lambda mark: {
        "transitions": sj.ContinuousTime(
            mark(RATES), formula="~ dose", effects=mark(SLOPES[..., 1:])
        )
    },
}
STARTS = {
    "given": lambda mark: mark(INITIAL),
    "stationary": lambda mark: "stationary",
    "logit": lambda mark: sj.Logit("~ dose", mark(SLOPES[0])),
}


def as_numbers(drawn):
    """A sample as (rows, columns), with each word as its place."""
    if drawn.dtype.names:
        return np.column_stack([drawn[name] for name in drawn.dtype.names]).astype(float)
    drawn = np.searchsorted(WORDS, drawn) if drawn.dtype.kind in "OUT" else drawn
    return drawn.reshape(len(drawn), -1).astype(float)


@cache
def pool(name):
    """Rows that the family could emit."""
    if isinstance(family := FAMILIES[name], sj.Likelihoods):
        shares = np.random.default_rng(0).dirichlet(np.ones(3), 500)
        return np.log(shares) if family.log else shares
    model = sj.HMM(initial=INITIAL, transitions=MATRIX, emissions=family)
    return as_numbers(model.sample(500, seed=0, covariates={"dose": 0.0}).observations)
