"""The most probable path as its stays in each state."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from sojourn.cli.data import Data
from sojourn.cli.models import state_names
from sojourn.cli.results import beside
from sojourn.cli.retyping import Column
from sojourn.model.large import stays as large


def stays(data: Data) -> Iterator[list[Column]]:
    """Each stay's first and last row: by time, or else by number within its sequence, from 1."""
    header = data.sheet_of(range(1)).header
    for found in _tables(data):
        state, start, end = found["state"], found["start"], found["end"]
        first, last = (start + 1, end) if data.roles.time is None else found["first", "last"]
        kept = [(header[column], found[str(column)]) for column in data.roles.by]
        state = state_names(data.model).gather(state)
        yield beside(kept, {"state": state, "first": first, "last": last, "rows": end - start})


def intervals(data: Data) -> Iterator[list[Column]]:
    """The stays as BED has them: counted from 0, without the end, and with no spaces in names."""
    named = [pl.col(str(column)).cast(pl.String) for column in data.roles.by]
    chrom = pl.concat_str(named or [pl.lit("sequence")], separator="_").str.replace_all(r"\s+", "_")
    states = state_names(data.model).cast(pl.String).str.replace_all(r"\s+", "_")
    for found in _tables(data):
        table = found.select(
            chrom.alias("chrom"), "start", "end", name=states.gather(found["state"])
        )
        yield beside([], table.to_dict())


def _tables(data: Data) -> Iterator[pl.DataFrame]:
    """The stays that end in each block. The --by columns are named by their places."""
    roles, first = data.roles, pl.Series()
    for found in large.stays(data.answers("viterbi")):
        steps, states, starts, stops, _ = found.stays
        table: dict[str, Any] = {"state": states, "start": starts, "end": stops}
        if roles.arranged_by:
            rows = found.block.rows
            sheet = data.sheet_of(rows, roles.arranged_by)
            firsts = data.rows_of(rows.start + steps) - rows.start
            lasts = data.rows_of(rows.start + found.lasts) - rows.start
            table |= {str(c): sheet.cells.to_series(c).gather(firsts) for c in roles.by}
            if roles.time is not None:
                times, earlier = sheet.filled(roles.time, "--time"), first[-1:]
                first = times.gather(firsts)
                first = pl.concat([earlier, first[1:]]) if found.prolongs else first
                table |= {"first": first, "last": times.gather(lasts)}
        yield pl.DataFrame(table)[: found.ended]
