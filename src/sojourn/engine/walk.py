"""Drawing from rows of probabilities, and walking along a chain."""

from typing import Any

import numpy as np
from numba import types

from sojourn.arrays import Floats, Ints
from sojourn.engine.chains import Edges
from sojourn.engine.compiler import entry_point

_TABLE, _FLOATS, _INTS = types.float64[:, ::1], types.float64[::1], types.int64[::1]


def draw(probabilities: Floats, uniforms: Floats, rows: Ints) -> Ints:
    """A column for each of `uniforms`, from the row of `probabilities` given for it."""
    cumulative = probabilities.cumsum(axis=1)
    cumulative /= cumulative[:, -1:]
    drawn = rows.astype(np.int64)
    entry_point(_draw, _TABLE, _FLOATS, _INTS)(np.ascontiguousarray(cumulative), uniforms, drawn)
    return drawn


def _draw(cumulative: Any, uniforms: Any, drawn: Any) -> int:
    for t in range(len(uniforms)):
        column, span = 0, cumulative.shape[1]
        while span > 1:
            half = span >> 1
            column += half * (cumulative[drawn[t], column + half - 1] <= uniforms[t])
            span -= half
        drawn[t] = column
    return 1


def walk(
    edges: Edges, cells: int, weights: Floats, codes: Any, path: Ints, uniforms: Floats
) -> int:
    """Fill `path` after its first cell, with one move for each of `uniforms`.

    Move t has the weights `weights[codes[t]]`. Where those add up to less than 1, the walk may end.
    Returns the number of moves made.
    """
    firsts = edges.origins.searchsorted(np.arange(cells + 1))
    codes = np.zeros(0, np.int64) if codes is None else np.ascontiguousarray(codes)
    kernel = entry_point(_walk, _INTS, _INTS, _TABLE, _INTS, _INTS, _FLOATS)
    return kernel(
        firsts, np.array(edges.destinations), np.array(weights, order="C"), codes, path, uniforms
    )


def _walk(
    firsts: Any, destinations: Any, weights: Any, codes: Any, path: Any, uniforms: Any
) -> int:
    cell = path[0]
    for t in range(len(uniforms)):
        row, e, stop, left = (
            codes[t] if len(codes) else 0,
            firsts[cell],
            firsts[cell + 1],
            uniforms[t],
        )
        while e < stop and left >= weights[row, e]:
            left -= weights[row, e]
            e += 1
        if e == stop:
            if left > 1e-12:
                return t
            while e == stop or weights[row, e] == 0:  # Only rounding was left over.
                e -= 1
        path[t + 1] = cell = destinations[e]
    return len(uniforms)
