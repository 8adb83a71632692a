"""The engine where people run it: among threads and processes, and with any cache."""

import multiprocessing
import os
import shutil
import subprocess
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import joblib
import numpy as np
import pytest

import sojourn as sj
from sojourn.engine import pieces, schedule
from sojourn.engine.threads import in_parallel, merged_in_order
from tests.engine.problems import one_step, random_problem


def everything(model, data):
    """The exact bits of each verb's result."""
    path, learnt = model.viterbi(data), one_step(model, data).model
    results = [model.log_likelihood(data, per) for per in (None, "sequence", "step")]
    results += [model.filter(data), model.smooth(data), path.states, path.log_probability]
    results += [learnt.initial, learnt.transitions, learnt.emissions.mean, learnt.emissions.sd]
    return b"".join(np.asarray(result).tobytes() for result in results)


@pytest.fixture(autouse=True)
def several_threads():
    sj.set_threads(3)
    yield
    sj.set_threads(None)


@pytest.fixture(scope="module")
def work():
    problem = random_problem("dense", "gaussian", 4, [60_000])
    return problem.model, problem.data


@pytest.mark.parametrize(
    ("chain", "family", "states", "lengths"),
    [
        ("dense", "gaussian", 5, [100_000]),
        ("dense", "gaussian", 5, list(range(1, 400))),
        ("sticky", "gaussian", 2, [100_000]),
        ("left to right", "outliers", 20, [20_000, 1, 300, 9000]),
    ],
)
def test_results_do_not_depend_on_the_number_of_threads(chain, family, states, lengths):
    problem, results = random_problem(chain, family, states, lengths), set()
    for count in (1, 2, 3, 7):
        sj.set_threads(count)
        results.add(everything(problem.model, problem.data))
    assert len(results) == 1


def test_several_threads_call_at_once(work):
    with ThreadPoolExecutor(4) as pool:
        results = set(pool.map(lambda _: everything(*work), range(8)))
    assert len(results | {everything(*work)}) == 1


@pytest.mark.parametrize("error", [ValueError, KeyboardInterrupt])
def test_the_pool_raises_the_first_error_and_stays_usable(error):
    """The barrier opens only if three threads have an item each."""
    meeting = threading.Barrier(3, timeout=60)

    def meet(item):
        meeting.wait()
        if item < 0:
            raise error(item)
        return item

    for items in ([0, -1, -2], [-1, 0, 0], [0, 0, -1]):
        with pytest.raises(error, match="-1"):
            in_parallel(meet, items)
        assert in_parallel(meet, range(6)) == list(range(6))


def test_results_are_merged_in_order_whenever_they_come():
    overtaken = threading.Event()

    def listed(item):
        if item == 5:
            overtaken.set()
        assert item or overtaken.wait(60)
        return [item]

    assert merged_in_order(list.__add__, listed, range(9)) == list(range(9))


def test_the_tallies_of_many_sequences_are_not_all_held(monkeypatch):
    held, counts, run = [], [], schedule.run

    def watched(*arguments):
        scores, tally = run(*arguments)
        held.append(weakref.ref(tally.emissions))
        counts.append(sum(each() is not None for each in held))
        return scores, tally

    sj.set_threads(1)
    monkeypatch.setattr(pieces, "_STEPS", 100)
    monkeypatch.setattr(schedule, "run", watched)
    problem = random_problem("dense", "gaussian", 4, [10] * 2000)
    problem.model.transition_counts(problem.data)
    assert len(counts) > 5 and max(counts) <= 2


def test_a_task_may_use_the_pool_itself():
    found = in_parallel(lambda size: sum(in_parallel(abs, range(size))), range(20))
    assert found == [sum(range(size)) for size in range(20)]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="This system cannot fork.")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_after_a_fork(work):
    before = everything(*work)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        in_child = pool.apply_async(everything, work).get(timeout=300)
    assert len({before, in_child, everything(*work)}) == 1


def test_under_joblib(work):
    model, data = work
    # With no lower limit on size, arrays reach the workers as read-only memory maps.
    parallel = joblib.Parallel(2, max_nbytes=0)
    scores = parallel(joblib.delayed(model.log_likelihood)(data.data) for _ in range(2))
    assert scores == [model.log_likelihood(data)] * 2


SCRIPT = """
import sojourn as sj
from numba.core import event

model = sj.HMM(initial=[0.6, 0.4], transitions=[[0.7, 0.3], [0.2, 0.8]],
               emissions=sj.Categorical([[0.5, 0.4, 0.1], [0.1, 0.3, 0.6]]))
with event.install_recorder("numba:compile") as compilations:
    print(model.log_likelihood([2]), len(compilations.buffer), sj.__file__)
"""


class Install:
    """A copy of the package, with its own cache, for new processes to use."""

    def __init__(self, folder):
        self.folder, self.package, self.cache = folder, folder / "sojourn", folder / "cache"
        ignore = shutil.ignore_patterns("__pycache__")
        shutil.copytree(Path(sj.__file__).parent, self.package, ignore=ignore)

    def start(self, **variables):
        own = {"PYTHONPATH": str(self.folder), "NUMBA_CACHE_DIR": str(self.cache)}
        command, environment = [sys.executable, "-c", SCRIPT], os.environ | own | variables
        return subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True)

    def compiled(self, process):
        """Check a process's answer, and say whether it had to compile."""
        score, compilations, source = process.communicate(timeout=600)[0].split(maxsplit=2)
        assert Path(source.strip()).is_relative_to(self.package)
        assert float(score) == pytest.approx(np.log(0.3), rel=1e-14)
        return int(compilations) > 0


def test_the_cache_is_filled_by_several_at_once_then_hit_and_never_stale(tmp_path):
    install = Install(tmp_path)
    racing = [install.start(), install.start()]
    assert True in [install.compiled(process) for process in racing]
    assert list(install.cache.rglob("*.nbc"))
    assert not list(install.package.rglob("*.nbc"))
    assert not install.compiled(install.start())

    # Numba would not notice: the file holds only what the cached functions call.
    with (install.package / "engine" / "simd" / "elementary.py").open("a") as source:
        source.write("# Changed.\n")
    assert install.compiled(install.start())


def test_a_read_only_install_with_nowhere_to_cache(tmp_path):
    """Files stand where the folders would be, since permissions do not bind every user."""
    install = Install(tmp_path)
    install.cache.touch()
    for source in list(install.package.rglob("__init__.py")):
        source.with_name("__pycache__").touch()
    nowhere = str(install.cache)
    assert install.compiled(install.start(HOME=nowhere, XDG_CACHE_HOME=nowhere))


def test_on_a_generic_processor():
    script = (
        "from tests.engine.problems import check, random_problem\n"
        "check(random_problem('dense', 'gaussian', 5, [3000, 1, 20]))\n"
        "check(random_problem('left to right', 'outliers', 3, [500]))"
    )
    environment = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}
    command, root = [sys.executable, "-c", script], Path(__file__).parents[2]
    result = subprocess.run(command, env=environment, cwd=root, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
