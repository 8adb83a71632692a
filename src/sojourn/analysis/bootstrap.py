"""The parametric bootstrap."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sojourn.analysis.quantities import Derived, parameters_of, point_of
from sojourn.analysis.simulation import simulated
from sojourn.analysis.tables import BOUNDARY, ESTIMATED, FIXED, UNIDENTIFIED, table, tails
from sojourn.arrays import Floats
from sojourn.errors import SojournError, SojournWarning, whole_number
from sojourn.fitting.problem import Problem
from sojourn.fitting.solving import solved_in_full
from sojourn.randomness import generator


@dataclass(frozen=True, eq=False, repr=False)
class Bootstrap:
    """The result of `Fit.bootstrap`.

    Attributes
    ----------
    model : HMM or MarkovChain
        The fitted model, from which the data was simulated and each refit started.
    models : tuple
        The refitted models.
    failures : int
        How many refits were left out, because they collapsed or did not converge.

    Examples
    --------
    >>> import sojourn as sj
    >>> bootstrap = sj.fit(sj.MarkovChain(), "aaabbaaaabbbaaaaabaa" * 10).bootstrap(50)
    >>> bootstrap
    Bootstrap of 50 refits (0 more failed).
    >>> bootstrap.derived(lambda m: m.stationary()).estimate.round(1).tolist()
    [0.7, 0.3]
    """

    model: Any
    models: tuple[Any, ...]
    failures: int
    #: The model with its idle values disturbed, and with those on the boundary. Refits seldom move
    #: either, which must not pass for certainty.
    _disturbed: tuple[Any, ...]

    def summary(self, level: float = 0.95) -> Any:
        """As `Fit.summary`, with the refits' standard deviations and percentile intervals."""
        own = parameters_of(self.model)
        return self._table(own.labels, lambda model: own.at(point_of(model)), level)

    def derived(self, function: Callable[[Any], Any], level: float = 0.95) -> Any:
        """As `summary`, for any function of the model. It need not be smooth."""
        derived = Derived(function, self.model)
        return self._table(derived.labels, derived, level)

    def _table(self, labels: Sequence[str], function: Callable[[Any], Floats], level: float) -> Any:
        values, draws = function(self.model), np.array([function(m) for m in self.models])
        with np.errstate(all="ignore"):
            se, ends = draws.std(axis=0, ddof=1), np.quantile(draws, tails(level), axis=0)
            rounding = 1e-14 * abs(values)
            loose, edge = (abs(function(m) - values) > se + rounding for m in self._disturbed)
        cases = [loose, edge | ~np.isfinite(se), se <= rounding]
        status = np.select(cases, [UNIDENTIFIED, BOUNDARY, FIXED], ESTIMATED)
        return table(labels, values, se, ends, status)

    def __repr__(self) -> str:
        return f"Bootstrap of {len(self.models)} refits ({self.failures} more failed)."


def refits(problem: Problem, n: int, seed: Any) -> tuple[tuple[Any, ...], int]:
    """The sound ones among `n`, and how many were not. `problem` holds the fitted model."""
    n, rng, models = whole_number("n", n, 2), generator(seed), []
    for _ in range(n):
        evidence = simulated(problem.model, problem.evidence, rng)
        outcome = solved_in_full(replace(problem, evidence=evidence), rng)
        finished = outcome.converged or not problem.options.must_converge
        if finished and not outcome.collapsed.any():
            models.append(outcome.model)
    failed = f"{n - len(models)} of {n} refits collapsed or did not converge"
    if len(models) < 2:
        raise SojournError(f"{failed}. Try fewer states, a tied spread or a prior.")
    if len(models) < n:
        warnings.warn(f"{failed}, and were left out.", SojournWarning, stacklevel=4)
    return tuple(models), n - len(models)
