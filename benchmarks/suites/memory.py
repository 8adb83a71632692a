"""Peak memory of each verb, on an input and on one four times as long.

The unit is one float64 array of rows × states, the output of `filter` and `smooth`. Growth is
the extra memory for the extra rows, so it leaves out buffers of a fixed size.
"""

import tracemalloc
from argparse import ArgumentParser, Namespace
from collections.abc import Callable

from benchmarks import grids, selection
from benchmarks.libraries.sojourn import Sojourn
from benchmarks.tables import print_table, progress
from sojourn.engine import launch

VERBS = ("score", "filter", "smooth", "viterbi", "em")
NAMES = ("signal", "counts", "64 states", "slow mixing", "left to right")
LONGER = 4


def add_options(parser: ArgumentParser) -> None:
    selection.add_options(parser, VERBS)


def peak_bytes(call: Callable[[], object]) -> int:
    """The most that the call holds at once. NumPy and Numba both report to tracemalloc."""
    tracemalloc.start()
    call()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak


def run(options: Namespace) -> list[dict]:
    launch._KEPT_WORKSPACE = 0  # A buffer that was kept from an earlier call would not be counted.
    rows = []
    for recipe in selection.chosen([grids.BY_NAME[name] for name in NAMES], options.workloads):
        progress(recipe.name)
        short, long = (Sojourn(recipe.simulate(options.scale * size)) for size in (1, LONGER))
        short_unit, long_unit = (8 * recipe.states * len(each.rows) for each in (short, long))
        for verb in options.verbs:
            getattr(short, verb)()  # compiling allocates too
            short_peak, long_peak = (peak_bytes(getattr(each, verb)) for each in (short, long))
            rows.append(
                {
                    "workload": recipe.name,
                    "verb": verb,
                    "rows": len(long.rows),
                    "peak, MB": long_peak / 1e6,
                    "peak": round(long_peak / long_unit, 3),
                    "growth": round((long_peak - short_peak) / (long_unit - short_unit), 3),
                }
            )
    print_table("Memory beyond the input; peak and growth in arrays of rows × states", rows)
    return rows
