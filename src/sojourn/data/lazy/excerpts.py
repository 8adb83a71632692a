"""Rows picked from windows, and put together as data of their own."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sojourn.arrays import Ints
from sojourn.data.layout import Arranged, Layout
from sojourn.data.lazy.rows import overlaps
from sojourn.data.lazy.windows import Window, Windows
from sojourn.data.table import NUMERIC, Coded, Declared, Table, coded, only


def picked(arranged: Arranged, rows: Ints) -> Arranged:
    """Some rows, in order. A sequence ends wherever they skip any."""
    table, layout, labels, weights, times, _ = arranged
    sequences = layout.offsets.searchsorted(rows, "right") - 1
    firsts = np.flatnonzero(np.append(True, (np.diff(rows) > 1) | (np.diff(sequences) > 0)))
    columns = [only(table.column(index), rows) for index in range(table.width)]
    return Arranged(
        Table(columns, len(rows), table.names, table.by_name),
        Layout(np.append(firsts, len(rows)), numbers=layout.number(rows)),
        labels and only(labels, rows),
        None if weights is None else weights[sequences[firsts]],
        None if times is None else times[rows],
        bool(layout.offsets[sequences[0]] < rows[0]),
    )


def joined(pieces: Sequence[Arranged], mended: bool = False) -> Arranged:
    """What was `picked`, end to end. If `mended`, one that is `continued` is joined to the last."""
    first, tables = pieces[0], [piece.table for piece in pieces]
    if first.table.names is not None:
        tables = [table.matched(first.table.names, first.table.width) for table in tables]
    skips = [int(mended and piece.continued and piece is not first) for piece in pieces]
    bounds = np.cumsum([0, *(table.rows for table in tables)])
    starts = [
        p.layout.offsets[skip:-1] + at for p, skip, at in zip(pieces, skips, bounds, strict=False)
    ]
    columns = [_column([table.column(i) for table in tables]) for i in range(first.table.width)]
    weights = [
        p.weights[skip:] for p, skip in zip(pieces, skips, strict=True) if p.weights is not None
    ]
    return Arranged(
        Table(columns, int(bounds[-1]), first.table.names, first.table.by_name),
        Layout(
            np.concatenate([*starts, bounds[-1:]]),
            numbers=np.concatenate([piece.layout.numbers for piece in pieces]),
        ),
        first.labels and _column([piece.labels for piece in pieces]),
        np.concatenate(weights) if weights else None,
        None if first.times is None else np.concatenate([piece.times for piece in pieces]),
        mended and first.continued,
    )


def _column(pieces: list[Any]) -> Any:
    if all(isinstance(piece, np.ndarray) and piece.dtype.kind in NUMERIC for piece in pieces):
        return np.concatenate(pieces)
    pieces = list(map(coded, pieces))
    listed = [*piece.values for piece in pieces]
    values, codes = coded(np.fromiter(listed, object, len(listed)))
    firsts = np.cumsum([0, *(len(piece.values) for piece in pieces)])
    places = [piece.codes + first for piece, first in zip(pieces, firsts, strict=False)]
    if declared := [piece.values.levels for piece in pieces if isinstance(piece.values, Declared)]:
        values = Declared(values, list(dict.fromkeys(level for each in declared for level in each)))
    return Coded(values, codes[np.concatenate(places)])


def stretches(windows: Windows, starts: Any, length: int) -> list[Arranged]:
    """The rows from each of `starts` on, with any that overlap made into one."""
    spans: list[list[int]] = []
    for start in np.unique(starts).tolist():
        stop = min(start + length, windows.cuts[-1])
        if spans and start <= spans[-1][1]:
            spans[-1][1] = stop
        else:
            spans.append([start, stop])
    places = [list(overlaps(windows.cuts, *span)) for span in spans]
    calls = [(windows.handles[index], *rows) for each in places for index, *rows in each]
    pieces = windows.workers.map(_between, calls)
    return [joined([next(pieces) for _ in each], mended=True) for each in places]


def _between(window: Window, start: int, stop: int) -> Arranged:
    """By the numbers of the window's own rows, which leave out any absent steps."""
    if (places := window.layout.places) is not None:
        start, stop = np.append(places, window.layout.offsets[-1])[[start, stop]]
    return picked(window.arranged, window.start + np.arange(start, stop))
