"""The default fit from scratch: what it costs, and how often it finds the best known model."""

import statistics
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks import problems, selection
from benchmarks.problems import Problem
from benchmarks.tables import print_table, progress
from benchmarks.timing import time_once, wait_for_idle_threads

CLOSE = 0.01  # in log-likelihood
FIGURES = ("cost", "reliability")


def add_options(parser: ArgumentParser) -> None:
    selection.add_options(parser, verbs=())
    parser.add_argument("--data", type=Path, help="a folder with references.json and its files")
    parser.add_argument("--figures", nargs="+", choices=FIGURES, default=FIGURES)
    parser.add_argument("--seeds", type=int, default=30, help="for reliability (default: 30)")
    parser.add_argument("--runs", type=int, default=3, help="seeds timed for cost (default: 3)")


def run(options: Namespace) -> list[dict]:
    files = problems.from_files(options.data) if options.data else []
    small, large = problems.small_simulations(options.scale), problems.million_rows(options.scale)
    wanted = {each.name for each in selection.chosen([*files, *small, large], options.workloads)}

    costs, counts = [], []
    if "cost" in options.figures:
        timed = [each for each in [*files, large] if each.name in wanted and each.suits_hmmlearn]
        costs = [cost(problem, options.runs) for problem in timed]
        print_table("Mean seconds for a default fit, and for one hmmlearn run", costs)
    if "reliability" in options.figures:
        counts = [reliability(each, options.seeds) for each in files + small if each.name in wanted]
        print_table(f"Seeds out of {options.seeds} that reach the best known fit", counts)
    return costs + counts


def cost(problem: Problem, runs: int) -> dict:
    progress(f"{problem.name}, cost")
    problem.fit(seed=0)  # compiles
    ours, our_best = mean_time_and_best(problem.fit, runs)
    theirs, their_best = mean_time_and_best(problem.fit_hmmlearn, runs)
    return {
        "problem": problem.name,
        "sojourn": ours,
        "hmmlearn": theirs,
        "cost in hmmlearn runs": ours / theirs,
        "log-likelihood gained": round(our_best - their_best, 2),
    }


def mean_time_and_best(fit: Callable[[int], float], runs: int) -> tuple[float, float]:
    """The mean, because the number of steps depends on the seed."""
    wait_for_idle_threads()
    seconds, scores = zip(*(time_once(partial(fit, seed)) for seed in range(runs)), strict=True)
    return statistics.mean(seconds), float(max(scores))


def reliability(problem: Problem, seeds: int) -> dict:
    progress(f"{problem.name}, reliability")
    gains = np.array([problem.fit(seed) for seed in range(seeds)]) - problem.best()
    progress(f"{np.sum(gains >= -CLOSE)} of {seeds} reached it")
    return {
        "problem": problem.name,
        "reached": int(np.sum(gains >= -CLOSE)),
        # Beating a reference is either a better optimum or a collapsed state: worth a look.
        "of which higher": int(np.sum(gains > CLOSE)),
        "worst shortfall": round(max(0.0, -float(gains.min())), 3),
    }
