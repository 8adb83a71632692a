"""What the kernels of every kind of term share."""

from sojourn.engine.compiler import inlined
from sojourn.engine.simd.memory import (
    Lanes,
    load_like,
    quad,
    store_spaced,
)
from sojourn.engine.simd.vectors import Vector, any_lane, splat, where

# The fields of a term: its routines, and which of the kinds that share them it is; its columns of
# x; its rows of parameters and of sums; and how many terms lie beneath it, which follow it.
FILL, TALLY, VARIANT, COLUMN, COLUMNS, PARAMETER, PARAMETERS, SUM, DESCENDANTS, FIELDS = range(10)


@inlined
def put(densities: Lanes, at: int, value: Vector, add: int) -> None:
    densities[at] = value + quad(densities, at) if add else value


@inlined
def put_steps(densities: Lanes, at: int, stride: int, value: Vector, add: int) -> None:
    """For one state, and as many steps as `value` has vectors."""
    if add:
        value += load_like(densities, at, stride, value)
    store_spaced(densities, at, stride, value)


@inlined
def is_complete(rows: Lanes, columns: int, steps: int, size: int) -> bool:
    """Whether no row lacks any of its first `size` columns."""
    gaps = splat(0.0)
    for i in range(size):
        for t in range(steps):
            gaps = where(rows[t * columns + i] == rows[t * columns + i], gaps, 1.0)
    return not any_lane(gaps > 0.0)


@inlined
def put_one(densities: Lanes, at: int, value: Vector, add: int) -> None:
    densities[at] = value + densities[at] if add else value
