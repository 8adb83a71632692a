"""What bare data means, and the refusal of what it cannot mean."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import sojourn as sj
from tests import reference
from tests.models import INITIAL, LEVELS, SHARES, TRANSITIONS, blank, hmm, normal_densities

X = np.array([0.0, 3, 1, 2, 4, 0])


def score(densities):
    return reference.by_enumeration(INITIAL, TRANSITIONS, densities).log_likelihood


@pytest.mark.parametrize(
    ("data", "lengths"),
    [
        (X, [6]),
        (X.tolist(), [6]),
        (tuple(X), [6]),
        (X[:, None], [6]),
        (X[:, None].tolist(), [6]),
        (pd.Series(X), [6]),
        ([X[:2], X[2:]], [2, 4]),
        ([X[:3], X[3:]], [3, 3]),
        ([X[:1], X[1:, None]], [1, 5]),
        ([X[:2].tolist(), X[2:].tolist()], [2, 4]),
        ([pd.Series(X[:2]), pd.Series(X[2:])], [2, 4]),
        (X.reshape(3, 2, 1), [2, 2, 2]),
        (sj.Sequences(X.reshape(2, 3).tolist()), [3, 3]),
        (sj.Sequences(X, lengths=[1, 4, 1]), [1, 4, 1]),
        (sj.Sequences(X, by=list("zzzzaa")), [4, 2]),
        (sj.Sequences(X[::-1], time=range(6, 0, -1)), [6]),
    ],
)
def test_every_container_gives_the_same_sequences(data, lengths):
    wanted = [score(normal_densities(x)) for x in np.split(X, np.cumsum(lengths)[:-1])]
    assert_allclose(LEVELS.log_likelihood(data, per="sequence"), wanted)


def test_a_string_is_a_sequence_of_letters():
    model = hmm(sj.Categorical(SHARES, "abc"))
    wanted = [score(np.log(SHARES.T[codes])) for codes in ([0, 2, 1], [2, 2])]
    assert_allclose(model.log_likelihood("acb"), wanted[0])
    assert_allclose(model.log_likelihood(["acb", "cc"], per="sequence"), wanted)


@pytest.mark.parametrize(
    "data", [[0, None, 3], np.ma.masked_equal([0, 9, 3], 9), pd.Series([0, pd.NA, 3], dtype="Int8")]
)
def test_every_way_to_be_missing(data):
    assert_allclose(LEVELS.log_likelihood(data), score(normal_densities([0, np.nan, 3])))


def test_lists_that_could_be_rows_or_sequences_are_refused():
    with pytest.raises(sj.SojournError, match=r"rows or sequences.*sj\.Sequences"):
        sj.fit(blank(2), [[1, 2, 3], [4, 5, 6]])


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ([], "empty"),
        ("", "empty"),
        (np.zeros((0, 1)), "empty"),
        (pd.DataFrame({"x": []}), "empty"),
        ([X, X[:0]], "Sequence 1 is empty"),
        (None, "not NoneType"),
        (1.5, "not float"),
        ({"x": X}, "not dict"),
        (iter(X), "not iterator"),
        (np.zeros((1, 1, 1, 1)), "4 dimensions"),
        (np.zeros((5, 2)), "1 column, but the data has 2"),
        ([X, np.zeros((2, 2))], r"Sequence 1 has shape \(2, 2\)"),
        ([0, "1"], "'1' in row 1 is not a number"),
        ([0, 1j], "is not a number"),
        ([0, 10**400], "row 1 is too large"),
        ([X, np.array([0, np.inf])], "row 1 of sequence 1"),
        ([pd.DataFrame({"x": X}), pd.DataFrame({"y": X})], "Sequence 1 differs"),
        ([pd.Series(X), X], "Sequence 1 differs"),
        (pd.DataFrame([[1, 2]], columns=["x", "x"]), "distinct names"),
    ],
)
def test_bad_data(data, message):
    with pytest.raises(sj.SojournError, match=message):
        LEVELS.log_likelihood(data)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"lengths": [2, 3]}, "add up to 5, but the data has 6 rows"),
        ({"lengths": [6, 0]}, "Sequence 1 is empty"),
        ({"lengths": [7, -1]}, "Sequence 1 is empty"),
        ({"lengths": [2.5, 3.5]}, "whole number"),
        ({"lengths": [[1, 2], [3]]}, "whole number"),
        ({"lengths": [6], "by": X}, "not both"),
        ({"step": 1}, "`step` needs `time`"),
        ({"by": "id"}, "not a frame"),
        ({"by": [1, 2]}, "each of 6 rows"),
        ({"by": [1, 1, np.nan, 2, 2, 2]}, "`by` is missing in row 2"),
        ({"labels": [0, 0, 0, 2, 0, 0]}, "2 in row 3 is not one of the model's states"),
        ({"weights": [1, 1]}, "each of the 1 sequences"),
        ({"lengths": [3, 3], "weights": [1, -1]}, "weight of sequence 1 is -1"),
        ({"weights": [[1, 2], [3]]}, "`weights` must be a number"),
        ({"weights": [0]}, "one at least must be positive"),
    ],
)
def test_bad_arrangements(options, message):
    with pytest.raises(sj.SojournError, match=message):
        LEVELS.log_likelihood(sj.Sequences(X, **options))


def test_lengths_do_not_apply_to_three_dimensions():
    with pytest.raises(sj.SojournError, match="already several sequences"):
        LEVELS.log_likelihood(sj.Sequences(X.reshape(2, 3, 1), lengths=[6]))
