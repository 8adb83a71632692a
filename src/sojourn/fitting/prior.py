"""What is believed before the data is seen."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from sojourn.arrays import Floats
from sojourn.data import Layout, arrange
from sojourn.emissions import Emissions
from sojourn.errors import SojournError
from sojourn.model import evidence
from sojourn.model.evidence import Evidence
from sojourn.parameters.parsing import numbers


@dataclass(frozen=True, eq=False)
class Prior:
    """Imaginary data, which a fit adds to the real. The result is the posterior's mode.

    Parameters
    ----------
    initial, transitions : float or array_like
        Pseudo-counts: one number for every cell, or an array. With `end`, `transitions` has a last
        column for it. Cells that are zero or fixed get none.
    emissions : float, array_like, or a dict by column
        Pseudo-counts for the probabilities of Categorical, Multinomial, Bernoulli and Binomial,
        and if it is one number, for the weights of Mixture and ZeroInflated.
    rows : data, optional
        Rows that every state is taken to have emitted. This is the conjugate prior of any family
        that has one.
    weight : float, (rows,) or (rows, states) array_like
        How much each of `rows` counts.

    Examples
    --------
    A Gamma prior on a rate, worth 4 rows with mean 10:

    >>> import sojourn as sj
    >>> prior = sj.Prior(rows=[10], weight=4)
    >>> sj.fit(sj.HMM(states=1, emissions=sj.Poisson()), [0], prior=prior).model.emissions.rate
    array([8.])
    """

    initial: Any = 0.0
    transitions: Any = 0.0
    emissions: Any = 0.0
    rows: Any = None
    weight: Any = 1.0

    @property
    def by_state(self) -> bool:
        """Whether it may tell states apart."""
        counts = (
            self.emissions.values() if isinstance(self.emissions, Mapping) else [self.emissions]
        )
        rows = any(np.ndim(each) > 1 for each in (self.weight, *counts))
        return rows or np.ndim(self.initial) > 0 or np.ndim(self.transitions) > 0

    def imagined(self, emissions: Emissions, states: int) -> Evidence | None:
        """`rows` once for each state, as sequences of one row with that state known."""
        if self.rows is None:
            return None
        given = evidence.read(arrange(self.rows, emissions.expected), emissions, ())
        given.check(emissions)
        count, weight = len(given.x), numbers("weight", self.weight)
        if weight.shape not in ((), (count,), (count, states)) or not _are_counts(weight):
            raise SojournError(
                f"The prior's `weight` must be one number, or have shape ({count},) or "
                f"({count}, {states}), and none may be negative."
            )
        weights = np.broadcast_to(weight.T, (states, count)).ravel()
        labels, rows = np.divmod(np.arange(states * count), count)
        return Evidence(
            given.x[rows], given.table, Layout(np.arange(len(rows) + 1)), labels, weights
        )


def _are_counts(values: Floats) -> bool:
    return bool(((values >= 0) & (values < np.inf)).all())


def as_prior(given: Any) -> Prior | None:
    if given is None or isinstance(given, Prior):
        return given
    if isinstance(given, int | float | np.number) and _are_counts(np.array(given)):
        return Prior(given, given, given)
    raise SojournError(
        f"`prior` must be a pseudo-count of 0 or more, or sj.Prior, not {given!r:.60}."
    )
