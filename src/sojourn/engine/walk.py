"""Drawing from rows of probabilities."""

from typing import Any

import numpy as np
from numba import types

from sojourn.arrays import Floats, Ints
from sojourn.engine.compiler import entry_point


def walk(probabilities: Floats, uniforms: Floats, rows: Ints | None = None) -> Ints:
    """Draw a column for each of `uniforms`, from the row of `probabilities` given for it.

    With no `rows` this is a Markov chain: the first draw is from the last row, and each later one
    from the row that was just drawn. Drawing the number of the last row ends the chain.
    """
    cumulative = probabilities.cumsum(axis=1)
    cumulative /= cumulative[:, -1:]
    chained = rows is None
    drawn = np.empty(len(uniforms), np.int64)
    drawn[:] = len(probabilities) - 1 if rows is None else rows
    kernel = entry_point(
        _walk, types.float64[:, ::1], types.float64[::1], types.int64, types.int64[::1]
    )
    return drawn[: kernel(np.ascontiguousarray(cumulative), uniforms, chained, drawn)]


def _walk(cumulative: Any, uniforms: Any, chained: int, drawn: Any) -> int:
    for t in range(len(uniforms)):
        row = drawn[t - 1] if chained and t else drawn[t]
        column, span = 0, cumulative.shape[1]
        while span > 1:
            half = span >> 1
            column += half * (cumulative[row, column + half - 1] <= uniforms[t])
            span -= half
        if chained and column >= len(cumulative) - 1:
            return t
        drawn[t] = column
    return len(uniforms)
