"""What lies behind a fit's `summary`, `derived` and `bootstrap`."""

import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np

from sojourn import engine
from sojourn.analysis.bootstrap import Bootstrap, refits
from sojourn.analysis.cells import Cells
from sojourn.analysis.information import Information
from sojourn.analysis.quantities import Derived, parameters_of, point_of
from sojourn.analysis.tables import intervals, table
from sojourn.arrays import Floats
from sojourn.errors import SojournError, SojournWarning
from sojourn.fitting.problem import Problem
from sojourn.fitting.space import Space

# A value's range is sought at this many pairs of models, whose locations lie about this many
# standard errors away.
_PAIRS, _REACH = 8, 100.0


class Uncertainty:
    """`problem` holds the fitted model, and the other arguments are what its fit reported."""

    def __init__(
        self, problem: Problem, log_likelihood: float, converged: bool, empty_states: tuple
    ) -> None:
        self._problem, self._converged = problem, converged
        model, evidence = problem.model, problem.evidence
        score = evidence.ask(engine.score, *model.parts, evidence.weights)
        if not abs(score - log_likelihood) <= 1e-7 * (abs(score) + problem.rows):
            raise SojournError(
                "The data has been changed since the fit. Fit again: sj.fit(fit.model, data)."
            )
        self._cells = Cells(Space(*model.parts, 1), point_of(model))
        self._objective = problem.objective(self._cells.space)
        empty = np.array([state in empty_states for state in model.states])
        with np.errstate(all="ignore"):
            self._here = self._objective(self._cells.point[None])
            self._held = self._cells.held(
                self._here.slope().information[0], empty, problem.row_weight
            )

    @cached_property
    def _information(self) -> Information:
        if (method := self._problem.options.method) in ("viterbi", "variational"):
            raise SojournError(
                f'Standard errors need the maximum of the likelihood, which method="{method}" '
                "does not find. Go on to it with sj.fit(fit.model, data), or use fit.bootstrap()."
            )
        with np.errstate(all="ignore"):
            return Information(self._objective, self._here, self._cells, self._held)

    def _errors(self, function: Callable[[Floats], Floats]) -> tuple[Floats, Any]:
        information = self._information
        if not self._converged:
            warnings.warn(
                "The fit has not converged, so these errors may be wrong. "
                "Go on with sj.fit(fit.model, data).",
                SojournWarning,
                stacklevel=4,
            )
        with np.errstate(all="ignore"):
            return information.errors(function)

    def summary(self, level: float) -> Any:
        own = parameters_of(self._problem.model)
        se, status = self._errors(own.at)
        ends = intervals(own.fitted, se, own.low, own.high, level)
        return table(own.labels, own.fitted, se, ends, status)

    def derived(self, function: Callable[[Any], Any], level: float, within: Any) -> Any:
        derived = Derived(function, self._problem.model)

        def at(point: Floats) -> Floats:
            return derived(self._problem.model_at(self._cells.space, point))

        if len(undefined := np.flatnonzero(np.isnan(derived.fitted))):
            label = derived.labels[undefined[0]]
            raise SojournError(f"The function gives NaN for {label!r}. Leave that value out.")
        se, status = self._errors(at)
        low, high = self._range(at) if within is None else _checked_range(within, derived)
        ends = intervals(derived.fitted, se, low, high, level)
        return table(derived.labels, derived.fitted, se, ends, status)

    def _range(self, function: Callable[[Floats], Floats]) -> tuple[Floats, Floats]:
        """A difference that happens to lie between 0 and 1 is no probability, and its interval must
        be free to cross zero. So a value is bounded only if it stays so in distant models."""
        seen = [function(self._cells.point)]
        with np.errstate(all="ignore"):
            for point in self._cells.distant(_REACH * self._information.units, _PAIRS):
                with suppress(ValueError, ArithmeticError):
                    seen.append(function(point))
        positive = np.nanmin(seen, axis=0) >= 0
        probability = positive & (np.nanmax(seen, axis=0) <= 1 + 1e-12)
        return np.where(positive, 0.0, -np.inf), np.where(probability, 1.0, np.inf)

    def bootstrap(self, n: int, seed: Any) -> Bootstrap:
        problem, cells = self._problem, self._cells
        problem.require_in_memory("`bootstrap`", "Use `summary`")
        disturbed = (problem.model_at(cells.space, cells.disturbed(each)) for each in self._held)
        return Bootstrap(problem.model, *refits(problem, n, seed), tuple(disturbed))


def _checked_range(within: Any, derived: Derived) -> tuple[float, float]:
    try:
        low, high = map(float, within)
    except TypeError, ValueError:
        raise SojournError(
            f"`within` must be two numbers, such as (0, 1) or (0, np.inf), not {within!r:.40}."
        ) from None
    if len(outside := np.flatnonzero(~((low <= derived.fitted) & (derived.fitted <= high)))):
        raise SojournError(
            f"The value of {derived.labels[outside[0]]!r} is {derived.fitted[outside[0]]:g}, "
            f"which is not within ({low:g}, {high:g}). Widen `within`."
        )
    return low, high
