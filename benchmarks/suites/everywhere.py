"""Every kind of model, container and verb, against a plain Gaussian model on an array.

No other suite uses these shapes. The cells that lie furthest from the plain case come first.
"""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from functools import cache, partial

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
from scipy import sparse

import sojourn as sj
from benchmarks.tables import print_table, progress
from benchmarks.timing import time_once

SMALL, LARGE, LENGTH = 350, 140_000, 70
MOVES = np.array([[0.9, 0.07, 0.03], [0.1, 0.85, 0.05], [0.04, 0.06, 0.9]])
MEANS, SDS = [0.0, 2.5, 5.0], [1.0, 0.8, 1.2]
SLOPES = np.stack([np.log(MOVES / MOVES.diagonal()[:, None]), 0.3 - 0.3 * np.eye(3)], axis=2)
LINES = np.column_stack([MEANS, [0.1, 0.2, -0.1]])


class Logistic(sj.Family):
    domains = {"location": sj.domains.REAL.in_units_of("scale"), "scale": sj.domains.POSITIVE}

    def log_density(self, x, location, scale):
        z = abs(x - location) / scale
        return -z - 2 * np.log1p(np.exp(-z)) - np.log(scale)

    def from_moments(self, mean, variance):
        return mean, np.sqrt(variance) / 2


def hmm(emissions=None, **changes) -> sj.HMM:
    parts = {"initial": [0.4, 0.3, 0.3], "transitions": MOVES} | changes
    return sj.HMM(emissions=emissions or sj.Gaussian(MEANS, SDS), **parts)


@cache
def table(rows: int) -> pd.DataFrame:
    rng, (states, y) = np.random.default_rng(0), hmm().sample(rows, seed=0)
    columns = {"id": np.arange(rows) // LENGTH, "day": np.arange(rows) % LENGTH, "state": states}
    columns |= {"y": y, "z": rng.normal(y / 2), "x": rng.normal(size=rows)}
    columns |= {"count": rng.poisson(1 + 3 * states), "clock": rng.exponential(size=rows).cumsum()}
    return pd.DataFrame(columns).assign(word=np.array(list("abc"))[columns["count"] % 3])


def gappy(values: np.ndarray, share: float = 0.1) -> np.ndarray:
    return np.where(np.random.default_rng(1).random(values.shape) < share, np.nan, values)


def panel(frame, **options) -> sj.Sequences:
    return sj.Sequences(frame, by="id", time="day", **options)


def in_parts(t: pd.DataFrame, **options) -> sj.Sequences:
    return sj.Sequences(t.y.values, lengths=np.full(len(t) // LENGTH, LENGTH), **options)


WORDS = sj.Categorical(MOVES, symbols=list("abc"))
PAIR = sj.Gaussian(np.outer(MEANS, [1, 0.5]), cov=[[[1, 0.5], [0.5, 1.3]]] * 3)
LAGS = {"coefficients": [[0.2, 0.1]] * 3, "sd": SDS}
#: A model and its data, from the table.
CASES: dict[str, Callable[[pd.DataFrame], tuple]] = {
    "plain": lambda t: (hmm(), t.y.values),
    "a list": lambda t: (hmm(), t.y.tolist()),
    "a list of arrays": lambda t: (hmm(), list(t.y.values.reshape(-1, LENGTH))),
    "pandas": lambda t: (hmm(), panel(t[["id", "day", "y"]])),
    "Polars": lambda t: (hmm(), panel(pl.from_pandas(t[["id", "day", "y"]]))),
    "PyArrow": lambda t: (hmm(), panel(pa.table(t[["id", "day", "y"]]))),
    "shuffled rows": lambda t: (hmm(), panel(t[["id", "day", "y"]].sample(frac=1, random_state=0))),
    "absent rows": lambda t: (hmm(), panel(t.loc[t.x < 1.3, ["id", "day", "y"]], step=1)),
    "missing values": lambda t: (hmm(), gappy(t.y.values)),
    "known states": lambda t: (hmm(), sj.Sequences(t.y.values, labels=gappy(t.state.values, 0.8))),
    "weights": lambda t: (hmm(), in_parts(t, weights=1 + np.arange(len(t) // LENGTH) % 3)),
    "a string": lambda t: (hmm(WORDS), "".join(t.word)),
    "a column of text": lambda t: (hmm(WORDS), t.word),
    "a dict": lambda t: (hmm({"y": hmm().emissions, "count": sj.Poisson([1, 4, 7])}), t),
    "correlated, with gaps": lambda t: (hmm(PAIR), gappy(t[["y", "z"]].values)),
    "computed likelihoods": lambda t: (
        hmm(sj.Likelihoods()),
        np.exp(-((t.y.values[:, None] - MEANS) ** 2) / 2),
    ),
    "a family in NumPy": lambda t: (hmm(Logistic(MEANS, SDS)), t.y.values),
    "regression": lambda t: (hmm(sj.Regression("y ~ x", sj.Gaussian(sd=SDS), LINES)), t),
    "Poisson regression": lambda t: (hmm(sj.Regression("count ~ x", sj.Poisson(), LINES / 3)), t),
    "autoregression": lambda t: (hmm(sj.AutoRegressive(2, intercept=MEANS, **LAGS)), t.y.values),
    "mean-adjusted": lambda t: (hmm(sj.MeanAdjustedAR(2, mean=MEANS, **LAGS)), t.y.values),
    "a stationary start": lambda t: (hmm(initial="stationary"), t.y.values),
    "an end": lambda t: (hmm(transitions=0.99 * MOVES, end=[0.01] * 3), in_parts(t)),
    "sparse": lambda t: (hmm(transitions=sparse.csr_array(MOVES)), t.y.values),
    "logit moves": lambda t: (hmm(transitions=sj.Logit("~ x", SLOPES)), t[["y", "x"]]),
    "a logit start": lambda t: (
        hmm(initial=sj.Logit("~ x", SLOPES[0])),
        panel(t[["id", "day", "y", "x"]]),
    ),
    "a matrix for each row": lambda t: (
        hmm(transitions=np.tile(MOVES, (len(t), 1, 1))),
        t.y.values,
    ),
    "semi-Markov": lambda t: (
        hmm(transitions=sj.SemiMarkov(np.full((3, 16), 1 / 16), (1 - np.eye(3)) / 2)),
        t.y.values,
    ),
    "continuous time": lambda t: (
        hmm(transitions=sj.ContinuousTime(MOVES - np.eye(3))),
        sj.Sequences(t.y.values, time=t.clock.values),
    ),
}
CORE = {
    "score": lambda model, data: model.log_likelihood(data),
    "viterbi": lambda model, data: model.viterbi(data).states,
    "smooth": lambda model, data: model.smooth(data),
    "em": lambda model, data: sj.fit(model, data, "em", max_iter=5, tol=0),
}
#: Verbs of the plain model, each with the one of `CORE` that does most nearly the same work.
OTHERS = {
    "filter": ("smooth", lambda m, x: m.filter(x)),
    "scores by row": ("score", lambda m, x: m.log_likelihood(x, per="step")),
    "log_joint": ("score", lambda m, x: m.log_joint(x, (x > 2).astype(int))),
    "segments": ("viterbi", lambda m, x: m.viterbi(x).segments()),
    "explain": ("smooth", lambda m, x: m.explain(x)),
    "best_paths": ("viterbi", lambda m, x: m.best_paths(x, 2)),
    "sample_paths": ("smooth", lambda m, x: m.sample_paths(x, 1, seed=0)),
    "most_probable_states": ("smooth", lambda m, x: m.most_probable_states(x)),
    "segment_confidence": ("smooth", lambda m, x: m.segment_confidence(x)),
    "transition_counts": ("smooth", lambda m, x: m.transition_counts(x)),
    "residuals": ("smooth", lambda m, x: m.residuals(x)),
    "forecast": ("score", lambda m, x: m.forecast(x, 3).mean),
    "sample": ("smooth", lambda m, x: m.sample(len(x), seed=0)),
    "a belief's update": ("score", lambda m, x: m.belief().update(x)),
    "stream": ("smooth", lambda m, x: m.stream(2).update(x)),
    "decoder": ("viterbi", lambda m, x: m.decoder().update(x)),
    "OnlineFit": ("smooth", lambda m, x: sj.OnlineFit(m).update(x)),
    "Viterbi training": ("em", lambda m, x: sj.fit(m, x, "viterbi", max_iter=5, tol=0)),
    "variational steps": ("em", lambda m, x: sj.fit(m, x, "variational", max_iter=5, tol=0)),
    "summary": ("em", lambda m, x: sj.fit(m, x).summary()),
}


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("--only", nargs="+", metavar="TEXT", help="cells whose names have this")


@cache
def seconds(case: str, verb: Callable, rows: int) -> float:
    """The best of at least two runs, of which the first may compile."""
    call, times = partial(verb, *CASES[case](table(rows))), []
    while len(times) < 2 or sum(times[1:]) < 0.05:
        times.append(time_once(call)[0])
    return min(times)


def run(options: Namespace) -> list[dict]:
    cells = [(f"{c}: {v}", c, CORE[v], v) for c in CASES for v in CORE if c != "plain"]
    cells += [(name, "plain", verb, like) for name, (like, verb) in OTHERS.items()]
    large, records = int(LARGE * options.scale) // LENGTH * LENGTH, []
    for name, case, verb, like in cells:
        if options.only and not any(text in name for text in options.only):
            continue
        progress(name)
        record = {"cell": name}
        for size, rows in {"small": SMALL, "large": large, "ten times": 10 * large}.items():
            record[size] = seconds(case, verb, rows) / seconds("plain", CORE[like], rows)
        record["growth"] = seconds(case, verb, 10 * large) / seconds(case, verb, large)
        records.append(record)
    records.sort(key=lambda record: -max(record["small"], record["large"], record["ten times"]))
    print_table(
        "Time as a multiple of the plain case's, and its growth over the last step", records
    )
    return records
