"""Covariates and times that a user gives with no observations: for a question about the chain."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from sojourn.data import Arranged, Expected, Table, arrange, ordering
from sojourn.data.containers import as_array
from sojourn.data.layout import one_sequence
from sojourn.errors import SojournError
from sojourn.labels import listed


def circumstances(
    covariates: Any, needed: tuple[Any, ...], rows: int | None = None, times: Any = None
) -> tuple[Arranged, bool]:
    """Rows that go on from earlier ones, and whether the covariates were one value of each.

    Those are given as a frame, or as a dict of columns or of values, which hold in all `rows`.
    """
    if covariates is None and needed:
        raise SojournError(
            f"This depends on the covariates {listed(needed)}. Give them as `covariates`: "
            "a frame, or a dict of values."
        )
    if covariates is None or isinstance(covariates, Mapping):
        given = dict(covariates or {})
        lengths = [len(values) for values in given.values() if np.ndim(values)]
        single, count = not lengths, max(lengths, default=rows or 1)
        if set(lengths) - {count}:
            raise SojournError(f"The columns of `covariates` differ in length: {listed(lengths)}.")
        columns = [
            as_array(v) if np.ndim(v) else as_array([v]).repeat(count) for v in given.values()
        ]
        table = Table(columns, count, list(given))
    else:
        single, table = False, arrange(covariates, Expected(len(needed))).table
    if rows not in (None, table.rows):
        raise SojournError(f"`covariates` has {table.rows} rows, but {rows} are needed.")
    layout = one_sequence(table.rows)
    if times is None:
        return Arranged(table, layout, times=np.zeros(table.rows), continued=True), single
    return Arranged(table, layout, times=checked_times(times, table.rows), continued=True), single


def checked_times(given: Any, rows: int) -> Any:
    times = np.asarray(given)
    if times.shape != (rows,) or ((times := ordering.as_times(times))[1:] < times[:-1]).any():
        raise SojournError(f"Give a time for each of the {rows} rows, in order.")
    return times
