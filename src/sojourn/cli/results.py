"""A model's answers as tables, beside the cells that identify their rows."""

from typing import Any

import numpy as np
import polars as pl

from sojourn.arrays import Ints
from sojourn.cli.models import state_names
from sojourn.cli.observations import Observations
from sojourn.cli.reading.sheet import folded
from sojourn.cli.terminal import tell_once
from sojourn.cli.writing import Column
from sojourn.model import HMM, Path, Working

_WORKING = ("predicted", "likelihood", "filtered", "log_alpha", "log_beta", "smoothed")


def by_row(data: Observations, results: dict[str, Any]) -> list[Column]:
    """The file's rows in their own order, each with its results."""
    return beside(data.sheet.columns(), results)


def by_sequence(data: Observations, results: dict[str, Any]) -> list[Column]:
    offsets = data.layout.offsets
    return beside(keys(data, data.order[offsets[:-1]]), {"rows": np.diff(offsets), **results})


def labelled_rows(data: Observations, path: Path) -> list[Column]:
    return by_row(data, {"state": path.states})


def probabilities(data: Observations, table: Any) -> list[Column]:
    return by_row(data, by_state(data.model, table))


def by_state(model: HMM, table: Any) -> dict[str, Any]:
    """The columns of a frame or an array of probabilities."""
    columns = table.get_columns() if isinstance(table, pl.DataFrame) else np.asarray(table).T
    return {f"p_{state}": column for state, column in zip(model.states, columns, strict=True)}


def working(data: Observations, found: Working) -> list[Column]:
    """A row for each state in each of the file's rows."""
    rows, states = np.divmod(np.arange(found.filtered.size), len(found.states))
    kept = [(name, cells.gather(rows)) for name, cells in data.sheet.columns()]
    steps = {name: getattr(found, name).ravel() for name in _WORKING}
    return beside(kept, {"state": state_names(data.model).gather(states), **steps})


def stays(data: Observations, path: Path) -> list[Column]:
    """Each stay's first and last row: by time, or else by number within its sequence, from 1."""
    starts, lengths, within = _runs(data, path)
    firsts, lasts = data.order[starts], data.order[starts + lengths - 1]
    first, last = within + 1, within + lengths
    if data.roles.time is not None:
        first, last = map(data.sheet.filled(data.roles.time, "--time").gather, (firsts, lasts))
    state = state_names(data.model).gather(path.numbers[starts])
    found = {"state": state, "first": first, "last": last, "rows": lengths}
    return beside(keys(data, firsts), found)


def intervals(data: Observations, path: Path) -> list[Column]:
    """The stays as BED has them: counted from 0, without the end, and with no spaces in names."""
    starts, lengths, within = _runs(data, path)
    named = [cells.cast(pl.String) for _, cells in keys(data, data.order[starts])]
    whole = [pl.repeat("sequence", len(starts), eager=True)]
    sequence = pl.select(pl.concat_str(named or whole, separator="_")).to_series()
    state = state_names(data.model).cast(pl.String).gather(path.numbers[starts])
    sequence, state = (text.str.replace_all(r"\s+", "_") for text in (sequence, state))
    return beside([], {"chrom": sequence, "start": within, "end": within + lengths, "name": state})


def _runs(data: Observations, path: Path) -> tuple[Any, Any, Any]:
    """Where each stay begins, its length, and where it begins within its sequence."""
    starts, offsets = path.starts(), data.layout.offsets
    within = starts - offsets[np.searchsorted(offsets, starts, "right") - 1]
    return starts, np.diff(starts, append=offsets[-1]), within


def keys(data: Observations, rows: Ints) -> list[Column]:
    """The cells that say which sequence these rows belong to."""
    columns = data.sheet.columns()
    return [(columns[column][0], columns[column][1].gather(rows)) for column in data.roles.by]


def beside(kept: list[Column], results: dict[str, Any]) -> list[Column]:
    """The input's columns keep their names, so a result gives way where they clash."""
    taken, columns = {folded(name) for name, _ in kept}, list(kept)
    for wanted, values in results.items():
        name, number = wanted, 1
        while folded(name) in taken:
            number += 1
            name = f"{wanted}_{number}"
        if name != wanted:
            tell_once(f"The file already has a column {wanted!r}, so the result is in {name!r}.")
        columns.append((name, as_series(values)))
    return columns


def as_series(values: Any) -> pl.Series:
    """Labels of mixed types become text."""
    mixed = isinstance(values, np.ndarray) and values.dtype == object
    return pl.Series(list(map(str, values)) if mixed else values)
