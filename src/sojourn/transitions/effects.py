"""What covariates do to a move: their coefficients, and a Newton step for those."""

from contextlib import suppress
from typing import Any

import numpy as np

from sojourn.arrays import Flags, Floats
from sojourn.covariates import Design
from sojourn.data import Arranged
from sojourn.errors import SojournError
from sojourn.labels import listed
from sojourn.parameters import REAL, Parameter
from sojourn.parameters.parsing import parse_factors

# The root mean square by which one step may change a log-odds or a log-rate.
_LONGEST_STEP = 3.0


def parse_design(formula: Any, encoding: Any) -> Design:
    design = Design(formula, encoding)
    if design.response:
        raise SojournError(f'The formula {formula!r} must have nothing left of the "~".')
    return design


def parse_coefficients(name: str, given: Any, dimensions: tuple[int, ...]) -> Parameter:
    found = parse_factors(name, REAL, given, dimensions)
    if found.ties is not None:
        raise SojournError(f"The `{name}` of moves cannot be tied. Fix some, or leave them free.")
    return found


def design_matrix(design: Design, arranged: Arranged, excused: Flags) -> Floats:
    if design.variables and (places := arranged.layout.places) is not None:
        absent = ~excused
        absent[places] = False
        if absent.any():
            raise SojournError(
                f"With `step`, {arranged.layout.describe(int(absent.argmax()))} is a step that has "
                f"no row, so the move into it has no {listed(design.variables)}. Add a row with "
                "the covariates for every step, or use sj.ContinuousTime and no `step`."
            )
    if 2 * np.count_nonzero(excused) < len(excused):
        # Excused rows are mostly as good as any, and reading them is quicker than leaving them out.
        with suppress(SojournError):
            x = design.matrix(arranged.table)
            x[np.flatnonzero(excused)] = 0.0
            return x
    return arranged.layout.locating(design.matrix, arranged.table, excused)


def check_width(name: str, values: Any, width: int, design: Design) -> None:
    if values is not None and values.shape[-1] != width:
        raise SojournError(
            f"`{name}` has {values.shape[-1]} numbers for each move, but {design.formula!r} needs "
            f"{width}. Its columns are {design.names}."
        )


def second_moments(weights: Floats, x: Floats) -> Floats:
    """Σₙ weights[..., n] · xₙ xₙᵀ"""
    size = x.shape[1]
    products = (x[:, :, None] * x[:, None]).reshape(len(x), size**2)
    return (weights @ products).reshape(*weights.shape[:-1], size, size)


def newton_steps(gradient: Floats, information: Floats, moments: Floats, free: Flags) -> Floats:
    """A step for each move's (..., p) coefficients. `moments` is the mean of x xᵀ where it is made.

    Where a move is nearly certain or impossible the objective is flat, so steps are bounded.
    """
    both = free[..., None] & free[..., None, :]
    scales = np.sqrt(np.einsum("...ii->...i", information))
    scales = np.where(free & (scales > 1e-150), 1 / np.maximum(scales, 1e-150), 0.0)
    scaled = information * both * scales[..., None] * scales[..., None, :]
    scaled += 1e-12 * np.eye(free.shape[-1])
    steps = np.linalg.solve(scaled, (gradient * scales)[..., None])[..., 0] * scales
    sizes = np.sqrt(abs(np.einsum("...i,...ij,...j->...", steps, moments, steps)))
    return steps * (_LONGEST_STEP / np.maximum(sizes, _LONGEST_STEP))[..., None]
