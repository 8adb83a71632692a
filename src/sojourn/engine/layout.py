"""The paddings that the kernels expect: states to quads, and models to whole banks of lanes."""

import math
from ctypes import addressof, c_char
from typing import Any

import numpy as np

from sojourn.arrays import Floats
from sojourn.engine.simd.vectors import LANES, QUAD

#: What differs from lane to lane in a table of parameters: nothing, the model, or the state.
SHARED, BY_MODEL, BY_STATE = range(3)
# This many narrow rows stay in the cache.
_STRETCH = 8192
# Aligning fewer numbers than this takes longer than it saves.
_FEW = 128


def aligned_zeros(*shape: int) -> Floats:
    """Unless they are few, they begin at a cache line. A vector that straddles two loads slowly."""
    if (size := math.prod(shape)) < _FEW:
        return np.zeros(shape)
    memory = np.zeros(size + 8)
    first = -addressof(c_char.from_buffer(memory)) % 64 // 8  # Far quicker than `memory.ctypes`.
    return memory[first : first + size].reshape(shape)


def stretches(rows: int) -> list[slice]:
    return [slice(start, start + _STRETCH) for start in range(0, rows, _STRETCH)]


def assign(target: Floats, source: Any) -> None:
    """NumPy is slow along short rows, so a tall and narrow table is copied column by column."""
    if len(target) < 1000 or target.ndim == 1 or not 1 < target.shape[-1] <= QUAD:
        target[...] = source
        return
    source = np.broadcast_to(source, target.shape)
    for rows in stretches(len(target)):
        for column in range(target.shape[-1]):
            target[rows, ..., column] = source[rows, ..., column]


def pad(table: Floats, filler: float | Floats | None = None, multiple: int = QUAD) -> Floats:
    """A contiguous copy whose last axis is filled up to a multiple, by default with zeros."""
    *others, size = table.shape
    padded = np.zeros((*others, size + -size % multiple))
    assign(padded[..., :size], table)
    if filler is not None:
        assign(padded[..., size:], filler)
    return padded


def in_banks(stack: Floats) -> Floats:
    """From [model, ...] to [bank, (..., lane)]. The last model fills any spare lanes."""
    if spare := -len(stack) % LANES:
        stack = np.concatenate([stack, stack[-1:].repeat(spare, axis=0)])
    banks = len(stack) // LANES
    by_lane = aligned_zeros(banks, stack[0].size, LANES)
    by_lane[...] = stack.reshape(banks, LANES, -1).swapaxes(1, 2)
    return by_lane.reshape(banks, -1)
