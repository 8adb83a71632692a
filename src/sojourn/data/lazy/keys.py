"""Making sure that no value of `by` comes back after its sequence has ended."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain, pairwise
from tempfile import TemporaryFile
from typing import Any, NamedTuple

import numpy as np
lazy import polars as pl

from sojourn.data.lazy import windows
from sojourn.data.lazy.windows import SORT_IT, Window, Windows
from sojourn.errors import SojournError
from sojourn.labels import plain


class Recurrence(NamedTuple):
    """A sequence's name, and two rows in which it begins."""

    name: Any
    first: int
    again: int


def check_together(data: Windows) -> None:
    """Names that rise cannot recur. Others are compared by hash."""
    if data.lengths is not None:
        return
    workers, calls = data.workers, [(handle,) for handle in data.handles]
    spans = list(workers.map(_span, calls))
    if None not in spans and _rises([*span for span in spans]):
        return

    def named(suspect: Any) -> Iterator[tuple[Any, int]]:
        return chain.from_iterable(workers.map(partial(_with_hash, suspect), calls))

    if found := recurrence(workers.map(_hashes, calls, bulky=True), named):
        raise SojournError(
            f"Sequence {found.name!r} begins in row {found.first} of the data, "
            f"and again in row {found.again}. {SORT_IT}"
        )


def recurrence(
    hashes: Iterable[Any], named: Callable[[Any], Iterable[tuple[Any, int]]]
) -> Recurrence | None:
    """From blocks of the names' `hashes`. `named` gives those that have one, with their rows."""
    for suspect in _repeats(hashes):
        first_rows: dict[Any, int] = {}
        for name, row in named(suspect):
            if first_rows.setdefault(name, row) != row:
                return Recurrence(name, first_rows[name], row)
    return None


def _repeats(blocks: Iterable[Any]) -> Iterator[Any]:
    """The hashes that occur again. They are sorted in a temporary file, as they may be many."""
    with TemporaryFile() as file:
        for block in blocks:
            file.write(np.ascontiguousarray(block).data)
        file.flush()
        hashes = np.asarray(np.memmap(file, np.uint64))
        hashes.sort()
        for start in range(0, len(hashes), windows.NUMBERS):
            some = hashes[start : start + windows.NUMBERS + 1]
            yield from np.unique(some[1:][some[1:] == some[:-1]])


def _rises(names: Any) -> bool:
    try:
        if isinstance(names, np.ndarray):
            return bool((names[1:] > names[:-1]).all())
        return all(earlier < later for earlier, later in pairwise(names))
    except TypeError:
        return False


def _span(window: Window) -> list[Any] | None:
    """The first and last names of the sequences that begin in a window, if all of them rise."""
    names = window.layout.names[window.continues :]
    return [*names[:1], *names[1:][-1:]] if _rises(names) else None


def _hashes(window: Window) -> Any:
    """Equal names must hash alike in every process, whatever type their window gives them."""
    names = list(map(plain, window.layout.names[window.continues :]))
    if set(map(type, names)) <= {int, float}:
        return pl.Series(np.array(names, np.float64) + 0.0).hash().to_numpy()
    return pl.Series(list(map(str, names)), dtype=pl.String).hash().to_numpy()


def _with_hash(wanted: Any, window: Window) -> list[tuple[Any, int]]:
    """The names that have a hash, each with its first row."""
    layout, found = window.layout, np.flatnonzero(_hashes(window) == wanted) + window.continues
    return [
        (layout.name(each), int(layout.number(layout.offsets[each]))) for each in found.tolist()
    ]
