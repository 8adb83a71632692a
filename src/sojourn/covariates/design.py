"""A formula together with what it has learnt from data."""

from collections.abc import Sequence
from functools import cached_property, lru_cache
from itertools import compress, product
from math import prod
from typing import Any

import numpy as np

from sojourn import engine
from sojourn.arrays import LARGEST_FACTOR, Flags, Floats, Ints
from sojourn.covariates.encoding import Encoding, checked
from sojourn.covariates.expressions import Expression
from sojourn.covariates.factors import Factor, Reader, columns_of, missing, refuse
from sojourn.covariates.formulas import Product, formula_of, products
from sojourn.data import Coded, Table
from sojourn.errors import SojournError
from sojourn.values import Value

MOST_COLUMNS = 10_000


class Design(Value):
    """Turns columns of a table into a design matrix.

    Parameters
    ----------
    formula : str
        Such as "y ~ x + log(z)", or "~ x". It may use only a fixed list of transforms.
    encoding : dict, optional
        What `settled` learnt. Without it, every column is taken to be numeric.

    Attributes
    ----------
    response : tuple of str
        The columns left of the ~, if any.
    variables : tuple of str
        The columns that the right side needs. A table without names has just these, in order.

    Examples
    --------
    >>> table = Table([np.array([1.0, 2.0]), np.array(["b", "a"])], 2, ["dose", "site"])
    >>> design = Design("~ dose + site").settled(table)
    >>> design.names
    ('Intercept', 'dose', 'site[T.b]')
    >>> design.matrix(table)
    array([[1., 1., 1.],
           [1., 2., 0.]])
    """

    def __init__(self, formula: str, encoding: Any = None) -> None:
        if not isinstance(formula, str):
            raise SojournError(f"A formula is text, such as 'y ~ x', not {formula!r:.60}.")
        self.formula, self._parsed = formula, formula_of(formula)
        self.response, self.variables = self._parsed.response, self._parsed.variables
        self.encoding = None if encoding is None else checked(encoding, self._parsed)

    @property
    def factors(self) -> Sequence[Expression]:
        """The expressions that its terms multiply."""
        return self._parsed.factors

    def arguments(self) -> dict[str, Any]:
        return {"formula": self.formula, "encoding": self.encoding}

    @cached_property
    def names(self) -> tuple[str, ...] | None:
        """Those of the matrix's columns. None until it is settled which covariates have levels."""
        if self.encoding is None and self.variables:
            return None
        nothing = dict.fromkeys(self.variables, np.zeros(0))
        factors = self._factors(Reader(nothing, np.zeros(0, np.int64), self.encoding or {}))
        return tuple(
            ":".join(reversed(names)) or "Intercept"
            for term in self._products(factors)
            for names in product(*(factors[i].names(reduced) for i, reduced in reversed(term)))
        )

    def settled(self, table: Table, excused: Flags | None = None) -> Design:
        """With an encoding learnt from the complete rows not `excused`, unless it has one."""
        if self.encoding is not None:
            return self
        columns, encoding = self._columns(table), Encoding()
        kept = np.ones(table.rows, bool) if excused is None else ~excused
        for name, column in columns.items():
            kept &= ~missing(column)
            if not kept.any():
                raise SojournError(f"No usable row has a value of the covariate {name!r}.")
        rows = np.flatnonzero(kept)
        self._factors(Reader(_only(columns, rows), rows, encoding, learns=True))
        return Design(self.formula, encoding)

    def matrix(self, table: Table, excused: Flags | None = None) -> Floats:
        """(rows, columns). Rows that are `excused` are not read, and are zero."""
        return engine.side_by_side(self.terms(table, excused))

    def terms(self, table: Table, excused: Flags | None = None) -> list[Floats]:
        """The `matrix` in parts. Unless a row is `excused`, they may be views of the table."""
        if excused is None or not excused.any():
            return self._terms_of(table, np.arange(table.rows))
        terms = self._terms_of(table, rows := np.flatnonzero(~excused))
        wholes = [np.zeros((table.rows, term.shape[1])) for term in terms]
        for whole, term in zip(wholes, terms, strict=True):
            whole[rows] = term
        return wholes

    def matrix_of(self, table: Table, rows: Ints) -> Floats:
        """For just these rows, which rise."""
        return engine.side_by_side(self._terms_of(table, rows))

    def _terms_of(self, table: Table, rows: Ints) -> list[Floats]:
        columns = self._columns(table)
        columns = _only(columns, rows) if len(rows) < table.rows else columns
        try:
            factors = self._factors(Reader(columns, rows, self.encoding or {}))
        except SojournError:
            _refuse_missing(columns, rows)  # No factor takes such a value, but this says why.
            raise
        multiplied = self._products(factors)
        terms = [_multiplied(term, factors, len(rows)) for term in multiplied]
        if not all(map(_is_moderate, compress(terms, multiplied))):
            sizes = abs(np.hstack(terms)).max(axis=1)
            bad, fault = ~(sizes <= LARGEST_FACTOR), f"is a term beyond {LARGEST_FACTOR}"
            raise refuse(rows[bad], sizes[bad][0], fault, "Use other units", self.formula)
        return terms

    def _columns(self, table: Table) -> dict[str, Any]:
        if not self.variables:
            return {}
        matched = table.matched(self.variables, len(self.variables))
        return dict(zip(self.variables, columns_of(matched), strict=True))

    @np.errstate(all="ignore")
    def _factors(self, reader: Reader) -> list[Factor]:
        return [reader.factor(expression) for expression in self._parsed.factors]

    def _products(self, factors: list[Factor]) -> tuple[Product, ...]:
        found = products(self._parsed.terms, tuple(f.levels is not None for f in factors))
        size = sum(prod(factors[i].width(reduced) for i, reduced in term) for term in found)
        if size > MOST_COLUMNS:
            raise SojournError(
                f"The formula {self.formula!r:.100} makes {size:,} columns, and the limit is "
                f"{MOST_COLUMNS:,}. Leave out some interactions, or merge some levels."
            )
        return found


def _only(columns: dict[str, Any], rows: Any) -> dict[str, Any]:
    return {
        name: Coded(column.values, column.codes[rows])
        if isinstance(column, Coded)
        else column[rows]
        for name, column in columns.items()
    }


def _refuse_missing(columns: dict[str, Any], rows: Ints) -> None:
    for name, column in columns.items():
        if (absent := missing(column)).any():
            remedy = "Covariates cannot be missing: fill them in, or leave those rows out"
            raise refuse(rows[absent], None, "is missing", remedy, name) from None


@lru_cache(16)
def _ones(rows: int) -> Floats:
    return np.broadcast_to(1.0, (rows, 1))


def _is_moderate(values: Floats) -> bool:
    return bool(max(values.max(initial=0.0), -values.min(initial=0.0)) <= LARGEST_FACTOR)


def _multiplied(term: Product, factors: list[Factor], rows: int) -> Floats:
    """Every product of one column from each factor. The first factor's change fastest."""
    if not term:
        return _ones(rows)
    result, *others = (factors[number].columns(reduced) for number, reduced in term)
    for columns in others:
        with np.errstate(over="ignore", invalid="ignore"):
            pairs = columns[:, :, None] * result[:, None, :]
        result = pairs.reshape(rows, pairs.shape[1] * pairs.shape[2])
    return result
