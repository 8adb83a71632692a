"""Moves that differ by row: reading them from a table `[model, code, edge]`, and counting them.

The driver calls these as it would a term's fill and tally.
"""

from sojourn.engine.by_row.batches import add_up, take_logarithms
from sojourn.engine.compiler import inlined
from sojourn.engine.densities.fields import COLUMN, FIELDS
from sojourn.engine.simd.across import lane_numbers
from sojourn.engine.simd.memory import (
    Integers,
    Lanes,
    Parameters,
    prefetch,
    quad,
    scatter_add,
    shared,
)
from sojourn.engine.simd.tables import load_rows, padded
from sojourn.engine.simd.vectors import QUAD, Vector, smaller

# After a term's first fields: the table's numbers of codes and of models; whether to take its
# logarithms; and the address of a table of counts, with its number of models.
CODES, MODELS, TAKE_LOGS, COUNTS, COUNTED = range(COLUMN + 1, FIELDS)
# Codes mostly count up, so the moves of this many rows later are fetched early.
_AHEAD = 8


@inlined
def _offsets(term: Integers, code: Vector, models: int, edges: int) -> Vector:
    return (smaller(lane_numbers(), models - 1) * term[CODES] + code) * edges


def fill(
    term: Integers, x: Lanes, columns: int, steps: int, edges: int,
    table: Parameters, moves: Lanes, _: int,
) -> int:  # fmt: skip
    for t in range(steps):
        own, code = moves + t * padded(edges + 1), x[t * columns + term[COLUMN]]
        offsets = _offsets(term, code, term[MODELS], edges)
        load_rows(table, offsets, edges, own)
        prefetch(table + _AHEAD * edges, offsets)
    if term[TAKE_LOGS]:
        take_logarithms(moves, steps, edges)
    return 1


def tally(
    term: Integers, x: Lanes, columns: int, steps: int, edges: int,
    table: Parameters, pairs: Lanes, _: int,
) -> int:  # fmt: skip
    """It adds zeros up to a quad's end."""
    for t in range(steps):
        own, code = pairs + t * padded(edges + 1), x[t * columns + term[COLUMN]]
        offsets = _offsets(term, code, term[COUNTED], edges)
        for e in range(0, edges, QUAD):
            scatter_add(shared(term[COUNTS]) + e, offsets, quad(own, e))
    return 1


def tally_pooled(
    term: Integers, x: Lanes, columns: int, steps: int, edges: int,
    table: Lanes, pairs: Lanes, sums: Parameters,
) -> int:  # fmt: skip
    add_up(pairs, steps, edges, sums)
    return 1
