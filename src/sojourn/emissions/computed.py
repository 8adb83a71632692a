"""Evidence that the user has already weighed: a column for each state."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from sojourn import engine
from sojourn.arrays import Floats, Ints
from sojourn.data import BadValueError, Table
from sojourn.emissions.base import Emissions, column_names
from sojourn.emissions.groups import Groups
from sojourn.emissions.support import NOT_NEGATIVE, Support
from sojourn.errors import SojournError
from sojourn.parameters import POSITIVE, Parameter, Slope, fixed
from sojourn.parameters.parsing import (
    by_labels,
    in_order_of,
    keys_of,
    parse,
    sized,
    totals,
    under_keys,
)

_LOGARITHMS = Support("finite or −∞", lambda x: x < np.inf)
# What each likelihood is divided by. It is never learnt, but it counts a stack's states.
_NO_PRIOR = parse("prior", POSITIVE, fixed(1.0), (0,))
# For this many, finite logarithms are picked out by a product sooner than a table is made.
_FEW_STATES = 16


class Likelihoods(Emissions):
    """The data is P(row | state), which you computed: a column for each state.

    A frame's columns are matched to the states by name if it has them all, and otherwise by
    position. A fit learns only the chain.

    Parameters
    ----------
    log : bool
        Whether the data holds logarithms.

    Examples
    --------
    >>> import numpy as np, sojourn as sj
    >>> model = sj.HMM(initial=[0.5, 0.5], transitions=np.eye(2), emissions=sj.Likelihoods())
    >>> model.filter(np.array([[0.3, 0.1]]))
    array([[0.75, 0.25]])
    """

    _labels: Sequence[Any] = ()
    #: How many of the chain's states end in each of its own.
    _runs = 1

    def __init__(self, log: bool = False, *, columns: Any = None) -> None:
        self.log, self.columns = bool(log), column_names(columns)
        self.own = (_NO_PRIOR,)

    def arguments(self) -> dict[str, Any]:
        return {"log": self.log, "columns": self.columns}

    @property
    def width(self) -> int | None:
        return len(self._labels) or None

    def for_states(self, labels: Sequence[Any]) -> Self:
        if self.columns is not None and len(self.columns) != len(labels):
            raise SojournError(f"There are {len(self.columns)} columns for {len(labels)} states.")
        return self.but(own=(self._divisor(labels),), _labels=tuple(labels))

    def _divisor(self, labels: Sequence[Any]) -> Parameter:
        return sized(_NO_PRIOR, (len(labels),))

    def for_table(self, table: Table) -> Self:
        return self

    def reordered(self, order: Ints) -> Emissions:
        if (order == np.arange(len(order))).all():
            return self
        if self.columns is None and self._labels == tuple(range(len(order))):
            raise SojournError("These states are tied to the data's columns. Name them first.")
        columns = tuple((self.columns or self._labels)[index] for index in order)
        return super().reordered(order).but(columns=columns)

    def select(self, table: Table) -> Table:
        for names in (self.columns, self._labels, tuple(map(str, self._labels))):
            if names and (names is self.columns or set(names) <= set(table.names or ())):
                return table.matched(names, self.width)
        return table.matched(None, self.width)

    def check(self, x: Any, table: Table | None) -> None:
        if (_LOGARITHMS if self.log else NOT_NEGATIVE).check(x, table, type(self).__name__):
            missing = np.isnan(x)
            if len(rows := np.flatnonzero(missing.any(axis=1) & ~missing.all(axis=1))):
                reason = "lacks some states. Give all, or mark the whole row as missing"
                raise BadValueError(int(rows[0]), x[rows[0]].tolist(), reason)

    def encode(self, x: Any) -> Floats:
        with np.errstate(divide="ignore", invalid="ignore"):
            logs = x.astype(np.float64, copy=False) if self.log else np.log(x, dtype=np.float64)
        if not logs.max(initial=0.0) < np.inf:
            self.check(x, None)
        return logs

    def block(self, encoded: Floats) -> engine.Block:
        width, weighed = encoded.shape[1], (self.prior != 1).any()
        if width <= _FEW_STATES and encoded.min(initial=0.0) > -np.inf:
            if "term" not in self.cache:
                picks = np.eye(width)[:, self._column_of_state(width)]
                self.cache["term"] = engine.Term("linear", picks, width, width)
            if weighed:
                encoded = encoded - np.log(self.prior[:: self._runs][:width])
            return engine.Block(self.cache["term"], np.ascontiguousarray(encoded), lambda _: 0.0)
        densities, codes = encoded, np.arange(len(encoded), dtype=np.float64)
        if len(missing := np.flatnonzero(np.isnan(encoded[:, 0]))):
            densities, codes[missing] = np.fmax(densities, -np.inf), np.nan
        if len(self.prior) > width:
            densities = densities.take(self._column_of_state(width), axis=1)
        if weighed:
            densities = np.subtract(densities, np.log(self.prior), order="F")
        return engine.Block(engine.table(densities), codes[:, None], lambda _: 0.0)

    def _column_of_state(self, width: int) -> Ints:
        """A stack has each column in every model, and a lifted chain has it in several runs."""
        return np.arange(len(self.prior)) // self._runs % width

    def by_runs(self, earlier: int) -> Emissions:
        return super().by_runs(earlier).but(_runs=len(self.prior) ** earlier)

    def embed(self, x: Any, rng: np.random.Generator) -> Floats:
        """Only the ratios within a row say anything about its state."""
        logs = np.maximum(self.encode(x), -1e300)
        return np.exp(logs - logs.max(axis=1, keepdims=True))

    def started(self, x: Any, groups: Groups, rng: np.random.Generator) -> Self:
        return self.holding([self.own[0].started(np.ones(groups.count))])

    def maximised(self, statistics: float) -> list[Floats]:
        return [self.prior]

    def slopes(self, statistics: float) -> list[Slope]:
        return [Slope(0 * self.prior, 0 * self.prior)]

    def positions(self) -> Floats:
        return np.arange(len(self.prior), dtype=np.float64)


class Classifier(Likelihoods):
    """The data is a classifier's P(state | row): a column for each state.

    Dividing by the classifier's prior turns that into a likelihood, up to a factor for each row
    that no state affects. So `log_likelihood` compares chains, but not classifiers.

    Parameters
    ----------
    prior : (states,) array_like or dict
        How common each state was in the classifier's training data: shares or counts.
    log : bool
        Whether the data holds logarithms.

    Examples
    --------
    >>> import numpy as np, sojourn as sj
    >>> model = sj.HMM(initial=[0.5, 0.5], transitions=np.eye(2), emissions=sj.Classifier([9, 1]))
    >>> model.filter(np.array([[0.9, 0.1]]))
    array([[0.5, 0.5]])
    """

    def __init__(self, prior: Any, log: bool = False, *, columns: Any = None) -> None:
        self.log, self.columns, self._keys = bool(log), column_names(columns), keys_of(prior)
        given = parse("prior", POSITIVE, fixed(by_labels("prior", prior, self._keys)), (1,))
        if abs((total := totals(given.values)) - 1) >= 1e-13:
            given = parse("prior", POSITIVE, fixed(given.values / total), (1,))
        self.own = (given,)

    def arguments(self) -> dict[str, Any]:
        return {"prior": under_keys(self.prior, self._keys), **super().arguments()}

    @property
    def state_labels(self) -> Sequence[Any] | None:
        return self._keys

    def for_states(self, labels: Sequence[Any]) -> Self:
        return super().for_states(labels).but(_keys=None)

    def _divisor(self, labels: Sequence[Any]) -> Parameter:
        return sized(in_order_of(self.own[0], self._keys, labels), (len(labels),))
