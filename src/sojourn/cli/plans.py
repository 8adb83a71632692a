"""Rows that are yet to be seen: how many, with which covariates, and at which times."""

from pathlib import Path
from typing import Any, NamedTuple

import polars as pl
import typer

from sojourn.cli.columns import Roles
from sojourn.cli.models import is_timed
from sojourn.cli.reading.choices import Choices
from sojourn.cli.reading.formats import read_sheet
from sojourn.cli.reading.source import Source
from sojourn.cli.reading.symbols import covariate
from sojourn.cli.reading.times import times
from sojourn.cli.retyping import Column
from sojourn.errors import SojournError
from sojourn.labels import listed
from sojourn.model import HMM


class Plan(NamedTuple):
    """`kept` are the cells from which the covariates and the times were read."""

    rows: int
    kept: list[Column]
    covariates: pl.DataFrame | None = None
    times: Any = None


def plan(model: HMM, rows: int | None, option: str, file: Path | None, choices: Choices) -> Plan:
    """The first `rows` of a file, in time order, or all of it. `option` is what gave `rows`."""
    if file is None:
        if model.covariates:
            raise SojournError(
                f"The model needs the covariates {listed(model.covariates)}. "
                "Put a row of them for each step in a file, and name it with --given."
            )
        if rows is None:
            raise typer.BadParameter(f"give the number of {option}.")
        return Plan(rows, [])

    choices = choices._replace(by=None, format=None, sheet=None)
    sheet = read_sheet(Source(file, choices, [*model.covariates, *choices.roles]))
    roles, rows = Roles.arranging(sheet, choices, model), rows or len(sheet.lines)
    if rows > len(sheet.lines):
        raise SojournError(f"{sheet.name} has {len(sheet.lines)} rows. Give no more {option}.")
    order, moments = pl.int_range(rows, eager=True), None
    if roles.time is not None:
        found = times(sheet, roles.time, choices, is_timed(model))
        order = found.arg_sort()[:rows]
        moments = found.gather(order).to_numpy() if is_timed(model) else None
    values = {n: covariate(sheet, c, choices.decimal) for n, c in roles.covariates.items()}
    for name, column in roles.covariates.items():
        if len(gaps := order.filter(values[name].gather(order).is_null())):
            raise sheet.refusal(gaps[0], column, "is missing, but is a covariate. Fill it in")
    used = {roles.time, *roles.covariates.values()}
    kept = [(n, cells.gather(order)) for c, (n, cells) in enumerate(sheet.columns()) if c in used]
    return Plan(rows, kept, pl.DataFrame(values)[order] if values else None, moments)
