"""Moves that differ by row, through multinomial logits: working them out, and their slopes.

The driver calls these as it would a term's fill and tally. The edges of origin i are `firsts[i]`
to `firsts[i + 1]`, and the coefficients are a table `[covariate, edge]`, padded to quads.
"""

from sojourn.engine.by_row.batches import room
from sojourn.engine.compiler import inlined
from sojourn.engine.densities.fields import COLUMN, COLUMNS
from sojourn.engine.simd.elementary import TINY, exp, log
from sojourn.engine.simd.memory import Integers, Lanes, Parameters, integers, quad, store_spaced
from sojourn.engine.simd.rings import LOWEST, total
from sojourn.engine.simd.tables import cross, padded
from sojourn.engine.simd.vectors import QUAD, Vector, any_lane, larger, quadruple, split, where

# After a term's first fields: the number of origins, the address of `firsts`, and whether moves
# are held as logarithms.
ORIGINS, FIRSTS, IN_LOGS = range(COLUMNS + 1, COLUMNS + 4)
# Log-odds whose largest is beyond this are taken relative to it, so that none overflows.
_FAR = 30.0


def fill(
    term: Integers, x: Lanes, columns: int, steps: int, edges: int,
    coefficients: Parameters, moves: Lanes, _: int,
) -> int:  # fmt: skip
    """Four steps at a time. No share is rounded down to zero, so that the sweep can see when one
    is too small."""
    firsts, in_logs, stride = integers(term[FIRSTS]), term[IN_LOGS], padded(edges + 1)
    for t in range(0, steps, QUAD):
        rows, own = x + (t * columns + term[COLUMN]), moves + t * stride
        for i in range(term[ORIGINS]):
            top = quadruple(LOWEST)
            for e in range(firsts[i], firsts[i + 1]):
                odds = quadruple(0.0)
                for c in range(term[COLUMNS]):
                    odds += coefficients[c * padded(edges) + e] * quad(rows, c, columns)
                store_spaced(own, e, stride, odds)
                top = larger(top, odds)
            top, whole = where(top * top < _FAR * _FAR, 0.0, top), quadruple(0.0)
            for e in range(firsts[i], firsts[i + 1]):
                odds = quad(own, e, stride) - top
                # A reference has log-odds of zero, which spares an exponential.
                share = quadruple(1.0) if _is_zero(odds) else exp(odds)
                store_spaced(own, e, stride, odds if in_logs else share)
                whole += share
            normaliser = log(whole) if in_logs else 1.0 / whole
            for e in range(firsts[i], firsts[i + 1]):
                move = quad(own, e, stride)
                move = move - normaliser if in_logs else larger(move * normaliser, TINY)
                store_spaced(own, e, stride, move)
    return 1


@inlined
def _is_zero(values: Vector) -> bool:
    a, b, c, d = split(values == 0.0)
    return not any_lane(~(a & b & c & d))


def tally(
    term: Integers, x: Lanes, columns: int, steps: int, edges: int,
    moves: Lanes, pairs: Lanes, sums: Parameters,
) -> int:  # fmt: skip
    """Two tables: (counts, residuals) × (x, 1), and then (variances, departures) × x xᵀ."""
    firsts, origins, size = integers(term[FIRSTS]), term[ORIGINS], term[COLUMNS]
    stride = 3 * edges + origins + size + 1 + size**2
    scratch, made = room(steps * stride)
    residual, variance, leaving = made + edges, made + 2 * edges, made + 3 * edges
    row, products = leaving + origins, leaving + (origins + size + 1)
    for t in range(steps):
        at, own, given = t * stride, t * padded(edges + 1), x + (t * columns + term[COLUMN])
        row[at + size] = 1.0
        for c in range(size):
            row[at + c] = given[c]
            for d in range(size):
                products[at + c * size + d] = given[c] * given[d]
        for i in range(origins):
            leaving[at + i] = left = total(pairs + (own + firsts[i]), firsts[i + 1] - firsts[i])
            for e in range(firsts[i], firsts[i + 1]):
                share = exp(moves[own + e]) if term[IN_LOGS] else moves[own + e]
                made[at + e] = pairs[own + e]
                residual[at + e] = pairs[own + e] - left * share
                variance[at + e] = left * share * (1.0 - share)
    cross(made, 2 * edges, stride, row, size + 1, stride, steps, sums)
    squares = sums + 2 * edges * padded(size + 1)
    cross(variance, edges + origins, stride, products, size**2, stride, steps, squares)
    return len(scratch)
