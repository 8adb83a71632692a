"""Polars' frames and series."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl
lazy import pandas as pd

from sojourn.arrays import Floats, Ints
from sojourn.data import passes
from sojourn.data.frames.base import Frame, objects, refuse_lazy, transposed
from sojourn.data.table import Coded, Declared, coded

# Up to this many values are quicker to code in Python than by a query.
_LISTED_ROWS = 2000


def wrap(data: Any) -> Frame | None:
    if isinstance(data, pl.DataFrame):
        return Polars(data, data.columns)
    if isinstance(data, pl.LazyFrame):
        refuse_lazy()
    return Polars(data) if isinstance(data, pl.Series) else None


def periods(series: pl.Series) -> Any:
    """pandas' periods, if it holds them. From Parquet, they are numbers with a note of the unit."""
    kind = series.dtype
    if not isinstance(kind, pl.Extension) or kind.ext_name() != "pandas.period":
        return None
    ordinals = series.ext.storage().fill_null(pd.NaT.value).to_numpy()
    return pd.PeriodIndex.from_ordinals(ordinals, freq=json.loads(str(kind.ext_metadata()))["freq"])


class Polars(Frame):
    def _get(self, name: Any) -> Any:
        return Polars(self.data.get_column(name))

    def column(self) -> Any:
        kind = self.data.dtype
        if isinstance(kind, pl.Int128 | pl.UInt128):  # NumPy has no such integers.
            narrow = self.data.cast(pl.Int64, strict=False)
            whole = narrow.null_count() == self.data.null_count()
            return Polars(narrow).column() if whole else objects(self.data.to_list())
        if kind.is_numeric() or isinstance(kind, pl.Boolean):
            array = self.data.to_numpy()
            if array.dtype != object:
                return array
        opaque = kind.is_nested() or kind.is_object()
        return objects(self.data.to_list()) if opaque else _Text(self.data)

    def times(self) -> Any:
        if (found := periods(self.data)) is not None:
            return found.to_numpy()
        column = self.column()
        return column if isinstance(column, np.ndarray) else super().times()

    def frame(self, results: Floats, columns: Sequence[Any]) -> Any:
        return pl.DataFrame(
            list(map(pl.Series, map(str, columns), transposed(results), strict=True))
        )

    def series(self, results: Any, name: str) -> Any:
        return pl.Series(name, results.astype(str) if results.dtype == object else results)


class _Text(NamedTuple):
    series: pl.Series

    def only(self, rows: Ints) -> _Text:
        return _Text(self.series.gather(rows))

    def first_missing(self) -> int | None:
        return self.series.is_null().arg_max() if self.series.has_nulls() else None

    def differences(self, rows: slice, others: slice) -> Ints:
        return (self.series[rows] != self.series[others]).arg_true().to_numpy().astype(np.int64)

    def coded(self) -> Coded:
        """Polars' own Categorical declares no order."""
        series, kind = self.series, self.series.dtype
        if isinstance(kind, pl.Enum):
            levels = [*kind.categories, None]
            used, codes = coded(series.to_physical().fill_null(len(levels) - 1).to_numpy())
            return Coded(Declared([levels[place] for place in used], levels[:-1]), codes)
        if len(series) > _LISTED_ROWS and kind in (pl.String, pl.Categorical):
            # Hashes are quick to number, and the result is right if it gives the strings back.
            codes, firsts, _ = passes.numbered(series.hash().to_numpy())
            if len(firsts) == len(series):
                return Coded(series.to_list(), codes)
            if (values := series.gather(firsts)).gather(codes).eq_missing(series).all():
                return Coded(values.to_list(), codes)
        return coded(objects(series.to_list()))
