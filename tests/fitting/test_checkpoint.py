"""A fit that is killed resumes from its checkpoint."""

import sqlite3
import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest

import sojourn as sj
from sojourn import engine
from tests.models import hmm

X = hmm(sj.Gaussian([0, 2], [1, 1])).sample(400, seed=0).observations
BLANK = sj.HMM(states=2, emissions=sj.Gaussian())
GIVEN = hmm(sj.Gaussian([0.5, 1], [1, 1]))


class Crash(Exception):
    pass


@pytest.fixture
def steps(monkeypatch):
    """Counts E-steps, and crashes at the one whose number is `fatal`."""

    class Steps:
        taken, fatal = 0, None

    def counted(step):
        def counted_step(*arguments):
            Steps.taken += 1
            if Steps.taken == Steps.fatal:
                raise Crash
            return step(*arguments)

        return counted_step

    for name in ("expect", "expect_stack"):
        monkeypatch.setattr(engine, name, counted(getattr(engine, name)))
    return Steps


def assert_same(found, expected):
    assert found.model == expected.model
    assert found.history.tolist() == expected.history.tolist()
    assert repr(found) == repr(expected)


@pytest.mark.parametrize("share", [0.3, 0.95])
@pytest.mark.parametrize("model", [BLANK, GIVEN], ids=["blank", "given"])
@pytest.mark.parametrize("method", ["auto", "em", "direct", "variational"])
def test_it_resumes_to_the_same_result_and_repeats_little(steps, tmp_path, model, method, share):
    expected = sj.fit(model, X, method)
    whole, steps.taken = steps.taken, 0
    steps.fatal = int(share * whole)
    with pytest.raises(Crash):
        sj.fit(model, X, method, checkpoint=tmp_path / "fit")
    assert_same(sj.fit(model, X, method, checkpoint=tmp_path / "fit"), expected)
    assert steps.taken <= whole + (12 if model is BLANK else 4)


def test_it_resumes_after_its_process_is_killed(steps, tmp_path):
    np.save(tmp_path / "x.npy", X)
    GIVEN.save(tmp_path / "start.json")
    script = """
import os, numpy as np, sojourn as sj
from sojourn.fitting import checkpoint, watch
checkpoint._SECONDS_BETWEEN_WRITES = 0
watch.Watch.__call__ = lambda _, runs: runs.steps == 30 and os._exit(9)
sj.fit(sj.load("start.json"), np.load("x.npy"), "em", max_iter=40, tol=0, checkpoint="fit")
"""
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == 9
    resumed = sj.fit(GIVEN, X, "em", max_iter=40, tol=0, checkpoint=tmp_path / "fit")
    assert steps.taken == 11
    assert_same(resumed, sj.fit(GIVEN, X, "em", max_iter=40, tol=0))


def test_viterbi_training_and_a_higher_limit_resume_too(tmp_path):
    sj.fit(BLANK, X, "viterbi", max_iter=2, checkpoint=tmp_path / "fit")
    assert_same(
        sj.fit(BLANK, X, "viterbi", checkpoint=tmp_path / "fit"), sj.fit(BLANK, X, "viterbi")
    )


@pytest.mark.parametrize(
    "change",
    [{"data": X[::-1]}, {"data": X[1:]}, {"model": BLANK}, {"method": "em"}, {"prior": 1}],
    ids=["order", "rows", "model", "method", "prior"],
)
def test_the_checkpoint_of_another_fit_is_refused(tmp_path, change):
    call = {"model": GIVEN, "data": X, "checkpoint": tmp_path / "fit"}
    sj.fit(**call)
    with pytest.raises(sj.SojournError, match="another model, data"):
        sj.fit(**call | change)


def test_the_checkpoint_of_another_seed_is_refused(tmp_path):
    sj.fit(BLANK, X, checkpoint=tmp_path / "fit")
    with pytest.raises(sj.SojournError, match="or seed"):
        sj.fit(BLANK, X, seed=1, checkpoint=tmp_path / "fit")


def test_a_file_that_is_no_checkpoint_is_refused_and_untouched(tmp_path):
    (tmp_path / "notes").write_text("Not a checkpoint.\n" * 20)
    with closing(sqlite3.connect(tmp_path / "sales")) as database:
        database.execute("CREATE TABLE sales (day)")
    for path in (tmp_path / "notes", tmp_path / "sales"):
        before = path.read_bytes()
        with pytest.raises(sj.SojournError, match="Cannot keep a checkpoint"):
            sj.fit(GIVEN, X, checkpoint=path)
        assert path.read_bytes() == before
    with pytest.raises(sj.SojournError, match="Cannot keep a checkpoint"):
        sj.fit(GIVEN, X, checkpoint=tmp_path / "absent" / "fit")
