"""What is known about the present state, kept up to date as time passes and rows arrive."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sojourn.arrays import Floats
from sojourn.data import Arranged, Layout
from sojourn.data.row import one_row
from sojourn.emissions import Emissions
from sojourn.errors import ImpossibleSequenceError, whole_number
from sojourn.model import evidence
from sojourn.transitions import Dynamics, long_run


@dataclass(frozen=True, eq=False, repr=False)
class Belief:
    """A distribution over the states. Get one from `HMM.belief`; each method returns a new one.

    Attributes
    ----------
    probabilities, log_probabilities : (states,) array
        The logarithms stay exact where a probability is too small for a float.
    log_likelihood : float
        Of all that it has observed.
    step : int
        How many steps have elapsed.
    observed : bool
        Whether the present step has been observed.

    Examples
    --------
    >>> import sojourn as sj
    >>> weather = sj.HMM(initial=[0.8, 0.2], transitions=[[0.6, 0.4], [0.1, 0.9]],
    ...                  emissions=sj.Categorical([[0.8, 0.2], [0.3, 0.7]], ["good", "bad"]))
    >>> weather.belief().elapse().observe("good").probabilities * 11
    array([8., 3.])
    """

    states: Sequence[Any]
    _dynamics: Dynamics
    _emissions: Emissions
    log_probabilities: Floats
    log_likelihood: float = 0.0
    step: int = 0
    observed: bool = False

    @property
    def probabilities(self) -> Floats:
        return np.exp(self.log_probabilities)

    def elapse(self, steps: int = 1) -> "Belief":
        """The belief after `steps` steps with no evidence, given that the chain has not ended."""
        steps = whole_number("steps", steps)
        if not steps:
            return self
        weights = long_run.elapsed(self.log_probabilities, self._dynamics.log_matrix, steps)
        return self._with(
            weights, "the chain must have ended", step=self.step + steps, observed=False
        )

    def observe(self, row: Any) -> "Belief":
        """The belief given a row about the present step: a value, a list, a dict, or None."""
        if row is None:
            return replace(self, observed=True)
        arranged = Arranged(one_row(row, self._emissions.columns), Layout(np.array([0, 1])))
        given = evidence.read(arranged, self._emissions, self.states)
        given.check(self._emissions)
        weights = self.log_probabilities + self._emissions.log_densities(given.x)[0]
        return self._with(weights, f"no possible state can emit {row!r:.60}", observed=True)

    def update(self, row: Any) -> "Belief":
        """Take the next row: let a step pass if the present one has been observed, and observe."""
        return (self.elapse() if self.observed else self).observe(row)

    def _with(self, log_weights: Floats, otherwise: str, **changes: Any) -> "Belief":
        total = float(long_run.log_sum(log_weights))
        if total == -np.inf:
            row = changes.get("step", self.step)
            raise ImpossibleSequenceError(f"Row {row} is impossible: {otherwise}.", 0, row)
        gained = total if changes["observed"] or self._dynamics.ends else 0.0
        log_weights = log_weights - total
        log_weights.flags.writeable = False
        return replace(
            self,
            log_probabilities=log_weights,
            log_likelihood=self.log_likelihood + gained,
            **changes,
        )

    def __repr__(self) -> str:
        pairs = zip(self.states[:20], self.probabilities, strict=False)
        shown = [f"{state!r}: {p:.4g}" for state, p in pairs] + ["..."] * (len(self.states) > 20)
        return f"Belief({{{', '.join(shown)}}}, step={self.step})"
