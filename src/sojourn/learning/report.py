"""What a fit found, and how far to trust it."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from sojourn import display
from sojourn.analysis import Bootstrap, Uncertainty
from sojourn.arrays import Floats
from sojourn.fitting.options import Options
from sojourn.fitting.preparation import prepared
from sojourn.fitting.problem import Problem
from sojourn.labels import listed


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """The result of `sj.fit`. It prints as a short report.

    It keeps a reference to the data, which standard errors need. To keep the model alone, use
    `model.save`.

    Attributes
    ----------
    model : HMM or MarkovChain
    log_likelihood : float
        Of the data under `model`, without any prior.
    history : array
        The objective after 0, 1, 2, ... steps of the run that won.
    bound : float or None
        After a variational fit, its lower bound on the logarithm of the marginal likelihood.
    converged : bool
    reason : str
        Why it stopped.
    n_parameters : int
        The numbers that were free: not fixed, tied, written as zero or implied by the others.
    n_rows : float
        The rows in which anything was observed, each counted by its sequence's weight.
    aic, bic : float
    starts, agreeing_starts : int
        How many starts were tried, and how many came within 0.01 of the best. Those that were
        dropped early do not count as agreeing.
    empty_states, collapsed_states : tuple
        The labels of states that no row uses, and of those that sit on tied values or on too few
        rows to have a spread.
    notes : tuple of str
        Anything that deserves a look. Each was also given as a `SojournWarning`.
    """

    model: Any
    log_likelihood: float
    history: Floats
    converged: bool
    reason: str
    n_rows: float
    starts: int
    agreeing_starts: int
    empty_states: tuple[Any, ...]
    collapsed_states: tuple[Any, ...]
    notes: tuple[str, ...]
    _data: Any
    _options: Options

    @cached_property
    def n_parameters(self) -> int:
        return sum(parameter.free_count for parameter in self.model.parameters)

    @property
    def bound(self) -> float | None:
        return float(self.history[-1]) if self._options.method == "variational" else None

    @property
    def aic(self) -> float:
        return 2 * self.n_parameters - 2 * self.log_likelihood

    @property
    def bic(self) -> float:
        return self.n_parameters * math.log(self.n_rows) - 2 * self.log_likelihood

    def summary(self, level: float = 0.95) -> Any:
        """Every parameter with its standard error and interval, from the observed information.

        Parameters
        ----------
        level : float
            The intervals' confidence.

        Returns
        -------
        pandas.DataFrame
            With columns `estimate`, `se`, `lower`, `upper` and `status`. The status is "estimated",
            "fixed", "on the boundary" or "not identified". The last two have no standard error.

        Examples
        --------
        >>> import sojourn as sj
        >>> fit = sj.fit(sj.HMM(states=1, emissions=sj.Poisson()), [3, 5, 4, 4])
        >>> fit.summary().round(2)
                           estimate   se  lower  upper     status
        initial[0]              1.0  0.0   1.00   1.00      fixed
        transitions[0, 0]       1.0  0.0   1.00   1.00      fixed
        rate[0]                 4.0  1.0   2.45   6.53  estimated
        """
        return self._uncertainty.summary(level)

    def derived(
        self, function: Callable[[Any], Any], level: float = 0.95, within: Any = None
    ) -> Any:
        """As `summary`, for any smooth function of the model, by the delta method.

        Parameters
        ----------
        function : callable
            From a model to a number, an array, a pandas series or frame, or a dict of those.
        level : float
        within : (low, high), optional
            The range that the values, and so their intervals, cannot leave. By default it is
            (0, 1) or (0, ∞) for a value that stays there even in models far from the fitted one.

        Examples
        --------
        >>> import sojourn as sj
        >>> fit = sj.fit(sj.MarkovChain(), "aaabbaaaabbbaaaaabaa")
        >>> fit.derived(lambda m: dict(zip(m.states, m.stationary()))).round(2)
           estimate    se  lower  upper     status
        a      0.68  0.14   0.38   0.89  estimated
        b      0.32  0.14   0.11   0.62  estimated
        """
        return self._uncertainty.derived(function, level, within)

    def bootstrap(self, n: int = 200, seed: Any = 0) -> Bootstrap:
        """Simulate `n` data sets like the real one, and refit the model to each.

        Parameters
        ----------
        n : int
        seed : int or numpy.random.Generator

        Examples
        --------
        >>> import sojourn as sj
        >>> fit = sj.fit(sj.HMM(states=1, emissions=sj.Poisson()), [3, 5, 4, 4] * 25)
        >>> float(fit.bootstrap(100).summary().loc["rate[0]", "se"].round(1))
        0.2
        """
        return self._uncertainty.bootstrap(n, seed)

    @cached_property
    def _uncertainty(self) -> Uncertainty:
        problem = Problem(*prepared(self.model, self._data), self._options)
        return Uncertainty(problem, self.log_likelihood, self.converged, self.empty_states)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_uncertainty"}

    def _repr_html_(self) -> str:
        return display.fit_html(self)

    def __repr__(self) -> str:
        lines = [
            f"Log-likelihood {self.log_likelihood:.4f}, AIC {self.aic:.2f}, BIC {self.bic:.2f} "
            f"({self.n_parameters} parameters, {self.n_rows:,.10g} rows)",
            self.reason,
        ]
        if self.bound is not None:
            emptied = listed(self.empty_states) or "none"
            lines.append(f"Variational bound {self.bound:.4f}. States emptied: {emptied}.")
        if self.starts > 1:
            lines.append(f"{self.agreeing_starts} of {self.starts} starts agreed on this fit.")
        return "\n".join([*lines, *self.notes])
