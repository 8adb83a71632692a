"""Log-densities that are looked up by a code."""

from sojourn.engine.compiler import WIDE, inlined
from sojourn.engine.densities.fields import COLUMN, PARAMETER, PARAMETERS, SUM, put
from sojourn.engine.simd.across import lane_numbers
from sojourn.engine.simd.memory import (
    Integers,
    Lanes,
    Parameters,
    accumulate,
    gather,
    integers,
    is_shared,
    quad,
    scatter_add,
)
from sojourn.engine.simd.tables import padded
from sojourn.engine.simd.vectors import (
    LANES,
    QUAD,
    Vector,
    larger,
    permuted,
    quadruple,
    smaller,
    to_integers,
    where,
)

# Up to this many rows, trying each in all lanes is quicker than adding to each lane's own.
_FEW_ROWS = 8


@inlined
def _table_row(code: Vector, rows: int) -> Vector:
    """A table's last two rows are for codes that it lacks, and for missing values."""
    nearest = larger(smaller((code + 2.0**52) - 2.0**52, rows - 3), 0.0)
    return where(code == nearest, nearest, where(code == code, rows - 2, rows - 1))


def fill_table(
    term: Integers, x: Lanes, columns: int, steps: int, states: int,
    parameters: Parameters, densities: Lanes, add: int,
) -> int:  # fmt: skip
    """Look up one column of codes. A scaled table, flagged by `add` < 0, has a further column."""
    rows, used, stride = term[PARAMETERS], states + (add < 0), padded(states + 1)
    table = parameters + term[PARAMETER] * padded(used)
    if WIDE and is_shared(table) and rows <= LANES:
        for k in range(0, used, QUAD):
            by_row = gather(table + k, smaller(lane_numbers(), rows - 1) * padded(used))
            for t in range(steps):
                row = _table_row(x[t * columns + term[COLUMN]], rows)
                put(densities, t * stride + k, permuted(by_row, row), add > 0)
        return 1
    # A step's offsets wait in its last vector, so that no load waits for arithmetic.
    offsets = densities + (stride - 1)
    for t in range(steps):
        row = _table_row(x[t * columns + term[COLUMN]], rows)
        offsets[t * stride] = to_integers(row * padded(used))
    for t in range(steps):
        for k in range(0, used, QUAD):
            found = gather(table + k, integers(offsets + t * stride))
            put(densities, t * stride + k, found, add > 0)
    return 1


def tally_table(
    term: Integers, x: Lanes, columns: int, steps: int, states: int,
    parameters: Parameters, posteriors: Lanes, sums: Parameters,
) -> int:  # fmt: skip
    """The weight of each code."""
    rows, width, codes = term[PARAMETERS], padded(states), x + term[COLUMN]
    histogram = sums + term[SUM] * width
    if is_shared(sums) and rows <= _FEW_ROWS:
        for code in range(rows - 2):
            for k in range(0, states, QUAD):
                count = quadruple(0.0)
                for t in range(steps):
                    seen = codes[t * columns] == code
                    count += where(seen, quad(posteriors, t * states + k), 0.0)
                accumulate(histogram, code * width + k, count)
        return 1
    for t in range(steps):
        offsets = _table_row(codes[t * columns], rows) * width
        for k in range(0, states, QUAD):
            scatter_add(histogram + k, offsets, quad(posteriors, t * states + k))
    return 1
