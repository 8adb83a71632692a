"""A small model with each kind of transition, and its answers by a sum over every path."""

from functools import cache
from itertools import groupby, pairwise, product

import numpy as np
import pandas as pd
from scipy import linalg, sparse, special, stats

import sojourn as sj

STATES, MEANS, INITIAL = 3, np.array([-1.0, 0.5, 2.0]), np.array([0.5, 0.3, 0.2])
_RNG = np.random.default_rng(5)
MATRIX = np.array([[0.6, 0.4, 0], [0, 0.7, 0.3], [0.2, 0.3, 0.5]])
PER_ROW = _RNG.dirichlet(np.ones(3), (7, 3))
SLOPES = _RNG.normal(size=(3, 3, 2))
JUMPS = np.array([[0, 0.3, 0.7], [0.5, 0, 0.5], [0.9, 0.1, 0]])
LENGTHS = np.array([[0.2, 0.5, 0.3], [0.6, 0, 0.4], [0.1, 0.9, 0]])
RATES = np.array([[-0.7, 0.7, 0], [0.2, -0.7, 0.5], [0.1, 0.3, -0.4]])
# Equal rates along a line: a generator with no basis of eigenvectors.
DEFECTIVE = np.array([[-0.7, 0.7, 0], [0, -0.7, 0.7], [0, 0, 0]])


def frame(lengths, seed=0):
    rng, rows = np.random.default_rng(seed), sum(lengths)
    return pd.DataFrame(
        {
            "id": np.repeat(np.arange(len(lengths)), lengths),
            "t": rng.exponential(1.5, rows).cumsum(),
            "dose": rng.normal(size=rows),
            "y": rng.normal(0.5, 1.5, rows),
        }
    )


def by_moves(matrix_into, first=lambda row: INITIAL):
    """The probability of a path, from the matrix of the move between two rows."""

    def probability(rows):
        rows = list(rows.itertuples())
        start, matrices = first(rows[0]), list(map(matrix_into, rows, rows[1:], strict=False))
        return lambda path: (
            start[path[0]]
            * np.prod(
                [matrix[i, j] for matrix, i, j in zip(matrices, path, path[1:], strict=False)]
            )
        )

    return probability


def by_stays(exactly, at_least):
    exactly, at_least = cache(exactly), cache(at_least)

    def probability(path):
        stays = [(state, len(list(run))) for state, run in groupby(path)]
        chance = INITIAL[path[0]] * at_least(*stays[-1])
        for (state, length), (following, _) in pairwise(stays):
            chance *= exactly(state, length) * JUMPS[state, following]
        return chance

    return lambda rows: probability


def logit(row, allowed=1.0):
    weights = np.exp(SLOPES @ [1, row.dose]) * allowed
    return weights / weights.sum(axis=1, keepdims=True)


def with_effects(before, row):
    rates = (RATES - np.diag(RATES.diagonal())) * np.exp(SLOPES[..., 1] * row.dose)
    return linalg.expm((rates - np.diag(rates.sum(axis=1))) * (row.t - before.t))


def with_exact_death(before, row):
    matrix = linalg.expm(DEFECTIVE * (row.t - before.t))
    matrix[:2, 2] = matrix[:2, :2] @ DEFECTIVE[:2, 2]
    return matrix


def cut(length, rate):
    return stats.poisson.pmf(length - 1, rate) * (length <= 3) / stats.poisson.cdf(2, rate)


EXTRA = np.array([0.5, 2.0, 1.0])
#: For each kind: the model's arguments, and the probability of a path given a sequence's rows.
KINDS = {
    "matrix": ({"transitions": MATRIX}, by_moves(lambda *_: MATRIX)),
    "sparse": ({"transitions": sparse.csr_array(MATRIX)}, by_moves(lambda *_: MATRIX)),
    "per row": ({"transitions": PER_ROW}, by_moves(lambda _, row: PER_ROW[row.Index])),
    "logit": ({"transitions": sj.Logit("~ dose", SLOPES)}, by_moves(lambda _, row: logit(row))),
    "logit with zeros": (
        {"transitions": sj.Logit("~ dose", SLOPES, allowed=JUMPS > 0.2)},
        by_moves(lambda _, row: logit(row, JUMPS > 0.2)),
    ),
    "logit start": (
        {"initial": sj.Logit("~ dose", SLOPES[0]), "transitions": MATRIX},
        by_moves(lambda *_: MATRIX, lambda row: special.softmax(SLOPES[0] @ [1, row.dose])),
    ),
    "table of stays": (
        {"transitions": sj.SemiMarkov(LENGTHS, JUMPS)},
        by_stays(lambda k, d: LENGTHS[k, d - 1 : d].sum(), lambda k, d: LENGTHS[k, d - 1 :].sum()),
    ),
    "Poisson stays": (
        {"transitions": sj.SemiMarkov(sj.Poisson(EXTRA), JUMPS)},
        by_stays(
            lambda k, d: stats.poisson.pmf(d - 1, EXTRA[k]),
            lambda k, d: stats.poisson.sf(d - 2, EXTRA[k]),
        ),
    ),
    "negative binomial stays": (
        {"transitions": sj.SemiMarkov(sj.NegativeBinomial(EXTRA, 0.7), JUMPS)},
        by_stays(
            lambda k, d: stats.nbinom.pmf(d - 1, 0.7, 0.7 / (0.7 + EXTRA[k])),
            lambda k, d: stats.nbinom.sf(d - 2, 0.7, 0.7 / (0.7 + EXTRA[k])),
        ),
    ),
    "stays with a cut": (
        {"transitions": sj.SemiMarkov(sj.Poisson(EXTRA), JUMPS, longest=3)},
        by_stays(lambda k, d: cut(d, EXTRA[k]), lambda k, d: cut(np.arange(d, 4), EXTRA[k]).sum()),
    ),
    "rates": (
        {"transitions": sj.ContinuousTime(RATES)},
        by_moves(lambda before, row: linalg.expm(RATES * (row.t - before.t))),
    ),
    "rates with covariates": (
        {"transitions": sj.ContinuousTime(RATES, formula="~ dose", effects=SLOPES[..., 1:])},
        by_moves(with_effects),
    ),
    "exact death": (
        {"transitions": sj.ContinuousTime(DEFECTIVE, exact=[2])},
        by_moves(with_exact_death),
    ),
}


def model(kind):
    return sj.HMM(**{"initial": INITIAL} | KINDS[kind][0], emissions={"y": sj.Gaussian(MEANS, 1)})


def sequences(rows, **options):
    return sj.Sequences(rows, by="id", time="t", **options)


def every_path(kind, rows):
    """For one sequence: all paths, and the probability of each together with the data."""
    paths = np.array(list(product(range(STATES), repeat=len(rows))))
    emitted = stats.norm.pdf(rows["y"].to_numpy(), MEANS[paths]).prod(axis=1)
    return paths, emitted * list(map(KINDS[kind][1](rows), paths.tolist()))


def posterior(kind, rows):
    paths, joint = every_path(kind, rows)
    return np.array([np.bincount(visited, joint, STATES) for visited in paths.T]) / joint.sum()
