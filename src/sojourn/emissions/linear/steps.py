"""Newton's step for coefficients, of which some may be fixed and some shared between states."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sojourn.arrays import Flags, Floats, Ints
from sojourn.parameters import Parameter
from sojourn.parameters.distributions import NO_WEIGHT

# Keeps a step finite where predictors are collinear. It slows no other, and moves no optimum.
_RIDGE = 1e-13


def side_by_side(arrays: Sequence[Any]) -> Any:
    """(states, numbers) from an array for each of some parameters."""
    return np.concatenate([array.reshape(len(array), -1) for array in arrays], axis=1)


def apart(numbers: Floats, parameters: Sequence[Parameter]) -> list[Floats]:
    """The inverse of `side_by_side`."""
    arrays, start = [], 0
    for parameter in parameters:
        stop = start + parameter.values[0].size
        arrays.append(numbers[:, start:stop].reshape(parameter.values.shape))
        start = stop
    return arrays


def solved(gradient: Floats, information: Floats, free: Any = True) -> Floats:
    """The step in the `free` directions, from (..., n) and (..., n, n) in any units."""
    diagonal = information.diagonal(0, -2, -1)
    free = free & (diagonal > 1e-280)
    scale = free / np.sqrt(np.where(free, diagonal, 1.0))
    scaled = information * scale[..., None] * scale[..., None, :]
    scaled += _RIDGE * np.eye(scale.shape[-1])
    return scale * np.linalg.solve(scaled, (gradient * scale)[..., None])[..., 0]


def solved_together(gradient: Floats, information: Floats, free: Flags, owners: Ints) -> Floats:
    """The same, where each number moves with the one that `owners` names for it."""
    copies = np.eye(len(owners))[owners]
    return solved(gradient @ copies, copies.T @ information @ copies, free)[..., owners]


def ascent(
    gradient: Floats, information: Floats, count: Floats, parameters: Sequence[Parameter]
) -> Floats:
    """The step for `parameters` side by side, from each state's slope and its `count` of rows."""
    free = side_by_side([~p.held & _by_state(p.pooled(count) > NO_WEIGHT, p) for p in parameters])
    tied = [parameter.ties for parameter in parameters if parameter.ties is not None]
    if not tied:
        return solved(gradient, information, free)
    states, size = len(tied[0]), gradient.shape[1]
    firsts = [np.arange(states) if p.ties is None else p.ties for p in parameters]
    owners = np.repeat(firsts, [p.values[0].size for p in parameters], axis=0).T
    owners, total = (owners * size + np.arange(size)).ravel(), states * size
    blocks = information.reshape(-1, states, size, 1, size) * np.eye(states)[:, None, :, None]
    whole = gradient.reshape(-1, total), blocks.reshape(-1, total, total), free.reshape(-1, total)
    return solved_together(*whole, owners).reshape(gradient.shape)


def _by_state(flags: Flags, parameter: Parameter) -> Flags:
    return flags.reshape(-1, *[1] * (parameter.values.ndim - 1))
