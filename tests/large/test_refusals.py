"""What cannot be read in blocks is refused, and a fault is placed in the whole of the data."""

import numpy as np
import pandas as pd
import pytest

import sojourn as sj
from tests.large.same import STICKY, close, signal
from tests.models import SYMBOLS, hmm
from tests.transitions import kinds


@pytest.fixture(autouse=True)
def _small_windows(window):
    window(400)


def table():
    return pd.DataFrame({"id": np.repeat([4, 2, 7], 300), "t": np.arange(900.0), "y": signal(900)})


@pytest.mark.parametrize(
    ("rows", "column", "value", "message"),
    [
        (700, "y", np.inf, r"row 700 of the data \(sequence 7\)"),
        (700, "t", np.nan, "`time` is missing in row 700"),
        (700, "id", np.nan, "`by` is missing in row 700"),
        (700, "t", 699, "rows 699 and 700 of the data"),
        (700, "t", 0, "Row 700 of the data is out of order"),
        (700, "id", 1, "Row 701 of the data is out of order"),
        (slice(800, None), "id", 4, "Sequence 4 begins in row 0 of the data, and again in row 800"),
    ],
)
def test_a_fault_is_placed(rows, column, value, message, parquet):
    frame = table()
    frame.loc[rows, column] = value
    data = sj.Sequences(parquet(frame), by="id", time="t")
    for call in (STICKY.log_likelihood, STICKY.viterbi, lambda data: sj.fit(STICKY, data)):
        with pytest.raises(sj.SojournError, match=message):
            call(data)


def test_disorder_exactly_at_any_seam(mapped):
    x = mapped(signal(900))
    for row in range(170, 190):
        times = np.arange(900) - 1000 * (np.arange(900) >= row)
        with pytest.raises(sj.SojournError, match=f"Row {row} of the data is out of order"):
            STICKY.log_likelihood(sj.Sequences(x, time=times))


def test_a_name_that_recurs_among_many_in_no_order(mapped):
    x, names = signal(2000), np.random.default_rng(0).permutation(2000).astype(str)
    close(
        STICKY.log_likelihood(sj.Sequences(mapped(x), by=names)),
        STICKY.log_likelihood(x[:, None, None]),
    )
    names[1990] = names[3]
    with pytest.raises(sj.SojournError, match="row 3 of the data, and again in row 1990"):
        STICKY.log_likelihood(sj.Sequences(mapped(x), by=names))


def test_missing_covariates_are_placed(parquet):
    rows = kinds.frame([900])
    rows.loc[[701, 702], "dose"] = np.nan
    with pytest.raises(sj.SojournError, match=r"in row 701.* as in row 702\."):
        kinds.model("logit").log_likelihood(parquet(rows))


def test_a_gap_in_an_autoregression(mapped):
    model, x = hmm(sj.AutoRegressive(1, [0, 1], [[0.5], [0.1]], 1)), signal(900)
    close(model.smooth(mapped(x)), model.smooth(x))
    x[555] = np.nan
    for call in (model.smooth, lambda data: sj.fit(model, data)):
        with pytest.raises(sj.SojournError, match=r"row 555.*longest_gap=0"):
            call(mapped(x))


def test_impossible_data(mapped):
    model, x = hmm(sj.Categorical([[0.5, 0.5, 0], [0.1, 0.9, 0]])), np.zeros(3000, np.int8)
    x[1500] = 2
    data, whole = sj.Sequences(mapped(x), [10, 90, 2500, 400]), sj.Sequences(x, [10, 90, 2500, 400])
    assert model.log_likelihood(data) == -np.inf
    for per in ("step", "sequence"):
        close(model.log_likelihood(data, per), model.log_likelihood(whole, per))
    for call in (model.filter, model.smooth, model.viterbi, lambda data: sj.fit(model, data)):
        with pytest.raises(sj.ImpossibleSequenceError, match="row 1500 of the data") as caught:
            call(data)
        assert (caught.value.sequence, caught.value.row) == (2, 1400)
    ignored = [sj.Sequences(each, whole.lengths, weights=[1, 1, 0, 1]) for each in (mapped(x), x)]
    close(*(sj.fit(model, each, "em", max_iter=1).history for each in ignored))
    with pytest.raises(sj.ImpossibleSequenceError):
        model.viterbi(ignored[0])
    x[2999] = 9
    with pytest.raises(sj.SojournError, match="9 in row 2999 is not one of"):
        SYMBOLS.log_likelihood(mapped(x))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"lengths": [1] * 500}, "add up to 500, but the data has 900"),
        ({"lengths": [3] * 250 + [0, 150]}, "Sequence 250 is empty"),
        ({"lengths": [3] * 300, "weights": [1] * 299 + [-1]}, "weight of sequence 299"),
        ({"lengths": [3] * 300, "weights": [1, 2]}, "each of the 300 sequences"),
        ({"lengths": [900], "weights": [0]}, "must be positive"),
        ({"by": np.zeros(900), "weights": [1]}, "`weights` must name a column"),
        ({"by": np.zeros(800)}, "each of 900 rows"),
        ({"by": "id"}, "not a frame"),
    ],
)
def test_bad_options(options, message, mapped):
    with pytest.raises(sj.SojournError, match=message):
        STICKY.log_likelihood(sj.Sequences(mapped(signal(900)), **options))


def test_what_needs_all_the_rows_is_refused_unless_they_fit(mapped, parquet):
    x, endless = mapped(signal(900)), sj.Blocks([lambda: np.zeros(1000)] * 2, [1000, 10**13])
    for call in (STICKY.explain, STICKY.residuals, lambda data: STICKY.forecast(data, 1)):
        with pytest.raises(sj.SojournError, match="needs all the data in memory"):
            call(endless)
    close(STICKY.explain(x).smoothed, STICKY.smooth(np.array(x)))
    mingled = table().sample(40, random_state=0)
    close(*(STICKY.smooth(sj.Sequences(d, by="id", time="t")) for d in (parquet(mingled), mingled)))
    for name, call in {
        'method="viterbi"': lambda: sj.fit(STICKY, x, "viterbi"),
        'method="variational"': lambda: sj.fit(STICKY, x, "variational"),
        "`bootstrap`": lambda: sj.fit(STICKY, x, max_iter=1).bootstrap(),
        "held_out": lambda: sj.select(sj.HMM(emissions=sj.Gaussian()), x, [1], by="held_out"),
        "for each row": lambda: kinds.model("per row").smooth(x),
        r"scale\(t\)": lambda: sj.fit(
            sj.HMM(states=2, emissions=sj.Regression("y ~ scale(t)")), parquet(table())
        ),
    }.items():
        with pytest.raises(sj.SojournError, match=name):
            call()


def test_files_that_cannot_be_read(parquet, tmp_path):
    with pytest.raises(sj.SojournError, match="no Parquet file"):
        STICKY.log_likelihood(str(tmp_path / "absent.parquet"))
    folder = parquet(table()[["y"]])
    close(STICKY.log_likelihood(f"{folder}/*.parquet"), STICKY.log_likelihood(table().y))
    table().to_parquet(folder / "part.10.parquet")
    with pytest.raises(sj.SojournError, match=r"part\.10\.parquet has the columns"):
        STICKY.log_likelihood(folder)
    (folder / "part.10.parquet").write_text("y\n1\n")
    with pytest.raises(sj.SojournError, match=r"Cannot read .*part\.10\.parquet"):
        STICKY.log_likelihood(folder)
    with pytest.raises(sj.SojournError, match="Block 0 has shape"):
        STICKY.log_likelihood(sj.Blocks([lambda: np.zeros(3)], [4]))
