"""Making sure that no value of `by` comes back after its sequence has ended."""

from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from sojourn.data.lazy import windows
from sojourn.data.lazy.windows import SORT_IT, Window, Windows
from sojourn.errors import SojournError


class _Span(NamedTuple):
    """The sequences that begin in a window, and their first and last names if those rise."""

    sequences: int
    ends: list[Any] | None


def check_together(data: Windows) -> None:
    """Names that rise cannot recur. Others are compared by hash, as many at a time as fit."""
    if data.lengths is not None:
        return
    workers, calls = data.workers, [(handle,) for handle in data.handles]
    spans = list(workers.map(_span, calls))
    if all(span.ends is not None for span in spans) and _rises(
        [name for span in spans for name in span.ends]
    ):
        return
    shares = -(-sum(span.sequences for span in spans) // (2 * windows.NUMBERS))
    for share in range(shares):
        hashes = np.concatenate(list(workers.map(partial(_some_hashes, share, shares), calls)))
        hashes.sort()
        for suspect in np.unique(hashes[1:][hashes[1:] == hashes[:-1]]):
            first_rows: dict[Any, int] = {}
            for found in workers.map(partial(_with_hash, suspect), calls):
                for name, row in found:
                    if first_rows.setdefault(name, row) != row:
                        raise SojournError(
                            f"Sequence {name!r} begins in row {first_rows[name]} of the data, "
                            f"and again in row {row}. {SORT_IT}"
                        )


def _rises(names: Any) -> bool:
    try:
        if isinstance(names, np.ndarray):
            return bool((names[1:] > names[:-1]).all())
        return all(earlier < later for earlier, later in pairwise(names))
    except TypeError:
        return False


def _span(window: Window) -> _Span:
    names = window.layout.names[window.continues :]
    return _Span(len(names), [*names[:1], *names[1:][-1:]] if _rises(names) else None)


def _hashes(window: Window) -> Any:
    """Equal names must hash alike in every process, whatever type their window gives them."""
    import polars as pl

    names = window.layout.names[window.continues :]
    if isinstance(names, np.ndarray) and names.dtype.kind in "iuf":
        return pl.Series(names + 0.0, dtype=pl.Float64).hash().to_numpy()
    return pl.Series(list(map(str, names)), dtype=pl.String).hash().to_numpy()


def _some_hashes(share: int, shares: int, window: Window) -> Any:
    hashes = _hashes(window)
    return hashes[hashes % shares == share]


def _with_hash(wanted: Any, window: Window) -> list[tuple[Any, int]]:
    """The names that have a hash, each with its first row."""
    layout, found = window.layout, np.flatnonzero(_hashes(window) == wanted) + window.continues
    return [
        (layout.name(each), int(layout.number(layout.offsets[each]))) for each in found.tolist()
    ]
