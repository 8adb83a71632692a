"""Explicit durations, and continuous time."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import linalg, stats

import sojourn as sj
from benchmarks import duels
from benchmarks.duels import Duel
from benchmarks.suites.streams import MEANS, RNG, STATES, gaussian_pair
from benchmarks.tables import print_table
from benchmarks.timing import best_time

EVEN = np.full(STATES, 1 / STATES)
OTHERS = 1 - np.eye(STATES)


def add_options(parser: ArgumentParser) -> None:
    duels.add_options(parser)
    parser.add_argument("--data", type=Path, help="a folder with cav.csv, whose fit is then timed")


def durations(longest: int = 200, rows: int = 2000) -> Iterator[Duel]:
    """hmmlearn gets a state for each state and number of rows left in the stay."""
    table = stats.nbinom.pmf(np.arange(longest), 3, 3 / RNG.uniform(20, 60, (STATES, 1)))
    table, jumps = table / table.sum(axis=1, keepdims=True), OTHERS / (STATES - 1)
    matrix = np.kron(np.eye(STATES), np.eye(longest, k=-1))
    matrix[::longest] = (jumps[..., None] * table).reshape(STATES, -1)
    theirs = gaussian_pair(matrix, MEANS.repeat(longest))[1]
    theirs.startprob_ = table.ravel() / STATES
    ours = sj.HMM(
        initial=EVEN, transitions=sj.SemiMarkov(table, jumps), emissions=sj.Gaussian(MEANS, 1)
    )
    x = ours.sample(rows, seed=0).observations
    yield Duel(
        "smoothing, 4 states, stays of up to 200 rows",
        "hmmlearn, 800 states",
        partial(ours.smooth, x),
        lambda: theirs.predict_proba(x[:, None]).reshape(rows, STATES, longest).sum(axis=2),
    )


def gaps(rows: int = 100_001) -> Iterator[Duel]:
    """The baseline only makes the matrices, in one call. The check then uses them."""
    rates = RNG.uniform(0.05, 0.3, (STATES, STATES)) * OTHERS
    rates -= np.diag(rates.sum(axis=1))
    times, family = RNG.exponential(1.0, rows).cumsum(), sj.Gaussian(MEANS, 1)
    ours = sj.HMM(initial=EVEN, transitions=sj.ContinuousTime(rates), emissions=family)
    x = ours.sample(rows, seed=0, times=times).observations

    def score(answer: object) -> float:
        if np.ndim(answer):
            return sj.HMM(initial=EVEN, transitions=answer, emissions=family).log_likelihood(x)
        return answer

    yield Duel(
        "likelihood, 100,000 distinct gaps",
        "scipy.linalg.expm",
        lambda: ours.log_likelihood(sj.Sequences(x, time=times)),
        lambda: linalg.expm(rates * np.diff(times, prepend=0)[:, None, None]),
        digest=score,
    )


def transplants(folder: Path) -> dict:
    rows = pd.read_csv(folder / "cav.csv")
    data = sj.Sequences(
        rows.assign(state=rows["state"].mask(rows["firstobs"] == 1)), by="id", time="years"
    )
    rates = [[0, 0.148, 0, 0.0171], [0, 0, 0.202, 0.081], [0, 0, 0, 0.126], [0, 0, 0, 0]]
    seen = [[0.9, 0.1, 0, 0], [0.1, 0.8, 0.1, 0], [0, 0.1, 0.9, 0], [0, 0, 0, 1]]
    model = sj.HMM(
        initial=[1, 0, 0, 0],
        transitions=sj.ContinuousTime(rates, exact=[3]),
        emissions={"state": sj.Categorical(seen, [1, 2, 3, 4])},
    )
    seconds, fit = best_time(partial(sj.fit, model, data))
    print_table(
        "The cav fit",
        [record := {"seconds": seconds, "-2 log-likelihood": f"{-2 * fit.log_likelihood:.4f}"}],
    )
    return record


def run(options: Namespace) -> list[dict]:
    records = duels.run([*durations(), *gaps()], options)
    return [*records, transplants(options.data)] if options.data else records
