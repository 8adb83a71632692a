"""Tables of which each lane uses a row of its own."""

from sojourn.engine.compiler import inlined
from sojourn.engine.simd.memory import Parameters, gather, is_shared, quad
from sojourn.engine.simd.vectors import Vector, where


@inlined
def is_short(table: Parameters, rows: int) -> bool:
    """Whether trying every row in all lanes is quicker than finding each lane's."""
    return is_shared(table) and rows <= 8


@inlined
def look_up(table: Parameters, row: Vector, rows: int, width: int) -> Vector:
    """In each lane, the first quad of that lane's row."""
    if not is_short(table, rows):
        return gather(table, row * width)
    found = quad(table, 0)
    for other in range(1, rows):
        found = where(row == other, quad(table, other * width), found)
    return found
