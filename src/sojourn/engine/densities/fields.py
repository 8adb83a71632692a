"""What the kernels of every kind of term share."""

from sojourn.engine.compiler import inlined
from sojourn.engine.simd.memory import (
    Lanes,
    quad,
)
from sojourn.engine.simd.vectors import Vector

# The fields of a term: its routines, and which of the kinds that share them it is; its columns of
# x; its rows of parameters and of sums; and how many terms lie beneath it, which follow it.
FILL, TALLY, VARIANT, COLUMN, COLUMNS, PARAMETER, PARAMETERS, SUM, DESCENDANTS, FIELDS = range(10)


@inlined
def put(densities: Lanes, at: int, value: Vector, add: int) -> None:
    densities[at] = value + quad(densities, at) if add else value


@inlined
def put_one(densities: Lanes, at: int, value: Vector, add: int) -> None:
    densities[at] = value + densities[at] if add else value
