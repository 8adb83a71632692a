"""A real cluster of two worker processes on loopback, and Dask's local scheduler."""

import os
import signal as signals
import threading
from itertools import pairwise

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster

import sojourn as sj
from sojourn.distributed.workers import DaskWorkers
from sojourn.fitting.watch import Watch
from tests.large.same import ONE_WAY, STICKY, close, same_answers, same_fits, same_steps, signal
from tests.transitions import kinds

CHUNKS = (0, 900, 1, 0, 0, 1300, 799, 0)


@pytest.fixture(scope="module")
def cluster():
    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def client(cluster):
    with cluster.as_current():
        yield cluster


def partitioned(frame, sizes):
    cuts = np.cumsum([0, *sizes])
    parts = [dask.delayed(frame.iloc[a:b]) for a, b in pairwise(cuts)]
    return dd.from_delayed(parts, frame.iloc[:0])


def test_one_sequence_over_all_partitions(client):
    x = signal(3000)
    spread = da.from_array(x, (CHUNKS,))
    same_answers(STICKY, spread, x)
    same_steps(STICKY, spread, x)


def test_a_chain_that_never_forgets(client):
    x = signal(3000, ONE_WAY)
    smoothed = ONE_WAY.smooth(da.from_array(x, (CHUNKS,)))
    assert isinstance(smoothed, da.Array)
    close(smoothed, ONE_WAY.smooth(x))


def test_a_frame_whose_sequences_straddle_partitions(client, tmp_path):
    model, rows = kinds.model("logit").rename(["a", "b", "c"]), kinds.frame([5, 895, 1500, 600])
    rows = rows.assign(id=np.array(["k", "b", "z", "a"])[rows.id]).set_index(rows.index * 2)
    spread, whole = kinds.sequences(partitioned(rows, CHUNKS)), kinds.sequences(rows)
    found, path = model.smooth(spread), model.viterbi(spread)
    assert isinstance(found, dd.DataFrame) and found.npartitions == len(CHUNKS)
    pd.testing.assert_frame_equal(found.compute(), model.smooth(whole), rtol=0, atol=1e-10)
    assert path.states.compute().to_dict() == model.viterbi(whole).states.to_dict()
    close(model.filter(spread, out=tmp_path / "out.npy"), model.filter(whole))
    same_steps(model, spread, whole)


def test_a_fit_from_scratch(client):
    rows = pd.DataFrame({"y": signal(3000), "word": ["a", "b"] * 1499 + ["a", "rare"]})
    model = sj.HMM(states=2, emissions={"y": sj.Gaussian(), "word": sj.Categorical()})
    fits = [sj.fit(model, data, "em", 2, 3, 0) for data in (partitioned(rows, CHUNKS), rows)]
    same_fits(*fits)


def test_faults_are_refused_at_once(client):
    rows = kinds.frame([1000, 1000, 1000])
    with pytest.raises(sj.SojournError, match="Row 2000 of the data is out of order"):
        kinds.model("matrix").smooth(
            kinds.sequences(partitioned(rows.replace({"id": {2: 0}}), CHUNKS))
        )
    x = signal(3000)
    x[2500] = np.inf
    with pytest.raises(sj.SojournError, match="row 2500 "):
        STICKY.smooth(da.from_array(x, (CHUNKS,)))
    with pytest.raises(sj.SojournError, match="needs all the data in memory"):
        STICKY.explain(da.from_array(x))


def test_workers_start_no_threads_of_their_own(client):
    assert DaskWorkers().client is client
    STICKY.log_likelihood(da.zeros(2_000_000, chunks=500_000))
    names = client.run(lambda: [thread.name for thread in threading.enumerate()])
    assert len(names) == 2
    assert not [name for each in names.values() for name in each if name.startswith("sojourn")]


def test_a_worker_is_killed_in_the_middle_of_a_fit(client, monkeypatch):
    x, watch, killed = signal(3000), Watch.__call__, []
    expected = sj.fit(STICKY, x, "em", max_iter=5, tol=0)

    def killing(self, runs):
        if runs.steps == 2:
            held = client.has_what()
            busiest = max(held, key=lambda worker: len(held[worker]))
            killed.append(client.run(os.getpid)[busiest])
            os.kill(killed[0], signals.SIGKILL)
        watch(self, runs)

    monkeypatch.setattr(Watch, "__call__", killing)
    same_fits(sj.fit(STICKY, da.from_array(x, 500), "em", max_iter=5, tol=0), expected)
    assert len(killed) == 1
    client.wait_for_workers(2, timeout=60)


def test_with_no_client():
    assert DaskWorkers().client is None
    x = signal(3000)
    labels = np.where(np.arange(3000) % 500, np.nan, 1)
    spread = sj.Sequences(
        da.from_array(x, (CHUNKS,)), [901, 2099], labels=da.from_array(labels, 700)
    )
    same_answers(STICKY, spread, whole := sj.Sequences(x, [901, 2099], labels=labels))
    same_steps(STICKY, spread, whole)
    cube = x.reshape(30, 100, 1)
    close(STICKY.smooth(da.from_array(cube, (7, 40, 1))), STICKY.smooth(cube))
    frame = dd.from_pandas(pd.DataFrame({"y": x}), 4)
    decoded = frame.assign(state=STICKY.viterbi(frame).states).compute()
    assert (decoded.state == STICKY.viterbi(x).states).all()
