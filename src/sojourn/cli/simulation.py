"""Samples as a table."""

from typing import Any

import numpy as np

from sojourn.cli.models import column_names
from sojourn.cli.plans import Plan
from sojourn.cli.reading.sheet import numbered
from sojourn.cli.results import as_series, beside
from sojourn.cli.retyping import Column
from sojourn.model import HMM


def simulated(model: HMM, plan: Plan, sequences: int, seed: int | None) -> list[Column]:
    rng = np.random.default_rng(seed)
    samples = [
        model.sample(plan.rows, rng, covariates=plan.covariates, times=plan.times)
        for _ in range(sequences)
    ]
    lengths = [len(sample.states) for sample in samples]  # A chain with an end may stop early.
    rows = np.concatenate(list(map(np.arange, lengths)))
    states, observations = map(np.concatenate, zip(*samples, strict=True))
    kept = [(name, cells.gather(rows)) for name, cells in plan.kept]
    kept += observed_columns(model, observations)
    numbers = {"sequence": np.arange(sequences).repeat(lengths) + 1} if sequences > 1 else {}
    return beside(kept, numbers | {"state": states})


def observed_columns(model: HMM, rows: Any) -> list[Column]:
    """Rows as the model gives them, split into columns under its names."""
    if rows.dtype.names:
        return [(name, as_series(rows[name])) for name in rows.dtype.names]
    columns = rows.reshape(len(rows), -1).T
    names = column_names(model.emissions) or numbered(len(columns))
    return list(zip(names, map(as_series, columns), strict=True))
