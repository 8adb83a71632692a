"""Estimators for symbols and counts."""

from collections.abc import Collection
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

import sojourn as sj
from sojourn.errors import whole_number
from sojourn.sklearn import inputs
from sojourn.sklearn.adapter import Values, Width, marked
from sojourn.sklearn.estimator import Estimator
from sojourn.sklearn.training import Revision

# Every number up to the largest is a symbol, so an id among them would take all the memory.
_MOST_SYMBOLS = 10_000_000


@dataclass(eq=False, repr=False)
class CategoricalHMM(Estimator):
    """One symbol in each row, numbered from 0.

    Parameters
    ----------
    emissionprob_prior : float or (n_components, n_features) array_like
        Dirichlet concentrations, of at least 1.
    n_features : int, optional
        The number of symbols. By default, one more than the largest in the training data.
    params, init_params : str
        Letters for `startprob_`, `transmat_` and `emissionprob_`.
    others
        As for `GaussianHMM`.

    Attributes
    ----------
    emissionprob_ : (n_components, n_features) array

    Examples
    --------
    >>> CategoricalHMM().fit([[0], [0], [1], [0]]).emissionprob_
    array([[0.75, 0.25]])
    """

    n_components: int = 1
    startprob_prior: Any = 1.0
    transmat_prior: Any = 1.0
    _: KW_ONLY
    emissionprob_prior: Any = 1.0
    n_features: Width = Width()  # noqa: RUF009
    algorithm: str = "viterbi"
    random_state: Any = None
    n_iter: int | None = None
    tol: float | None = None
    verbose: bool = False
    params: str = "ste"
    init_params: str = "ste"
    implementation: str = "log"

    _attributes = Estimator._attributes | {"e": "emissionprob_"}
    _widest = "e"

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The constructor's arguments. An `n_features` that was learnt is not among them."""
        return super().get_params(deep) | {"n_features": self._given_width}

    def _family(self, values: Values, width: int, held: Collection[str]) -> Any:
        return sj.Categorical(marked(values, "e", held), symbols=range(width))

    def _emitted(self, family: Any) -> Values:
        return {"e": family.probabilities}

    def _check_rows(self, rows: np.ndarray, width: int) -> None:
        if rows.shape[1] != 1:
            raise sj.SojournError(
                f"`X` has {rows.shape[1]} columns, but CategoricalHMM reads one symbol in each "
                "row. Use X.reshape(-1, 1), or MultinomialHMM for rows of counts."
            )
        strange = (rows < 0) | (rows >= width)
        if rows.dtype.kind == "f":
            strange |= rows > np.floor(rows)
        if strange.any():
            row = strange.argmax()
            raise sj.SojournError(
                f"Row {row} of `X` is {rows[row, 0]:g}, but symbols are whole numbers from 0 to "
                f"{width - 1}. Correct it, or fit with a larger `n_features`."
            ) from None

    def _width_of(self, rows: np.ndarray, given: Collection[str]) -> int:
        if self._given_width is not None or "e" in given:
            return whole_number("n_features", self.n_features, 1, _MOST_SYMBOLS)
        if (largest := int(rows.max(initial=0, where=np.isfinite(rows)))) >= _MOST_SYMBOLS:
            raise sj.SojournError(
                f"`X` has the symbol {largest}, and there may be at most {_MOST_SYMBOLS:,}. "
                "Number them from 0, as np.unique(X, return_inverse=True) does."
            )
        return largest + 1

    def _pseudo_counts(self, width: int) -> dict[str, Any]:
        shape = self._shapes(width)["e"]
        counts = inputs.pseudo_counts("emissionprob_prior", self.emissionprob_prior, shape)
        return super()._pseudo_counts(width) | {"emissions": counts}


@dataclass(eq=False, repr=False)
class MultinomialHMM(Estimator):
    """A count of each outcome in each row.

    Parameters
    ----------
    n_trials : int or (n_samples,) array_like, optional
        The total of each row. `sample` needs one number, by default that of the training data.
    params, init_params : str
        Letters for `startprob_`, `transmat_` and `emissionprob_`.
    others
        As for `GaussianHMM`.

    Attributes
    ----------
    emissionprob_ : (n_components, n_features) array

    Examples
    --------
    >>> MultinomialHMM().fit([[3, 2], [0, 5]]).emissionprob_
    array([[0.3, 0.7]])
    """

    n_components: int = 1
    n_trials: Any = None
    startprob_prior: Any = 1.0
    transmat_prior: Any = 1.0
    algorithm: str = "viterbi"
    random_state: Any = None
    n_iter: int | None = None
    tol: float | None = None
    verbose: bool = False
    params: str = "ste"
    init_params: str = "ste"
    implementation: str = "log"

    _attributes = Estimator._attributes | {"e": "emissionprob_"}
    _widest = "e"
    _totals_seen = np.empty(0)

    def _family(self, values: Values, width: int, held: Collection[str]) -> Any:
        return sj.Multinomial(marked(values, "e", held))

    def _emitted(self, family: Any) -> Values:
        return {"e": family.probabilities}

    def _width_of(self, rows: np.ndarray, given: Collection[str]) -> int:
        if self.n_trials is not None:
            trials = inputs.hyperparameter("n_trials", self.n_trials, (len(rows),))
            totals = _totals(rows)
            if len(wrong := np.flatnonzero(abs(totals - trials) > 0)):
                raise sj.SojournError(
                    f"Row {wrong[0]} of `X` adds up to {totals[wrong[0]]:g}, but `n_trials` is "
                    f"{trials[wrong[0]]:g}. Leave `n_trials` out if totals vary."
                )
        return rows.shape[1]

    def _check_rows(self, rows: np.ndarray, width: int) -> None:
        if rows.shape[1] == 1:
            raise sj.SojournError(
                "`X` has one column, but MultinomialHMM reads a count of each outcome. "
                "For one symbol in each row, use CategoricalHMM."
            ) from None

    def _note_rows(self, rows: np.ndarray) -> None:
        totals = _totals(rows)
        self._totals_seen = np.array([np.nanmin(totals), np.nanmax(totals)], int)

    def _sampler(self) -> sj.HMM:
        model = self.model_
        trials = np.unique(self._totals_seen if self.n_trials is None else self.n_trials)
        if len(trials) != 1:
            raise sj.SojournError("To sample, set `n_trials` to one number: the total of a row.")
        total = whole_number("n_trials", trials[0], 1)
        family = sj.Multinomial(model.emissions.probabilities, total)
        return sj.HMM(initial=model.initial, transitions=model.transitions, emissions=family)


def _totals(rows: np.ndarray) -> np.ndarray:
    """`sum` is slow along short rows, and a product with ones would wake BLAS's threads."""
    return np.einsum("ij->i", rows, dtype=np.result_type(rows, np.int32))


@dataclass(eq=False, repr=False)
class PoissonHMM(Estimator):
    """Counts, in columns that are independent given the state.

    Parameters
    ----------
    lambdas_prior, lambdas_weight : float or (n_components, n_features) array_like
        A Gamma prior: events and rows that are added to each state's.
    params, init_params : str
        Letters for `startprob_`, `transmat_` and `lambdas_`.
    others
        As for `GaussianHMM`.

    Attributes
    ----------
    lambdas_ : (n_components, n_features) array

    Examples
    --------
    >>> PoissonHMM(2).fit([[1], [0], [2], [29], [31], [30]]).lambdas_.round(2)
    array([[ 1.],
           [30.]])
    """

    n_components: int = 1
    startprob_prior: Any = 1.0
    transmat_prior: Any = 1.0
    lambdas_prior: Any = 0.0
    lambdas_weight: Any = 0.0
    algorithm: str = "viterbi"
    random_state: Any = None
    n_iter: int | None = None
    tol: float | None = None
    verbose: bool = False
    params: str = "stl"
    init_params: str = "stl"
    implementation: str = "log"

    _attributes = Estimator._attributes | {"l": "lambdas_"}
    _widest = "l"

    def _family(self, values: Values, width: int, held: Collection[str]) -> Any:
        return sj.Poisson(marked(values, "l", held))

    def _emitted(self, family: Any) -> Values:
        return {"l": family.rate}

    def _revision(self, width: int) -> Revision | None:
        shape = self._shapes(width)["l"]
        events = inputs.hyperparameter("lambdas_prior", self.lambdas_prior, shape, least=0)
        weight = inputs.hyperparameter("lambdas_weight", self.lambdas_weight, shape, least=0)

        def with_prior(best: Values, held: Values, rows: np.ndarray) -> Values:
            return {"l": (events + rows[:, None] * best["l"]) / (weight + rows[:, None])}

        return with_prior if events.any() or weight.any() else None
