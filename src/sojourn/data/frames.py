"""pandas, Polars and PyArrow, through narwhals."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np

from sojourn.arrays import Floats, Ints
from sojourn.data.table import NUMERIC, Coded, Declared, Table, coded
from sojourn.errors import SojournError
from sojourn.labels import listed

# Up to this many values are quicker to code in Python than by a query.
_LISTED_ROWS = 20_000
_CACHED_NUMBERS = 32_768


def wrap(data: Any) -> Any:
    """A narwhals frame or series, or else an array."""
    try:
        wrapped = nw.from_native(data, allow_series=True, pass_through=True)
    except nw.exceptions.DuplicateError as error:
        raise SojournError(f"The frame's columns need distinct names. {error}") from None
    if isinstance(wrapped, nw.LazyFrame):
        raise SojournError(
            "A lazy frame has no rows yet. Collect it first, or give the path of its Parquet files."
        )
    return wrapped if isinstance(wrapped, nw.DataFrame | nw.Series) else np.asarray(data)


class Text(NamedTuple):
    """A column that is not numeric, left with its library until it is needed."""

    series: Any

    def only(self, rows: Ints) -> "Text":
        return Text(self.series[rows])

    def first_missing(self) -> int | None:
        return int(self.series.is_null().arg_true()[0]) if self.series.null_count() else None

    def changes(self) -> Ints:
        """The rows that differ from the next."""
        if self.series.implementation.is_pandas_like():
            values = self.series.to_native().array
            return np.flatnonzero(np.asarray(values[1:] != values[:-1]))
        return (self.series[1:] != self.series[:-1]).arg_true().to_numpy().astype(np.int64)

    def coded(self) -> Coded:
        (values, codes), levels = self._coded(), self._levels()
        return Coded(values if levels is None else Declared(values, levels), codes)

    def _levels(self) -> Any:
        """In their declared order, if there is one. Polars' own Categorical has none."""
        series, native = self.series, self.series.to_native()
        if series.dtype == nw.Enum:
            return series.dtype.categories
        if series.implementation.is_pandas_like():
            return getattr(native.dtype, "categories", None)
        if series.implementation.is_pyarrow() and nw.is_ordered_categorical(series):
            return native.combine_chunks().dictionary.to_pylist()
        return None

    def _coded(self) -> Coded:
        series = self.series
        if series.implementation.is_pandas_like():
            codes, values = series.to_native().factorize(use_na_sentinel=False)
            return Coded(values.tolist(), codes)
        few = len(series) < _LISTED_ROWS
        if few and series.dtype == nw.String and series.n_unique() == len(series):
            return Coded(series.to_list(), np.arange(len(series)))
        if few or series.dtype not in (nw.String, nw.Categorical, nw.Enum):
            return coded(np.fromiter(series.to_list(), object, len(series)))
        if series.implementation.is_polars() and series.dtype == nw.Enum:
            levels = [*series.dtype.categories, None]
            places = series.to_native().to_physical().fill_null(len(levels) - 1)
            used, codes = coded(places.to_numpy())
            return Coded([levels[place] for place in used], codes)
        series = series.cast(nw.String)
        values = series.drop_nulls().unique(maintain_order=True).to_list()
        if not values:
            return Coded([None], np.zeros(len(series), np.int64))
        codes = series.replace_strict(values, range(len(values)), return_dtype=nw.Int64)
        return Coded([*values, None], codes.fill_null(len(values)).to_numpy())


def column(series: Any) -> Any:
    """A numeric array, or `Text`."""
    if isinstance(series, np.ndarray):
        return series
    if series.dtype.is_numeric() or series.dtype == nw.Boolean:
        array = series.to_numpy()
        if array.dtype != object:
            return array
    return Text(series)


def times(series: Any) -> Any:
    """A column of times as an array. Those with a time zone come as UTC."""
    if series.dtype == nw.Date:
        series = series.cast(nw.Datetime("ms"))
    return series.to_numpy()


def named(frame: Any, role: str, name: Any) -> Any:
    if name not in frame.columns:
        raise SojournError(
            f"`{role}` names the column {name!r}, but the columns are {listed(frame.columns, 20)}."
        )
    return _series(frame, name)


def table(data: Any, other_roles: Sequence[Any]) -> Table:
    """The columns that have no other role."""
    if isinstance(data, nw.Series):
        names = None if data.name in (None, "") else [data.name]
        return Table([column(data)], len(data), names, by_name=False)
    names = [name for name in data.columns if name not in other_roles]
    if not names:
        raise SojournError("The frame has no column left to observe.")
    return Table([partial(_column_of, data, name) for name in names], len(data), names)


def _column_of(frame: Any, name: Any) -> Any:
    return column(_series(frame, name))


def _series(frame: Any, name: Any) -> Any:
    """Or at once its array, for plain numbers in pandas: wrapping those takes longer."""
    if frame.implementation.is_pandas():
        native = frame.to_native()[name]
        if isinstance(native.dtype, np.dtype) and native.dtype.kind in NUMERIC:
            return native.to_numpy()
    return frame.get_column(name)


def joined(sequences: Sequence[Any]) -> tuple[Any, Ints]:
    """Frames or series end to end, and their lengths."""
    parts = [wrap(sequence) for sequence in sequences]
    lengths, single = np.array([len(part) for part in parts]), isinstance(parts[0], nw.Series)
    for index, part in enumerate(parts):
        alike = type(part) is type(parts[0]) and part.implementation == parts[0].implementation
        if not alike or (not single and set(part.columns) != set(parts[0].columns)):
            raise SojournError(
                f"Sequence {index} differs from sequence 0. All need the same library and columns."
            )
    if single:
        parts = [part.alias(parts[0].name or "").to_frame() for part in parts]
    names = parts[0].columns
    # Missing values turn a column of integers into floats in just the sequences that have them.
    mixed = [name for name in names if len({str(part.schema[name]) for part in parts}) > 1]
    numeric = [name for name in mixed if all(part.schema[name].is_numeric() for part in parts)]
    if numeric:
        parts = [part.with_columns(nw.col(numeric).cast(nw.Float64)) for part in parts]
    frame = nw.concat([part if part.columns == names else part[:, names] for part in parts])
    return frame.get_column(names[0]) if single else frame, lengths


def _transposed(table: Floats) -> Floats:
    """Contiguous. A copy is made in blocks that stay in the cache."""
    if table.flags.f_contiguous:
        return table.T
    columns, step = np.empty(table.shape[::-1]), max(64, _CACHED_NUMBERS // table.shape[1])
    for start in range(0, len(table), step):
        columns[:, start : start + step] = table[start : start + step].T
    return columns


class Origin(NamedTuple):
    """Makes results in the library, and with the index, of the user's frame or series."""

    data: Any

    @property
    def by_column(self) -> bool:
        """Whether its library cannot hold a table whose rows lie together."""
        return not self.data.implementation.is_pandas_like()

    def is_shuffled(self, series: Any) -> bool:
        """Whether a series has the same index labels in another order."""
        if isinstance(series, np.ndarray):
            return False
        mine, theirs = nw.maybe_get_index(self.data), nw.maybe_get_index(series)
        if mine is None or theirs is None or len(mine) != len(theirs) or mine.equals(theirs):
            return False
        return bool(mine.is_unique and theirs.is_unique and mine.isin(theirs).all())

    def frame(self, results: Floats, columns: Sequence[Any]) -> Any:
        if not self.by_column:
            library, index = nw.get_native_namespace(self.data), nw.maybe_get_index(self.data)
            return library.DataFrame(results, index=index, columns=list(columns), copy=False)
        by_name = dict(zip(map(str, columns), _transposed(results), strict=True))
        return nw.from_dict(by_name, backend=self.data.implementation).to_native()

    def series(self, results: Any, name: str) -> Any:
        if self.data.implementation.is_pandas_like():
            library, index = nw.get_native_namespace(self.data), nw.maybe_get_index(self.data)
            return library.Series(results, index=index, name=name, copy=False)
        if results.dtype == object:
            results = results.astype(str)
        return nw.new_series(name, results, backend=self.data.implementation).to_native()
