"""The paddings that the kernels expect: states to quads, and models to banks of sixteen."""

import numpy as np

from sojourn.arrays import Floats
from sojourn.engine.simd.vectors import LANES, QUAD

#: What differs from lane to lane in a table of parameters: nothing, the model, or the state.
SHARED, BY_MODEL, BY_STATE = range(3)


def pad(table: Floats, filler: float | Floats = 0.0, multiple: int = QUAD) -> Floats:
    """A contiguous copy whose last axis is filled up to a multiple."""
    size = table.shape[-1]
    padded = np.empty((*table.shape[:-1], size + -size % multiple))
    padded[..., :size] = table
    padded[..., size:] = filler
    return padded


def in_banks(stack: Floats) -> Floats:
    """From [model, ...] to [bank, (..., lane)]. The last model fills any spare lanes."""
    if spare := -len(stack) % LANES:
        stack = np.concatenate([stack, stack[-1:].repeat(spare, axis=0)])
    banks = len(stack) // LANES
    return np.ascontiguousarray(stack.reshape(banks, LANES, -1).swapaxes(1, 2)).reshape(banks, -1)
