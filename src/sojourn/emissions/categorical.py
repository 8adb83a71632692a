"""Symbols from an alphabet."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np

from sojourn import engine
from sojourn.arrays import Floats, Ints, log
from sojourn.data import BadValueError, Expected, Table
from sojourn.data.table import NUMERIC, coded
from sojourn.emissions import words
from sojourn.emissions.base import LABEL, NUMBER, Emissions, column_names
from sojourn.emissions.by_column import ByColumn
from sojourn.emissions.groups import Groups
from sojourn.emissions.shares import Shares
from sojourn.emissions.support import counts_up_to
from sojourn.errors import SojournError
from sojourn.labels import distinct, in_order, is_missing, listed, named
from sojourn.parameters import DISTRIBUTION, distributions
from sojourn.parameters.marks import marked
from sojourn.parameters.parsing import by_labels, in_order_of, keys_of, parse, sized, under_keys

# Alphabets larger than this are embedded by random directions.
_FEATURES = 24


class Categorical(Shares):
    """One symbol in each row: a letter, a word, a number or any other label.

    Parameters
    ----------
    probabilities : (states, symbols) array_like, or a dict of dicts, optional
    symbols : sequence, optional
        By default 0, 1, ... if `probabilities` is an array, and otherwise the data's, sorted.
    missing : sequence, optional
        Symbols that mean that nothing was observed, such as "N" in DNA.
    unknown : {"rare", "shape"}, optional
        What a symbol outside the alphabet means; by default it is an error. With "rare", a fit
        counts the symbols that it sees only once as "<unknown>", which later stands for any that
        are new. With "shape", it sorts them into classes by capitals, digits and ending.

    Examples
    --------
    >>> import sojourn as sj
    >>> sj.fit(sj.HMM(states=1, emissions=sj.Categorical(missing="N")), "ACNAA").model.emissions
    Categorical(probabilities=[[0.75, 0.25]], symbols=['A', 'C'], missing=['N'])
    """

    settings = ("symbols", "missing", "unknown")

    def __init__(
        self,
        probabilities: Any = None,
        symbols: Any = None,
        *,
        missing: Any = None,
        unknown: str | None = None,
        columns: Any = None,
    ) -> None:
        if unknown not in (None, *words.RULES):
            raise SojournError(
                f"`unknown` must be one of {tuple(words.RULES)}, not {unknown!r:.40}."
            )
        given, self._labels = marked(probabilities).values, keys_of(probabilities)
        rows = list(given.values()) if isinstance(given, Mapping) else given
        if symbols is None and isinstance(rows, list) and rows and isinstance(rows[0], Mapping):
            symbols = dict.fromkeys(key for row in rows if isinstance(row, Mapping) for key in row)
        if isinstance(symbols, set | frozenset):
            raise SojournError("`symbols` is a set, which has no order. Give sorted(symbols).")
        symbols = None if symbols is None else distinct("symbols", symbols)
        probabilities = by_labels("probabilities", probabilities, self._labels, symbols)
        shares = parse("probabilities", DISTRIBUTION, probabilities, (2,), self._labels)
        if shares.values is not None:
            symbols = symbols or tuple(range(shares.values.shape[1]))
            if len(symbols) != shares.values.shape[1]:
                raise SojournError(
                    f"`probabilities` has {shares.values.shape[1]} columns, "
                    f"but there are {len(symbols)} symbols. Give a column for each."
                )
        missing = _missing_symbols(missing, symbols or ())
        if unknown and symbols and words.UNKNOWN not in symbols:
            if shares.values is not None:
                raise SojournError(f"With `unknown`, `symbols` must include {words.UNKNOWN!r}.")
            symbols = (*symbols, words.UNKNOWN)
        self.symbols, self.missing, self.unknown = symbols, missing, unknown
        self.own, self.columns = (shares,), column_names(columns)
        if len(self.columns or ()) > 1:
            raise SojournError("A Categorical reads one column. For several, give a dict of them.")
        self._alphabet = symbols and _Alphabet(symbols, missing, unknown)

    def arguments(self) -> dict[str, Any]:
        given = super().arguments()
        rows = under_keys(self.probabilities, self._labels)
        return given | {"probabilities": replace(given["probabilities"], values=rows)}

    @property
    def state_labels(self) -> Sequence[Any] | None:
        return self._labels

    @property
    def width(self) -> int | None:
        return None if self.own[0].values is None and self.columns is None else 1

    @property
    def expected(self) -> Expected:
        return Expected(self.width, bool(self._alphabet and self._alphabet.letters))

    def for_states(self, labels: Sequence[Any]) -> Self:
        shares = in_order_of(self.own[0], self._labels, labels)
        shares = sized(shares, (len(labels), len(self.symbols or ())))
        return self.but(own=(shares,), _labels=None, _states=len(labels))

    def for_table(self, table: Table) -> Emissions:
        if table.width > 1:
            each = ByColumn(dict.fromkeys(table.names or range(table.width), self))
            return each.for_states(range(self._states)).for_table(table)
        family = self._named(table)
        if self.symbols is not None:
            return family
        values, codes = coded(table.column(0))
        counts = zip(values, np.bincount(codes, minlength=len(values)).tolist(), strict=True)
        absent = self.missing or ()
        seen = {v: count for v, count in counts if count and not is_missing(v) and v not in absent}
        if not seen:
            raise SojournError("Every symbol is missing, so there is no alphabet to learn.")
        symbols = words.vocabulary(seen, self.unknown) if self.unknown else in_order(seen)
        return family.but(symbols=symbols, _alphabet=_Alphabet(symbols, self.missing, self.unknown))

    def read(self, table: Table) -> Any:
        column, alphabet = table.column(0), self._alphabet
        if alphabet.numbered and isinstance(column, np.ndarray) and column.dtype.kind in NUMERIC:
            return column[:, None]
        return coded(column).mapped(alphabet.code, table.name(0))[:, None]

    def check(self, x: Any, table: Table) -> None:
        known = counts_up_to(len(self.symbols) - 1).allows(x)
        if not known.all() and len(bad := np.flatnonzero(~known & (x == x))):
            raise BadValueError(int(bad[0]), x[bad[0], 0], self._alphabet.refusal, table.name(0))

    def block(self, encoded: Any) -> engine.Block:
        if "term" not in self.cache:
            self.cache["term"] = engine.table(log(self.probabilities.T))
        return engine.Block(self.cache["term"], encoded, lambda sums: sums[:-2].T)

    @property
    def scales(self) -> tuple[str, ...]:
        return (NUMBER if all(isinstance(s, int | float) for s in self.symbols) else LABEL,)

    @property
    def _numbers(self) -> Floats:
        """The symbols if they are numbers, and otherwise their places."""
        return np.array(self.symbols if NUMBER in self.scales else range(len(self.symbols)), float)

    def outcomes(self, x: Any) -> Floats:
        return np.append(self._numbers, np.nan)[self._codes(x), None]

    def at_most(self, x: Any, y: Floats) -> Floats:
        order = (numbers := self._numbers).argsort()
        totals = np.pad(self.probabilities.T[order].cumsum(axis=0), [(1, 0), (0, 0)])
        below = totals[numbers[order].searchsorted(y[:, 0], "right")]
        return np.where(y == y, below, np.nan)[..., None]

    def mean_and_variance(self, x: Any) -> tuple[Floats, Floats]:
        numbers = self._numbers * (1.0 if NUMBER in self.scales else np.nan)
        mean = self.probabilities @ numbers[:, None]
        variance = (self.probabilities * (numbers - mean) ** 2).sum(axis=1, keepdims=True)
        return mean[None], variance[None]

    def sample(self, states: Ints, rng: np.random.Generator) -> Any:
        drawn = engine.draw(self.probabilities, rng.random(len(states)), states)
        return named(drawn, self.symbols)

    def _codes(self, x: Any) -> Ints:
        """With one past the last for a missing symbol."""
        return np.nan_to_num(x[:, 0], nan=len(self.symbols)).astype(np.int64)

    def embed(self, x: Any, rng: np.random.Generator) -> Floats:
        size = len(self.symbols)
        points = np.eye(size) if size <= _FEATURES else rng.standard_normal((size, _FEATURES))
        return np.vstack([points, np.nan * points[0]])[self._codes(x)]

    def started(self, x: Any, groups: Groups, rng: np.random.Generator) -> Self:
        counts = groups.histogram(self._codes(x), len(self.symbols))
        overall = counts.sum(axis=0) + 0.1
        # Groups that were cut by symbol lack the others altogether, and EM is slow to mend that.
        blur = 0.2 * (counts < 1).mean(axis=1, keepdims=True) * counts.sum(axis=1, keepdims=True)
        counts += (1 + blur) * overall / overall.sum()
        return self.holding([distributions.started(self.own[0], counts)])

    def positions(self) -> Floats:
        return self.probabilities @ self._numbers


def _missing_symbols(given: Any, symbols: Sequence[Any]) -> tuple[Any, ...] | None:
    """The checked `missing` argument: one symbol or several."""
    if isinstance(given, set | frozenset):
        given = in_order(given)
    elif not isinstance(given, list | tuple | range | np.ndarray):
        given = [given]
    # None and NaN are missing anyway.
    if not (given := [symbol for symbol in given if not is_missing(symbol)]):
        return None
    missing = distinct("missing", given)
    if both := in_order(set(missing).intersection(symbols)):
        raise SojournError(f"{listed(both)} cannot be both in `symbols` and `missing`.")
    return missing


class _Alphabet:
    """Finds the column of a symbol."""

    def __init__(self, symbols: tuple[Any, ...], missing: Any, unknown: str | None) -> None:
        self.symbols, self.guesses = symbols, words.RULES.get(unknown or "", lambda _: ())
        self.codes = dict.fromkeys(missing or (), np.nan) | {s: i for i, s in enumerate(symbols)}
        #: Whether numbers are their own codes.
        self.numbered = symbols == tuple(range(len(symbols))) and not missing
        self.letters = all(isinstance(symbol, str) and len(symbol) == 1 for symbol in symbols)

    def code(self, symbol: Any) -> Any:
        if symbol in self.codes:
            return self.codes[symbol]
        for guess in self.guesses(symbol):
            if guess in self.codes:
                return self.codes[guess]
        raise ValueError(self.refusal)

    @property
    def refusal(self) -> str:
        return (
            f"is not one of the model's symbols ({listed(self.symbols)}). Correct it, add it to "
            '`symbols` or `missing`, or fit with unknown="rare"'
        )
