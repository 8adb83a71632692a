"""From equal starting values and priors, the answers are hmmlearn's."""

import inspect

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import sojourn as sj
import sojourn.sklearn as ours

theirs = pytest.importorskip("hmmlearn.hmm")

FORMS = ["spherical", "diag", "full", "tied"]
LENGTHS = [150, 1, 249]
STATES, MIX, WIDTH = 3, 2, 2
CHAIN_PRIORS = {"startprob_prior": np.array([2, 1, 3]), "transmat_prior": 1.5}
MEANS_PRIOR = {"means_prior": 1.0, "means_weight": 3.0}


def values_for(name, form, width=WIDTH):
    rng = np.random.default_rng(0)

    def shares(*shape):
        return rng.dirichlet(np.full(shape[-1], 4), shape[:-1])

    values = {"startprob_": shares(STATES), "transmat_": shares(STATES, STATES)}
    if name == "PoissonHMM":
        return values | {"lambdas_": rng.uniform(1, 9, (STATES, width))}
    if form is None:
        return values | {"emissionprob_": shares(STATES, 4)}
    lead = (STATES, MIX) if name == "GMMHMM" else (STATES,)
    roots = rng.normal(size=(*lead, width, width))
    matrices = roots @ roots.mT + np.eye(width)
    covars = {
        "spherical": matrices[..., 0, 0],
        "diag": matrices.diagonal(0, -2, -1).copy(),
        "full": matrices,
        "tied": matrices[..., 0, :, :],
    }
    values |= {"means_": rng.normal(0, 3, (*lead, width)), "covars_": covars[form]}
    return values | ({"weights_": shares(*lead)} if name == "GMMHMM" else {})


def pair(name, form=None, width=WIDTH, **options):
    """Our estimator and hmmlearn's with the same values, and data from near them."""
    defaults = {"init_params": "", "n_iter": 4, "tol": -np.inf} | {
        "GaussianHMM": {"covariance_type": form, "covars_prior": 0},
        "GMMHMM": {"covariance_type": form, "n_mix": MIX},
        "MultinomialHMM": {"n_trials": 6},
    }.get(name, {})
    models = [getattr(module, name)(STATES, **defaults | options) for module in (ours, theirs)]
    for model in models:
        for attribute, value in values_for(name, form, width).items():
            setattr(model, attribute, value)
    return *models, models[0].sample(sum(LENGTHS), random_state=1)[0]


def assert_same_fit(name, form=None, width=WIDTH, skip=(), **options):
    mine, reference, X = pair(name, form, width, **options)
    mine.fit(X, LENGTHS), reference.fit(X, LENGTHS)
    for attribute in values_for(name, form).keys() - skip:
        expected = getattr(reference, attribute)
        if (name, form, attribute) == ("GaussianHMM", "spherical", "covars_"):
            expected = expected[:: len(expected) // STATES]  # hmmlearn repeats each per column.
        assert_allclose(getattr(mine, attribute), expected, 1e-8, 1e-12, err_msg=attribute)
    assert mine.monitor_.iter == reference.monitor_.iter
    return mine, reference


DISCRETE = [(name, None) for name in ("CategoricalHMM", "MultinomialHMM", "PoissonHMM")]
PLAIN = DISCRETE + [("GaussianHMM", form) for form in FORMS]
EVERY = PLAIN + [("GMMHMM", form) for form in FORMS]


@pytest.mark.parametrize("name", theirs.__all__)
def test_interface(name):
    mine, reference = getattr(ours, name), getattr(theirs, name)
    found, expected = (inspect.signature(each).parameters.values() for each in (mine, reference))
    assert [(p.name, p.kind) for p in found] == [(p.name, p.kind) for p in expected]
    changed = {p.name for p, q in zip(found, expected, strict=True) if p.default != q.default}
    assert changed - {"covars_prior"} == {"n_iter", "tol"}
    assert {each for each in dir(reference) if not each.startswith("_")} <= set(dir(mine))


@pytest.mark.parametrize(("name", "form"), EVERY)
def test_inference(name, form):
    mine, reference, X = pair(name, form)
    found, expected = (model.score_samples(X, LENGTHS) for model in (mine, reference))
    assert_allclose(found[0], expected[0], 1e-8)
    assert_allclose(found[1], expected[1], 1e-8, 1e-12)
    # Equal rows in succession make paths tie, so compare what the paths are worth.
    (found, path), (expected, _) = (model.decode(X, LENGTHS) for model in (mine, reference))
    worth = mine.model_.log_joint(sj.Sequences(X, LENGTHS), path)
    assert_allclose([found, worth], expected, 1e-8)
    assert_array_equal(*(model.decode(X, LENGTHS, "map")[1] for model in (mine, reference)))
    assert_allclose(*(model.get_stationary_distribution() for model in (mine, reference)), 1e-8)
    # hmmlearn counts the weights of one state only.
    uncounted = (STATES - 1) * (MIX - 1) if name == "GMMHMM" else 0
    assert_allclose(mine.aic(X), reference.aic(X) + 2 * uncounted, 1e-8)
    assert_allclose(mine.bic(X), reference.bic(X) + np.log(len(X)) * uncounted, 1e-8)


@pytest.mark.parametrize(("name", "form"), PLAIN)
@pytest.mark.parametrize("limits", [{}, {"n_iter": 200, "tol": 0.1}], ids=["steps", "tol"])
def test_fit(name, form, limits):
    mine, reference = assert_same_fit(name, form, **limits)
    assert_allclose(mine.monitor_.history, reference.monitor_.history, 1e-8)


@pytest.mark.parametrize(("name", "form"), PLAIN)
def test_fit_with_chain_priors(name, form):
    assert_same_fit(name, form, **CHAIN_PRIORS)


def test_fit_with_symbol_priors():
    assert_same_fit("CategoricalHMM", emissionprob_prior=np.arange(1, 5))


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("width", [1, 2])
@pytest.mark.parametrize("params", ["stmc", "tm"])
@pytest.mark.parametrize(
    "priors",
    [{}, {"covars_prior": 0.01}, {"covars_prior": 2, "covars_weight": 7, **MEANS_PRIOR}],
    ids=["none", "hmmlearn's default", "all"],
)
def test_gaussian_fit(form, width, params, priors):
    assert_same_fit("GaussianHMM", form, width, params=params, **priors)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("params", ["stmw", "stcw"])
@pytest.mark.parametrize("with_priors", [False, True])
def test_mixture_fit(form, params, with_priors):
    """hmmlearn takes covariances about the old means, so it is right only if one is held."""
    priors = {"weights_prior": [2, 3], "covars_prior": 2, "covars_weight": 3}
    options = priors | MEANS_PRIOR | CHAIN_PRIORS if with_priors else {}
    assert_same_fit("GMMHMM", form, params=params, **options)


@pytest.mark.parametrize("form", ["diag", "full", "tied"])
def test_mixture_covariances_are_about_the_new_means(form):
    mine, reference = assert_same_fit("GMMHMM", form, skip={"covars_"}, n_iter=1)
    moved = mine.means_ - values_for("GMMHMM", form)["means_"]
    formula = {"diag": "km,kmi,kmi->kmi", "full": "km,kmi,kmj->kmij", "tied": "km,kmi,kmj->kij"}
    shares = mine.weights_ if form == "tied" else np.ones((STATES, MIX))
    assert_allclose(
        mine.covars_ + np.einsum(formula[form], shares, moved, moved), reference.covars_, 1e-8
    )


def test_poisson_prior_is_weighed_against_each_states_rows():
    """hmmlearn weighs it against all rows, which is the same only for one state."""
    prior = {"lambdas_prior": 30, "lambdas_weight": 5, "n_iter": 1}
    mine, reference, X = pair("PoissonHMM", **prior)
    shares = reference.predict_proba(X)
    expected = (30 + shares.T @ X) / (5 + shares.sum(axis=0)[:, None])
    assert_allclose(mine.fit(X).lambdas_, expected, 1e-8)
    assert_allclose(*(each.PoissonHMM(**prior).fit(X).lambdas_ for each in (ours, theirs)), 1e-8)


@pytest.mark.parametrize("covars_prior", [0, 2])
def test_covariances_about_held_means(covars_prior):
    """hmmlearn counts no rows when it does not learn means, so its covariances explode."""
    mine, reference, X = pair(
        "GaussianHMM", "diag", params="c", n_iter=1, covars_prior=covars_prior
    )
    shares = reference.predict_proba(X)[..., None]
    squares = (shares * (X[:, None] - reference.means_) ** 2).sum(axis=0)
    expected = (covars_prior + squares) / shares.sum(axis=0)
    assert_allclose(mine.fit(X).covars_.diagonal(0, 1, 2), expected, 1e-8)
    assert_array_equal(mine.means_, reference.means_)
