"""Columns of every make, against the lists that they were made from."""

from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import narwhals as nw
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

import sojourn as sj
from sojourn.data import Expected, arrange
from sojourn.data.table import coded
from sojourn.labels import is_missing
from tests.models import LEVELS


def chunked(values, kind=None):
    """In pieces, of which one is empty and the others begin inside their buffers."""
    whole, middle = pa.array([values[-1], *values, values[0]], kind), 1 + len(values) // 3
    return pa.chunked_array([whole[1:middle], whole[:0], whole[middle:-1]])


def encoded(values, nulls="mask"):
    """Each piece has a dictionary of its own."""
    return pa.chunked_array([piece.dictionary_encode(nulls) for piece in chunked(values).chunks])


def narrowly_encoded(values):
    """The indices have room for the values of a piece, but not for those of all."""
    pieces = [pa.array(values[at : at + 100], pa.string()) for at in range(0, len(values), 100)]
    kind = pa.dictionary(pa.int8(), pa.string())
    return pa.chunked_array([piece.dictionary_encode().cast(kind) for piece in pieces])


TEXTS = {
    "Arrow": chunked,
    "Arrow, large": lambda values: chunked(values, pa.large_string()),
    "Arrow, views": lambda values: chunked(values, pa.string_view()),
    "Arrow, encoded": encoded,
    "Arrow, encoded with the nulls": lambda values: encoded(values, "encode"),
    "Arrow, narrowly encoded": narrowly_encoded,
    "pandas, Arrow": lambda values: pd.Series(pd.arrays.ArrowStringArray(chunked(values))),
    "pandas, objects": lambda values: pd.Series(values, dtype=object),
    "pandas, categories": lambda values: pd.Series(values, dtype="category"),
    "Polars": lambda values: pl.concat([pl.Series(values[:1]), pl.Series(values)[1:]]),
    "Polars, categories": lambda values: pl.Series(values, dtype=pl.Categorical),
    "Polars, enum": lambda values: pl.Series(values, dtype=pl.Enum(sorted({*values} - {None}))),
    "narwhals": lambda values: nw.from_native(pl.Series(values), series_only=True),
}
ALPHABETS = {
    "empty": [""],
    "short": ["", "a", "a\0", "\0", "\1", "é", "abcdefg", "abcdefh", "\x7f" * 7],
    "just too long": ["abcdefg", "abcdefgh", "abcdefgi"],
    "many": list(map(str, range(700))),
}


def drawn(alphabet, rows):
    return [alphabet[i] for i in np.random.default_rng(0).integers(len(alphabet), size=rows)]


def read_back(column):
    values, codes = coded(arrange(column, Expected()).table.column(0))
    values = [None if is_missing(value) else value for value in values]
    assert len(set(values)) == len(values)
    return [values[code] for code in codes]


@pytest.mark.parametrize("alphabet", ALPHABETS)
@pytest.mark.parametrize("make", TEXTS)
def test_text_is_read_as_it_was_written(make, alphabet):
    letters = ALPHABETS[alphabet]
    if make.startswith("pandas") and "Arrow" not in make:  # Its own hashing stops at a zero byte.
        letters = [letter for letter in letters if "\0" not in letter]
    for values in (letters[:2], drawn(letters, 2500), [letters[0], *drawn([*letters, None], 2500)]):
        assert read_back(TEXTS[make](values)) == values


@pytest.mark.parametrize("make", TEXTS)
def test_text_names_sequences(make):
    ids = np.repeat(drawn(["a", "bb", "a long name", ""], 30), 3).tolist()
    layout = arrange(sj.Sequences(np.zeros(90), by=TEXTS[make](ids)), Expected()).layout
    assert list(layout.names) == list(dict.fromkeys(ids))
    assert np.diff(layout.offsets).tolist() == list(map(ids.count, layout.names))
    with pytest.raises(sj.SojournError, match="missing in row 90"):
        LEVELS.smooth(sj.Sequences(np.zeros(92), by=TEXTS[make]([*ids, None, "a"])))


def test_strings_whose_hashes_agree_are_told_apart(monkeypatch):
    monkeypatch.setattr(pl.Series, "hash", lambda series: series.str.len_bytes())
    values = drawn(["a", "b", "cc"], 2500)
    assert read_back(pl.Series(values)) == values


@pytest.mark.parametrize("make", [pd.Series, pl.Series, chunked])
@pytest.mark.parametrize(
    "values", [[1, None, 0], [True, None, False], [Decimal(1), None, Decimal(0)]]
)
def test_numbers_with_nulls(make, values):
    columns = [make(values)]
    if make is pd.Series:
        columns += [
            columns[0].convert_dtypes(dtype_backend=b) for b in ("pyarrow", "numpy_nullable")
        ]
    for column in columns:
        assert_array_equal(arrange(column, Expected()).table.numbers()[:, 0], [1, np.nan, 0])


@pytest.mark.parametrize("first", [date(2020, 1, 1), datetime(2020, 1, 1, tzinfo=UTC)])
def test_times_that_pandas_keeps_in_arrow(first):
    times = chunked([first + timedelta(days) for days in (3, 0, 1)])
    frame = pd.DataFrame({"t": pd.arrays.ArrowExtensionArray(times), "y": [3.0, 0, 1]})
    table = arrange(sj.Sequences(frame, time="t", step=timedelta(1)), Expected()).table
    assert_array_equal(table.column(0), [0, 1, np.nan, 3])


def test_repeated_names_are_refused():
    for frame in (pd.DataFrame([[1, 2]], columns=["y", "y"]), pa.table([[1], [2]], ["y", "y"])):
        for data in (frame, [frame, frame]):
            with pytest.raises(sj.SojournError, match="distinct names, but 2 are 'y'"):
                LEVELS.smooth(data)


def test_results_do_not_share_their_headers():
    y = pd.Series([0.0, 3.0])
    LEVELS.smooth(y).columns.name = "mine"
    assert LEVELS.smooth(y).columns.name is None
    for states in ([0, 1], [False, True], [0.0, 1.0]):
        assert repr(LEVELS.rename(states).smooth(y).columns.tolist()) == repr(states)


def test_a_frame_may_have_several_levels_of_names():
    frame = pd.DataFrame({("close", "a"): [0.0, 3.0]})
    assert_array_equal(LEVELS.smooth(frame), LEVELS.smooth([0.0, 3.0]))


def test_an_arrow_dictionary_keeps_its_order_and_merges_equal_values():
    column = pa.DictionaryArray.from_arrays([3, 2, 1, 0], [2.0, 0.0, 2.0, -0.0], ordered=True)
    assert read_back(pa.chunked_array([column])) == [0, 2, 0, 2]
    assert (
        arrange(pa.chunked_array([column]), Expected()).table.column(0).coded().values.levels[0]
        == 2
    )


@pytest.mark.parametrize("make", [pd.Index, pd.array, pa.array])
def test_a_list_of_the_libraries_own_arrays_is_several_sequences(make):
    table, layout, *_ = arrange([make([1.0, 2.0]), make([3.0])], Expected())
    assert_array_equal(table.column(0), [1, 2, 3])
    assert_array_equal(layout.offsets, [0, 2, 3])
