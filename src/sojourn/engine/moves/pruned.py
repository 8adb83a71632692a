"""Viterbi's step for a large matrix, run across. It passes over moves that provably cannot win.

Most best paths stay where they were, or come from one of the few states that lead. So only those
are tried at first. A destination is then settled if even its likeliest move, made from the best of
the other states, would not beat what it has. Only the rest need a whole column. The result is that
of trying every move, to the last bit.

`moves` has a plain row for each origin, padded with −∞; a row of the stays; a row of the likeliest
other move into each state; and then, as the backward moves, a row for each destination.
`links[0]` counts the states.
"""

import math

from numba.cpython.unsafe.numbers import trailing_zeros

from sojourn.engine.compiler import inlined
from sojourn.engine.simd.across import lane_max, one_by_one
from sojourn.engine.simd.memory import Integers, Lanes, floats, integers, quad
from sojourn.engine.simd.rings import largest, zero
from sojourn.engine.simd.tables import padded
from sojourn.engine.simd.vectors import (
    LANES,
    QUAD,
    Mask,
    bits_of,
    busy_product,
    first_lane,
    plain,
    where,
)

# A state leads if its score is this close to the best. Only the speed depends on it.
_LEAD = 2.0
# Further origins are tried until only one destination in this many is unsettled.
_FEW = 8


def product(
    moves: Lanes, links: Integers, vectors: int, scores: Lanes, result: Lanes, scratch: Lanes
) -> None:
    states, width, listed = links[0], padded(vectors), integers(scratch)
    stays, likeliest = moves + states * width, moves + (states + 1) * width
    for v in range(vectors):
        result[v] = scores[v] * stays[v]
    untried, lead, unsettled = lane_max(largest(scores, vectors)), _LEAD, states
    while unsettled > states // _FEW:
        cut, others, count = untried - lead, zero(scores), 0
        for v in range(vectors):
            others += where(scores[v] < cut, scores[v], -math.inf)
            count = _append(listed, count, ~(scores[v] < cut) & ~(scores[v] > untried), v)
        _try_origins(moves, vectors, scores, listed, count, result)
        untried, lead, unsettled = plain(lane_max(others)), 2 * lead, 0
        for v in range(vectors):
            unsettled = _append(listed, unsettled, result[v] < untried + plain(likeliest[v]), v)
    _try_columns(likeliest + width, vectors, scores, listed, unsettled, result)


@inlined
def _append(listed: Integers, count: int, chosen: Mask, vector: int) -> int:
    """List the states that are `chosen` in one vector, and give the new count."""
    bits = bits_of(chosen)
    while bits:
        listed[count] = vector * LANES + trailing_zeros(bits)
        bits, count = bits & (bits - 1), count + 1
    return count


@inlined
def _try_origins(
    rows: Lanes, vectors: int, scores: Lanes, listed: Integers, count: int, result: Lanes
) -> None:
    for v in range(0, vectors, QUAD):
        best = quad(result, v)
        for at in range(count):
            origin = listed[at]
            best += busy_product(
                one_by_one(scores)[origin], quad(rows, origin * padded(vectors) + v)
            )
        result[v] = best


@inlined
def _try_columns(
    columns: Lanes, vectors: int, scores: Lanes, listed: Integers, count: int, result: Lanes
) -> None:
    for at in range(count):
        column, best = columns + listed[at] * padded(vectors), zero(scores)
        for v in range(vectors):
            best += scores[v] * column[v]
        floats(result)[listed[at]] = first_lane(lane_max(best))
