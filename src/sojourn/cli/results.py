"""A model's answers as tables, beside the cells that identify their rows."""

import numpy as np
import polars as pl

from sojourn.cli.observations import Observations
from sojourn.cli.reading.sheet import folded
from sojourn.cli.terminal import tell
from sojourn.cli.writing import Column
from sojourn.model import Path


def labelled_rows(data: Observations, path: Path) -> list[Column]:
    """The file's rows in their own order, each with its state."""
    kept = [data.sheet.written(column) for column in range(len(data.sheet.names))]
    return _beside(kept, {"state": _states(path)})


def stays(data: Observations, path: Path) -> list[Column]:
    """Each stay's first and last row: by time, or else by number within its sequence, from 1."""
    starts, stops = np.array([(stay.start, stay.stop) for stay in path.segments()]).T
    lengths = stops - starts
    ends = lengths.cumsum()
    firsts, lasts = data.order[ends - lengths], data.order[ends - 1]
    if data.time is None:
        first, last = pl.Series(starts + 1), pl.Series(stops)
    else:
        times = data.sheet.text(data.time)
        first, last = times.gather(firsts), times.gather(lasts)
    kept = [(name, cells.gather(firsts)) for name, cells in map(data.sheet.written, data.by)]
    state = _states(path).gather(firsts)
    return _beside(kept, {"state": state, "first": first, "last": last, "rows": pl.Series(lengths)})


def _states(path: Path) -> pl.Series:
    states = path.states
    if isinstance(states, np.ndarray) and states.dtype == object:
        states = list(map(str, states))
    return pl.Series(states)


def _beside(kept: list[Column], results: dict[str, pl.Series]) -> list[Column]:
    """The input's columns keep their names, so a result gives way where they clash."""
    taken, columns = {folded(name) for name, _ in kept}, list(kept)
    for wanted, values in results.items():
        name, number = wanted, 1
        while name in taken:
            number += 1
            name = f"{wanted}_{number}"
        if name != wanted:
            tell(f"The file already has a column {wanted!r}, so the result is in {name!r}.")
        columns.append((name, values))
    return columns
