"""Arguments and data that cannot be used get a SojournError that says what to do."""

import numpy as np
import pytest

import sojourn as sj
from tests.emissions.catalogue import COVS, MEANS, SDS, SHARES, hmm

NAN = np.nan


def fit(family, data, **options):
    return sj.fit(sj.HMM(states=2, emissions=family), data, **options)


REFUSALS = {
    "add parentheses: Poisson": lambda: hmm(sj.Poisson),
    "must be a family, such as": lambda: hmm("gaussian"),
    r"`rate`\[1\] is -2.0, but must be finite and not negative": lambda: sj.Poisson([1, -2]),
    r"`rate` has shape \(3,\), but the model needs \(2,\)": lambda: hmm(sj.Poisson([1, 2, 3])),
    r"`mean` has shape \(2,\) and `sd` has shape \(3,\)": lambda: sj.Gamma([1, 2], [1, 2, 3]),
    "but there are 2 columns": lambda: sj.Poisson([1, 2], columns=["a", "b"]),
    "`trials` must be a whole number": lambda: sj.Binomial([0.2, 0.7]),
    "Give `sd` or `cov`, not both": lambda: sj.Gaussian([0, 1], sd=1, cov=1),
    "`covariance` must be one of": lambda: sj.Gaussian(covariance="diag"),
    r"`sd`\[0\] is 0.0, but must be positive": lambda: sj.Gaussian([0, 1], [0, 1]),
    'For variances say covariance="diagonal"': lambda: sj.Gaussian(MEANS, cov=SDS),
    "state 1 must be symmetric and positive": lambda: sj.Gaussian(cov=[np.eye(2), np.ones((2, 2))]),
    "state 0 must be symmetric": lambda: sj.Gaussian(cov=[[[1, 0.5], [0, 1]]]),
    "`cov` has correlations": lambda: sj.Gaussian(MEANS, cov=COVS, covariance="diagonal"),
    "must be equal in all columns": lambda: sj.Gaussian(MEANS, SDS, covariance="spherical"),
    "must have the same values": lambda: sj.Gaussian(MEANS, cov=COVS, covariance="tied"),
    "To tie groups": lambda: sj.Gaussian(cov=sj.tied(groups=[0, 0, 1]), covariance="tied"),
    r"has shape \(2,\), but the model needs \(2, 3\)": lambda: sj.Gaussian(MEANS, [1, 2]),
    "3 columns, but there are 2 symbols": lambda: sj.Categorical(SHARES, "ab"),
    "has 'a' more than once": lambda: sj.Categorical(SHARES, "aab"),
    r"Give sorted\(symbols\)": lambda: sj.Categorical(SHARES, {"a", "b", "c"}),
    "state 'sun' sums to 0.9": lambda: sj.Categorical({"sun": {"a": 0.5, "b": 0.4}}),
    "has entries for 'x', 'y', but the states are 'a', 'b'": lambda: sj.HMM(
        states=["a", "b"], emissions=sj.Categorical({"x": {0: 1}, "y": {0: 1}})
    ),
    "cannot be both": lambda: sj.Categorical(symbols="ACN", missing="N"),
    "`unknown` must be one of": lambda: sj.Categorical(unknown=True),
    "must include '<unknown>'": lambda: sj.Categorical(SHARES, unknown="rare"),
    "'z' in row 1 is not one of.*unknown=": lambda: hmm(sj.Categorical(SHARES, "abc")).filter("az"),
    "Every symbol is missing": lambda: fit(sj.Categorical(missing="N"), "NN"),
    r"use sj.ZeroInflated\(sj.Gamma\(\)\)": lambda: fit(sj.Gamma(), [1, 0, 2]),
    "'x' in row 1 is not a number": lambda: fit(sj.Gaussian(), [1, "x", 2]),
    "needs a family of numbers": lambda: sj.ZeroInflated(sj.Categorical()),
    r"`zero`\[0\] is 1.5": lambda: sj.ZeroInflated(sj.Poisson(), [1.5, 0]),
    "Say how many components": lambda: sj.Mixture(sj.Gaussian()),
    "would never part": lambda: sj.Mixture(sj.Poisson([1, 2]), 2),
    "must be of one kind": lambda: sj.Mixture([sj.Poisson(), sj.Gamma()]),
    "2 families for 3 components": lambda: sj.Mixture([sj.Poisson()] * 2, 3),
    "cannot be mixed": lambda: sj.Mixture(sj.Likelihoods(), 2),
    "does not add up to 6": lambda: fit(sj.Multinomial(trials=6), np.array([[1, 2], [3, 3]])),
    "partly missing. Give `trials`": lambda: fit(sj.Multinomial(), np.array([[1, NAN], [3, 3]])),
    "give it `trials`": lambda: hmm(sj.Multinomial(SHARES)).sample(2),
    "needs a column for each outcome": lambda: fit(sj.Multinomial(), [0, 1, 2, 1]),
    "lacks some states": lambda: hmm(sj.Likelihoods()).filter(np.array([[0.5, NAN]])),
    "cannot be sampled": lambda: hmm(sj.Likelihoods()).sample(2),
    "must be a tuple that names each": lambda: hmm({"a": sj.Gaussian(MEANS, SDS)}),
    "`emissions` has 'a' more": lambda: hmm({"a": sj.Poisson(), ("a", "b"): sj.Gaussian()}),
    "The prior names 'x'": lambda: fit({0: sj.Bernoulli()}, [0, 1], prior=sj.Prior(0, 0, {"x": 1})),
    "must be pseudo-counts, none negative": lambda: fit(
        sj.ZeroInflated(sj.Poisson()), [0, 1, 5], prior=sj.Prior(emissions=-1)
    ),
    "has no probabilities.*`rows`": lambda: fit(
        sj.Gaussian(), [0, 1, 5, 6], prior=sj.Prior(emissions=[1, 2])
    ),
}


@pytest.mark.parametrize("message", REFUSALS)
def test_refusal(message):
    with pytest.raises(sj.SojournError, match=message):
        REFUSALS[message]()


def test_a_wrong_keyword_is_told_the_right_ones():
    with pytest.raises(TypeError, match="Gamma takes mean, sd"):
        sj.Gamma(shape=2)
