"""A fit with standard errors, beside statsmodels: two states, order 1, and one start each.

Both start from their own defaults, take the first state to be stationary, let every parameter
switch, and get errors from the observed information. The likelihoods and errors must agree.
"""

import warnings
from argparse import Namespace
from functools import partial

import numpy as np
from statsmodels.tsa.regime_switching.markov_autoregression import MarkovAutoregression
from statsmodels.tsa.regime_switching.markov_regression import MarkovRegression

import sojourn as sj
from benchmarks.tables import print_table, progress
from benchmarks.timing import best_time

#: For each number of rows, how many times faster sojourn is meant to be.
TARGETS = {200: 1, 10_000: 10}
FAMILIES = {"MarkovRegression": sj.AutoRegressive, "MarkovAutoregression": sj.MeanAdjustedAR}


def simulated(family: type, rows: int) -> np.ndarray:
    emissions = family(1, [0, 3], [[0.5], [0.2]], [0.7, 1.0])
    moves = [[0.95, 0.05], [0.1, 0.9]]
    truth = sj.HMM(initial="stationary", transitions=moves, emissions=emissions)
    return truth.sample(rows, seed=0).observations


def ours(family: type, y: np.ndarray) -> tuple[float, np.ndarray]:
    """The log-likelihood, and the errors of the two states' lags, in order of size."""
    fit = sj.fit(sj.HMM(states=2, initial="stationary", emissions=family(1)), y, restarts=1)
    return fit.log_likelihood, np.sort(fit.summary().se.filter(like="lag 1"))


def theirs(name: str, y: np.ndarray) -> tuple[float, np.ndarray]:
    if name == "MarkovRegression":
        model = MarkovRegression(y[1:], 2, exog=y[:-1], switching_variance=True)
    else:
        model = MarkovAutoregression(y, 2, order=1, switching_variance=True)
    with warnings.catch_warnings(action="ignore"):
        fit = model.fit()
        lags = [label.startswith(("x1", "ar.")) for label in model.param_names]
        return fit.llf, np.sort(fit.bse[lags])


def compared(name: str, rows: int, target: int) -> dict:
    progress(f"{name}, {rows:,} rows")
    y = simulated(FAMILIES[name], rows)
    seconds, (score, errors) = best_time(partial(ours, FAMILIES[name], y))
    their_seconds, (their_score, their_errors) = best_time(partial(theirs, name, y))
    agreed = abs(score - their_score) < 1e-3 and np.allclose(errors, their_errors, rtol=1e-2)
    fault = f"{name}, {rows} rows: {score}, {errors} against {their_score}, {their_errors}"
    return {
        "model": name,
        "rows": rows,
        "sojourn, ms": 1000 * seconds,
        "statsmodels, ms": 1000 * their_seconds,
        "times faster": their_seconds / seconds,
        "target": target,
        "wrong": [] if agreed else [fault],
    }


def run(options: Namespace) -> list[dict]:
    records = [
        compared(name, max(round(rows * options.scale), 100), target)
        for name in FAMILIES
        for rows, target in TARGETS.items()
    ]
    shown = [{key: value for key, value in each.items() if key != "wrong"} for each in records]
    print_table("A fit with standard errors", shown)
    return records
