"""Forecasts as a table, with a row for each step after each sequence."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from sojourn.cli import results
from sojourn.cli.observations import Observations
from sojourn.cli.plans import Plan
from sojourn.cli.retyping import Column
from sojourn.cli.terminal import tell
from sojourn.data import Sequences
from sojourn.emissions import Categorical
from sojourn.model import Forecast


def forecasts(data: Observations, plan: Plan, levels: list[float]) -> list[Column]:
    with data.naming_lines():
        data.model.filter(data.sequences)  # Only here is a bad row counted among all the rows.
    found = list(_each(data, plan))
    if any(forecast.simulated for forecast in found):
        tell("Some of these figures come from simulated paths, and so are approximate.")
    tables = [_columns(data, forecast, levels) for forecast in found]
    columns = {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}
    sequences, steps = np.divmod(np.arange(len(found) * plan.rows), plan.rows)
    kept = results.keys(data, data.sheet, data.rows_of(data.offsets[sequences]))
    kept += [(name, cells.gather(steps)) for name, cells in plan.kept]
    return results.beside(kept, {"step": steps + 1} | columns)


def _each(data: Observations, plan: Plan) -> Iterator[Forecast]:
    for start, stop in pairwise(data.offsets):
        rows = data.rows_of(np.arange(start, stop))
        times = None if data.times is None else data.times[rows]
        past = Sequences(data.interpretation.given(data.frame[rows]), time=times)
        yield data.model.forecast(past, plan.rows, plan.covariates, plan.times)


def _columns(data: Observations, forecast: Forecast, levels: list[float]) -> dict[str, Any]:
    columns, steps = (
        results.by_state(data.model, forecast.probabilities),
        len(forecast.probabilities),
    )
    families = data.interpretation.families
    names = data.frame.columns[: len(families)]
    means = forecast.mean.reshape(steps, -1)
    quantiles = forecast.quantiles(levels).reshape(steps, len(levels), -1)
    for place, name in enumerate(names):
        if not np.isnan(means[:, place]).all():
            columns[f"{name}_mean"] = means[:, place]
        for level, values in zip(levels, quantiles[..., place].T, strict=True):
            if not np.isnan(values).all():
                columns[f"{name}_q{level:g}"] = values
    for place, family in enumerate(families):
        if isinstance(family, Categorical):
            for symbol in family.symbols or ():
                row = [symbol if other == place else None for other in range(len(names))]
                columns[f"{names[place]}={symbol}"] = forecast.density(tuple(row))
    return columns
