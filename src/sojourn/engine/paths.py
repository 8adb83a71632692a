"""Paths other than the one best: the next best, and draws from the posterior.

Both go along the edges into each cell, one cell at a time.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numba import types

from sojourn.arrays import Flags, Floats, Ints
from sojourn.engine.chains.edges import Edges, Listing
from sojourn.engine.compiler import entry_point
from sojourn.engine.kernels.sweeps import SAFE
from sojourn.engine.simd.rings import LOWEST
from sojourn.engine.simd.vectors import REAL

_TABLE, _FLOATS, _INTS = types.float64[:, ::1], types.float64[::1], types.int64[::1]
_FLAGS, _INTEGER = types.boolean[::1], types.int64


class Incoming(NamedTuple):
    """The edges into each cell, with log-weights for each code, and a code for each row."""

    links: Ints
    logs: Floats
    codes: Ints

    @classmethod
    def of(cls, edges: Edges, cells: int, logs: Floats, codes: Any) -> "Incoming":
        listing = Listing.of(edges.destinations, edges.origins, cells, 1)
        codes = np.zeros(0, np.int64) if codes is None else np.ascontiguousarray(codes)
        return cls(listing.links, listing.laid_out(logs, REAL), codes)


def rank(into: Incoming, densities: Floats, first: Flags, initial: Floats, scores: Floats) -> Any:
    """Take `scores` (cells, k), those of the k best paths into each cell, through more rows.

    `densities` are logarithms, (rows, states). A `first` row may follow any cell, and begins with
    the log-weights `initial`. Returns each path's place in the flattened scores of the row before,
    and the amount by which `scores` have been lowered to keep the best near zero.
    """
    origins, levels = np.zeros((len(densities), scores.size), np.int32), np.empty(len(densities))
    arguments = _INTS, _TABLE, _INTS, _TABLE, _FLAGS, _FLOATS, _TABLE, types.int32[:, ::1]
    entry_point(_rank, *arguments, _FLOATS)(
        into.links, into.logs, into.codes, np.ascontiguousarray(densities),
        first, initial, scores, origins, levels,
    )  # fmt: skip
    return origins, levels.sum()


def _rank(
    links: Any, moves: Any, codes: Any, densities: Any, first: Any, initial: Any, scores: Any,
    origins: Any, levels: Any,
) -> int:  # fmt: skip
    cells, count = scores.shape
    states = np.arange(cells) // (cells // densities.shape[1])
    later, taken = np.empty_like(scores), np.empty(cells, np.int64)
    for t in range(len(densities)):
        code = codes[t] if len(codes) else 0
        # Each origin's paths are in order already, so its next best is the only one in the running.
        for j in range(1 if first[t] else cells):
            low, high = (0, cells) if first[t] else (links[j], links[j + 1])
            taken[: high - low] = 0
            for r in range(count):
                best, winner = -math.inf, -1
                for e in range(low, high):
                    i = e if first[t] else links[cells + 1 + e]
                    score = scores[i, taken[e - low]] + (0.0 if first[t] else moves[code, e])
                    if score > best:
                        best, winner = score, e
                        origins[t, j * count + r] = i * count + taken[e - low]
                later[j, r] = best
                if winner >= 0:
                    taken[winner - low] += 1
        level = LOWEST
        for j in range(cells):
            for r in range(count):
                if first[t]:
                    origins[t, j * count + r] = origins[t, r]
                scores[j, r] = later[0, r] + initial[j] if first[t] else later[j, r]
            level = max(level, scores[j, 0] + densities[t, states[j]])
        levels[t] = level
        for j in range(cells):
            for r in range(count):
                scores[j, r] += densities[t, states[j]] - level
    return 1


def trace(origins: Ints, ends: Ints) -> Ints:
    """The places of the paths that end at `ends`: (paths, rows), from what `rank` gave."""
    places = np.empty((len(ends), len(origins)), np.int64)
    places[:, -1] = ends
    entry_point(_trace, types.int32[:, ::1], types.int64[:, ::1])(origins, places)
    return places


def _trace(origins: Any, places: Any) -> int:
    for path in places:
        for t in range(len(origins) - 1, 0, -1):
            path[t - 1] = origins[t, path[t]]
    return 1


def draw_back(
    into: Incoming, filtered: Floats, logarithms: bool, last: Flags, uniforms: Floats, paths: Ints
) -> bool:
    """Fill `paths` (rows + 1, draws) backwards from its last row, which a `last` row ignores.

    `into` has the code of the move out of each row. False if `filtered` is too small to go by.
    """
    weights = into.logs if logarithms else np.exp(into.logs)
    arguments = _INTS, _TABLE, _INTS, _TABLE, _INTEGER, _FLAGS, _TABLE, types.int64[:, ::1]
    kernel = entry_point(_draw_back, *arguments)
    return bool(
        kernel(
            into.links,
            weights,
            into.codes,
            np.ascontiguousarray(filtered),
            logarithms,
            last,
            uniforms,
            paths,
        )
    )


def _draw_back(
    links: Any, moves: Any, codes: Any, filtered: Any, logarithms: int, last: Any, uniforms: Any,
    paths: Any,
) -> int:  # fmt: skip
    cells, edges = filtered.shape[1], moves.shape[1]
    # Running totals along the edges into each cell, and then over all cells for a last row.
    totals, made_at = np.empty(edges + cells), np.full(cells + 1, -1)
    for t in range(len(filtered) - 1, -1, -1):
        code = codes[t] if len(codes) else 0
        for n in range(paths.shape[1]):
            j = cells if last[t] else paths[t + 1, n]
            low, high = (edges, edges + cells) if last[t] else (links[j], links[j + 1])
            if made_at[j] != t:
                made_at[j], top, total = t, -math.inf, 0.0
                for e in range(low, high):
                    weight = filtered[t, e - low if last[t] else links[cells + 1 + e]]
                    if not last[t]:
                        weight = weight + moves[code, e] if logarithms else weight * moves[code, e]
                    totals[e], top = weight, max(top, weight)
                for e in range(low, high):
                    total += math.exp(totals[e] - top) if logarithms else totals[e]
                    totals[e] = total
                if not total > SAFE:
                    return 0
            share, chosen = uniforms[t, n] * totals[high - 1], low
            for e in range(low, high - 1):
                chosen += totals[e] <= share
            paths[t, n] = chosen - low if last[t] else links[cells + 1 + chosen]
    return 1
