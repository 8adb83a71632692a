"""A bar chart of a saved grid, for the docs."""

import statistics
from argparse import ArgumentParser, Namespace
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from benchmarks import comparison, results

LABELS = {"score": "Score", "viterbi": "Viterbi", "smooth": "Smooth", "em": "EM step"}
COLOURS = {"score": "#0072b2", "viterbi": "#e69f00", "smooth": "#009e73", "em": "#cc79a7"}
BAR_WIDTH = 0.21


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("results", type=Path, help="a grid written with --save")
    parser.add_argument("image", type=Path, help="the file to draw, ending in .png or .svg")


def run(options: Namespace) -> list[dict]:
    saved = results.load(options.results)
    speedups = comparison.speedups(saved["records"])
    if not speedups:
        raise SystemExit(f"{options.results} has no cell with both sojourn and a peer")
    draw(speedups, saved["settings"]["threads"]).savefig(options.image, dpi=150)
    return []


def draw(speedups: dict[tuple[str, str], float], threads: int) -> Figure:
    workloads = list(dict.fromkeys(workload for workload, _ in speedups))
    verbs = list(dict.fromkeys(verb for _, verb in speedups))
    places = np.arange(len(workloads))

    figure = Figure(figsize=(9, 4), layout="constrained")
    axes = figure.subplots()
    for i, verb in enumerate(verbs):
        heights = [speedups.get((workload, verb), np.nan) for workload in workloads]
        centres = places + BAR_WIDTH * (i - (len(verbs) - 1) / 2)
        bars = axes.bar(centres, heights, BAR_WIDTH, color=COLOURS[verb], label=LABELS[verb])
        axes.bar_label(bars, fmt="{:.0f}", fontsize=8, padding=2)
    axes.axhline(1, color="black", linewidth=0.8, linestyle="--", label="Fastest peer")

    mean = statistics.geometric_mean(speedups.values())
    axes.set_title(
        f"sojourn against the fastest peer: geometric mean {mean:.1f}× (threads: {threads})"
    )
    axes.set_ylabel("Times as fast")
    axes.set_xticks(places, workloads)
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside lower center", ncols=len(verbs) + 1, frameon=False)
    return figure
