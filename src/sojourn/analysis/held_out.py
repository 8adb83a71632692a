"""Scoring a model on data to which it was not fitted."""

from dataclasses import replace
from typing import Any

import numpy as np

from sojourn import engine
from sojourn.analysis.subsets import subset
from sojourn.data.table import NUMERIC, coded
from sojourn.errors import SojournError
from sojourn.fitting.problem import Problem
from sojourn.fitting.solving import solved_in_full
from sojourn.model.evidence import Evidence


def held_out_score(
    problem: Problem, share: float, seed: int, progress: bool | None
) -> tuple[float, bool]:
    """The log-likelihood of a share of the data under a fit to the rest, and whether that fit
    collapsed. The end of a single series is scored given all the rows before it."""
    whole = problem.evidence
    weights = np.ones(len(whole.offsets) - 1) if whole.weights is None else whole.weights
    sequences = np.flatnonzero(weights)
    if len(sequences) > 1:
        order = np.random.default_rng(seed).permutation(sequences)
        seen, unseen = np.split(order, [_kept(len(order), share)])
        training, test, first = subset(whole, np.sort(seen)), subset(whole, np.sort(unseen)), 0
    else:
        test = subset(whole, sequences)
        if getattr(problem.model, "end", None) is not None or len(test.x) < 2:
            raise SojournError(
                "Nothing can be held out of a single row, or of a single sequence under a model "
                "with `end`. Choose by BIC."
            )
        first = _kept(len(test.x), share)
        training = subset(whole, sequences, [first])
    _check_levels(problem, training)
    outcome = solved_in_full(replace(problem, evidence=training), seed, progress)
    scores: Any = test.ask(engine.row_scores, *outcome.model.parts)
    if test.weights is not None:
        scores = scores * test.weights.repeat(np.diff(test.offsets))
    return float(scores[first:].sum()), bool(outcome.collapsed.any())


def _check_levels(problem: Problem, training: Evidence) -> None:
    """Nothing can be learnt about a level of a covariate that only the held-out rows have."""
    table = problem.evidence.table
    for name in problem.model.parts[0].covariates if table.names else ():
        column = table.matched([name], 1).column(0)
        if isinstance(column, np.ndarray) and column.dtype.kind in NUMERIC:
            continue
        levels, codes = coded(column)
        if len(unseen := np.setdiff1d(codes, codes[training.sources])):
            raise SojournError(
                f"The level {levels[unseen[0]]!r} of {name!r} occurs only in the rows that are "
                "held out. Merge it with another level, or choose by BIC."
            )


def _kept(count: int, share: float) -> int:
    """How many to fit to, leaving at least one on each side."""
    return min(max(count - round(count * share), 1), count - 1)
