"""Each command gives the library's answer, for every kind of model."""

import gzip
import json
import sys

import numpy as np
import polars as pl
import pytest

import sojourn as sj

COUNTS = sj.Poisson([1, 6], columns="n")
MATRIX = [[0.9, 0.1], [0.3, 0.7]]
SLOPES = [[[0, 0], [-2, 1]], [[-1, -1], [0, 0]]]
KINDS = {
    "matrix": (MATRIX, COUNTS),
    "dict": (MATRIX, {"n": sj.Poisson([1, 6]), "w": sj.Categorical(MATRIX, "ab")}),
    "logit": (sj.Logit("~ x", SLOPES, encoding={}), COUNTS),
    "semi-Markov": (sj.SemiMarkov([[0.2, 0.8], [0.5, 0.5]], [[0, 1], [1, 0]]), COUNTS),
    "continuous": (sj.ContinuousTime([[-0.1, 0.1], [0.2, -0.2]], unit="day"), COUNTS),
    "regression": (MATRIX, sj.Regression("n ~ x", sj.Poisson(), coefficients=[[0, 1], [2, 0]])),
    "lags": (
        MATRIX,
        sj.AutoRegressive(1, intercept=[0, 3], coefficients=[[0.5], [0.1]], sd=2, columns="n"),
    ),
}
DATA = """id,day,x,n,w
b,2024-01-01,0.5,2,a
a,2024-01-02,1,0,b
a,2024-01-05,-1,4,
b,2024-01-09,0,,a
a,2024-01-19,2,7,b
"""
FRAME = pl.read_csv(DATA.encode(), try_parse_dates=True)
SEQUENCES = sj.Sequences(FRAME, by="id", time="day")
ROLES = "--by id --time day"


@pytest.fixture(params=KINDS)
def model(request, save, folder):
    transitions, emissions = KINDS[request.param]
    save(emissions, transitions=transitions, states=["low", "high"])
    (folder / "data.csv").write_text(DATA)
    return sj.load("model.json")


@pytest.mark.parametrize("verb", ["filter", "smooth"])
def test_probabilities(run, model, verb):
    table = run(f"{verb} model.json data.csv {ROLES}").table
    assert table.columns == [*FRAME.columns, "p_low", "p_high"]
    np.testing.assert_allclose(table["p_high"], getattr(model, verb)(SEQUENCES)["high"])


@pytest.mark.parametrize("chunks", [[DATA], DATA.replace("\n", "\r\n")], ids=["whole", "letters"])
def test_filter_from_a_pipe(run, pipe, model, chunks):
    pipe(*chunks)
    table = run(f"filter model.json - {ROLES}").table
    np.testing.assert_allclose(table["p_high"], model.filter(SEQUENCES)["high"])


def test_score(run, model):
    line = f"score model.json data.csv {ROLES}"
    total = pytest.approx(model.log_likelihood(SEQUENCES))
    assert float(run(line).out) == total
    assert run(f"{line} --json").document == {"log_likelihood": total, "rows": 5}
    rows = run(f"{line} --per row").table
    np.testing.assert_allclose(rows["log_likelihood"], model.log_likelihood(SEQUENCES, "step"))
    sequences = run(f"{line} --per sequence").table
    assert sequences["id", "rows"].rows() == [("b", 2), ("a", 3)]
    assert sequences["log_likelihood"].sum() == total


def test_explain(run, model):
    table = run(f"explain model.json data.csv {ROLES}").table
    assert table["id", "state"].rows()[:3] == [("b", "low"), ("b", "high"), ("a", "low")]
    np.testing.assert_allclose(table["log_alpha"], model.explain(SEQUENCES).log_alpha.ravel())


def test_forecast(run, model, folder):
    (folder / "next.csv").write_text("day,x\n2024-02-09,1\n2024-02-01,0\n")
    table = run("forecast model.json data.csv --time day --given next.csv -q 0.9").table
    timed = isinstance(model.transitions, sj.ContinuousTime)
    times = np.array(["2024-02-01", "2024-02-09"], "datetime64[us]") if timed else None
    expected = model.forecast(sj.Sequences(FRAME.drop("id"), time="day"), 2, {"x": [0, 1]}, times)
    assert table["day", "step"].rows() == [("2024-02-01", 1), ("2024-02-09", 2)]
    np.testing.assert_allclose(table["p_high"], expected.probabilities[:, 1])
    np.testing.assert_allclose(table["n_mean"], expected.mean.reshape(2, -1)[:, 0])
    np.testing.assert_allclose(table["n_q0.9"], expected.quantiles(0.9).reshape(2, -1)[:, 0])


def test_forecast_of_symbols_in_each_sequence(run, save):
    save(sj.Categorical([[1, 0], [0, 1]], "ab", columns="w"), transitions=MATRIX)
    table = run("forecast model.json data.csv --by id -n 1", DATA).table
    assert table.columns == ["id", "step", "p_0", "p_1", "w=a", "w=b"]
    assert table["w=a"].to_list() == pytest.approx([0.9, 0.3])
    assert "line 3" in run("forecast model.json data.csv --by id -n 1", "id,w\n1,a\n2,c\n").err


def test_report_says_that_it_needs_matplotlib(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    monkeypatch.delitem(sys.modules, "sojourn.plot", raising=False)
    assert "pip install matplotlib" in run("report model.json data.csv -o page.html").err


def test_show(run, model):
    assert "high" in run("show model.json").out
    assert run("show model.json --json").document["parameters"]["initial[low]"] == 0.5


def test_a_sample_can_be_fitted(run, model):
    line = "sample model.json --given data.csv --time day --sequences 20 --seed 1"
    assert run(line) == run(line)
    assert run(f"{line} -o sample.csv").status == 0
    roles = "--by sequence --time day"
    before = float(run(f"score model.json sample.csv {roles}").out)
    fit = run(f"fit sample.csv -m model.json {roles} --json").document
    assert fit["log_likelihood"] > before
    assert "Log-likelihood" in run(f"fit sample.csv -m model.json {roles}").out


def test_sample_is_the_library_s(run, save):
    save(COUNTS)
    table = run("sample model.json -n 9 --seed 4").table
    states, counts = sj.load("model.json").sample(9, seed=4)
    assert table.to_dict(as_series=False) == {"n": counts.tolist(), "state": states.tolist()}


@pytest.mark.parametrize(
    ("kind", "line", "message"),
    [
        ("continuous", "score model.json data.csv", "--time"),
        ("logit", "sample model.json -n 3", "covariates 'x'"),
        ("logit", "sample model.json -n 9 --given data.csv", "has 5 rows"),
        ("logit", "sample model.json --given gaps.csv", "gaps.csv, line 3, column 'x'"),
        ("matrix", "smooth model.json data.csv -o out.xlsx", "Cannot write this as .xlsx"),
    ],
)
def test_mistakes(run, save, folder, kind, line, message):
    (folder / "gaps.csv").write_text("x\n1\nNA\n")
    save(COUNTS, transitions=KINDS[kind][0])
    result = run(line, DATA)
    assert (result.status, result.out) == (1, "")
    assert message in result.err


def test_impossible_data_has_a_score(run, save):
    save(sj.Categorical([[1, 0]] * 2))
    assert run("score model.json data.csv", "x\n1\n").out == "-inf\n"
    assert run("score model.json data.csv --json").document["log_likelihood"] is None


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("3,many", "line 5, column 'n': 'many' is not a number"),
        ("3,-1", "line 5, column 'n': '-1' must be"),
        ("2,1", "line 5, column 't': '2' is not later"),
    ],
)
def test_a_pipe_is_answered_up_to_its_bad_row(run, pipe, save, row, message):
    save(COUNTS)
    pipe(f"t,n\n1,1\n\n2,1\n{row}\n4,1\n")
    result = run("filter model.json - --time t")
    assert (result.status, len(result.out.splitlines())) == (1, 3)
    assert message in result.err


def test_a_pipe_of_bare_numbers(run, pipe, save):
    save(COUNTS)
    pipe("1\n", "9\n", "\n", "2\n\n")
    assert run("filter model.json - --empty-lines missing").table["value"].to_list() == [
        1,
        9,
        None,
        2,
    ]


def test_formats_of_output(run, save, folder):
    save(COUNTS)
    rows = [{"code": "007", "n": 1, "state": 0}, {"code": "=1", "n": 9, "state": 1}]
    assert run("decode model.json data.csv --json", "code,n\n007,1\n=1,9\n").document == rows
    for name in ["o.json", "o.parquet", "o.tsv.gz"]:
        assert run(f"decode model.json data.csv -o {name}").status == 0
    assert json.loads((folder / "o.json").read_text()) == rows
    assert pl.read_parquet("o.parquet").to_dicts() == rows
    assert gzip.decompress((folder / "o.tsv.gz").read_bytes()).endswith(b"'=1\t9\t1\n")


@pytest.mark.parametrize(
    "above", ["sep=;\n", 'Calls;\n;\n""\n', "# today\nExported;2024-01-01\n\n"]
)
def test_a_pipe_may_have_a_title(run, pipe, save, above):
    save(COUNTS)
    pipe(*f"{above}t;n\n1;1\n2;x\n")
    result = run("filter model.json -")
    assert [line[:3] for line in result.out.splitlines()] == ["t,n", "1,1"]
    assert f"line {len(above.splitlines()) + 3}, column 'n': 'x'" in result.err


@pytest.mark.parametrize("text", ["m\n1\n2\n", "m\n" + "word\n" * 20, "m\n"])
def test_a_pipe_without_the_column(run, pipe, save, text):
    save(COUNTS)
    pipe(text)
    result = run("filter model.json -")
    assert (result.status, result.out) == (1, "")
    assert "no header with 'n'. It begins with 'm'" in result.err


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("decode data.csv model.json", "model first"),
        ("decode model.json data.csv --by n", "'n' is observed"),
        ("fit data.csv -k 1 -o out.csv", "as .csv. Use .json"),
        ("select data.csv -o out.json.gz", "not gzipped"),
        ("report model.json data.csv -o out.pdf", "as .pdf. Use .html"),
        ("score model.json data.csv -o out.xlsx", "as .xlsx"),
        ("smooth model.json data.csv -o out.png", "as .png"),
    ],
)
def test_slips_on_the_command_line(run, save, folder, line, message):
    save(COUNTS)
    result = run(line, "n\n1\n9\n")
    assert result.status == 1
    assert message in result.err
    assert not list(folder.glob("out*"))


def test_a_long_table_keeps_its_order_and_its_guard(run, save, folder):
    save(COUNTS)
    notes = pl.int_range(1_100_000, eager=True).cast(pl.String).scatter(1_050_000, "-1+A1")
    pl.DataFrame({"note": notes, "n": 1}).write_csv("data.csv")
    run("decode model.json data.csv -o out.csv")
    written = pl.read_csv("out.csv", infer_schema=False)["note"]
    assert written.equals(notes.scatter(1_050_000, "'-1+A1"))
