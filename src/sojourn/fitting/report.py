"""What a fit found, and how far to trust it."""

import math
from dataclasses import dataclass
from typing import Any

from sojourn.arrays import Floats
from sojourn.labels import listed


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """The result of `sj.fit`. It prints as a short report.

    Attributes
    ----------
    model : HMM or MarkovChain
    log_likelihood : float
        Of the data under `model`, without any prior.
    history : array
        The objective after 0, 1, 2, ... steps of the run that won.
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
    n_parameters: int
    n_rows: float
    starts: int
    agreeing_starts: int
    empty_states: tuple[Any, ...]
    collapsed_states: tuple[Any, ...]
    notes: tuple[str, ...]

    @property
    def aic(self) -> float:
        return 2 * self.n_parameters - 2 * self.log_likelihood

    @property
    def bic(self) -> float:
        return self.n_parameters * math.log(self.n_rows) - 2 * self.log_likelihood

    def __repr__(self) -> str:
        lines = [
            f"Log-likelihood {self.log_likelihood:.4f}, AIC {self.aic:.2f}, BIC {self.bic:.2f} "
            f"({self.n_parameters} parameters, {self.n_rows:,.10g} rows)",
            self.reason,
        ]
        if self.starts > 1:
            lines.append(f"{self.agreeing_starts} of {self.starts} starts agreed on this fit.")
        return "\n".join([*lines, *self.notes])


def notes_on_states(empty: tuple[Any, ...], collapsed: tuple[Any, ...]) -> list[str]:
    notes = []
    if empty:
        notes.append(
            f"State {listed(empty)} is empty: no row uses it, so its values mean nothing. "
            "Try fewer states, or other starting values."
        )
    if collapsed:
        notes.append(
            f"State {listed(collapsed)} has collapsed onto tied values or very few rows, which "
            "inflates the likelihood. Try fewer states, a tied spread, a prior, or another family."
        )
    return notes
