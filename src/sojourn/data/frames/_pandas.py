"""pandas' frames and series."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sojourn.arrays import Floats, Ints
from sojourn.data.frames import _pyarrow
from sojourn.data.frames.base import Frame
from sojourn.data.table import NUMERIC, Coded, Declared, coded


def wrap(data: Any) -> Frame | None:
    if isinstance(data, pd.DataFrame):
        names = data.columns.values
        in_arrow = isinstance(names, pd.arrays.ArrowStringArray)
        return Pandas(data, _arrow(names).to_pylist() if in_arrow else data.columns.tolist())
    return Pandas(data) if isinstance(data, pd.Series) else None


def _arrow(array: Any) -> Any:
    """The chunked array in which pandas keeps these values."""
    return array.__arrow_array__()


class Pandas(Frame):
    by_column = False

    def part(self, rows: slice) -> Frame:
        return Pandas(self.data.iloc[rows], self.names)

    def _get(self, name: Any) -> Any:
        """Making a series takes as long as a small model takes to answer, and pandas has no public
        way to an array without one."""
        held = getattr(self.data, "_get_column_array", None)
        values = held and held(self.places[name])
        if isinstance(values, np.ndarray) and values.dtype.kind in NUMERIC:
            values = values.view()
            values.flags.writeable = False
            return values
        return Pandas(self.data[name])

    def column(self) -> Any:
        if (kind := self.data.dtype).kind in NUMERIC:
            array = self.data.values if isinstance(kind, np.dtype) else self.data.to_numpy()
            if array.dtype != object:
                return array
        if isinstance(kind, pd.ArrowDtype):
            return _pyarrow.Arrow(_arrow(self.data.array)).column()
        if isinstance(self.data.array, pd.arrays.ArrowStringArray):
            return _pyarrow.Text(_arrow(self.data.array))
        return _Text(self.data)

    def times(self) -> Any:
        kind = self.data.dtype
        if isinstance(kind, np.dtype):
            return self.data.values
        if isinstance(kind, pd.ArrowDtype):
            return _pyarrow.Arrow(_arrow(self.data.array)).times()
        zoned = isinstance(kind, pd.DatetimeTZDtype)
        return (self.data.dt.tz_convert(None) if zoned else self.data).to_numpy()

    def is_shuffled(self, other: Any) -> bool:
        if not isinstance(other, Pandas):
            return False
        mine, theirs = self.data.index, other.data.index
        if len(mine) != len(theirs) or mine.equals(theirs):
            return False
        return bool(mine.is_unique and theirs.is_unique and mine.isin(theirs).all())

    def frame(self, results: Floats, columns: Sequence[Any]) -> Any:
        header = _header(repr(columns), *columns).view()
        return pd.DataFrame(results, index=self.data.index, columns=header, copy=False)

    def series(self, results: Any, name: str) -> Any:
        return pd.Series(results, index=self.data.index, name=name, copy=False)


@lru_cache(16)
def _header(_text: str, *labels: Any) -> Any:
    """It takes longer to make than the rest of a frame. The text tells 1 from 1.0 and True."""
    return pd.DataFrame(columns=list(labels)).columns


class _Text(NamedTuple):
    series: Any

    def only(self, rows: Ints) -> _Text:
        return _Text(self.series.iloc[rows])

    def first_missing(self) -> int | None:
        missing = np.asarray(self.series.array.isna())
        return int(missing.argmax()) if missing.any() else None

    def differences(self, rows: slice, others: slice) -> Ints:
        values = self.series.array
        return np.flatnonzero(np.asarray(values[rows] != values[others]))

    def coded(self) -> Coded:
        try:
            codes, found = self.series.factorize(use_na_sentinel=False)
        except TypeError:  # This finds the cell that is to blame.
            return coded(self.series.to_numpy(), self.series.name)
        values, levels = found.tolist(), getattr(self.series.dtype, "categories", None)
        return Coded(values if levels is None else Declared(values, levels), codes)
