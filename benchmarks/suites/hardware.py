"""How near the engine comes to the machine's limits: its arithmetic, and its second core."""

from argparse import Namespace
from functools import partial

import numpy as np

import sojourn as sj
from benchmarks import emissions, grids, machine, selection
from benchmarks.libraries.sojourn import Sojourn
from benchmarks.tables import print_ratios, print_table, progress
from benchmarks.timing import best_time, in_turns
from benchmarks.workloads import Recipe

add_options = selection.add_options

MATRIX_SIZE = 2048
MANY_STATES = [
    Recipe(f"{states} states", states, emissions.gaussian, [rows])
    for states, rows in [(64, 400_000), (100, 200_000), (128, 200_000), (256, 100_000)]
]


def run(options: Namespace) -> list[dict]:
    return forward_against_dgemm(options) + two_threads_against_one(options)


def dgemm_gigaflops() -> float:
    left, right, product = np.random.default_rng(0).random((3, MATRIX_SIZE, MATRIX_SIZE))
    seconds, _ = best_time(lambda: np.matmul(left, right, out=product))
    return 2 * MATRIX_SIZE**3 / seconds / 1e9


def forward_against_dgemm(options: Namespace) -> list[dict]:
    limit, rows = dgemm_gigaflops(), []
    for recipe in MANY_STATES:
        progress(recipe.name)
        nanoseconds, _ = Sojourn(recipe.simulate(options.scale)).measure("score")
        rate = 2 * recipe.states**2 / nanoseconds
        rows.append(
            {"states": recipe.states, "GFLOP/s": rate, "dgemm": limit, "share": rate / limit}
        )
    print_table("The forward pass, at 2K² operations a row, against NumPy's dgemm", rows)
    return rows


def two_threads_against_one(options: Namespace) -> list[dict]:
    if machine.threads() < 2:
        return []
    gains = {}
    for recipe in selection.chosen(grids.MAIN, options.workloads):
        progress(f"{recipe.name}, on one thread and on two")
        library = Sojourn(recipe.simulate(options.scale))
        for verb in options.verbs:
            one, two = in_turns(*(partial(time_on, library, verb, threads) for threads in (1, 2)))
            gains[recipe.name, verb] = one[0] / two[0]
    print_ratios("Speed on two threads, as a multiple of that on one", gains)
    return [{"workload": name, "verb": verb, "gain": gain} for (name, verb), gain in gains.items()]


def time_on(library: Sojourn, verb: str, threads: int) -> tuple[float, float]:
    sj.set_threads(threads)
    return library.measure(verb)
