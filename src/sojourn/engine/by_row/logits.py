"""Multinomial logits. The edges of origin i are `firsts[i]` to `firsts[i + 1]`."""

from typing import Any

import numpy as np
from numba import types

from sojourn.arrays import Floats, Ints
from sojourn.engine.by_row.batches import (
    FLOATS,
    INTEGERS,
    TABLE,
    TILE,
    load_columns,
    row_numbers,
    workspace,
)
from sojourn.engine.compiler import entry_point
from sojourn.engine.simd.across import lane_numbers
from sojourn.engine.simd.elementary import TINY, exp, log
from sojourn.engine.simd.memory import lanes, shared
from sojourn.engine.simd.rings import largest
from sojourn.engine.simd.tables import cross, load_rows, padded, store_rows
from sojourn.engine.simd.vectors import LANES, QUAD, any_lane, mask_of, splat, where


def logit_shares(x: Floats, coefficients: Floats, firsts: Ints) -> tuple[Floats, Floats | None]:
    """(models, rows, edges) from x (rows, terms) and coefficients (models, edges, terms), and the
    logarithms too if some share is too small for a float."""
    kernel = entry_point(_shares, TABLE, FLOATS[3], INTEGERS, types.int64, FLOATS[3], FLOATS[1])
    (models, edges, terms), coefficients = coefficients.shape, np.ascontiguousarray(coefficients)
    shares, work = np.empty((models, len(x), edges)), workspace(terms + 2 * edges)
    if not kernel(x, coefficients, firsts, False, shares, work):
        return shares, None
    kernel(x, coefficients, firsts, True, logs := np.empty_like(shares), work)
    return shares, logs


def _shares(x: Any, coefficients: Any, firsts: Any, logs: int, table: Any, work: Any) -> int:
    (models, edges, terms), rows = coefficients.shape, len(x)
    row, underflowed = lanes(work), mask_of(0)
    odds, shares = row + terms, row + (terms + edges)
    for first in range(0, rows, LANES):
        load_columns(x, first, rows, row)
        for m in range(models):
            for e in range(edges):
                linear, own = splat(0.0), shared(coefficients) + (m * edges + e) * terms
                for d in range(terms):
                    linear += own[d] * row[d]
                odds[e] = linear
            for i in range(len(firsts) - 1):
                top, total = largest(odds + firsts[i], firsts[i + 1] - firsts[i]), splat(0.0)
                for e in range(firsts[i], firsts[i + 1]):
                    shares[e] = exp(odds[e] - top)
                    total += shares[e]
                normaliser = log(total) if logs else 1.0 / total
                for e in range(firsts[i], firsts[i + 1]):
                    shares[e] = odds[e] - top - normaliser if logs else shares[e] * normaliser
                    underflowed = underflowed | (shares[e] < TINY)
            store_rows(shares, edges, shared(table), (row_numbers(first, rows) + m * rows) * edges)
    return int(any_lane(underflowed))


def logit_sums(x: Floats, shares: Floats, counts: Floats, firsts: Ints) -> tuple[Floats, ...]:
    """From shares and the expected moves, both (models, rows, edges): for each edge, its total, the
    gradient and the information; and for each origin, Σ departures · x xᵀ."""
    (models, _, edges), terms, origins = shares.shape, x.shape[1], len(firsts) - 1
    linear = np.zeros((models, 2 * edges, terms + 1 + -(terms + 1) % QUAD))
    square = np.zeros((models, edges + origins, terms**2 + -(terms**2) % QUAD))
    work = workspace(TILE * (3 * edges + origins + terms + 1 + terms**2))
    kernel = entry_point(_sums, TABLE, INTEGERS, *[FLOATS[3]] * 4, FLOATS[1])
    kernel(x, firsts, shares, np.ascontiguousarray(counts), linear, square, work)
    moments = square[..., : terms**2].reshape(models, -1, terms, terms)
    totals, gradient = linear[:, :edges, terms], linear[:, edges:, :terms]
    return totals, gradient, moments[:, :edges], moments[:, edges:]


def _sums(
    x: Any, firsts: Any, shares: Any, counts: Any, linear: Any, square: Any, work: Any
) -> int:
    """`linear` gets (counts, residuals) × (x, 1), and `square` (variances, departures) × x xᵀ."""
    (models, rows, edges), terms, origins = shares.shape, x.shape[1], len(firsts) - 1
    stride = 3 * edges + origins + terms + 1 + terms**2
    made = lanes(work)
    residual, variance, leaving = made + edges, made + 2 * edges, made + 3 * edges
    row, products = leaving + origins, leaving + (origins + terms + 1)
    for start in range(0, rows, TILE * LANES):
        steps = min(TILE, (rows - start - 1) // LANES + 1)
        for t in range(steps):
            at = t * stride
            load_columns(x, start + t * LANES, rows, row + at)
            row[at + terms] = 1.0
            for c in range(terms):
                for d in range(terms):
                    products[at + c * terms + d] = row[at + c] * row[at + d]
        for m in range(models):
            for t in range(steps):
                at, first = t * stride, start + t * LANES
                offsets = (row_numbers(first, rows) + m * rows) * edges
                load_rows(shared(counts), offsets, edges, made + at)
                load_rows(shared(shares), offsets, edges, variance + at)
                for i in range(origins):
                    total = splat(0.0)
                    for e in range(at + firsts[i], at + firsts[i + 1]):
                        made[e] = where(lane_numbers() < rows - first, made[e], 0.0)
                        total += made[e]
                    for e in range(at + firsts[i], at + firsts[i + 1]):
                        share = variance[e]
                        residual[e] = made[e] - total * share
                        variance[e] = total * share * (1.0 - share)
                    leaving[at + i] = total
            sums = shared(linear) + m * 2 * edges * padded(terms + 1)
            cross(made, 2 * edges, stride, row, terms + 1, stride, steps, sums)
            sums = shared(square) + m * (edges + origins) * padded(terms**2)
            cross(variance, edges + origins, stride, products, terms**2, stride, steps, sums)
    return 1
