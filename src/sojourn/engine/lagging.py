"""Smoothing with a fixed lag: from each row's filtered weights, a few steps back."""

from typing import Any

import numpy as np

from sojourn.arrays import Floats
from sojourn.engine.by_row.batches import FLOATS, workspace
from sojourn.engine.compiler import inlined
from sojourn.engine.simd.elementary import exp
from sojourn.engine.simd.memory import Lanes, address, floats, flush_denormals, lanes
from sojourn.engine.simd.rings import reciprocal, total
from sojourn.engine.simd.vectors import LANES
from sojourn.engine.threads import in_parallel
from sojourn.engine.trellis import INTEGER, RESULTS, Trellis, bare, load, odds, trellis_kernel

# The shares of a batch of rows should fit in this many vectors. A task takes this many steps of an
# edge, or else one batch.
_CACHED, _TASK = 200, 5_000_000


def lagged(trellis: Trellis, lag: int, states: int) -> Floats:
    """P(state at row t | rows up to t + lag), for each row that so many follow."""
    rows, edges = max(0, len(trellis.weights) - lag), len(trellis.origins)
    batch = LANES * (1 + max(_CACHED // edges, lag // LANES))
    size, results = batch * (1 + _TASK // (batch * edges * (lag + 8))), np.empty((rows, states))

    def run(start: int) -> None:
        _run(trellis, lag, start, min(start + size, rows), batch, False, results)

    in_parallel(run, range(0, rows, size))
    return results


def given_all(trellis: Trellis, states: int) -> Floats:
    """P(state | all the rows), for each."""
    results = np.empty((len(trellis.weights), states))
    _run(trellis, len(results) - 1, 0, 1, 1, True, results)
    return results


def _run(
    trellis: Trellis, lag: int, start: int, stop: int, batch: int, every: bool, results: Floats
) -> None:
    span = (min(batch, stop - start) + lag) // LANES + 2
    work = workspace(2 * trellis.end + (span + 1) * len(trellis.origins))
    _smooth(*trellis, lag, start, stop, batch, span, every, results, work)


@trellis_kernel(*[INTEGER] * 6, RESULTS, FLOATS[1])
def _smooth(
    firsts: Any, origins: Any, numbers: Any, logs: Any, codes: Any, weights: Any,
    lag: int, start: int, stop: int, batch: int, span: int, every: int, results: Any, work: Any,
) -> int:  # fmt: skip
    """γₜ(i) = Σⱼ P(i at t | j at t + 1) · γₜ₊₁(j). With `every`, each step's γ is a result.

    Each edge has `span` vectors in `kept` for its shares in a batch, one row after another.
    """
    trellis, cells = bare(firsts, origins, numbers, logs, codes, weights), weights.shape[1]
    later, earlier, by_edge = lanes(work), lanes(work) + cells, lanes(work) + 2 * cells
    kept, states, were_flushed = by_edge + len(origins), results.shape[1], flush_denormals(1)
    for begin in range(start, stop, batch):
        end = min(begin + batch, stop)
        for first in range(begin, end + lag - 1 if lag else begin, LANES):
            load(trellis, first, later)
            for j in range(cells):
                odds(trellis, first, later, j, by_edge)
            for j in range(cells):
                low, high = trellis.firsts[j], trellis.firsts[j + 1]
                normaliser = reciprocal(total(by_edge + low, high - low))
                for e in range(low, high):
                    kept[e * span + (first - begin) // LANES] = by_edge[e] * normaliser
        for first in range(begin, end, LANES):
            load(trellis, first + lag, later)
            for j in range(cells):
                later[j], earlier[j] = exp(later[j]), 0.0
            for t in range(first + lag, first - 1, -1):
                if every or t == first:
                    rows = floats(address(results) + 8 * t * states)
                    _store(later, cells, states, by_edge, rows, min(LANES, end - first))
                if t > first:
                    own = lanes(address(kept) + 8 * (t - 1 - begin))
                    for j in range(cells):
                        gamma, later[j] = later[j], 0.0
                        for e in range(trellis.firsts[j], trellis.firsts[j + 1]):
                            earlier[trellis.origins[e]] += own[e * span] * gamma
                    later, earlier = earlier, later
    flush_denormals(were_flushed)
    return 1


@inlined
def _store(by_cell: Lanes, cells: int, states: int, scratch: Lanes, rows: Any, count: int) -> None:
    for k in range(states):
        scratch[k] = total(by_cell + k * (cells // states), cells // states)
    for lane in range(count):
        for k in range(states):
            rows[lane * states + k] = floats(scratch + k)[lane]
