"""The values of a formula's factors in some rows."""

from collections.abc import Callable
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from sojourn.arrays import Flags, Floats, Ints
from sojourn.covariates.encoding import Encoding
from sojourn.covariates.expressions import Arithmetic, Category, Column, Expression, Learning
from sojourn.covariates.transforms import transformed
from sojourn.data import BadValueError, Coded, Table
from sojourn.data.table import NUMERIC, Declared, coded
from sojourn.errors import SojournError
from sojourn.labels import in_order, is_missing, listed


class Factor(NamedTuple):
    """(rows, columns) of numbers; or with `levels`, the number of each row's level."""

    text: str
    values: Any
    levels: list[Any] | None = None

    def columns(self, reduced: bool) -> Floats:
        if self.levels is None:
            return self.values
        return (self.values[:, None] == np.arange(reduced, len(self.levels))) * 1.0

    def width(self, reduced: bool) -> int:
        return self.values.shape[1] if self.levels is None else len(self.levels[reduced:])

    def names(self, reduced: bool) -> list[str]:
        if self.levels is not None:
            return [f"{self.text}[{'T.' * reduced}{level}]" for level in self.levels[reduced:]]
        count = self.values.shape[1]
        return [self.text] if count == 1 else [f"{self.text}[{i + 1}]" for i in range(count)]


def missing(column: Any) -> Flags:
    if isinstance(column, Coded):
        return np.array([is_missing(value) for value in column.values])[column.codes]
    return column != column


def columns_of(table: Table) -> list[Any]:
    """Each as a numeric array or as `Coded`."""
    columns = map(table.column, range(table.width))
    return [
        c if isinstance(c, np.ndarray) and c.dtype.kind in NUMERIC else coded(c) for c in columns
    ]


class _BadValuesError(BadValueError):
    def __init__(self, rows: Ints, value: Any, fault: str, remedy: str, column: str) -> None:
        self._others, self._fault, self._remedy = rows[1:], fault, remedy
        super().__init__(int(rows[0]), value, f"{fault}. {remedy}", column)

    def why(self, numbered: Callable[[Ints], Ints]) -> str:
        rows = numbered(self._others).tolist()
        others = f", as in row{'s' * (len(rows) > 1)} {listed(rows)}" * bool(rows)
        return f"{self._fault}{others}. {self._remedy}"


def refuse(rows: Ints, value: Any, fault: str, remedy: str, column: str) -> BadValueError:
    """For the first of the rows that have a fault, with mention of the others."""
    return _BadValuesError(rows, value, fault, remedy, column)


class Reader(NamedTuple):
    """Evaluates factors in some `rows` of `columns`, and refuses any missing value that it meets.

    If it `learns`, `encoding` grows.
    """

    columns: dict[str, Any]
    rows: Ints
    encoding: Encoding
    learns: bool = False

    def factor(self, expression: Expression) -> Factor:
        text = expression.text
        levels = self.encoding.get("levels", {}).get(text)
        if isinstance(expression, Category):
            return self._categorical(text, expression.operand, levels or expression.levels)
        if levels or (self.learns and isinstance(expression, Column) and self._is_text(text)):
            return self._categorical(text, expression, levels)
        values = self._numbers(expression)
        return Factor(text, values[:, None] if values.ndim == 1 else values)

    def _is_text(self, name: str) -> bool:
        column = self.columns[name]
        return isinstance(column, Coded) and not all(
            isinstance(value, Real) or is_missing(value) for value in column.values
        )

    def _categorical(self, text: str, operand: Expression, levels: Any) -> Factor:
        plain = isinstance(operand, Column)
        column = self.columns[operand.text] if plain else self._single(operand)
        values, codes = coded(column) if len(self.rows) else Coded([], self.rows)
        if levels is None:
            self._must_learn(text)
            levels = in_order(values[code] for code in np.unique(codes))
            if isinstance(values, Declared):
                places = {level: place for place, level in enumerate(values.levels)}
                levels = sorted(levels, key=places.__getitem__)
            if not all(isinstance(level, str | int | float) for level in levels):
                raise SojournError(
                    f"The covariate {text!r} holds {levels[0]!r:.60}. Make it numbers or text."
                )
        if self.learns:
            self.encoding.setdefault("levels", {})[text] = list(levels)
        numbering = {level: number for number, level in enumerate(levels)}
        numbers = np.array([numbering.get(value, -1) for value in values], np.int64)[codes]
        if len(unseen := np.flatnonzero(numbers < 0)):
            fault = f"is not among the levels that the model knows ({listed(levels)})"
            remedy = "Correct it, or fit the model to data that has this level"
            raise refuse(self.rows[unseen], values[codes[unseen[0]]], fault, remedy, operand.text)
        return Factor(text, numbers, list(levels))

    def _must_learn(self, text: str) -> None:
        if not self.learns:
            raise SojournError(
                f"{text} in the formula depends on the data that the model was fitted to. "
                "Fit the model first, or give it an `encoding`."
            )

    def _single(self, expression: Expression) -> Floats:
        values = self._numbers(expression)
        if values.ndim > 1:
            raise SojournError(f"{expression.text} has several columns, so must be a whole factor.")
        return values

    def _numbers(self, expression: Expression) -> Floats:
        values = self._evaluated(expression)
        if not np.isfinite(values).all():
            by_row = values.reshape(len(values), -1)
            bad = np.flatnonzero(~np.isfinite(by_row).all(axis=1))
            remedy = "Correct the data, or change the formula"
            value = by_row[bad[0]].sum()
            raise refuse(
                self.rows[bad], value, "is not a finite covariate", remedy, expression.text
            )
        return values

    def _evaluated(self, expression: Expression) -> Floats:
        if isinstance(expression, Arithmetic):
            result = expression.function(*map(self._single, expression.operands))
            return np.broadcast_to(result, len(self.rows)).astype(np.float64)
        if isinstance(expression, Learning):
            return self._transformed(expression)
        column = self.columns[expression.text]
        if isinstance(column, Coded):
            numbers = [value if isinstance(value, Real) else np.nan for value in column.values]
            values, codes = column
            column = np.array(numbers, np.float64)[codes]
            if len(bad := np.flatnonzero(np.isnan(column))):
                remedy = "If the column is categorical, fit the model or give its levels with C()"
                value = values[codes[bad[0]]]
                raise refuse(self.rows[bad], value, "is not a number", remedy, expression.text)
        return column.astype(np.float64, copy=False)

    def _transformed(self, call: Learning) -> Floats:
        state = self.encoding.get("transforms", {}).get(call.text)
        if not state:
            self._must_learn(call.text)
        x = self._single(call.operand)
        try:
            # The splines cannot take no rows, which is how their number of columns is found.
            values, state = transformed(
                call.name, x if len(x) else np.zeros(1), call.options, state
            )
        except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
            raise SojournError(
                f"{call.text} in the formula failed. Check its options and its encoding: {error}"
            ) from None
        if self.learns:
            self.encoding.setdefault("transforms", {})[call.text] = state
        return values[: len(x)]
