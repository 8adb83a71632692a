"""A fresh process that imports a library, fits 500 rows and decodes them."""

import os
import subprocess
import sys
from argparse import Namespace
from compileall import compile_dir
from tempfile import TemporaryDirectory

import sojourn
from benchmarks.tables import print_table, progress
from benchmarks.timing import time_once

REPEATS = 5
DATA = """
import numpy as np
rng = np.random.default_rng(0)
rows = rng.normal(size=500) + 3 * (np.arange(500) // 25 % 2)
"""
SOJOURN = """
import sojourn as sj
sj.fit(sj.HMM(states=2, emissions=sj.Gaussian()), rows).model.viterbi(rows)
"""
HMMLEARN = """
from hmmlearn.hmm import GaussianHMM
GaussianHMM(2, random_state=0).fit(rows[:, None]).predict(rows[:, None])
"""


def seconds(script: str, cache: str, repeats: int = REPEATS) -> float:
    def launch():
        environment = os.environ | {"NUMBA_CACHE_DIR": cache}
        subprocess.run([sys.executable, "-c", DATA + script], env=environment, check=True)

    return min(time_once(launch)[0] for _ in range(repeats))


def run(options: Namespace) -> list[dict]:
    progress("starting processes")
    # Installing a package leaves its bytecode, as hmmlearn has. A checkout may have none.
    compile_dir(sojourn.__path__[0], quiet=1)
    with TemporaryDirectory() as cache:
        times = {
            "hmmlearn": seconds(HMMLEARN, cache),
            "sojourn, empty cache": seconds(SOJOURN, cache, repeats=1),
            "sojourn, cached kernels": seconds(SOJOURN, cache),
        }
    rows = [
        {"process": name, "seconds": time, "multiple of hmmlearn": time / times["hmmlearn"]}
        for name, time in times.items()
    ]
    print_table("Import, fit 500 rows and decode", rows)
    return rows
