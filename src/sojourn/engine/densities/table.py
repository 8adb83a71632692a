"""Log-densities that are looked up by a code."""

from sojourn.engine.compiler import inlined
from sojourn.engine.densities.fields import COLUMN, PARAMETER, PARAMETERS, SUM, put
from sojourn.engine.kernels.moves import padded
from sojourn.engine.simd.memory import (
    Integers,
    Lanes,
    Parameters,
    gather,
    quad,
    scatter_add,
)
from sojourn.engine.simd.vectors import QUAD, Vector, where


@inlined
def _table_row(code: Vector, rows: int) -> Vector:
    """A table's last two rows are for codes that it lacks, and for missing values."""
    nearest = (code + 2.0**52) - 2.0**52
    known = ~(code < 0.0) & (code < rows - 2) & (code == nearest)
    return where(known, code, where(code == code, rows - 2, rows - 1))


def fill_table(
    term: Integers, x: Lanes, columns: int, steps: int, states: int,
    parameters: Parameters, densities: Lanes, add: int,
) -> int:  # fmt: skip
    """Look up one column of codes. A scaled table, flagged by `add` < 0, has a further column."""
    used, stride = states + (add < 0), padded(states + 1)
    table = parameters + term[PARAMETER] * padded(used)
    for t in range(steps):
        offsets = _table_row(x[t * columns + term[COLUMN]], term[PARAMETERS]) * padded(used)
        for k in range(0, used, QUAD):
            put(densities, t * stride + k, gather(table + k, offsets), add > 0)
    return 1


def tally_table(
    term: Integers, x: Lanes, columns: int, steps: int, states: int,
    parameters: Parameters, posteriors: Lanes, sums: Parameters,
) -> int:  # fmt: skip
    """The weight of each code."""
    histogram = sums + term[SUM] * padded(states)
    for t in range(steps):
        offsets = _table_row(x[t * columns + term[COLUMN]], term[PARAMETERS]) * padded(states)
        for k in range(0, states, QUAD):
            scatter_add(histogram + k, offsets, quad(posteriors, t * states + k))
    return 1
