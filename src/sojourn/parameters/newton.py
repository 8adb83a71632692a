"""Newton's method for every state at once: the M-step where there is no closed form.

A family's parameters all have one shape, and each cell of it is a small problem of its own. An
objective takes the parameters' values, which may have further leading axes, and scores each cell.
"""

from collections.abc import Callable, Sequence
from functools import cache, partial
from itertools import combinations
from typing import NamedTuple

import numpy as np

from sojourn.arrays import Flags, Floats
from sojourn.parameters.parameter import Parameter

Objective = Callable[..., Floats]

_NUDGE = 1e-4
_LONGEST_STEP = 2.0
_FRACTIONS = 0.25 ** np.arange(5)


class Expansion(NamedTuple):
    """An objective to second order in the coordinates: (cells), (p, cells) and (p, p, cells)."""

    value: Floats
    gradient: Floats
    hessian: Floats


def coordinates(parameters: Sequence[Parameter]) -> Floats:
    return np.array([each.domain.to_coordinates(each.values) for each in parameters])


def _values(parameters: Sequence[Parameter], points: Floats) -> list[Floats]:
    return [each.domain.from_coordinates(at) for each, at in zip(parameters, points, strict=True)]


def _units(parameters: Sequence[Parameter]) -> Floats:
    values = {each.name: each.values for each in parameters}
    ones = np.ones(parameters[0].values.shape)
    return np.array([values.get(each.domain.unit or "", ones) for each in parameters])


@cache
def _stencil(size: int) -> Floats:
    """Columns: the centre, a step along each axis and each pair of axes, and their opposites."""
    axes = np.eye(size)
    steps = [*axes, *(a + b for a, b in combinations(axes, 2))]
    return np.array([np.zeros(size), *steps, *(-step for step in steps)]).T


def expand(objective: Objective, parameters: Sequence[Parameter]) -> Expansion:
    """By central differences."""
    size, centre = len(parameters), coordinates(parameters)
    nudges = (centre + _NUDGE * _units(parameters)) - centre
    stencil = _stencil(size).reshape(size, -1, *[1] * (centre.ndim - 1))
    with np.errstate(all="ignore"):
        scores = objective(*_values(parameters, centre[:, None] + stencil * nudges[:, None]))
        ahead, behind = np.split(scores[1:], 2)
        bends = ahead + behind - 2 * scores[0]
        hessian = np.empty((size, *centre.shape))
        hessian[range(size), range(size)] = bends[:size]
        for bend, (i, j) in zip(bends[size:], combinations(range(size), 2), strict=True):
            hessian[i, j] = hessian[j, i] = (bend - bends[i] - bends[j]) / 2
        gradient = (ahead - behind)[:size] / (2 * nudges)
        hessian /= nudges * nudges[:, None]
    usable = np.isfinite(hessian).all(axis=(0, 1))
    return Expansion(scores[0], np.where(usable, gradient, 0.0), np.where(usable, hessian, 0.0))


def concave(hessian: Floats) -> Floats:
    """The Hessian with every direction curving downwards, so that a Newton step goes up."""
    matrices = np.moveaxis(hessian, (0, 1), (-2, -1))
    roots = np.sqrt(abs(np.diagonal(matrices, axis1=-2, axis2=-1))) + 1e-100
    scales = roots[..., None] * roots[..., None, :]
    bends, axes = np.linalg.eigh(matrices / scales)
    mended = (axes * -np.maximum(abs(bends), 1e-8)[..., None, :]) @ axes.swapaxes(-1, -2)
    return np.moveaxis(mended * scales, (-2, -1), (0, 1))


class Quadratic:
    """The objective that an expansion about some parameters describes, made concave."""

    def __init__(self, expansion: Expansion, parameters: Sequence[Parameter]) -> None:
        self._parameters, self._centre = parameters, coordinates(parameters)
        self._gradient, self._hessian = expansion.gradient, concave(expansion.hessian)

    def __call__(self, *values: Floats) -> Floats:
        steps = self._steps(values)
        linear = np.einsum("i...,i...->...", self._gradient, steps)
        return linear + np.einsum("i...,ij...,j...->...", steps, self._hessian, steps) / 2

    def expanded(self, parameters: Sequence[Parameter]) -> Expansion:
        """Exactly, about other values."""
        values = [each.values for each in parameters]
        turns = np.einsum("ij...,j...->i...", self._hessian, self._steps(values))
        return Expansion(self(*values), self._gradient + turns, self._hessian)

    def _steps(self, values: Sequence[Floats]) -> Floats:
        moves = zip(self._parameters, self._centre, values, strict=True)
        return np.array([each.domain.step(old, new) for each, old, new in moves])


def climb(
    objective: Objective,
    parameters: Sequence[Parameter],
    rounds: int,
    expanded: Callable[[Sequence[Parameter]], Expansion] | None = None,
) -> list[Parameter]:
    """Raise the objective, which by default is `expanded` by differences.

    Tied parameters take their turns one at a time, after the others.
    """
    parameters, expanded = list(parameters), expanded or partial(expand, objective)
    turns = [[each.ties is None for each in parameters]]
    turns += [[each is tied for each in parameters] for tied in parameters if tied.ties is not None]
    for _ in range(rounds):
        largest = 0.0
        for turn in filter(any, turns):
            parameters, size = _step(objective, expanded(parameters), parameters, turn)
            largest = max(largest, size)
        if largest < 1e-5:
            break
    return parameters


def _step(
    objective: Objective, expansion: Expansion, parameters: list[Parameter], turn: list[bool]
) -> tuple[list[Parameter], float]:
    """Move the parameters whose `turn` it is, and give the size of the largest step."""
    leader = parameters[turn.index(True)]
    pooled = leader.pooled
    value, gradient, hessian = expansion
    gradient = np.array([pooled(row) for row in gradient])
    free: Flags = np.array(
        [
            moves & ~each.held & ~((each.values >= each.domain.limit) & (slope > 0))
            for each, moves, slope in zip(parameters, turn, gradient, strict=True)
        ]
    )
    gradient *= free
    hessian = np.array([[pooled(cell) for cell in row] for row in hessian]) * free * free[:, None]
    matrices = np.moveaxis(concave(hessian), (0, 1), (-2, -1))
    step = np.linalg.solve(-matrices, np.moveaxis(gradient, 0, -1)[..., None])[..., 0]
    step = np.moveaxis(step, -1, 0) * free
    # States that are tied must be cut short alike, though their units differ.
    size = leader.averaged(abs(step / _units(parameters)).max(axis=0))
    step *= _LONGEST_STEP / np.maximum(size, _LONGEST_STEP)

    fractions = _FRACTIONS.reshape(-1, *[1] * value.ndim)
    trials = _values(parameters, coordinates(parameters)[:, None] + fractions * step[:, None])
    trials = [
        np.where(moves, np.minimum(trial, np.maximum(each.domain.limit, each.values)), each.values)
        for each, trial, moves in zip(parameters, trials, free, strict=True)
    ]
    with np.errstate(all="ignore"):
        gains = np.array([pooled(row) for row in objective(*trials) - value])
    better = gains > 0
    first, moved = better.argmax(axis=0)[None], better.any(axis=0)
    stepped = [
        each.holding(np.where(moved, np.take_along_axis(trial, first, 0)[0], each.values))
        for each, trial in zip(parameters, trials, strict=True)
    ]
    return stepped, float((size * moved).max())
