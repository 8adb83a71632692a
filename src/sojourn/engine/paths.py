"""Paths back through a trellis: the best into a cell, its detours, and draws from the posterior."""

import math
from typing import Any

import numpy as np
from numba import types

from sojourn.arrays import Flags, Floats, Ints
from sojourn.engine.by_row.batches import FLOATS, INTEGERS, workspace
from sojourn.engine.compiler import inlined
from sojourn.engine.simd.memory import Lanes, address, floats, integers, lanes
from sojourn.engine.simd.vectors import LANES, larger, smaller, splat, to_integers, where
from sojourn.engine.trellis import (
    FLAGS,
    INTEGER,
    RESULTS,
    Bare,
    Trellis,
    arrivals,
    bare,
    load,
    shares,
    trellis_kernel,
)

# A trace pauses after this many detours, so that its caller can narrow the search.
_DETOURS = 512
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
    trellis: Trellis, last: Flags, path: Ints, stop: int,
    most: int = 0, limit: float = 0.0, stakes: Any = None, known: Any = None,
) -> tuple[int, list]:  # fmt: skip
    """Fill `path` with the best way into `path[stop]`, which a `last` row ignores.

    Also lists the cheapest detours (loss, row, cell): at `most` so many, which lose less than
    `limit`. Each row's losses are multiplied by any `stakes`. It pauses once it has passed many,
    or meets any `known` path, and returns the row that it has reached.
    """
    detours = np.zeros((_DETOURS + trellis.end, 3))
    stakes, known = _UNWEIGHTED if stakes is None else stakes, path[:0] if known is None else known
    reached = _trace(*trellis, last, path, stop, limit, stakes, known, detours, _workspace(trellis))
    found = detours[: np.count_nonzero(detours[:, 1]) if most else 0]
    listed = found[found[:, 0].argsort(kind="stable")[:most]].tolist() if len(found) else []
    return reached, [(loss, int(row) - 1, int(cell)) for loss, row, cell in listed]


@trellis_kernel(FLAGS, INTEGERS, INTEGER, types.float64, FLOATS[1], INTEGERS, RESULTS, FLOATS[1])
def _trace(
    firsts: Any, origins: Any, numbers: Any, logs: Any, codes: Any, weights: Any,
    last: Any, path: Any, stop: int, limit: float, stakes: Any, known: Any, detours: Any,
    work: Any,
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
            if count >= _DETOURS or (len(known) and cell == known[t]):
                return t
    return 0


def agreed(trellis: Trellis) -> Ints:
    """The cells that the best paths into all the last row's cells begin with."""
    alive, path = trellis.weights[-1] > -np.inf, np.empty(len(trellis.weights), np.int64)
    row = _meeting(*trellis, alive, _workspace(trellis))
    if row >= 0:
        path[row] = alive.argmax()
        trace(trellis, np.zeros(row, bool), path, row)
    return path[: row + 1]


@trellis_kernel(FLAGS, FLOATS[1])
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


def draw_back(trellis: Trellis, least: float, last: Flags, uniforms: Floats, paths: Ints) -> bool:
    """Fill `paths` (rows + 1, draws) backwards from its last row, which a `last` row ignores.

    False if a draw has to go by log-weights that are all below `least`.
    """
    return bool(_draw_back(*trellis, least, last, uniforms, paths, _workspace(trellis)))


@trellis_kernel(types.float64, FLAGS, FLOATS[2], types.int64[:, ::1], FLOATS[1])
def _draw_back(
    firsts: Any, origins: Any, numbers: Any, logs: Any, codes: Any, weights: Any,
    least: float, last: Any, uniforms: Any, paths: Any, work: Any,
) -> int:  # fmt: skip
    trellis, (rows, cells) = bare(firsts, origins, numbers, logs, codes, weights), weights.shape
    tile, draws = lanes(work), paths.shape[1]
    tops, made_at, totals = tile + cells, integers(tile + (2 * cells + 1)), tile + 3 * (cells + 1)
    for first in range((rows - 1) & -LANES, -1, -LANES):
        load(trellis, first, tile)
        for t in range(min(first + LANES, rows) - 1, first - 1, -1):
            path, ends = integers(address(paths) + 8 * t * draws), last[t]
            for n in range(draws):
                later = cells if ends else path[draws + n]
                low, high = trellis.firsts[later], trellis.firsts[later + 1]
                if made_at[later] != first + 1:
                    made_at[later] = first + 1
                    tops[later] = shares(trellis, first, tile, later, totals)
                    for e in range(low + 1, high):
                        totals[e] += totals[e - 1]
                if floats(tops + later)[t - first] < least:
                    return 0
                running, span = floats(address(totals) + 8 * (t - first)), high - low
                share = uniforms[t, n] * running[(high - 1) * LANES]
                while span > 1:
                    half = span >> 1
                    low += half & -(running[(low + half - 1) * LANES] <= share)
                    span -= half
                path[n] = trellis.origins[low]
    return 1
