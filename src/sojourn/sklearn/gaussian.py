"""Estimators for real numbers."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

import sojourn as sj
from sojourn.errors import whole_number
from sojourn.sklearn import covariances, inputs
from sojourn.sklearn.adapter import Values, marked
from sojourn.sklearn.covariances import FORMS, NormalPrior
from sojourn.sklearn.estimator import Estimator
from sojourn.sklearn.inputs import Shape, hyperparameter
from sojourn.sklearn.steps import NO_ROWS
from sojourn.sklearn.training import Revision


def _gaussian(values: Values, held: Collection[str], form: str) -> sj.Gaussian:
    means, covars = marked(values, "m", held), marked(values, "c", held)
    return sj.Gaussian(means, cov=covars, covariance=FORMS[form])


class _Normal(Estimator):
    covariance_type: str
    _covars: Any = None

    _attributes = Estimator._attributes | {"m": "means_", "c": "covars_"}
    _widest = "m"

    @property
    def _form(self) -> str:
        return inputs.choice("covariance_type", self.covariance_type, FORMS)

    @property
    def _correlated(self) -> bool:
        return self._form in ("full", "tied")

    def _means_shape(self, width: int) -> Shape:
        return self.n_components, width

    def _shapes(self, width: int) -> dict[str, Shape]:
        means = self._means_shape(width)
        return super()._shapes(width) | {"m": means, "c": covariances.shape_of(self._form, means)}

    def _free_count(self, letter: str, shape: Shape) -> int:
        if letter == "c" and self._correlated:
            return int(np.prod(shape[:-1])) * (shape[-1] + 1) // 2
        return super()._free_count(letter, shape)


@dataclass(eq=False, repr=False)
class GaussianHMM(_Normal):
    """A normal distribution in each state.

    Parameters
    ----------
    n_components : int
        The number of states.
    covariance_type : {"diag", "spherical", "full", "tied"}
    min_covar, implementation
        Accepted, and without effect: starts follow the data's scale, and nothing underflows.
    startprob_prior, transmat_prior : float or array_like
        Dirichlet concentrations, of at least 1.
    means_prior, means_weight : float or array_like
        Each mean is drawn towards `means_prior`, as if by `means_weight` rows.
    covars_prior, covars_weight : float or array_like
        `covars_prior` is added to the sum of squares. The rows that divide it gain the excess of
        `covars_weight` over 1, or for "full" and "tied" over `n_features`.
    algorithm : {"viterbi", "map"}
        For `decode` and `predict`.
    random_state : int, RandomState or Generator, optional
        By default every fit is the same, and every sample differs.
    n_iter, tol : optional
        The most steps, and the gain below which to stop. The defaults are those of `sj.fit`.
    verbose : bool
    params, init_params : str
        What `fit` learns, and what it starts afresh even if set: the first letters of
        `startprob_`, `transmat_`, `means_` and `covars_`.

    Attributes
    ----------
    startprob_ : (n_components,) array
    transmat_ : (n_components, n_components) array
    means_ : (n_components, n_features) array
    covars_ : (n_components, n_features, n_features) array
    n_features : int
    monitor_ : ConvergenceMonitor
    model_ : sj.HMM

    Examples
    --------
    >>> X = [[-1], [0], [1], [9], [10], [11]]
    >>> GaussianHMM(n_components=2).fit(X).predict(X)
    array([0, 0, 0, 1, 1, 1])
    """

    n_components: int = 1
    covariance_type: str = "diag"
    min_covar: float = 1e-3
    startprob_prior: Any = 1.0
    transmat_prior: Any = 1.0
    means_prior: Any = 0
    means_weight: Any = 0
    covars_prior: Any = 0
    covars_weight: Any = 1
    algorithm: str = "viterbi"
    random_state: Any = None
    n_iter: int | None = None
    tol: float | None = None
    verbose: bool = False
    params: str = "stmc"
    init_params: str = "stmc"
    implementation: str = "log"

    @property
    def covars_(self) -> np.ndarray:
        """A matrix for each state. Set it so, or in the shape that `covariance_type` needs."""
        self._require("c")
        width = self.n_features or self._covars.shape[-1]
        return covariances.expanded(self._form, self._checked("c", width), self._means_shape(width))

    @covars_.setter
    def covars_(self, covars: Any) -> None:
        self._covars = inputs.numbers("covars_", covars)

    def _stored(self, letter: str) -> Any:
        return self._covars if letter == "c" else super()._stored(letter)

    def _checked(self, letter: str, width: int) -> np.ndarray:
        if letter != "c":
            return super()._checked(letter, width)
        form, means, covars = self._form, self._means_shape(width), self._covars
        if form == "spherical" and covars.size == self.n_components:
            covars = covars.ravel()
        elif form == "spherical" and covars.shape == means:
            covars = covariances.expanded("diag", covars, means)
        if covars.shape == (*means, width):
            matrices, covars = covars, covariances.compacted(form, covars)
            if not np.allclose(covariances.expanded(form, covars, means), matrices, atol=0):
                raise sj.SojournError(
                    f"`covars_` is not of the form {form!r}. Set it again, or use "
                    'covariance_type="full".'
                )
        return inputs.shaped("covars_", covars, self._shapes(width)["c"])

    def _family(self, values: Values, width: int, held: Collection[str]) -> Any:
        return _gaussian(values, held, self._form)

    def _emitted(self, family: Any) -> Values:
        return {"m": family.mean, "c": covariances.compacted(self._form, family.cov)}

    def _revision(self, width: int) -> Revision | None:
        shapes, form = self._shapes(width), self._form
        covars_weight = hyperparameter("covars_weight", self.covars_weight, shapes["c"])
        prior = NormalPrior(
            centre=hyperparameter("means_prior", self.means_prior, shapes["m"]),
            weight=hyperparameter("means_weight", self.means_weight, shapes["m"], least=0),
            squares=hyperparameter("covars_prior", self.covars_prior, shapes["c"]),
            rows=np.maximum(covars_weight - (width if self._correlated else 1), 0),
        )
        return None if prior.is_flat else partial(prior.mode, form)


@dataclass(eq=False, repr=False)
class GMMHMM(_Normal):
    """A mixture of normal distributions in each state.

    Parameters
    ----------
    n_mix : int
        The number of components in each state.
    covariance_type : {"diag", "spherical", "full", "tied"}
        "tied" shares a matrix between the components of a state.
    weights_prior : float or (n_components, n_mix) array_like
        Dirichlet concentrations, of at least 1.
    covars_prior, covars_weight : float or array_like, optional
        An inverse Wishart's scale matrix and degrees of freedom for "full" and "tied", and
        otherwise an inverse Gamma's shape and scale. By default there is no prior.
    params, init_params : str
        As for `GaussianHMM`, with "w" for `weights_`.
    others
        As for `GaussianHMM`.

    Attributes
    ----------
    weights_ : (n_components, n_mix) array
    means_ : (n_components, n_mix, n_features) array
    covars_ : array
        (n_components, n_mix), followed by `n_features` once for "diag" and twice for "full".
        (n_components, n_features, n_features) for "tied".

    Examples
    --------
    >>> GMMHMM(n_mix=2).fit([[0], [1], [2], [20], [21], [22]]).means_.round(2)
    array([[[ 1.],
            [21.]]])
    """

    n_components: int = 1
    n_mix: int = 1
    min_covar: float = 1e-3
    startprob_prior: Any = 1.0
    transmat_prior: Any = 1.0
    weights_prior: Any = 1.0
    means_prior: Any = 0.0
    means_weight: Any = 0.0
    covars_prior: Any = None
    covars_weight: Any = None
    algorithm: str = "viterbi"
    covariance_type: str = "diag"
    random_state: Any = None
    n_iter: int | None = None
    tol: float | None = None
    verbose: bool = False
    params: str = "stmcw"
    init_params: str = "stmcw"
    implementation: str = "log"

    _attributes = _Normal._attributes | {"w": "weights_"}

    def _means_shape(self, width: int) -> Shape:
        return self.n_components, whole_number("n_mix", self.n_mix, 1), width

    def _shapes(self, width: int) -> dict[str, Shape]:
        return super()._shapes(width) | {"w": self._means_shape(width)[:-1]}

    def _family(self, values: Values, width: int, held: Collection[str]) -> Any:
        form, parts = self._form, {key: values[key] for key in values.keys() & {"m", "c"}}
        if form == "tied" and "c" in parts:
            parts["c"] = covariances.expanded(form, parts["c"], self._means_shape(width))
        components = [
            _gaussian(
                {letter: each[:, index] for letter, each in parts.items()},
                held,
                "full" if form == "tied" else form,
            )
            for index in range(self.n_mix)
        ]
        return sj.Mixture(components, weights=marked(values, "w", held))

    def _emitted(self, family: Any) -> Values:
        shape = (self.n_components, self.n_mix, -1)
        means = np.stack([each.mean for each in family.components], axis=1).reshape(shape)
        matrices = np.stack([each.cov for each in family.components], axis=1)
        if self._form == "tied":
            # The core does not tie components, so pool them: by weight, which is by rows.
            matrices *= self.n_mix * family.weights[..., None, None]
        return {"w": family.weights, "m": means, "c": covariances.compacted(self._form, matrices)}

    def _revision(self, width: int) -> Revision | None:
        form, shape = self._form, self._shapes(width)["w"]
        counts = hyperparameter("weights_prior", self.weights_prior, shape, least=1) - 1
        prior = NormalPrior(
            hyperparameter("means_prior", self.means_prior, (*shape, width)),
            hyperparameter("means_weight", self.means_weight, shape, least=0)[..., None],
            *self._covars_prior(width),
        )

        def with_prior(best: Values, held: Values, by_state: np.ndarray) -> Values:
            rows = by_state[:, None] * best["w"]
            weights = (rows + counts) / (rows + counts).sum(axis=1, keepdims=True)
            return {"w": weights, **prior.mode(form, best, held, rows + NO_ROWS)}

        ties = form == "tied" and self.n_mix > 1
        return with_prior if ties or counts.any() or not prior.is_flat else None

    def _covars_prior(self, width: int) -> tuple[Any, Any]:
        """The squares and the rows that the prior adds. A setting of None adds nothing."""
        form, shape = self._form, self._shapes(width)["c"]
        squares: Any = 0.0
        rows: Any = 0.0
        if self._correlated:
            if self.covars_prior is not None:
                squares = hyperparameter("covars_prior", self.covars_prior, shape)
            if self.covars_weight is not None:
                freedom = hyperparameter("covars_weight", self.covars_weight, shape[:-2])
                means = self.n_mix if form == "tied" else 1
                rows = (freedom + width + 1 + means)[..., None, None]
            return squares, rows
        columns = width if form == "spherical" else 1
        if self.covars_weight is not None:
            squares = 2 * hyperparameter("covars_weight", self.covars_weight, shape) / columns
        if self.covars_prior is not None:
            rows = 1 + 2 * (hyperparameter("covars_prior", self.covars_prior, shape) + 1) / columns
        return squares, rows
