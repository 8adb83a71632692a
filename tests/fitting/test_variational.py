"""The variational bound, against exact marginal likelihoods and a calculation over all paths."""

from itertools import pairwise, product

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

import sojourn as sj
from tests.emissions.catalogue import CASES, blank, hmm, simulated

pytestmark = pytest.mark.filterwarnings("error::sojourn.SojournWarning")

PATH = np.array([0, 0, 1, 1, 1, 0, 1, 0, 0, 0, 1, 1])
X = np.random.default_rng(0).normal(size=(12, 2)) * [1, 30] + PATH[:, None] * 4


def urn(draws, size, concentration):
    """The log-probability of draws from a distribution with a symmetric Dirichlet prior."""
    counts, total = np.full(size, concentration), 0.0
    for draw in draws:
        total += np.log(counts[draw] / counts.sum())
        counts[draw] += 1
    return total


def of_path(path):
    following = ([b for a, b in pairwise(path) if a == state] for state in (0, 1))
    return sum(urn(draws, 2, 0.5) for draws in (path[:1], *following))


def of_normals(z, groups):
    """Rows that share a covariance and, within each group, a mean: a Student's t for each."""
    root = np.linalg.cholesky(np.eye(len(z)) + 100 * np.equal.outer(groups, groups))
    scatter, total = 0.01 * np.eye(z.shape[1]), -z.shape[1] * np.log(root.diagonal()).sum()
    for seen, row in enumerate(np.linalg.solve(root, z), 1):
        total += stats.multivariate_t(shape=scatter / seen, df=seen).logpdf(row)
        scatter = scatter + np.outer(row, row)
    return total


def of_gaussian(form):
    unit = np.full(2, np.sqrt(X.var(axis=0).mean())) if form == "spherical" else X.std(axis=0)
    z = (X - X.mean(axis=0)) / unit
    states = [z[k == PATH] for k in (0, 1)]
    blocks = {
        "full": [(own, np.zeros(len(own))) for own in states],
        "tied": [(z, PATH)],
        "diagonal": [(own[:, [c]], np.zeros(len(own))) for own in states for c in (0, 1)],
        "spherical": [(own.reshape(-1, 1), np.tile([0, 1], len(own))) for own in states],
        "tied sd": [(z[:, [c]], PATH) for c in (0, 1)],
    }[form]
    return sum(of_normals(*block) for block in blocks) - len(X) * np.log(unit).sum()


def bound_given_path(family, data):
    model = sj.HMM(states=2, emissions=family)
    return sj.fit(model, sj.Sequences(data, labels=PATH), "variational").bound - of_path(PATH)


@pytest.mark.parametrize("form", ["full", "tied", "diagonal", "spherical", "tied sd"])
def test_with_known_states_a_gaussian_bound_is_exact(form):
    tied = form == "tied sd"
    family = sj.Gaussian(sd=sj.tied()) if tied else sj.Gaussian(covariance=form)
    assert bound_given_path(family, X) == pytest.approx(of_gaussian(form), abs=1e-8)


def test_with_known_states_a_categorical_bound_is_exact():
    symbols = np.array([0, 1, 2, 2, 1, 0, 2, 0, 0, 1, 2, 2])
    exact = sum(urn(symbols[k == PATH], 3, 0.5) for k in (0, 1))
    assert bound_given_path(sj.Categorical(), symbols) == pytest.approx(exact, abs=1e-8)


def test_with_hidden_states_the_bound_is_that_over_all_paths():
    counts = np.array([0, 2, 1, 9, 14, 5, 12, 1])
    paths = np.array(list(product((0, 1), repeat=len(counts))))
    occupied = np.eye(2)[paths]
    moved = np.einsum("pti,ptj->pij", occupied[:, :-1], occupied[:, 1:])
    tallies = np.concatenate([occupied[:, :1], moved], axis=1)
    chances = 1.0 * (paths == (counts > 4)).all(axis=1)
    for _ in range(300):
        shapes = 0.5 + np.tensordot(chances, tallies, 1)
        shares = np.tensordot(chances, occupied, 1)
        shape, rate = 1 + counts @ shares, 1 / counts.mean() + shares.sum(axis=0)
        log_moves = special.digamma(shapes) - special.digamma(shapes.sum(axis=1, keepdims=True))
        emitted = np.outer(counts, special.digamma(shape) - np.log(rate)) - shape / rate
        joint = np.tensordot(tallies, log_moves) + np.tensordot(occupied, emitted)
        chances = special.softmax(joint)
    expected = chances @ joint - special.gammaln(counts + 1).sum() + stats.entropy(chances)
    expected += sum(stats.dirichlet(row).entropy() for row in shapes)
    expected += -0.5 * log_moves.sum() - 3 * np.log(np.pi)
    expected += stats.gamma(shape, scale=1 / rate).entropy().sum()
    expected += stats.expon(scale=counts.mean()).logpdf(shape / rate).sum()

    fit = sj.fit(sj.HMM(states=2, emissions=sj.Poisson()), counts, "variational", tol=1e-13)
    assert fit.bound == pytest.approx(expected, abs=1e-9)
    assert_allclose(fit.model.emissions.rate, shape / rate, rtol=1e-6)


@pytest.mark.parametrize(
    "name",
    ["gaussian", "full", "tied", "diagonal", "spherical", "categorical", "poisson-columns"],
)
def test_the_bound_rises_and_spare_states_are_emptied(name):
    data = simulated(name, sequences=50, gaps=name not in ("full", "tied"))
    family = CASES[name].family
    gaussian = isinstance(family, sj.Gaussian)
    family = sj.Gaussian(covariance=family.covariance) if gaussian else blank(family)
    fit = sj.fit(sj.HMM(states=5, emissions=family), data, "variational")
    assert fit.converged and len(fit.empty_states) == 3
    assert np.diff(fit.history).min() > -1e-9
    assert fit.log_likelihood == pytest.approx(fit.model.log_likelihood(data))


def test_units_do_not_matter():
    x, model = simulated("full"), sj.HMM(states=3, emissions=sj.Gaussian())
    scales = np.array([1e-6, 1, 1e9])
    plain, other = (sj.fit(model, each, "variational") for each in (x, (x + 1e4) * scales))
    assert other.bound == pytest.approx(plain.bound - 500 * np.log(scales).sum(), abs=1e-6)
    assert_allclose(other.model.emissions.sd, plain.model.emissions.sd * scales, rtol=1e-5)


def test_weights_columns_and_written_zeros():
    data = np.concatenate([simulated("gaussian"), simulated("poisson")], axis=2)[:3]
    families = {0: sj.Gaussian([0, 3], 1), 1: sj.Poisson([1, 9])}
    model = sj.HMM(initial=[1, 0], transitions=[[0.9, 0.1], [0.1, 0.9]], emissions=families)
    weighted = sj.fit(model, sj.Sequences(data, weights=[2, 0, 1]), "variational")
    assert weighted.bound == pytest.approx(sj.fit(model, data[[0, 0, 2]], "variational").bound)
    assert weighted.model.initial.tolist() == [1, 0]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"emissions": sj.Gamma()}, "Gamma: only"),
        ({"emissions": sj.Poisson(sj.fixed([1, 2]))}, "fixed `rate`"),
        ({"emissions": sj.Gaussian(sj.tied())}, "tied `mean`"),
        ({"initial": "stationary"}, "stationary"),
        ({"transitions": sj.tied()}, "tied `transitions`"),
        ({"end": True}, "`end`"),
    ],
)
def test_refusals(arguments, words):
    model = sj.HMM(**{"states": 2, "emissions": sj.Poisson()} | arguments)
    with pytest.raises(sj.SojournError, match=words):
        sj.fit(model, [1, 2, 3, 9, 8, 9], "variational")


def test_a_prior_and_partial_rows_are_refused():
    with pytest.raises(sj.SojournError, match="`prior`"):
        sj.fit(hmm(sj.Poisson()), [1, 2], "variational", prior=1)
    with pytest.raises(sj.SojournError, match="partly missing"):
        sj.fit(hmm(sj.Gaussian()), simulated("full", gaps=True), "variational")
