"""Paths back through a trellis: the best into a cell, its detours, and draws from the posterior."""

import math
from typing import Any

import numpy as np
from numba import types

from sojourn.arrays import Flags, Floats, Ints
from sojourn.engine.by_row.batches import FLOATS, INTEGERS, workspace
from sojourn.engine.compiler import entry_point, inlined
from sojourn.engine.simd.memory import Lanes, address, floats, integers, lanes
from sojourn.engine.simd.vectors import LANES, Vector, larger, smaller, splat, to_integers, where
from sojourn.engine.trellis import (
    FIELDS,
    FLAGS,
    INTEGER,
    Bare,
    Trellis,
    arrivals,
    bare,
    load,
    shares,
)

# A trace pauses after this many detours, so that its caller can narrow the search.
_DETOURS = 32
_UNWEIGHTED = np.empty(0)


def _workspace(trellis: Trellis) -> Floats:
    return workspace(3 * (trellis.end + 1) + len(trellis.origins))


@inlined
def _choose(
    trellis: Bare, first: int, tile: Lanes, cell: int, by_edge: Lanes, choices: Lanes
) -> None:
    """Write each edge's loss against the best. `choices` gets the best's origin and its lead."""
    top = arrivals(trellis, first, tile, cell, by_edge)
    origin, least, lead = splat(0.0), splat(math.inf), splat(math.inf)
    for e in range(trellis.firsts[cell], trellis.firsts[cell + 1]):
        by_edge[e] = loss = top - by_edge[e]
        origin = where(loss < least, trellis.origins[e], origin)
        least, lead = smaller(least, loss), smaller(lead, larger(least, loss))
    choices[2 * cell], choices[2 * cell + 1] = to_integers(origin), lead


def trace(
    trellis: Trellis, last: Flags, path: Ints, stop: int, limit: float = 0.0, stakes: Any = None
) -> tuple[int, list]:
    """Fill `path` with the best way into `path[stop]`, which a `last` row ignores.

    Also lists the detours (loss, row, cell) that lose less than `limit`, where each row's losses
    are multiplied by any `stakes`. It may pause, so it returns the row that it has reached.
    """
    detours = np.zeros((_DETOURS + trellis.end, 3))
    own = FLAGS, INTEGERS, INTEGER, types.float64, FLOATS[1], types.float64[:, ::1], FLOATS[1]
    stakes = _UNWEIGHTED if stakes is None else stakes
    reached = entry_point(_trace, *FIELDS, *own)(
        *trellis, last, path, stop, limit, stakes, detours, _workspace(trellis)
    )
    listed = detours[detours[:, 1] > 0].tolist() if limit > 0 else []
    return reached, [(loss, int(row) - 1, int(cell)) for loss, row, cell in listed]


def _trace(
    firsts: Any, origins: Any, numbers: Any, logs: Any, codes: Any, weights: Any,
    last: Any, path: Any, stop: int, limit: float, stakes: Any, detours: Any, work: Any,
) -> int:  # fmt: skip
    """Each of `detours` is listed with the row after it, so that zero marks a place not used."""
    trellis, cells = bare(firsts, origins, numbers, logs, codes, weights), weights.shape[1]
    tile, made_at, cell, count = lanes(work), np.full(cells + 1, -1), path[stop], 0
    choices, by_edge = tile + cells, tile + 3 * (cells + 1)
    for first in range((stop - 1) & -LANES, -1, -LANES):
        load(trellis, first, tile)
        for t in range(min(first + LANES, stop) - 1, first - 1, -1):
            later, stake = cells if last[t] else cell, stakes[t] if len(stakes) else 1.0
            if made_at[later] != first:
                made_at[later] = first
                _choose(trellis, first, tile, later, by_edge, choices)
            path[t] = cell = integers(choices + 2 * later)[t - first]
            if stake * floats(choices + (2 * later + 1))[t - first] < limit:
                for e in range(firsts[later], firsts[later + 1]):
                    loss = stake * floats(by_edge + e)[t - first]
                    if loss < limit and origins[e] != cell:
                        detours[count, 0], detours[count, 1] = loss, t + 1
                        detours[count, 2], count = origins[e], count + 1
                if count >= _DETOURS:
                    return t
    return 0


def agreed(trellis: Trellis) -> Ints:
    """The cells that the best paths into all the last row's cells begin with."""
    alive, path = trellis.weights[-1] > -np.inf, np.empty(len(trellis.weights), np.int64)
    row = entry_point(_meeting, *FIELDS, FLAGS, FLOATS[1])(*trellis, alive, _workspace(trellis))
    if row >= 0:
        path[row] = alive.argmax()
        trace(trellis, np.zeros(row, bool), path, row)
    return path[: row + 1]


def _meeting(
    firsts: Any, origins: Any, numbers: Any, logs: Any, codes: Any, weights: Any,
    alive: Any, work: Any,
) -> int:  # fmt: skip
    """Take the cells that are `alive` back until only one is left. Returns its row, or −1."""
    trellis, cells = bare(firsts, origins, numbers, logs, codes, weights), weights.shape[1]
    tile, made_at, earlier = lanes(work), np.full(cells, -1), np.empty(cells, np.bool_)
    choices, by_edge = tile + cells, tile + 3 * (cells + 1)
    t = len(weights) - 1
    while np.count_nonzero(alive) > 1:
        if (t := t - 1) < 0:
            break
        first, earlier[:] = t & -LANES, False
        if t % LANES == LANES - 1 or t == len(weights) - 2:
            load(trellis, first, tile)
        for cell in range(cells):
            if alive[cell]:
                if made_at[cell] != first:
                    made_at[cell] = first
                    _choose(trellis, first, tile, cell, by_edge, choices)
                earlier[integers(choices + 2 * cell)[t - first]] = True
        for cell in range(cells):
            alive[cell] = earlier[cell]
    return t


def draw_back(trellis: Trellis, last: Flags, uniforms: Floats, paths: Ints) -> None:
    """Fill `paths` (draws, rows + 1) backwards from the last cells, which a `last` row ignores.

    `uniforms` has a row for each draw, which is filled up to whole vectors.
    """
    kernel = entry_point(_draw_back, *FIELDS, FLAGS, FLOATS[2], types.int64[:, :], FLOATS[1])
    kernel(*trellis, last, uniforms, paths, _workspace(trellis))


def _draw_back(
    firsts: Any, origins: Any, numbers: Any, logs: Any, codes: Any, weights: Any,
    last: Any, uniforms: Any, paths: Any, work: Any,
) -> int:  # fmt: skip
    trellis, (rows, cells) = bare(firsts, origins, numbers, logs, codes, weights), weights.shape
    tile, made_at, drawn_in = lanes(work), np.full(cells + 1, -1), np.full(cells + 1, -1)
    choices, by_edge, turn = tile + cells, tile + 3 * (cells + 1), 0
    for first in range((rows - 1) & -LANES, -1, -LANES):
        load(trellis, first, tile)
        stop = min(first + LANES, rows)
        for n in range(len(paths)):
            uniform = lanes(address(uniforms) + 8 * (n * uniforms.shape[1] + first))[0]
            cell, turn = paths[n, stop], turn + 1
            for t in range(stop - 1, first - 1, -1):
                later = cells if last[t] else cell
                if drawn_in[later] != turn:
                    if made_at[later] != first:
                        shares(trellis, first, tile, later, by_edge)
                    made_at[later], drawn_in[later] = first, turn
                    choices[later] = _drawn(trellis, later, by_edge, uniform)
                paths[n, t] = cell = integers(choices + later)[t - first]
    return 1


@inlined
def _drawn(trellis: Bare, cell: int, by_edge: Lanes, left: Vector) -> Vector:
    """The origin of the edge whose share takes in `left`. Rounding favours the last with any."""
    origin = splat(0.0)
    for e in range(trellis.firsts[cell], trellis.firsts[cell + 1]):
        origin = where((by_edge[e] > 0.0) & ~(left < 0.0), trellis.origins[e], origin)
        left = left - by_edge[e]
    return to_integers(origin)
