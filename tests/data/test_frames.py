"""Frames in and out. The expected values come from plain arrays, a sequence at a time."""

from datetime import date, datetime, timedelta

import narwhals as nw
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import sojourn as sj
from tests import reference
from tests.models import INITIAL, LEVELS, TRANSITIONS, WEATHER, blank, hmm, normal_densities

MODEL = LEVELS.rename(["low", "high"])
IDS, DAYS = np.array(list("bbbbaaac")), np.array([1, 2, 5, 6, 0, 3, 4, 2])
X = np.array([0.1, 2.9, 1.4, 3.2, -0.5, 1.6, 2.2, 1.0])
SHUFFLED = np.array([6, 2, 7, 0, 4, 3, 5, 1])
TIMES = {
    "integers": (int, 1),
    "floats": (lambda day: 1e3 + day / 10, 0.1),
    "dates": (lambda day: date(2020, 2, 27) + timedelta(day), timedelta(1)),
    "datetimes": (lambda day: datetime(2020, 1, 1, day), np.timedelta64(60, "m")),
}


@pytest.fixture(params=[pd.DataFrame, pl.DataFrame, pa.table], ids=["pandas", "polars", "pyarrow"])
def frame(request):
    return lambda **columns: request.param(columns)


def expected(gaps):
    """The log-likelihood of each sequence, and the filtered and smoothed rows."""
    scores, filtered, smoothed = {}, np.empty((8, 2)), np.empty((8, 2))
    for name in "abc":
        rows = np.flatnonzero(name == IDS)
        places = DAYS[rows] - DAYS[rows[0]] if gaps else np.arange(len(rows))
        x = np.full(places[-1] + 1, np.nan)
        x[places] = X[rows]
        answers = reference.in_log_space(INITIAL, TRANSITIONS, normal_densities(x))
        scores[name] = answers.log_likelihood
        filtered[rows], smoothed[rows] = answers.filtered[places], answers.smoothed[places]
    return scores, filtered, smoothed


@pytest.mark.parametrize("times", TIMES)
@pytest.mark.parametrize("gaps", [False, True])
@pytest.mark.parametrize("order", [np.arange(8), SHUFFLED], ids=["sorted", "shuffled"])
def test_results_come_in_the_library_and_row_order_of_the_data(frame, order, gaps, times):
    time, step = TIMES[times]
    table = frame(id=IDS[order].tolist(), t=list(map(time, DAYS[order].tolist())), x=X[order])
    data = sj.Sequences(table, by="id", time="t", step=step if gaps else None)
    scores, filtered, smoothed = expected(gaps)
    for result, wanted in ((MODEL.filter(data), filtered), (MODEL.smooth(data), smoothed)):
        assert type(result) is type(table)
        assert nw.from_native(result).columns == ["low", "high"]
        assert_allclose(nw.from_native(result).to_numpy(), wanted[order])
    by_appearance = [scores[name] for name in dict.fromkeys(IDS[order])]
    assert_allclose(MODEL.log_likelihood(data, per="sequence"), by_appearance)


def test_a_path_is_a_column_in_the_order_of_the_rows(frame):
    table = frame(id=IDS[SHUFFLED].tolist(), t=DAYS[SHUFFLED], x=X[SHUFFLED])
    data = sj.Sequences(table, by="id", time="t")
    path, plain = MODEL.viterbi(data), MODEL.viterbi(sj.Sequences(X, lengths=[4, 3, 1]))
    assert type(path.states) is type(table["x"])
    assert_array_equal(np.asarray(path.states), plain.states[SHUFFLED])
    assert MODEL.log_joint(data, path) == pytest.approx(plain.log_probability)
    assert list(dict.fromkeys(segment.sequence for segment in path.segments())) == ["a", "b", "c"]


def test_a_pandas_index_is_kept():
    index = pd.Index([5, 5, 3, 9, 1, 0, 0, 2], name="visit")
    table = pd.DataFrame({"t": SHUFFLED, "x": X}, index=index)
    for data in (table.x, table[["x"]], sj.Sequences(table, time="t", step=0.5)):
        for result in (MODEL.filter(data), MODEL.smooth(data), MODEL.viterbi(data).states):
            pd.testing.assert_index_equal(result.index, index)


def test_a_pandas_index_can_be_the_time():
    series = pd.Series([0.0, 3.0], pd.to_datetime(["2020-01-03", "2020-01-01"]))
    data = sj.Sequences(series, time=series.index, step=pd.Timedelta(days=1))
    assert_allclose(MODEL.smooth(data), MODEL.smooth([3, None, 0])[[2, 0]])


def test_calendar_months_are_steps(frame):
    table = frame(t=[date(2020, 1, 31), date(2020, 2, 29), date(2020, 4, 30)], x=X[:3])
    data = sj.Sequences(table, time="t", step=np.timedelta64(1, "M"))
    assert MODEL.log_likelihood(data) == pytest.approx(MODEL.log_likelihood([*X[:2], None, X[2]]))


def test_times_with_a_zone_are_compared_as_instants(frame):
    times = pd.date_range("2021-10-31", periods=6, freq="h", tz="Europe/London")
    data = sj.Sequences(frame(t=times.to_pydatetime().tolist(), x=X[:6]), time="t")
    assert MODEL.log_likelihood(data) == pytest.approx(MODEL.log_likelihood(X[:6]))


def test_several_columns_can_name_a_sequence(frame):
    data = sj.Sequences(frame(site=list("uuvu"), id=[1, 2, 1, 1], x=X[:4]), by=["site", "id"])
    alone = [MODEL.log_likelihood(X[rows]) for rows in ([0, 3], [1], [2])]
    assert_allclose(MODEL.log_likelihood(data, per="sequence"), alone)
    assert MODEL.viterbi(data).segments()[-1].sequence == ("v", 1)


def test_a_list_of_frames_is_several_sequences(frame):
    score = MODEL.log_likelihood([frame(x=[0, 3]), frame(x=[1.5, None, 2])], per="sequence")
    assert_allclose(score, [MODEL.log_likelihood([0, 3]), MODEL.log_likelihood([1.5, np.nan, 2])])


def test_nulls_of_every_type_are_missing(frame):
    families = {"n": sj.Poisson([1, 5]), "b": sj.Bernoulli([0.2, 0.7]), "s": WEATHER.emissions}
    table = frame(n=[None, 4, None], b=[True, None, None], s=[None, "bad", None], other=[1, 2, 3])
    densities = np.log([[0.2, 0.7], np.exp([-1, -5]) * [0.2, 0.7 * 5**4] / 24, [1, 1]])
    wanted = reference.by_enumeration(INITIAL, TRANSITIONS, densities).log_likelihood
    assert hmm(families).log_likelihood(table) == pytest.approx(wanted)


def test_columns_with_a_role_are_not_observed(frame):
    table = frame(id=[0] * 8, t=SHUFFLED, known=[0, 1] * 4, w=[2] * 8, x=X)
    fit = sj.fit(blank(2), sj.Sequences(table, by="id", time="t", labels="known", weights="w"))
    assert fit.model.emissions.columns == ("x",)
    assert_allclose(fit.model.emissions.mean, [X[::2].mean(), X[1::2].mean()])
    assert fit.n_rows == 16


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"id": list("abba"), "t": [1, 7, 7, 7]}, {"by": "id"}, "'b'.*time '7'.*rows 1 and 2"),
        ({"t": [1, None, 3, 4]}, {}, "`time` is missing in row 1"),
        ({"t": [date(2020, 1, 1)] * 3 + [None]}, {}, "`time` is missing in row 3"),
        ({"t": [1.0, 2, 3, np.inf]}, {}, "`time` is inf in row 3"),
        ({"t": list("1234")}, {}, "must hold numbers or dates"),
        ({"day": [1, 2, 3, 4]}, {}, "names the column 't', but the columns are 'day', 'x'"),
        ({"id": ["a", "a", None, "b"], "t": SHUFFLED[:4]}, {"by": "id"}, "missing in row 2"),
        ({"t": [0, 2, 4, 7]}, {"step": 2}, r"4 and 7 are 1\.5 steps apart"),
        ({"t": [0, 1, 2, 10**12]}, {"step": 1}, "rows would be absent"),
        ({"t": [0, 1, 2, 3]}, {"step": timedelta(1)}, "times are numbers"),
        ({"t": [0, 1, 2, 3]}, {"step": 0}, "must be a positive"),
        ({"t": [date(2020, 1, d) for d in (1, 2, 3, 4)]}, {"step": 1}, "times are dates"),
        ({"t": [0, 1, 2, 3], "w": [1, 1, 2, 1]}, {"weights": "w"}, "changes within sequence 0"),
    ],
)
def test_refusals(frame, columns, options, message):
    with pytest.raises(sj.SojournError, match=message):
        MODEL.smooth(sj.Sequences(frame(**columns, x=X[:4]), time="t", **options))


def test_a_bad_value_is_named_by_its_row_before_sorting(frame):
    table = frame(id=list("aba"), t=[9, 1, 2], x=[np.inf, 0, 0])
    with pytest.raises(sj.SojournError, match=r"row 1 of sequence 'a' \(row 0 of the data\)"):
        MODEL.smooth(sj.Sequences(table, by="id", time="t"))


def test_a_lazy_frame_is_refused():
    with pytest.raises(sj.SojournError, match="Collect it"):
        MODEL.smooth(pl.LazyFrame({"x": X}))


def test_a_series_with_the_index_in_another_order_is_refused():
    frame = pd.DataFrame({"y": [0.0, 1, 9, 10]})
    data = sj.Sequences(frame[::-1], labels=pd.Series([0, 0, 1, 1]))
    with pytest.raises(sj.SojournError, match="in another order"):
        sj.fit(sj.HMM(emissions=sj.Gaussian()), data)


@pytest.mark.parametrize("verb", ["filter", "smooth"])
@pytest.mark.parametrize(("states", "rows"), [(1, 9), (3, 9), (3, 5003), (21, 999), (150, 300)])
@pytest.mark.parametrize("stays", [None, 40])
def test_results_that_are_written_by_column_are_those_of_arrays(verb, states, rows, stays):
    rng = np.random.default_rng(0)
    moves, x = rng.dirichlet(np.ones(states), states), rng.normal(size=rows)
    if stays and states > 1:
        jumps = (1 - np.eye(states)) / (states - 1)
        moves = sj.SemiMarkov(rng.dirichlet(np.ones(stays), states), jumps)
    family = sj.Gaussian(rng.normal(size=states), 1)
    ask = getattr(sj.HMM(initial=np.eye(states)[0], transitions=moves, emissions=family), verb)
    assert (ask(pl.DataFrame({"x": x})).to_numpy() == ask(x)).all()


NAMED = hmm({"y": sj.Gaussian([0, 3], 1), "x": sj.Gaussian([5, 1], 1)})
BATCH = pa.record_batch({"x": X + 1, "y": X})


@pytest.mark.parametrize(
    "data",
    [
        BATCH,
        BATCH.to_struct_array(),
        pa.chunked_array([BATCH.to_struct_array()]),
        BATCH.to_pandas().to_records(index=False),
    ],
    ids=["batch", "structs", "chunked structs", "records"],
)
def test_what_is_nearly_a_frame_is_read_by_name(data):
    wanted = NAMED.log_likelihood(np.c_[X, X + 1])
    assert_allclose(NAMED.log_likelihood(data), wanted)
    assert_allclose(NAMED.log_likelihood([data, data]), 2 * wanted)


def test_a_record_batch_has_columns_for_other_roles():
    batch = pa.record_batch({"id": IDS, "x": X})
    found = MODEL.smooth(sj.Sequences(batch, by="id"))
    assert found == MODEL.smooth(sj.Sequences(pa.table(batch), by="id"))


def test_a_table_that_cannot_be_read_by_name_is_refused():
    class Foreign:
        __arrow_c_stream__, __array__ = BATCH.__arrow_c_stream__, BATCH.__array__
        __len__ = BATCH.__len__

    for data in (Foreign(), [Foreign(), Foreign()]):
        with pytest.raises(sj.SojournError, match=r"pyarrow\.table"):
            NAMED.log_likelihood(data)
    with pytest.raises(sj.SojournError, match="read_all"):
        NAMED.log_likelihood(pa.table(BATCH).to_reader())


@pytest.mark.parametrize("table", [pd.DataFrame, pa.table])
@pytest.mark.parametrize(
    ("length", "step"), [("D", timedelta(1)), ("M", np.timedelta64(1, "M")), ("M", 1), ("Q", 1)]
)
def test_periods_take_a_step_of_time_or_a_number_of_them(table, length, step):
    periods = pd.period_range("2020", periods=7, freq=length)[DAYS]
    data = table(pd.DataFrame({"id": IDS, "t": periods, "x": X}))
    found = MODEL.log_likelihood(sj.Sequences(data, by="id", time="t", step=step))
    assert_allclose(found, MODEL.log_likelihood(sj.Sequences(X, by=IDS, time=DAYS, step=1)))


def test_in_continuous_time_periods_last_as_long_as_they_do(tmp_path):
    rates = sj.ContinuousTime([[0, 0.02], [0.01, 0]], unit="day")
    model = sj.HMM(initial=INITIAL, transitions=rates, emissions=sj.Gaussian([0, 3], 1))
    months = pd.period_range("2020-01", periods=3, freq="M")
    wanted = model.log_likelihood(sj.Sequences(X[:3], time=[0, 31, 60]))
    assert_allclose(model.log_likelihood(sj.Sequences(X[:3], time=months)), wanted)
    pd.DataFrame({"t": months, "x": X[:3]}).to_parquet(path := tmp_path / "months.parquet")
    assert_allclose(model.log_likelihood(sj.Sequences(path, time="t")), wanted)
    with pytest.raises(sj.SojournError, match="periods of that length"):
        model.log_likelihood(sj.Sequences(X[:2], time=[months[0], pd.Period("2021")]))


def in_runs(values):
    return pc.run_end_encode(pa.array(values))


UNUSUAL = {
    "objects": (pl.DataFrame, lambda values: pl.Series(values, dtype=pl.Object)),
    "Int128": (pl.DataFrame, lambda values: pl.Series(values, dtype=pl.Int128)),
    "UInt128": (pl.DataFrame, lambda values: pl.Series(values, dtype=pl.UInt128)),
    "runs": (pa.table, in_runs),
    "runs in pandas": (pd.DataFrame, lambda values: pd.arrays.ArrowExtensionArray(in_runs(values))),
}


@pytest.mark.parametrize("kind", UNUSUAL)
def test_columns_of_types_that_numpy_lacks(kind):
    (table, column), ids, values = UNUSUAL[kind], [7, 7, 2, 2, 7], [0, 3, None, 3, 1]
    found = MODEL.log_likelihood(
        sj.Sequences(table({"k": column(ids), "x": column(values)}), by="k")
    )
    assert found == MODEL.log_likelihood(sj.Sequences(values, by=ids))
    assert MODEL.log_likelihood([table({"x": column(values)})]) == MODEL.log_likelihood(values)
    with pytest.raises(sj.SojournError, match="`by` is missing in row 2"):
        MODEL.log_likelihood(sj.Sequences(table({"k": column(values), "x": X[:5]}), by="k"))


def test_ids_and_times_of_128_bits():
    ids = [2**100 + ord(name) for name in IDS]
    wanted = MODEL.log_likelihood(sj.Sequences(X, by=IDS, time=DAYS, step=1))
    wide = pl.DataFrame({"k": ids, "t": DAYS, "x": X}, {"k": pl.Int128, "t": pl.Int128, "x": float})
    data = sj.Sequences(wide, by="k", time="t", step=1)
    assert MODEL.log_likelihood(data) == wanted
    assert {stay.sequence for stay in MODEL.viterbi(data).segments()} == set(ids)
    with pytest.raises(sj.SojournError, match=r"`time` must hold .* up to 64 bits"):
        MODEL.log_likelihood(sj.Sequences(wide, by="t", time="k"))
    uuids = pa.array([name.encode() * 16 for name in IDS], pa.uuid())
    data = sj.Sequences(pa.table({"k": uuids, "x": X}), by="k", time=DAYS, step=1)
    assert MODEL.log_likelihood(data) == wanted


@pytest.mark.parametrize("cells", [[[1], [2]], [{"a": 1}, {"a": 2}]])
def test_a_nested_column_is_refused_by_name(frame, cells):
    with pytest.raises(sj.SojournError, match="column 'k' is not a single value"):
        MODEL.log_likelihood(frame(k=cells))
    with pytest.raises(sj.SojournError, match="row 0 of `by` is not a single value"):
        MODEL.log_likelihood(sj.Sequences(frame(k=cells, x=X[:2]), by="k"))
    with pytest.raises(sj.SojournError, match="`time` must hold numbers or dates"):
        MODEL.log_likelihood(sj.Sequences(frame(k=cells, x=X[:2]), time="k"))


def test_a_pandas_column_may_be_named_by_a_missing_value():
    rows, family = np.arange(6.0).reshape(3, 2), sj.Gaussian([[0, 1], [4, 5]], 1)
    model = sj.HMM(initial=[0.5, 0.5], transitions=np.full((2, 2), 0.5), emissions=family)
    table = pd.DataFrame(rows, columns=pd.Index(["a", pd.NA], dtype=object))
    assert model.log_likelihood(table) == model.log_likelihood(rows)
