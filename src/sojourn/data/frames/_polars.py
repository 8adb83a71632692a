"""Polars' frames and series."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from sojourn.arrays import Floats, Ints
from sojourn.data.frames.base import Frame, refuse_lazy, transposed
from sojourn.data.table import Coded, Declared, coded

# Up to this many values are quicker to code in Python than by a query.
_LISTED_ROWS = 20_000


def wrap(data: Any) -> Frame | None:
    if isinstance(data, pl.DataFrame):
        return Polars(data, data.columns)
    if isinstance(data, pl.LazyFrame):
        refuse_lazy()
    return Polars(data) if isinstance(data, pl.Series) else None


class Polars(Frame):
    def _get(self, name: Any) -> Any:
        return self.data.get_column(name)

    def column(self) -> Any:
        kind = self.data.dtype
        if (kind.is_numeric() or kind == pl.Boolean) and (
            array := self.data.to_numpy()
        ).dtype != object:
            return array
        return _Text(self.data)

    def frame(self, results: Floats, columns: Sequence[Any]) -> Any:
        return pl.DataFrame(list(map(pl.Series, map(str, columns), transposed(results))))

    def series(self, results: Any, name: str) -> Any:
        return pl.Series(name, results.astype(str) if results.dtype == object else results)


class _Text(NamedTuple):
    series: pl.Series

    def only(self, rows: Ints) -> "_Text":
        return _Text(self.series.gather(rows))

    def first_missing(self) -> int | None:
        return self.series.is_null().arg_max() if self.series.has_nulls() else None

    def changes(self) -> Ints:
        return np.flatnonzero((self.series[1:] != self.series[:-1]).to_numpy())

    def coded(self) -> Coded:
        """Polars' own Categorical declares no order."""
        series, kind = self.series, self.series.dtype
        if isinstance(kind, pl.Enum):
            levels = [*kind.categories, None]
            used, codes = coded(series.to_physical().fill_null(len(levels) - 1).to_numpy())
            return Coded(Declared([levels[place] for place in used], levels[:-1]), codes)
        few = len(series) < _LISTED_ROWS
        if few and kind == pl.String and series.n_unique() == len(series):
            return Coded(series.to_list(), np.arange(len(series)))
        if few or kind not in (pl.String, pl.Categorical):
            return coded(np.fromiter(series.to_list(), object, len(series)))
        series = series.cast(pl.String)
        values = series.drop_nulls().unique(maintain_order=True).to_list()
        if not values:
            return Coded([None], np.zeros(len(series), np.int64))
        places = series.replace_strict(values, range(len(values)), return_dtype=pl.Int64)
        return Coded([*values, None], places.fill_null(len(values)).to_numpy())
