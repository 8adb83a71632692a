"""Results in files, memory that does not grow, and the refusal of results that cannot fit."""

import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest

import sojourn as sj
from sojourn import memory
from tests.large.same import ONE_WAY, STICKY, close, signal

NAMED = STICKY.rename(["low", "middle", "high"])


def content(path):
    return np.load(path) if path.suffix == ".npy" else pl.read_parquet(path).to_numpy().squeeze()


@pytest.mark.parametrize("ending", ["npy", "parquet"])
@pytest.mark.parametrize("source", ["mapped", "array", "list", "shuffled"])
def test_every_verb_writes_what_it_would_return(ending, source, window, mapped, tmp_path):
    window(700)
    x, out = signal(1500), tmp_path / f"out.{ending}"
    data = whole = sj.Sequences(x, [1000, 500])
    if source == "shuffled":
        rows = pd.DataFrame({"y": x, "t": range(1500), "id": np.arange(1500) % 2})
        data = whole = sj.Sequences(rows.sample(frac=1, random_state=0), by="id", time="t")
    elif source != "array":
        data = [x[:1000], x[1000:]] if source == "list" else sj.Sequences(mapped(x), [1000, 500])
    for verb in (NAMED.filter, NAMED.smooth):
        result = verb(data, out=out)
        close(content(out), verb(whole))
        close(result if ending == "npy" else result.collect(), verb(whole))
    for per in ("step", "sequence"):
        NAMED.log_likelihood(data, per, out=out)
        close(content(out), NAMED.log_likelihood(whole, per))
    for model in (STICKY, NAMED):
        found, expected = model.viterbi(data, out=str(out)), model.viterbi(whole)
        assert content(out).tolist() == expected.states.tolist()
        close(found.log_probability, expected.log_probability)
        assert (found.numbers == expected.numbers).all()
        assert (found.starts() == expected.starts()).all()


@pytest.mark.parametrize("ending", ["npy", "parquet"])
def test_a_failure_leaves_the_old_file(ending, window, mapped, tmp_path):
    window(500)
    x, out = signal(2000), tmp_path / "results" / f"out.{ending}"
    x[1900] = np.inf
    out.parent.mkdir()
    out.write_text("old")
    with pytest.raises(sj.SojournError, match="row 1900 "):
        STICKY.smooth(mapped(x), out=out)
    assert list(out.parent.iterdir()) == [out] and out.read_text() == "old"


@pytest.mark.parametrize(
    "source", ["file", "list", "folder", "link", "pattern", "mapped", "labels"]
)
def test_results_never_take_the_place_of_the_data(source, tmp_path):
    x, table, array = signal(50), tmp_path / "a.parquet", tmp_path / "a.npy"
    pl.DataFrame({"y": x}).write_parquet(table)
    np.save(array, np.zeros(50, int))
    (links := tmp_path / "links").mkdir()
    (links / "b.parquet").symlink_to(table)
    data, out = {
        "link": (links, table),
        "file": (table, table),
        "list": (sj.Sequences([str(table)], [20, 30]), table),
        "folder": (tmp_path, tmp_path / "b.parquet"),
        "pattern": (str(tmp_path / "*.parquet"), tmp_path / "b.parquet"),
        "mapped": (np.load(array, mmap_mode="r")[10:], array),
        "labels": (sj.Sequences(x, labels=np.load(array, mmap_mode="r")), array),
    }[source]
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.*")}
    with pytest.raises(sj.SojournError, match="overwrite the data"):
        STICKY.viterbi(data, out=out)
    assert {path: path.read_bytes() for path in tmp_path.rglob("*.*")} == before
    close(STICKY.filter(data, out=tmp_path / "b.npy"), STICKY.filter(data))


def test_a_bare_word_is_a_folder_only_if_that_holds_parquet_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = sj.HMM(initial=[1], transitions=[[1]], emissions=sj.Categorical([[0.25] * 4], "adt-"))
    (tmp_path / "data").mkdir()
    close(model.log_likelihood("data"), 4 * np.log(0.25))
    pl.DataFrame({"letter": ["a", "d"]}).write_parquet("data/0.parquet")
    close(model.log_likelihood("data"), 2 * np.log(0.25))


def test_a_path_is_not_decoded_again_from_data_that_has_changed(tmp_path):
    x = signal(50)
    path = STICKY.viterbi(x, out=tmp_path / "out.npy")
    x[:] = 0.0
    for asked in (path.segments, path.starts, lambda: path.numbers):
        with pytest.raises(sj.SojournError, match="has changed"):
            asked()


def test_a_bad_place_to_write(tmp_path):
    with pytest.raises(sj.SojournError, match=r"\.npy or \.parquet"):
        STICKY.filter([0.0], out=tmp_path / "out.csv")
    with pytest.raises(sj.SojournError, match="Cannot write"):
        STICKY.filter([0.0], out=tmp_path / "absent" / "out.npy")
    with pytest.raises(sj.SojournError, match='per="step"'):
        STICKY.log_likelihood([0.0], out=tmp_path / "out.npy")


@pytest.mark.parametrize(("model", "length"), [(STICKY, None), (STICKY, 2), (ONE_WAY, None)])
def test_memory_does_not_grow(model, length, window, mapped, tmp_path, monkeypatch):
    monkeypatch.setenv("SOJOURN_THREADS", "1")
    window(20_000)
    block, out = signal(40_000, model), tmp_path / "out.npy"

    def peak(copies):
        x = mapped(np.tile(block, copies))
        data = sj.Sequences(x, length and np.broadcast_to(length, len(x) // length))
        tracemalloc.start()
        sj.fit(model, data, "em", max_iter=1)
        model.viterbi(data, out=out)
        found = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return found

    peak(5)  # This loads the kernels, and sizes the workspace that the thread keeps.
    assert peak(5) < peak(1) + 160_000  # A byte for each further row.


def test_a_result_that_cannot_fit_is_refused_at_once(monkeypatch):
    assert 1e7 < memory.available() < 1e15
    monkeypatch.setattr(memory, "available", lambda: 4e9)
    endless = sj.Blocks([lambda: np.broadcast_to(0.0, 10**9)] * 2, [10**9] * 2)
    for data in (endless, np.broadcast_to(0.0, 2 * 10**9)):
        for verb, size in [("filter", "48"), ("smooth", "48"), ("viterbi", "16")]:
            with pytest.raises(sj.SojournError, match=rf"{size}\.0 GB.* 4\.0 GB.*{verb}.*out="):
                getattr(STICKY, verb)(data)
        with pytest.raises(sj.SojournError, match=r"16\.0 GB.*out="):
            STICKY.log_likelihood(data, "step")
    for verb in (STICKY.explain, STICKY.most_probable_states):
        with pytest.raises(sj.SojournError, match=r"GB.*out="):
            verb(np.broadcast_to(0.0, 10**9))
    with pytest.raises(sj.SojournError, match=r"16\.0 GB"):
        STICKY.sample(10**9)
    with pytest.raises(sj.SojournError, match=r"8\.0 GB"):
        STICKY.sample_paths(np.zeros(10**4), 10**5)


def test_the_name_of_another_kind_of_file_is_not_taken_for_letters(tmp_path):
    (tmp_path / "calls.csv").write_text("calls\n1\n2\n")
    for name in (tmp_path / "calls.csv", str(tmp_path / "calls.csv"), "absent.csv"):
        with pytest.raises(sj.SojournError, match="into a frame first"):
            sj.fit(sj.HMM(states=1, emissions=sj.Categorical()), name)
