"""sojourn beside its peers, cell by cell, with every answer checked.

A cell is one verb on one workload, kept as a dict: `workload`, `verb`, `nanoseconds` (per row,
by library), `expected` (the digest of hmmlearn's answer) and `wrong` (a message per mismatch).
"""

import math
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path

from benchmarks import answers, libraries, results, selection
from benchmarks.libraries import PEERS, Library
from benchmarks.tables import print_ratios, print_table, progress
from benchmarks.workloads import Recipe, Workload


def add_options(parser: ArgumentParser) -> None:
    selection.add_options(parser)
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=PEERS, help="default: all")
    parser.add_argument("--peers-only", action="store_true", help="leave sojourn out")
    parser.add_argument(
        "--peers-from",
        type=Path,
        metavar="JSON",
        help="reuse the peers' timings and answers from a saved run",
    )


def run(recipes: list[Recipe], options: Namespace) -> list[dict]:
    """Measure the chosen cells, and print the timings and the ratios."""
    saved = _saved_cells(options)
    cells = []
    for recipe in selection.chosen(recipes, options.workloads):
        cells += _measure(recipe.simulate(options.scale), saved, options)
    rows = [
        {"workload": cell["workload"], "verb": cell["verb"], **cell["nanoseconds"]}
        for cell in cells
    ]
    print_table("Nanoseconds per row", rows)
    print_ratios("Speed, as a multiple of the fastest peer's", speedups(cells))
    if unchecked := [f"{c['workload']}, {c['verb']}" for c in cells if c["expected"] is None]:
        print(f"\nNot checked, as hmmlearn has no answer: {'; '.join(unchecked)}.")
    return cells


def peer_timings(cell: dict) -> dict[str, float]:
    return {name: time for name, time in cell["nanoseconds"].items() if name in PEERS}


def speedups(cells: list[dict]) -> dict[tuple[str, str], float]:
    """The fastest peer's time over sojourn's, for each cell that has both."""
    return {
        (cell["workload"], cell["verb"]): min(peers.values()) / cell["nanoseconds"]["sojourn"]
        for cell in cells
        if (peers := peer_timings(cell)) and "sojourn" in cell["nanoseconds"]
    }


def _saved_cells(options: Namespace) -> dict[tuple[str, str], dict]:
    if not options.peers_from:
        return {}
    saved, settings = results.load(options.peers_from), results.settings(options)
    if saved["settings"] != settings:
        raise SystemExit(f"{options.peers_from} was run with {saved['settings']}, not {settings}")
    return {(cell["workload"], cell["verb"]): cell for cell in saved["records"]}


def _measure(workload: Workload, saved: dict, options: Namespace) -> Iterator[dict]:
    library = cache(partial(libraries.load, workload=workload))
    ours = [] if options.peers_only else ["sojourn"]
    for verb in options.verbs:
        progress(f"{workload.name}, {verb}")
        earlier = saved.get((workload.name, verb))
        names = ours if earlier else [*ours, *options.peers]
        nanoseconds, found = {}, {}
        for name in names:
            if library(name).enters(verb):
                nanoseconds[name], found[name] = library(name).measure(verb)

        if earlier:
            reused = peer_timings(earlier)
            nanoseconds |= {name: reused[name] for name in options.peers if name in reused}
            expected = earlier["expected"]
        elif "hmmlearn" in found:
            expected = found["hmmlearn"]
        else:
            expected = library("hmmlearn").expected(verb)
        if expected is not None and math.isnan(expected):  # too few rows: a state has collapsed
            expected = None

        yield {
            "workload": workload.name,
            "verb": verb,
            "nanoseconds": nanoseconds,
            "expected": expected,
            "wrong": [
                f"{name} on {workload.name}, {verb}: {answer!r}, where hmmlearn has {expected!r}"
                for name, answer in found.items()
                if expected is not None
                and not answers.agree(answer, expected, _exact(library, name, verb))
            ],
        }


def _exact(library: Callable[[str], Library], name: str, verb: str) -> bool:
    return verb != "em" or (library(name).textbook_em and library("hmmlearn").textbook_em)
