"""Moves that differ by row, through multinomial logits: working them out, and their slopes.

The driver calls these as it would a term's fill and tally. The edges of origin i are `firsts[i]`
to `firsts[i + 1]`, and the coefficients are a table `[covariate, edge]`, padded to quads.
"""

from sojourn.engine.by_row.batches import room
from sojourn.engine.densities.fields import COLUMN, COLUMNS
from sojourn.engine.simd.elementary import TINY, exp, log
from sojourn.engine.simd.memory import Integers, Lanes, Parameters, integers
from sojourn.engine.simd.rings import largest, total
from sojourn.engine.simd.tables import cross, dot, padded
from sojourn.engine.simd.vectors import QUAD, any_lane, larger, quadruple, splat, split

# After a term's first fields: the number of origins, the address of `firsts`, and whether moves
# are held as logarithms.
ORIGINS, FIRSTS, IN_LOGS = range(COLUMNS + 1, COLUMNS + 4)
# Log-odds beyond this are taken relative to their largest, so that rounding spares the small ones.
_FAR = 30.0


def fill(
    term: Integers, x: Lanes, columns: int, steps: int, edges: int,
    coefficients: Parameters, moves: Lanes, _: int,
) -> int:  # fmt: skip
    """No share is rounded down to zero, so that the sweep can see when one is too small."""
    firsts, in_logs, stride = integers(term[FIRSTS]), term[IN_LOGS], padded(edges + 1)
    squares = quadruple(0.0)
    for t in range(steps):
        row = x + (t * columns + term[COLUMN])
        for e in range(0, edges, QUAD):
            moves[t * stride + e] = logs = dot(row, term[COLUMNS], coefficients + e, padded(edges))
            squares = larger(squares, logs * logs)
    a, b, c, d = split(squares)
    far = any_lane(~(a + b + c + d < _FAR * _FAR))
    for i in range(term[ORIGINS]):
        size, wholes = firsts[i + 1] - firsts[i], moves + edges
        for t in range(steps if far else 0):
            odds = moves + (t * stride + firsts[i])
            top = largest(odds, size)
            for e in range(size):
                odds[e] = odds[e] - top
        for t in range(steps):
            odds, whole = moves + (t * stride + firsts[i]), splat(0.0)
            for e in range(size):
                # A reference has log-odds of zero, which spares an exponential.
                share = exp(odds[e]) if any_lane(~(odds[e] == 0.0)) else splat(1.0)
                odds[e], whole = odds[e] if in_logs else share, whole + share
            wholes[t * stride] = whole
        for t in range(steps):  # In a loop of their own, these do not wait on one another.
            odds, whole = moves + (t * stride + firsts[i]), wholes[t * stride]
            normaliser = log(whole) if in_logs else 1.0 / whole
            for e in range(size):
                odds[e] = odds[e] - normaliser if in_logs else larger(odds[e] * normaliser, TINY)
    return 1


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
