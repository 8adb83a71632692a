"""From a tile's log-densities to the weights that the REAL ring takes."""

from sojourn.engine.simd.across import lane_max
from sojourn.engine.simd.memory import Lanes, quad, store_spaced
from sojourn.engine.simd.rings import LOWEST, positive_exp
from sojourn.engine.simd.tables import padded
from sojourn.engine.simd.vectors import QUAD, larger, quadruple, smaller, where


def scale(densities: Lanes, steps: int, states: int, across: int) -> int:
    """Leave each step's densities relative to the largest, whose logarithm follows them."""
    stride = padded(states + 1)
    for row in range(0, steps * stride, QUAD * stride):
        top = quadruple(LOWEST)
        for at in range(row, row + states):
            top = larger(top, quad(densities, at, stride))
        store_spaced(densities, row + states, stride, lane_max(top) if across else top)
        if states == 2 and not across:  # One is the largest, so only the other needs working out.
            first, second = quad(densities, row, stride), quad(densities, row + 1, stride)
            lesser = positive_exp(smaller(first, second) - top)
            for at in range(row, row + 2):
                greatest = quad(densities, at, stride) == quad(densities, row + 2, stride)
                store_spaced(densities, at, stride, where(greatest, 1.0, lesser))
            continue
        for at in range(row, row + states):
            relative = quad(densities, at, stride) - quad(densities, row + states, stride)
            store_spaced(densities, at, stride, positive_exp(relative))
    return 1
