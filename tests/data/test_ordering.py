"""Rows in any order, against pandas' own sorting."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import sojourn as sj
from sojourn.data import Expected, arrange
from tests.models import LEVELS

ROWS = 600
STEPS = np.arange(ROWS)
TIMES = {
    "whole": STEPS - 50,
    "dates": np.datetime64("2020-01-01", "ns") + STEPS * np.timedelta64(1, "h"),
    "too close for floats": 2**62 + STEPS,
    "close and far": np.where(STEPS % 2, 1e-9 * STEPS, 1e9 * STEPS),
    "the widest range": (STEPS - 300) * 5e305,
    "tiny": STEPS * 1e-310,
}


@pytest.mark.parametrize("times", TIMES.values(), ids=TIMES)
@pytest.mark.parametrize("run", [1, 20])
def test_mingled_rows_are_put_in_order(times, run):
    rng = np.random.default_rng(0)
    ids = rng.integers(40, size=ROWS // run).repeat(run)
    table = pd.DataFrame({"id": ids, "t": rng.permutation(times), "y": rng.normal(1, 2, ROWS)})
    for time in ("t", None):
        data = sj.Sequences(table if time else table[["id", "y"]], by="id", time=time)
        groups = [rows for _, rows in table.groupby("id", sort=False)]
        groups = [rows.sort_values("t") if time else rows for rows in groups]
        wanted = pd.concat([LEVELS.filter(rows.y) for rows in groups]).sort_index()
        assert_allclose(LEVELS.filter(data), wanted)
        scores = [LEVELS.log_likelihood(rows.y) for rows in groups]
        assert_allclose(LEVELS.log_likelihood(data, per="sequence"), scores)


IDS = {
    "negative": lambda n: n - 20,
    "huge": lambda n: (n - 20) << 57,
    "unsigned": lambda n: np.uint64(2**64 - 1) - n.astype(np.uint64),
    "narrow": lambda n: n.astype(np.int8),
    "swapped bytes": lambda n: n.astype(">i4"),
    "unaligned": lambda n: np.rec.fromarrays([n > 0, n]).f1,
    "signed zeros": lambda n: (n // 2) * np.where(n % 2, 1.0, -1.0),
    "dates": lambda n: n.astype("datetime64[D]"),
    "letters": lambda n: np.array([chr(97 + each) for each in n]),
    "words": lambda n: np.char.multiply("ab", n),
}
GRIDS = {
    "full": lambda day: day,
    "sparse": lambda day: day**3,
    "tenths": lambda day: day / 10 - 3,
    "nanoseconds": lambda day: day * 86_400 * 10**9 + 2**60,
    "one far off": lambda day: np.where(day == day.max(), 1e300, day),
}


def by_hand(ids, times):
    """The names of the sequences, and the rows of each."""
    rows = {}
    for row, name in enumerate(ids):
        rows.setdefault(name, []).append(row)
    return list(rows), [sorted(own, key=times.__getitem__) for own in rows.values()]


def assert_arranged(data, ids, times):
    """The observations are the numbers of the rows."""
    (table, layout, *_), (names, rows) = arrange(data, Expected()), by_hand(ids, times)
    assert list(map(layout.name, range(len(names)))) == names
    assert np.diff(layout.offsets).tolist() == list(map(len, rows))
    assert_array_equal(table.numbers()[:, 0], np.concatenate(rows))
    assert_array_equal(layout.restored(table.numbers()[:, 0]), np.arange(len(ids)))


@pytest.fixture(params=[False, True], ids=["as few", "as many"])
def any_size(request, monkeypatch):
    if request.param:
        monkeypatch.setattr("sojourn.data.ordering._GLANCE", 20)
        monkeypatch.setattr("sojourn.data.passes._LEAST_SHARE", 50)
        monkeypatch.setattr("sojourn.data.passes.get_threads", lambda: 7)


@pytest.mark.usefixtures("any_size")
@pytest.mark.parametrize("grid", GRIDS)
@pytest.mark.parametrize("kind", IDS)
def test_any_ids_and_times_are_arranged(kind, grid):
    rng = np.random.default_rng(0)
    for numbers in (rng.integers(40, size=ROWS), STEPS // 15, STEPS[::-1] // 15):
        ids, times = IDS[kind](numbers), GRIDS[grid](rng.permutation(ROWS))
        data = sj.Sequences(STEPS, by=ids, time=times)
        assert_arranged(data, ids.tolist(), times.tolist())
        assert_array_equal(
            arrange(data, Expected()).times, times[np.concatenate(by_hand(ids.tolist(), times)[1])]
        )
        assert_arranged(sj.Sequences(STEPS, by=ids), ids.tolist(), STEPS)


@pytest.mark.usefixtures("any_size")
@pytest.mark.parametrize("ids", [STEPS, -STEPS, STEPS % 599, np.minimum(STEPS * 7 % 500, 499)])
def test_sequences_of_hardly_more_than_a_row(ids):
    assert_arranged(sj.Sequences(STEPS, by=ids), ids.tolist(), STEPS)
    frame = pd.DataFrame({"a": ids % 3, "b": ids.astype(str), "y": STEPS})
    pairs = list(zip(frame.a, frame.b, strict=True))
    assert_arranged(sj.Sequences(frame, by=["a", "b"]), pairs, STEPS)


@pytest.mark.usefixtures("any_size")
@pytest.mark.parametrize("grid", GRIDS)
def test_a_repeated_time_is_found_among_shuffled_rows(grid):
    order = np.random.default_rng(0).permutation(ROWS)
    ids, times = order // 30, GRIDS[grid](order % 30)
    ids[500], times[500] = ids[7], times[7]
    with pytest.raises(sj.SojournError, match=f"Sequence {ids[7]} has more .* rows 7 and 500"):
        arrange(sj.Sequences(STEPS, by=ids, time=times), Expected())


@pytest.mark.usefixtures("any_size")
@pytest.mark.parametrize("shuffled", [False, True])
def test_absent_steps_are_missing_in_every_column_and_label(shuffled):
    rng = np.random.default_rng(0)
    kept = np.flatnonzero((rng.random(ROWS) < 0.7) | np.isin(STEPS % 30, [0, 29]))
    kept = np.append(kept[0], rng.permutation(kept[1:])) if shuffled else kept
    frame = pd.DataFrame({"id": kept // 30, "t": 5 * (kept % 30) - 40, "y": kept})
    frame = frame.assign(word=kept.astype(str), known=kept % 2)
    data = sj.Sequences(frame, by="id", time="t", step=5, labels="known")
    table, _, labels, *_ = arrange(data, Expected())
    every = (30 * frame.id.unique()[:, None] + np.arange(30)).ravel()
    wanted = np.where(np.isin(every, kept), every, np.nan)
    assert_array_equal(table.column(0), wanted)
    assert_array_equal(table.column(1).mapped(int), wanted)
    assert_array_equal(labels.mapped(int), wanted % 2)


@pytest.mark.parametrize("last", [1e9, 1e300])
def test_a_gap_of_any_length_is_refused(last):
    with pytest.raises(sj.SojournError, match="would be absent"):
        LEVELS.log_likelihood(sj.Sequences([0.0, 1], time=[0, last], step=1))


@pytest.mark.parametrize("odd", ["1.5", np.complex128(1j), np.datetime64(1, "D"), 10**400])
@pytest.mark.parametrize("second", [2.0, None])
def test_a_list_of_floats_hides_no_other_value(odd, second):
    with pytest.raises(sj.SojournError, match="row 2"):
        LEVELS.log_likelihood([1.0, second, odd])


@pytest.mark.parametrize(
    ("days", "kind", "step", "places"),
    [
        (["2020-03-01", "1950-01-01", "2020-01-01"], ">M8[ns]", 1, [25627, 0, 25567]),
        (["2020-03-01", "2020-01-01"], "M8[M]", 30, [2, 0]),
        (["2200-01-01", "1700-01-01"], "M8[ns]", 1, [182621, 0]),
    ],
    ids=["swapped bytes", "months", "centuries"],
)
def test_days_are_counted_between_any_dates(days, kind, step, places):
    times, step = np.array(days, "M8[D]").astype(kind), np.timedelta64(step, "D")
    data = sj.Sequences(np.zeros(len(days)), time=times, step=step)
    assert arrange(data, Expected()).layout.places.tolist() == places


def test_an_id_of_pandas_na_is_missing():
    with pytest.raises(sj.SojournError, match="`by` is missing in row 1"):
        arrange(sj.Sequences(np.zeros(3), by=["a", pd.NA, "b"]), Expected())
