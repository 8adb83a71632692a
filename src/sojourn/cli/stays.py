"""The most probable path as its stays in each state, which may span many blocks."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from sojourn.cli.data import Data
from sojourn.cli.models import state_names
from sojourn.cli.results import beside, keys
from sojourn.cli.retyping import Column
from sojourn.model import Path


def stays(data: Data) -> Iterator[list[Column]]:
    """Each stay's first and last row: by time, or else by number within its sequence, from 1."""
    header = data.sheet_of(range(1)).header
    for found in _joined(data):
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
    for found in _joined(data):
        table = found.select(
            chrom.alias("chrom"), "start", "end", name=states.gather(found["state"])
        )
        yield beside([], table.to_dict())


def _joined(data: Data) -> Iterator[pl.DataFrame]:
    """A block's last stay waits for the next block, which may prolong it."""
    waiting = None
    for rows, path in data.answers("viterbi"):
        found = _in_block(data, rows, path)
        if waiting is not None:
            if found["start"][0] and found["state"][0] == waiting["state"][0]:
                waiting = waiting.with_columns(found[0].select("^(end|last)$"))
                found = found[1:]
            found = pl.concat([waiting, found])
        waiting = found[-1]
        yield found if rows.stop == data.rows else found[:-1]


def _in_block(data: Data, rows: range, path: Path) -> pl.DataFrame:
    """`start` and `end` count within the sequence. The --by columns are named by their places."""
    starts, offsets, roles = path.starts(), data.offsets, data.roles
    steps = rows.start + starts
    ends = np.append(steps[1:], rows.stop)
    origins = offsets[offsets.searchsorted(steps, "right") - 1]
    found = {"state": path.numbers[starts], "start": steps - origins, "end": ends - origins}
    if roles.arranged_by:
        sheet = data.sheet_of(rows, roles.arranged_by)
        firsts, lasts = data.rows_of(steps) - rows.start, data.rows_of(ends - 1) - rows.start
        found |= {
            str(c): key for c, (_, key) in zip(roles.by, keys(data, sheet, firsts), strict=True)
        }
        if roles.time is not None:
            times = sheet.filled(roles.time, "--time")
            found |= {"first": times.gather(firsts), "last": times.gather(lasts)}
    return pl.DataFrame(found)
