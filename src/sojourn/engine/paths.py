"""Paths back through a trellis: the best into a cell, its detours, and draws from the posterior."""

import math
from typing import Any

import numpy as np
from numba import types

from sojourn.arrays import Flags, Floats, Ints
from sojourn.engine.by_row.batches import FLOATS, INTEGERS, load_columns, workspace
from sojourn.engine.compiler import entry_point, inlined
from sojourn.engine.simd.memory import Lanes, address, floats, integers, lanes, shared
from sojourn.engine.simd.vectors import (
    LANES,
    Vector,
    any_lane,
    larger,
    smaller,
    splat,
    to_integers,
    where,
)
from sojourn.engine.trellis import (
    FLAGS,
    INTEGER,
    RESULTS,
    Bare,
    Trellis,
    arrivals,
    bare,
    load,
    odds,
    trellis_kernel,
)

# A trace pauses after this many detours, so that its caller can narrow the search.
_DETOURS = 512
# With up to this many edges, working out all at once is quicker than pausing for each cell's.
_FEW_EDGES = 16
_UNWEIGHTED = np.empty(0)


def _workspace(trellis: Trellis) -> Floats:
    return workspace(4 * (trellis.end + 1) + len(trellis.origins))


@inlined
def _together(trellis: Bare, cell: int) -> range:
    """The cells to work out when a path comes to this one."""
    every = cell < trellis.cells and trellis.edges <= _FEW_EDGES
    return range(0 if every else cell, trellis.cells if every else cell + 1)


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
    limit: float = 0.0, stakes: Any = None, known: Any = None,
) -> tuple[int, Floats]:  # fmt: skip
    """Fill `path` with the best way into `path[stop]`, which a `last` row ignores.

    Also lists the detours that lose less than `limit`: each with its loss, the row after it, and
    its cell. Each row's losses are multiplied by any `stakes`. It pauses once it has passed many,
    or meets any `known` path, and returns the row that it has reached.
    """
    detours = np.zeros((_DETOURS + trellis.end, 3))
    stakes, known = _UNWEIGHTED if stakes is None else stakes, path[:0] if known is None else known
    reached = _trace(*trellis, last, path, stop, limit, stakes, known, detours, _workspace(trellis))
    return reached, detours[: np.count_nonzero(detours[:, 1])]


@trellis_kernel(FLAGS, INTEGERS, INTEGER, types.float64, FLOATS[1], INTEGERS, RESULTS, FLOATS[1])
def _trace(
    firsts: Any, origins: Any, numbers: Any, logs: Any, codes: Any, weights: Any,
    last: Any, path: Any, stop: int, limit: float, stakes: Any, known: Any, detours: Any,
    work: Any,
) -> int:  # fmt: skip
    trellis, cells = bare(firsts, origins, numbers, logs, codes, weights), weights.shape[1]
    tile, cell, count = lanes(work), path[stop], 0
    choices, by_edge = tile + cells, tile + 3 * (cells + 1)
    made_at, found = integers(by_edge + len(origins)), integers(path)
    for first in range((stop - 1) & -LANES, -1, -LANES):
        load(trellis, first, tile)
        for t in range(min(first + LANES, stop) - 1, first - 1, -1):
            later = cell
            if last[np.uint64(t)]:
                later = cells
            if made_at[later] != first + 1:
                for each in _together(trellis, later):
                    made_at[each] = first + 1
                    _choose(trellis, first, tile, each, by_edge, choices)
            found[t] = cell = integers(choices + 2 * later)[t - first]
            stake = floats(stakes)[t] if len(stakes) else 1.0
            if stake * floats(choices + (2 * later + 1))[t - first] < limit:
                for e in range(firsts[later], firsts[later + 1]):
                    loss = stake * floats(by_edge + e)[t - first]
                    if loss < limit and origins[e] != cell:
                        detours[count, 0], detours[count, 1] = loss, t + 1
                        detours[count, 2], count = origins[e], count + 1
                if count >= _DETOURS:
                    return t
            if len(known) and cell == integers(known)[t]:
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
    drawn, cell = totals + len(origins), paths[rows, 0]
    for first in range((rows - 1) & -LANES, -1, -LANES):
        load(trellis, first, tile)
        stop, searched = min(first + LANES, rows), draws > 1 or trellis.edges > _FEW_EDGES
        for t in range(first, stop):
            searched |= last[np.uint64(t)]
        if not searched:
            # A search would wait on the row after it, so every cell draws its origin beforehand.
            load_columns(uniforms, first, rows, totals + trellis.edges)
            chances = totals[trellis.edges]
            for later in range(cells):
                searched |= any_lane(_accumulate(trellis, first, tile, later, totals) < least)
                drawn[later] = _origin(trellis, later, totals, chances)
            if not searched:
                for t in range(stop - 1, first - 1, -1):
                    integers(paths)[t] = cell = integers(drawn + cell)[t - first]
                continue
        for t in range(stop - 1, first - 1, -1):
            path, ends = integers(address(paths) + 8 * t * draws), last[t]
            for n in range(draws):
                later = cells if ends else path[draws + n]
                low, high = trellis.firsts[later], trellis.firsts[later + 1]
                if made_at[later] != first + 1:
                    made_at[later] = first + 1
                    tops[later] = _accumulate(trellis, first, tile, later, totals)
                if floats(tops + later)[t - first] < least:
                    return 0
                running, span = floats(address(totals) + 8 * (t - first)), high - low
                share = uniforms[t, n] * running[(high - 1) * LANES]
                while span > 1:
                    half = span >> 1
                    low += half & -(running[(low + half - 1) * LANES] <= share)
                    span -= half
                path[n] = trellis.origins[low]
        cell = paths[first, 0]
    return 1


@inlined
def _accumulate(trellis: Bare, first: int, tile: Lanes, cell: int, totals: Lanes) -> Vector:
    """As `odds`, but write their running totals."""
    top = odds(trellis, first, tile, cell, totals)
    for e in range(trellis.firsts[cell] + 1, trellis.firsts[cell + 1]):
        totals[e] += totals[e - 1]
    return top


@inlined
def _origin(trellis: Bare, cell: int, totals: Lanes, uniforms: Vector) -> Vector:
    low, high = trellis.firsts[cell], trellis.firsts[cell + 1]
    share, origin = uniforms * totals[high - 1], splat(trellis.origins[low])
    for e in range(low + 1, high):
        origin = where(totals[e - 1] > share, origin, trellis.origins[e])
    return to_integers(origin)


def likeliest(probabilities: Floats) -> Ints:
    """The `argmax` of each row, which NumPy is slow to find in a short one."""
    kernel = entry_point(_likeliest, FLOATS[2], INTEGERS)
    kernel(probabilities, found := np.empty(len(probabilities), np.int64))
    return found


def _likeliest(probabilities: Any, found: Any) -> int:
    for t in range(len(found)):
        row, best, state = floats(shared(probabilities) + t * probabilities.shape[1]), 0.0, 0
        for k in range(probabilities.shape[1]):
            state, best = state + (k - state & -(row[k] > best)), max(best, row[k])
        integers(found)[t] = state
    return 1
