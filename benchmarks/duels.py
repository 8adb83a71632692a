"""One call of sojourn against one of a stated baseline."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from benchmarks.tables import print_table, progress
from benchmarks.timing import best_time


@dataclass(frozen=True)
class Duel:
    """Each call returns numbers that must agree to `tolerance`: wider where they are random."""

    name: str
    baseline: str
    ours: Callable[[], object]
    theirs: Callable[[], object]
    tolerance: float = 1e-9
    digest: Callable[[object], object] = np.asarray


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("--only", default="", help="run the rows whose name has this text")


def run(duels: Iterable[Duel], options: Namespace) -> list[dict]:
    records = [_fought(duel) for duel in duels if options.only in duel.name]
    rows = [{key: value for key, value in each.items() if key != "wrong"} for each in records]
    print_table("Milliseconds for a call", rows)
    return records


def _fought(duel: Duel) -> dict:
    progress(duel.name)
    (ours, found), (theirs, expected) = best_time(duel.ours), best_time(duel.theirs)
    found, expected = duel.digest(found), duel.digest(expected)
    agreed = np.allclose(found, expected, rtol=duel.tolerance, atol=duel.tolerance)
    return {
        "task": duel.name,
        "baseline": duel.baseline,
        "sojourn": 1e3 * ours,
        "the baseline": 1e3 * theirs,
        "times as fast": theirs / ours,
        "wrong": [] if agreed else [f"{duel.name}: {found!r}, but {duel.baseline}: {expected!r}"],
    }
