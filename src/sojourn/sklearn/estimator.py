"""The methods that the five estimators share."""

import logging
import math
from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Real
from typing import Any, Self

import numpy as np

import sojourn as sj
from sojourn.errors import whole_number
from sojourn.sklearn import inputs
from sojourn.sklearn.adapter import Adapter, Values
from sojourn.sklearn.hooks import refuse_hooks
from sojourn.sklearn.monitor import ConvergenceMonitor
from sojourn.sklearn.training import Training

_log = logging.getLogger("sojourn.sklearn")
# The defaults of `sj.fit`, as a monitor shows them.
_N_ITER, _TOL = 5000, 1e-8


class Estimator(Adapter):
    """In each method, `X` is (n_samples, n_features), and `lengths` cuts it into sequences.

    `X` may also be a list of such arrays, one for each sequence. NaN is missing.
    """

    algorithm: str
    random_state: Any
    n_iter: int | None
    tol: float | None
    verbose: bool
    params: str
    init_params: str
    implementation: str

    _own_monitor: Any = None
    _last_monitor: Any = None
    _learnt: Values = {}
    _columns: list[Any] | None = None

    def __init_subclass__(cls, **options: Any) -> None:
        refuse_hooks(cls)
        super().__init_subclass__(**options)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.three_d_array = True
        return tags

    @property
    def monitor_(self) -> Any:
        """The last fit's `ConvergenceMonitor`. One that you assign decides when fits stop."""
        return self._own_monitor or self._last_monitor or self._new_monitor()

    @monitor_.setter
    def monitor_(self, monitor: Any) -> None:
        self._own_monitor = monitor

    def _new_monitor(self) -> ConvergenceMonitor:
        tol = _TOL if self.tol is None else self.tol
        if not isinstance(tol, Real) or math.isnan(tol):
            raise sj.SojournError(f"`tol` must be a number or None, not {tol!r:.40}.")
        n_iter = _N_ITER if self.n_iter is None else whole_number("n_iter", self.n_iter)
        return ConvergenceMonitor(float(tol), n_iter, self.verbose)

    def fit(self, X: Any, y: Any = None, *, lengths: Any = None) -> Self:
        """Learn the attributes in `params`, from scratch if unset or in `init_params`.

        Parameters
        ----------
        X : (n_samples, n_features) array_like, or a list of them
        y : optional
            Stands for `lengths` if that is not given by name, so that both hmmlearn's
            `fit(X, lengths)` and a pipeline's `fit(X, None, lengths=lengths)` work.
        lengths : (n_sequences,) array_like of int, optional
        """
        inputs.choice("implementation", self.implementation, ("log", "scaling"))
        data = inputs.sequences(X, y if lengths is None else lengths)
        starts, learnable = self._starting_letters(), self._letters("params")
        width = self._width_of(data.data, starts)
        self._check_rows(data.data, width)
        monitor = self._own_monitor or self._new_monitor()
        monitor.history.clear()
        monitor.iter, monitor.verdict = 0, None

        held = [letter for letter in self._attributes if letter not in learnable]
        seed = inputs.seed(self.random_state) or 0
        training = Training(self, data, width, held, self.n_iter, seed, monitor)
        given = {letter: self._checked(letter, width) for letter in starts}
        values = training.run(given, own_rule=self._own_monitor is not None)

        for letter, name in self._attributes.items():
            setattr(self, name, values[letter])
        self._learnt, self._last_monitor, self._columns = values, monitor, inputs.column_names(X)
        self._note_rows(data.data)
        return self

    def _check_rows(self, rows: np.ndarray, width: int) -> None:
        """Refuse rows for which the core would name a remedy that an estimator lacks."""

    @contextmanager
    def _reading(self, X: Any, lengths: Any) -> Iterator[tuple[sj.HMM, sj.Sequences]]:
        """Rows are checked here only once the core has refused them, which saves a pass."""
        model, data = self.model_, inputs.sequences(X, lengths)
        inputs.refuse_reordered(X, self._columns)
        try:
            yield model, data
        except sj.SojournError:
            self._check_rows(data.data, self.n_features)
            raise

    def _note_rows(self, rows: np.ndarray) -> None:
        """Keep what else is needed of the training data."""

    def _letters(self, option: str) -> str:
        letters = getattr(self, option)
        if not isinstance(letters, str):
            known = "".join(self._attributes)
            raise sj.SojournError(f"`{option}` must be letters of {known!r}, not {letters!r:.40}.")
        return letters

    def _starting_letters(self) -> list[str]:
        afresh = self._letters("init_params")
        present = [letter for letter in self._attributes if self._stored(letter) is not None]
        for letter in present:
            if letter in afresh and self._stored(letter) is not self._learnt.get(letter):
                message = "Your `%s` will be overwritten. To start from it, drop %r from %s."
                _log.warning(message, self._attributes[letter], letter, "`init_params`")
        return [letter for letter in present if letter not in afresh]

    def score(self, X: Any, y: Any = None, *, lengths: Any = None) -> float:
        """log P(X). `y` stands for `lengths`, as in `fit`."""
        with self._reading(X, y if lengths is None else lengths) as (model, data):
            return model.log_likelihood(data)

    def score_samples(self, X: Any, lengths: Any = None) -> tuple[float, np.ndarray]:
        """log P(X), and the result of `predict_proba`."""
        with self._reading(X, lengths) as (model, data):
            return model.log_likelihood(data), model.smooth(data)

    def predict_proba(self, X: Any, lengths: Any = None) -> np.ndarray:
        """(n_samples, n_components): P(state | the whole sequence)."""
        with self._reading(X, lengths) as (model, data):
            return model.smooth(data)

    def decode(
        self, X: Any, lengths: Any = None, algorithm: str | None = None
    ) -> tuple[float, np.ndarray]:
        """log P(X, states), and the states.

        "viterbi" finds the most probable path, and "map" each row's most probable state.
        """
        algorithm = inputs.choice("algorithm", algorithm or self.algorithm, ("viterbi", "map"))
        with self._reading(X, lengths) as (model, data):
            if algorithm == "map":
                states = model.smooth(data).argmax(axis=1)
                return model.log_joint(data, states), states
            path = model.viterbi(data)
            return path.log_probability, path.states

    def predict(self, X: Any, lengths: Any = None) -> np.ndarray:
        """(n_samples,): the states that `decode` finds."""
        return self.decode(X, lengths)[1]

    def sample(
        self, n_samples: int = 1, random_state: Any = None, currstate: int | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Simulate one sequence, from `currstate` if given. Returns `X` and the states."""
        model = self._sampler()
        if currstate is not None:
            first = whole_number("currstate", currstate, 0, self.n_components - 1)
            initial = np.eye(self.n_components)[first]
            model = sj.HMM(
                initial=initial, transitions=model.transitions, emissions=model.emissions
            )
        seed = inputs.seed(self.random_state if random_state is None else random_state)
        states, rows = model.sample(whole_number("n_samples", n_samples, 1), seed)
        return rows.reshape(n_samples, -1), states

    def _sampler(self) -> sj.HMM:
        return self.model_

    def get_stationary_distribution(self) -> np.ndarray:
        """(n_components,): the long-run share of time in each state."""
        self._require("t")
        return sj.MarkovChain(transitions=self._checked("t", width=1)).stationary()

    def aic(self, X: Any, lengths: Any = None) -> float:
        """Akaike's criterion. Lower is better."""
        return -2 * self.score(X, lengths) + 2 * self._n_parameters()

    def bic(self, X: Any, lengths: Any = None) -> float:
        """The Bayesian information criterion. Lower is better."""
        observed = int(inputs.observed(inputs.sequences(X, lengths)).sum())
        return -2 * self.score(X, lengths) + math.log(max(observed, 1)) * self._n_parameters()

    def _n_parameters(self) -> int:
        return sum(self._free_count(*each) for each in self._shapes(self.n_features).items())
