"""A model's answers as tables, beside the cells that identify their rows."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from sojourn.cli.data import Data
from sojourn.cli.models import state_names
from sojourn.cli.observations import Observations
from sojourn.cli.reading.sheet import Sheet, folded
from sojourn.cli.retyping import Column
from sojourn.cli.terminal import tell_once
from sojourn.model import HMM, Working

_WORKING = ("predicted", "likelihood", "filtered", "log_alpha", "log_beta", "smoothed")


def _by_row(
    data: Data, verb: str, named: Callable[[Any], dict[str, Any]]
) -> Iterator[list[Column]]:
    """The file's rows in their own order, each with its results."""
    for rows, answer, *_ in data.answers(verb):
        results = named(answer)
        for some, sheet in data.sheets(rows):
            own = slice(some.start - rows.start, some.stop - rows.start)
            yield beside(sheet.columns(), {name: values[own] for name, values in results.items()})


def labelled_rows(data: Data) -> Iterator[list[Column]]:
    return _by_row(data, "viterbi", lambda path: {"state": path.states})


def probabilities(data: Data, verb: str) -> Iterator[list[Column]]:
    return _by_row(data, verb, partial(by_state, data.model))


def row_scores(data: Data) -> Iterator[list[Column]]:
    return _by_row(data, "log_likelihood", lambda scores: {"log_likelihood": scores})


def sequence_scores(data: Data) -> Iterator[list[Column]]:
    scores, offsets, by = data.scores(), data.offsets, data.roles.by
    for rows, sheet in data.sheets(range(data.rows if by else 1), by or None):
        first, last = offsets.searchsorted([rows.start, rows.stop])
        kept = keys(data, sheet, data.rows_of(offsets[first:last]) - rows.start)
        lengths = np.diff(offsets[first : last + 1])
        yield beside(kept, {"rows": lengths, "log_likelihood": scores[first:last]})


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


def keys(data: Data, sheet: Sheet, rows: Any) -> list[Column]:
    """The cells that say which sequence these rows of the sheet belong to."""
    return [(sheet.header[c], sheet.cells.to_series(c).gather(rows)) for c in data.roles.by]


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
