"""The kernels that make each row's moves, against SciPy, at sizes that do not fill the lanes."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import linalg, special

from sojourn import engine


@pytest.mark.parametrize("sizes", [[1], [150], [140, 3, 50], [1, 2] * 12])
@pytest.mark.parametrize("states", [1, 2, 3, 9])
def test_exponentials_and_their_gradient(states, sizes):
    rng, groups = np.random.default_rng(states), np.arange(len(sizes)).repeat(sizes)
    rates = rng.exponential(size=(2, len(sizes), states, states)) * (1 - np.eye(states))
    generators = rates - np.eye(states) * rates.sum(axis=-1, keepdims=True)
    gaps = np.sort(10 ** rng.uniform(-4, 1.5, len(groups))) * (np.arange(len(groups)) % 7 != 6)
    found = engine.Exponentials(generators, np.cumsum([0, *sizes]), gaps)
    exponents = generators[:, groups] * gaps[:, None, None]
    assert_allclose(found.matrices, linalg.expm(exponents), 1e-11)

    worth, wanted = rng.random(exponents.shape), np.zeros(generators.shape)
    for m, n in np.ndindex(worth.shape[:2]):
        wanted[m, groups[n]] += gaps[n] * linalg.expm_frechet(exponents[m, n].T, worth[m, n])[1]
    assert_allclose(found.gradient(worth), wanted, 1e-10)


@pytest.mark.parametrize("rows", [0, 1, 150])
@pytest.mark.parametrize(("degrees", "terms"), [([1], 1), ([2, 1], 3), ([3, 1, 5], 6)])
def test_logits_and_their_sums(degrees, terms, rows):
    rng, firsts = np.random.default_rng(rows), np.cumsum([0, *degrees])
    x, coefficients = rng.normal(size=(terms, rows)).T, rng.normal(size=(2, firsts[-1], terms))
    by_origin = np.split(x @ coefficients.mT, firsts[1:-1], axis=2)
    wanted = np.concatenate([special.softmax(odds, axis=2) for odds in by_origin], axis=2)
    moves = engine.LogitMoves(x, coefficients, firsts, lambda *sums: sums)
    shares, _, logs = moves.by_code()
    assert logs is None
    assert_allclose(shares, wanted, 1e-13)

    counts = rng.random(shares.shape)
    leaving = np.add.reduceat(counts, firsts[:-1], axis=2)
    expected = leaving.repeat(degrees, axis=2) * wanted
    totals, gradient, information, moments = moves.statistics_of(counts)
    assert_allclose(totals, counts.sum(axis=1))
    assert_allclose(gradient, (counts - expected).mT @ x, atol=1e-12)
    for found, weights in ((information, expected * (1 - wanted)), (moments, leaving)):
        assert_allclose(found, np.einsum("mne,nc,nd->mecd", weights, x, x), atol=1e-12)
