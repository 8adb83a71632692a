"""A file that is read in blocks gives what it gives in memory. Blocks here have tens of rows."""

import gzip
import socket
import sys
from contextlib import contextmanager
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow.parquet as pq
import pytest
from distributed import Client, LocalCluster
from polars.testing import assert_frame_equal

import sojourn as sj
from sojourn import memory
from sojourn.cli import cluster
from sojourn.data.lazy import parquet, windows

STICKY = {"initial": [0.3, 0.7], "transitions": [[0.97, 0.03], [0.08, 0.92]]}
LEVELS = sj.Gaussian([0, 3], 1, columns="x")
BASES = sj.Categorical([[0.37, 0.11, 0.13, 0.39], [0.09, 0.43, 0.41, 0.07]], "ACGT")
VERBS = ["decode", "decode --segments", "filter", "smooth", "score --per row"]
VERBS += ["score --per sequence"]
ROWS = 600


@pytest.fixture
def shrunk(monkeypatch):
    """Makes blocks small. Unless there is `room`, there is memory for a block but not a file."""

    @contextmanager
    def shrunk(numbers=400, room=False):
        with monkeypatch.context() as patch:
            patch.setattr(windows, "NUMBERS", numbers)
            if not room:
                patch.setattr(memory, "_ALWAYS_FITS", 30_000)
                patch.setattr(memory, "available", lambda: 30_000)
            yield

    return shrunk


@pytest.fixture
def both(run, shrunk):
    """The results of a command in memory, and then in blocks."""

    def both(line, more="", **options):
        expected = run(line)
        with shrunk(**options):
            return expected, run(f"{line} {more}")

    return both


def same_tables(expected, found):
    assert found.err == expected.err
    assert_frame_equal(found.table, expected.table, rel_tol=1e-10, abs_tol=1e-13)


def same_fits(expected, found):
    assert found.err == expected.err
    expected, found = (each.document.get("best", each.document) for each in (expected, found))
    assert found["n_rows"] == expected["n_rows"]
    assert found["log_likelihood"] == pytest.approx(expected["log_likelihood"], abs=1e-3)
    assert found["parameters"] == pytest.approx(expected["parameters"], abs=1e-2)


@pytest.fixture
def table(save):
    """As a.parquet, with a model: sequences of one row and of many blocks, with gaps."""
    save(LEVELS, states=["low", "high"], **STICKY)
    x = sj.HMM(emissions=sj.Gaussian([0, 3], 1), **STICKY).sample(ROWS, seed=0).observations
    x[100:190] = np.nan
    lengths = [250, 1, 1, 48, 300]
    frame = pl.DataFrame(
        {
            "site": np.repeat(["9", "3", "7", "1", "X"], lengths),
            "unit": np.repeat([1, 1, 2, 2, 2], lengths),
            "when": [
                datetime(2024, 1, 1) + timedelta(hours=h * h % 3 + 3 * h) for h in range(ROWS)
            ],
            "x": x,
            "dose": np.random.default_rng(0).normal(size=ROWS),
            "note": pl.Series(["a", None, "=b"] * 200, dtype=pl.Categorical),
        }
    )
    frame.write_parquet("a.parquet", row_group_size=170)
    return frame


@pytest.fixture
def genome(save):
    """As a.fa, with a model: soft-masked, and with a run of N that is longer than a block."""
    save(BASES, states=["AT rich", "GC"], **STICKY)
    bases = "".join(sj.HMM(emissions=BASES, **STICKY).sample(1500, seed=0).observations)
    records = {
        "2": "N" * 40 + bases[:300] + bases[300:500].lower() + "N" * 400 + bases[500:900],
        "empty": "",
        "1": "R",
        "X": bases[900:],
    }
    lines = []
    for name, text in records.items():
        lines += [f">{name} " + "a long > title " * 9, "# a comment"]
        lines += [text] if name == "X" else [text[i : i + 60] for i in range(0, len(text), 60)]
    Path("a.fa").write_bytes("\r\n".join(lines).encode())
    return records


@pytest.mark.parametrize("verb", VERBS)
@pytest.mark.parametrize("roles", ["", "--by site --by unit --time when"])
def test_parquet(both, table, verb, roles):
    same_tables(*both(f"{verb} model.json a.parquet {roles}"))


def test_the_answers_are_the_librarys(run, shrunk, table):
    data = sj.Sequences(table, by="site", time="when")
    with shrunk():
        score = run("score model.json a.parquet --by site --json").document
        found = run("smooth model.json a.parquet --by site").table
    assert score == {
        "log_likelihood": pytest.approx(sj.load("model.json").log_likelihood(data), rel=1e-12),
        "rows": ROWS,
    }
    np.testing.assert_allclose(found["p_high"], sj.load("model.json").smooth(data)["high"], 1e-10)


@pytest.mark.parametrize("layout", ["", "--segments"])
@pytest.mark.parametrize("suffix", ["parquet", "json", "tsv.gz", "bed"])
def test_output_formats(run, shrunk, table, layout, suffix):
    """The sites look like numbers until the last."""
    line = f"decode model.json a.parquet --by site {layout} -o"
    assert run(f"{line} whole.{suffix}").status == 0
    with shrunk():
        assert run(f"{line} blocks.{suffix}").status == 0
    if suffix == "parquet":
        assert_frame_equal(pl.read_parquet("blocks.parquet"), pl.read_parquet("whole.parquet"))
    else:
        assert Path(f"blocks.{suffix}").read_bytes() == Path(f"whole.{suffix}").read_bytes()


def test_text_is_numbers_only_if_it_is_in_every_block(run, shrunk, table):
    numbers = ["1"] * (ROWS - 1)
    columns = {name: [*numbers, last] for name, last in zip("ifs", ["2", "2.5", "X"], strict=True)}
    pl.DataFrame({"x": table["x"], **columns}).write_parquet("a.parquet")
    with shrunk():
        run("decode model.json a.parquet -o b.parquet")
    assert pl.read_parquet("b.parquet").dtypes[1:4] == [pl.Int64, pl.Float64, pl.String]


@pytest.mark.parametrize("verb", ["decode", "smooth", "score --per sequence"])
def test_fasta(both, genome, verb):
    same_tables(*both(f"{verb} model.json a.fa"))


@pytest.mark.parametrize("numbers", [100, 400])
def test_gzipped_fasta_to_bed(run, shrunk, genome, numbers):
    model, expected = sj.load("model.json"), ""
    for name, text in filter(lambda record: record[1], genome.items()):
        for stay in model.viterbi([b if b in "ACGT" else None for b in text.upper()]).segments():
            expected += f"{name}\t{stay.start}\t{stay.stop}\t{stay.state.replace(' ', '_')}\n"
    Path("a.fa.gz").write_bytes(gzip.compress(Path("a.fa").read_bytes()))
    with shrunk(numbers):
        assert run("decode model.json a.fa.gz --segments") == (0, expected, "")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (">a\nA\n>\nC", "Record 2 of a.fa has no name"),
        (">a\nA\n>a\nC", "several records named 'a'"),
        ("A\n>a\nC", "does not begin with"),
        (">a\nAé", "'a' is not all in ASCII"),
    ],
)
def test_unusable_fasta(run, text, message):
    Path("a.fa").write_bytes(text.encode())
    assert message in run("fit a.fa -k 1").err


def test_a_block_of_bases_in_a_protein_is_amino_acids(run, shrunk):
    Path("a.fa").write_text(f">a\n{'ACGN' * 200}{'MKLE' * 100}\n")
    with shrunk():
        assert run("fit a.fa -k 1 --json").document["n_rows"] == 1200


def test_a_folder_and_an_array(run, both, shrunk, table):
    Path("parts").mkdir()
    for number, part in enumerate(table.iter_slices(250), 9):
        part.write_parquet(f"parts/{number}.parquet")
    for found in both("decode model.json parts --by site"):
        same_tables(run("decode model.json a.parquet --by site"), found)
    assert "become part of it" in run("decode model.json parts -o parts/9.parquet").err
    np.save("a.npy", table["dose", "x"].to_numpy())
    same_tables(*both("smooth model.json a.npy -c 2"))


@pytest.mark.parametrize(
    "model",
    [
        {"emissions": {0: sj.Gaussian([0, 3], 1)}},
        {"emissions": LEVELS, "transitions": sj.ContinuousTime([[-1, 1], [2, -2]], unit="day")},
    ],
)
@pytest.mark.parametrize("numbers", [400, 3000])
def test_other_kinds_of_model(both, save, table, model, numbers):
    save(**STICKY | model)
    same_tables(*both("smooth model.json a.parquet -c x --by site --time when", numbers=numbers))


@pytest.mark.parametrize(
    "line",
    [
        "fit a.parquet -c x --by site --time when -k 2 --intervals",
        "select a.parquet -c x -k 1-2 --criterion icl",
    ],
)
def test_learning(both, table, line):
    same_fits(*both(f"{line} --restarts 2 --json", numbers=1000))


def test_learning_from_fasta(both, genome):
    same_fits(*both("fit a.fa --model model.json --json", numbers=1500))


@pytest.mark.parametrize(
    ("usual", "last", "family"),
    [(1, 0, "Bernoulli"), (1, 2, "Poisson"), (1, -1, "Gaussian"), (1, 10**6, "Gaussian")],
)
def test_the_last_block_has_a_say_in_the_family(run, shrunk, usual, last, family):
    pl.DataFrame({"n": [usual] * ROWS + [last]}).write_parquet("a.parquet")
    with shrunk():
        assert run("fit a.parquet -k 1 --json").document["families"] == [family]


def test_symbols_are_text_if_any_block_has_text(run, shrunk):
    pl.DataFrame({"w": ["1", "2"] * 200 + [None] * 300 + ["x"]}).write_parquet("a.parquet")
    with shrunk():
        assert run("fit a.parquet -k 1 -f categorical -o m.json").status == 0
    family = sj.load("m.json").emissions
    assert family.symbols == ("1", "2", "x")
    np.testing.assert_allclose(family.probabilities[0], np.array([200, 200, 1]) / 401)


def test_covariates(both, table):
    levels = pl.Series(["a", "b"] * 250 + ["c", "a"] * 50)
    table.with_columns(level=levels).write_parquet("a.parquet")
    sj.HMM(states=1, emissions=sj.Regression("x ~ dose + level")).save("start.json")
    same_fits(*both("fit a.parquet --model start.json --json", numbers=2000))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: pl.concat([t[:400], t[401], t[400], t[402:]]), "row 402 is out of order"),
        (lambda t: pl.concat([t[:100], t[250:], t[100:250]]), "row 451 belongs to a sequence"),
        (lambda t: t.with_columns(x=pl.Series(["1.234"] * 599 + ["1,5"])), "Say --decimal"),
    ],
)
def test_what_needs_the_whole_file_gets_it_if_it_fits(run, both, shrunk, table, change, message):
    change(table).write_parquet("a.parquet")
    line = "decode model.json a.parquet --by site --time when --segments"
    same_tables(*both(line, room=True))
    with shrunk():
        assert message in run(line).err


@pytest.mark.parametrize("verb", ["decode", "decode --segments", "smooth"])
def test_a_group_of_rows_is_not_decoded_again_for_each_block(run, shrunk, save, monkeypatch, verb):
    save(LEVELS, **STICKY)
    x = sj.load("model.json").sample(20_000, seed=0).observations
    pl.DataFrame({"x": x.ravel()}).write_parquet("a.parquet", row_group_size=len(x))
    passes, batches = [], pq.ParquetFile.iter_batches
    monkeypatch.setattr(parquet, "_BATCH_ROWS", 50)
    monkeypatch.setattr(
        pq.ParquetFile, "iter_batches", lambda *given: passes.append(1) or batches(*given)
    )
    with shrunk(6000):
        assert run(f"{verb} model.json a.parquet").status == 0
    assert 0 < len(passes) <= 2


def test_sequences_that_mostly_have_one_row_are_in_order(both):
    sj.HMM(emissions=LEVELS, **STICKY).save("model.json")
    ids = np.arange(ROWS) * 19 // 20
    pl.DataFrame({"id": ids, "x": ids % 4.0}).write_parquet("a.parquet")
    same_tables(*both("smooth model.json a.parquet --by id"))


def test_a_step_back_is_seen_at_every_joint(run, shrunk):
    sj.HMM(emissions=LEVELS, **STICKY).save("model.json")
    for row in range(30, 38):
        times = np.arange(ROWS) - 1000 * (np.arange(ROWS) >= row)
        pl.DataFrame({"t": times, "x": 0.0}).write_parquet("a.parquet")
        with shrunk():
            assert "is out of order" in run("score model.json a.parquet --time t").err


@pytest.mark.parametrize(
    "emissions", [sj.Regression("x ~ scale(dose)"), sj.AutoRegressive(1, columns="x")]
)
def test_models_that_need_the_whole_file_get_it_if_it_fits(both, table, emissions):
    table.with_columns(x=table["x"].fill_nan(1).scatter(500, None)).write_parquet("a.parquet")
    sj.HMM(states=1, emissions=emissions).save("start.json")
    expected, found = both("fit a.parquet --model start.json --json", room=True)
    assert found.document == expected.document


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("explain model.json a.parquet", "sojourn explain"),
        ("forecast model.json a.parquet -n 1", "sojourn forecast"),
        ("report model.json a.parquet -o a.html", "sojourn report"),
        ("select a.parquet -c x --criterion held-out", "--criterion held-out"),
    ],
)
def test_what_needs_memory_is_refused_by_name(run, shrunk, table, line, name):
    with shrunk():
        assert run(line).err.startswith(f"Error: {name} needs all of a.parquet in memory")


def test_csv_that_cannot_fit_is_refused(run, shrunk, table):
    table.write_csv("a.csv")
    with shrunk():
        assert "Save it as Parquet" in run("score model.json a.csv").err


@pytest.mark.parametrize(
    ("column", "value", "place"),
    [
        ("n", -1, "row 591, column 'n'"),
        ("n", 2, "row 591: the data is impossible"),
        ("t", 589, "row 591, column 't'"),
        ("id", None, "row 591, column 'id'"),
    ],
)
def test_a_late_fault_is_placed_and_leaves_the_output_alone(both, save, column, value, place):
    save(sj.Categorical([[0.5, 0.5, 0], [0.1, 0.9, 0]], columns="n"))
    frame = pl.DataFrame({"id": np.arange(ROWS) // 200, "t": range(ROWS), "n": [1] * ROWS})
    frame.with_columns(frame[column].scatter(590, value)).write_parquet("a.parquet")
    Path("out.csv").write_text("earlier")
    expected, found = both("decode model.json a.parquet --by id --time t -o out.csv")
    assert found == expected
    assert place in found.err
    assert Path("out.csv").read_text() == "earlier"
    assert not list(Path().glob(".*"))


@pytest.mark.parametrize("label", ["Total", None])
def test_a_row_of_totals(both, save, label):
    save(LEVELS)
    days = [f"day {day}" for day in range(ROWS)]
    pl.DataFrame({"day": [*days, label], "x": [1] * ROWS + [ROWS]}).write_parquet("a.parquet")
    expected, found = both("score model.json a.parquet")
    assert found == expected
    assert "row 601 looks like a row of totals" in found.err


def test_checkpoint(run, table, monkeypatch):
    line = "fit a.parquet -c x -k 2 --restarts 2 --json --checkpoint work"
    first, size = run(line), Path("work").stat().st_size
    assert first.document["converged"]
    assert run(line) == first
    assert Path("work").stat().st_size == size
    assert "another model, data" in run(f"{line} -f student-t").err
    assert run(f"{line} -o work").status == 2
    assert "Cannot keep a checkpoint" in run(line.replace("work", "a.parquet")).err
    assert_frame_equal(pl.read_parquet("a.parquet"), table)


@pytest.fixture(scope="module")
def client():
    with (
        LocalCluster(1, threads_per_worker=2, host="127.0.0.1", dashboard_address=None) as local,
        Client(local, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def scheduler(client):
    return f"--scheduler {client.scheduler.address}"


def test_parquet_on_a_cluster(both, table, client, scheduler):
    def tasks_done():
        return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())

    before, data = tasks_done(), "a.parquet --by site --time when"
    for verb in ("decode --segments", "smooth", "score --per row", "score --per sequence"):
        same_tables(*both(f"{verb} model.json {data}", scheduler, numbers=600))
    same_fits(*both(f"fit {data} --model model.json --json", scheduler, numbers=600))
    assert tasks_done() > before + 20


def test_fasta_on_a_cluster(both, genome, scheduler):
    expected, found = both("decode model.json a.fa --segments", scheduler, numbers=1500)
    assert found == expected
    Path("a.fa").write_text(f">a\n{'ACGT' * 300}!\n")
    expected, found = both("score model.json a.fa", scheduler, numbers=1500)
    assert found == expected
    assert "position 1201 of 'a'" in found.err


def test_csv_stays_off_the_cluster(run, save, scheduler):
    save(LEVELS)
    result = run(f"decode model.json data.csv {scheduler}", "x\n0\n3\n")
    assert result.out == "x,state\n0,0\n3,1\n"
    assert "not on the cluster" in result.err


def test_no_scheduler_or_no_dask(run, table, monkeypatch):
    monkeypatch.setattr(cluster, "SECONDS_TO_CONNECT", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        line = f"score model.json a.parquet --scheduler tcp://127.0.0.1:{deaf.getsockname()[1]}"
        assert run(line).err.startswith("Error: Cannot reach a Dask scheduler")
        assert "missing port" in run(line.rpartition(":")[0]).err
        monkeypatch.setitem(sys.modules, "distributed", None)
        assert 'pip install "dask[dataframe,distributed]"' in run(line).err
