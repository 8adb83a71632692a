"""Counts of several outcomes in each row."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
lazy from scipy import special

from sojourn import engine
from sojourn.arrays import Floats, Ints, log
from sojourn.data import BadValueError, Table
from sojourn.emissions.base import column_names
from sojourn.emissions.families.binomial import binomial_cdf
from sojourn.emissions.groups import Groups
from sojourn.emissions.shares import Shares
from sojourn.emissions.support import COUNTS
from sojourn.engine.layout import stretches
from sojourn.errors import SojournError, whole_number
from sojourn.parameters import DISTRIBUTION, distributions
from sojourn.parameters.parsing import common_shape, parse, sized


class Multinomial(Shares):
    """How a row's total, which is taken as given, falls into its columns.

    Parameters
    ----------
    probabilities : (states, columns) array_like, optional
    trials : int, optional
        The total of every row. It is needed to sample, and to read rows that are partly missing.

    Examples
    --------
    >>> import numpy as np, sojourn as sj
    >>> fit = sj.fit(sj.HMM(states=1, emissions=sj.Multinomial()), np.array([[3, 1], [0, 6]]))
    >>> fit.model.emissions.probabilities
    array([[0.3, 0.7]])
    """

    settings = ("trials",)

    def __init__(
        self, probabilities: Any = None, trials: int | None = None, *, columns: Any = None
    ) -> None:
        self.own = (parse("probabilities", DISTRIBUTION, probabilities, (2,)),)
        self.trials = None if trials is None else whole_number("trials", trials, 1, 2**52)
        self.columns = column_names(columns)
        common_shape(self.own, self.columns)

    @property
    def width(self) -> int | None:
        if self.probabilities is None:
            return None if self.columns is None else len(self.columns)
        return self.probabilities.shape[1]

    def for_states(self, labels: Sequence[Any]) -> Self:
        return self.holding([sized(self.own[0], (len(labels), self.width or 0))])

    def for_table(self, table: Table) -> Self:
        if table.width < 2:
            raise SojournError(
                "Multinomial needs a column for each outcome. For one symbol in each row, "
                "use sj.Categorical()."
            )
        return self._named(table)

    def check(self, x: Any, table: Table) -> None:
        for rows in stretches(len(x)):  # Fresh memory for all at once would take longer.
            if engine.with_ways(super().encode(x[rows]), self.trials or 0)[1] < len(x[rows]):
                self._with_ways(x, table)

    def encode(self, x: Any) -> Floats:
        return self._with_ways(x, None)

    def _with_ways(self, x: Any, table: Table | None) -> Floats:
        encoded, sound = engine.with_ways(super().encode(x), self.trials or 0)
        if sound == len(x):
            return encoded
        COUNTS.check(x[: sound + 1], table, "Multinomial")
        reason = f"does not add up to {self.trials} trials. Leave `trials` out if totals vary"
        if self.trials is None:
            reason = "is partly missing. Give `trials`, or mark the whole row as missing"
        raise BadValueError(sound, x[sound].tolist(), reason)

    def block(self, encoded: Floats) -> engine.Block:
        shares = self.probabilities
        if "term" not in self.cache:
            natural = np.vstack([log(shares.T), np.ones(len(shares))])
            self.cache["term"] = engine.Term("linear", natural, len(natural), len(natural))
        block = engine.Block(self.cache["term"], encoded, lambda sums: sums[:-1].T)
        if self.trials is None or not np.isnan(encoded.max()):
            return block
        rows = np.flatnonzero(np.isnan(encoded).any(axis=1))
        missing = np.isnan(encoded[rows, :-1])
        rest = self.trials - np.nansum(encoded[rows, :-1], axis=1, keepdims=True)
        chance = missing @ shares.T
        codes = np.full((len(encoded), 1), np.nan)
        codes[rows, 0] = np.arange(len(rows))

        def shared_out(sums: Floats) -> Floats:
            return shares * ((sums[:-2] * rest / np.maximum(chance, 1e-300)).T @ missing)

        lumped = engine.Block(engine.table(special.xlogy(rest, chance)), codes, shared_out)
        return engine.together([block._replace(values=np.nan_to_num(encoded)), lumped], sum)

    @property
    def _known_trials(self) -> int:
        if self.trials is None:
            raise SojournError(
                "To sample or predict a Multinomial, give it `trials`: the total of a row."
            )
        return self.trials

    def unseen(self, covariates: Table) -> Floats:
        return super().unseen(covariates) + self._known_trials * np.eye(1, self.width)

    def at_most(self, x: Any, y: Floats) -> Floats:
        trials = self.trials or x.sum(axis=1)[:, None, None]
        return binomial_cdf(y[:, None], trials, self.probabilities)

    def mean_and_variance(self, x: Any) -> tuple[Floats, Floats]:
        mean = self._known_trials * self.probabilities[None]
        return mean, mean * (1 - self.probabilities)

    def sample(self, states: Ints, rng: np.random.Generator) -> Any:
        return rng.multinomial(self._known_trials, self.probabilities[states])

    def embed(self, x: Any, rng: np.random.Generator) -> Floats:
        totals = x.sum(axis=1, keepdims=True)
        return np.sqrt(x / np.where(totals > 0, totals, np.nan))

    def started(self, x: Any, groups: Groups, rng: np.random.Generator) -> Self:
        counts = groups.sums(np.nan_to_num(x.astype(np.float64)))
        return self.holding([distributions.started(self.own[0], counts + 0.5)])

    def positions(self) -> Floats:
        return self.probabilities[:, 0]
