"""The two paddings that the kernels expect: states to quads, and models to banks of sixteen."""

import numpy as np

from sojourn.arrays import Floats
from sojourn.engine.simd.vectors import LANES, QUAD


def pad(table: Floats, filler: float = 0.0) -> Floats:
    """A contiguous copy whose last axis is filled up to whole quads."""
    size = table.shape[-1]
    padded = np.empty((*table.shape[:-1], size + -size % QUAD))
    padded[..., :size] = table
    padded[..., size:] = filler
    return padded


def in_banks(stack: Floats) -> Floats:
    """From [model, ...] to [bank, (..., lane)]. The last model fills any spare lanes."""
    if spare := -len(stack) % LANES:
        stack = np.concatenate([stack, stack[-1:].repeat(spare, axis=0)])
    banks = len(stack) // LANES
    return np.ascontiguousarray(stack.reshape(banks, LANES, -1).swapaxes(1, 2)).reshape(banks, -1)
