"""Between an estimator's attributes, which may change at any time, and an immutable `sj.HMM`."""

import re
from collections.abc import Collection
from typing import Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

import sojourn as sj
from sojourn.errors import whole_number
from sojourn.sklearn import inputs
from sojourn.sklearn.inputs import Shape

#: Arrays under the letters of `params` and `init_params`. One that is absent is to be learnt.
Values = dict[str, Any]

_ATTRIBUTE_OF_CORE_NAME = {
    "initial": "startprob_",
    "transitions": "transmat_",
    "probabilities": "emissionprob_",
    "rate": "lambdas_",
    "mean": "means_",
    "cov": "covars_",
    "weights": "weights_",
}


def marked(values: Values, letter: str, held: Collection[str]) -> Any:
    """One of the values as the core takes it: left out, given or fixed."""
    if letter not in values:
        return None
    return sj.fixed(values[letter]) if letter in held else values[letter]


class UnsetError(sj.SojournError, NotFittedError):
    """An attribute that is needed has been neither set nor learnt."""


class Width:
    """`n_features`: what the user gave, or else what the values imply."""

    def __get__(self, estimator: Adapter | None, owner: type) -> Any:
        if estimator is None:
            return None
        if estimator._given_width is not None:
            return estimator._given_width
        shape = np.shape(getattr(estimator, estimator._attributes[estimator._widest], ()))
        return shape[-1] if len(shape) > 1 else None

    def __set__(self, estimator: Adapter, width: int | None) -> None:
        estimator._given_width = width


class Adapter(BaseEstimator):
    """A subclass names its attributes, and says how they make a family and are read from one."""

    _attributes: ClassVar[dict[str, str]] = {"s": "startprob_", "t": "transmat_"}
    #: The letter of an attribute whose last axis is `n_features`.
    _widest: ClassVar[str]
    _given_width: int | None = None
    _cached: tuple[Any, sj.HMM] | None = None

    n_components: int
    startprob_prior: Any
    transmat_prior: Any
    n_features = Width()

    def _family(self, values: Values, width: int, held: Collection[str]) -> Any:
        raise NotImplementedError

    def _emitted(self, family: Any) -> Values:
        raise NotImplementedError

    def _shapes(self, width: int) -> dict[str, Shape]:
        states = whole_number("n_components", self.n_components, 1)
        return {"s": (states,), "t": (states, states), self._widest: (states, width)}

    def _free_count(self, letter: str, shape: Shape) -> int:
        """How many of an attribute's numbers are not implied by the rest."""
        is_distribution = letter in "stew"
        return int(np.prod(shape[:-1])) * (shape[-1] - is_distribution)

    def _width_of(self, rows: np.ndarray, given: Collection[str]) -> int:
        """`n_features` for a fit to these rows, that starts from the `given` letters."""
        return rows.shape[1]

    def _pseudo_counts(self, width: int) -> dict[str, Any]:
        """The arguments of `sj.Prior`."""
        shapes = self._shapes(width)
        return {
            "initial": inputs.pseudo_counts("startprob_prior", self.startprob_prior, shapes["s"]),
            "transitions": inputs.pseudo_counts("transmat_prior", self.transmat_prior, shapes["t"]),
        }

    def _revision(self, width: int) -> Any:
        """For what the core cannot be told: a `training.Revision`. Otherwise None."""
        return None

    @property
    def _correlated(self) -> bool:
        """Whether its columns depend on one another, given the state."""
        return False

    def _stored(self, letter: str) -> Any:
        return getattr(self, self._attributes[letter], None)

    def _checked(self, letter: str, width: int) -> np.ndarray:
        shape = self._shapes(width)[letter]
        return inputs.shaped(self._attributes[letter], self._stored(letter), shape)

    def _require(self, letters: Collection[str]) -> None:
        if unset := [self._attributes[each] for each in letters if self._stored(each) is None]:
            raise UnsetError(
                f"This {type(self).__name__} has no {', '.join(unset)}. Call `fit`, or set them."
            )

    def _build(self, values: Values, width: int, held: Collection[str] = ()) -> sj.HMM:
        try:
            return sj.HMM(
                states=self.n_components,
                initial=marked(values, "s", held),
                transitions=marked(values, "t", held),
                emissions=self._family(values, width, held),
            )
        except sj.SojournError as error:
            message = re.sub(
                r"(?<=`)\w+(?=`)",
                lambda name: _ATTRIBUTE_OF_CORE_NAME.get(name[0], name[0]),
                str(error),
            )
            raise sj.SojournError(message) from None

    def _read(self, model: sj.HMM, width: int) -> Values:
        """Copies that the user may write to."""
        values = {"s": model.initial, "t": model.transitions, **self._emitted(model.emissions)}
        shapes = self._shapes(width)
        return {letter: np.reshape(values[letter], shapes[letter]).copy() for letter in shapes}

    @property
    def model_(self) -> sj.HMM:
        """The `sj.HMM` that the attributes describe. It is rebuilt only when they change."""
        self._require(self._attributes)
        width = self.n_features or 1
        values = {letter: self._checked(letter, width) for letter in self._attributes}
        contents = [(each.shape, each.tobytes()) for each in values.values()]
        key = getattr(self, "covariance_type", None), contents
        if self._cached is None or self._cached[0] != key:
            self._cached = key, self._build(values, width)
        return self._cached[1]

    def __sklearn_is_fitted__(self) -> bool:
        return all(self._stored(letter) is not None for letter in self._attributes)

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_cached": None}
