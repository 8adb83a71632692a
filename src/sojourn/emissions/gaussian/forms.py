"""The ways to give a Gaussian's spread, each brought to one of two forms.

Correlated columns have `cov` matrices. Independent ones have `sd`, or variances as `cov`, in the
shape of the mean, or one for each state if the covariance is spherical.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sojourn.errors import SojournError
from sojourn.parameters import COVARIANCE, POSITIVE, Parameter
from sojourn.parameters.marks import marked
from sojourn.parameters.parsing import check_implied, numbers, parse, sized

FORMS = ("full", "diagonal", "spherical", "tied")


def is_correlated(form: str, width: int) -> bool:
    return form in ("full", "tied") and width > 1


def parse_spread(sd: Any, cov: Any, form: str | None) -> tuple[str, Parameter]:
    if sd is not None and cov is not None:
        raise SojournError("Give `sd` or `cov`, not both.")
    if form is None:
        form = "full" if sd is None else "diagonal"
    if form not in FORMS:
        raise SojournError(f"`covariance` must be one of {FORMS}, not {form!r:.40}.")
    if (values := marked(cov).values) is None:
        spread = parse("sd", POSITIVE, sd if cov is None else cov, (0, 1, 2))
    else:
        shape = numbers("cov", values).shape
        # Tied variances of one column are (states, 1). Any other table is the tied matrix.
        one_matrix = form == "tied" and len(shape) == 2 and (shape[1] > 1 or shape[0] == 1)
        matrices = len(shape) == 3 or one_matrix
        if len(shape) == 2 and form == "full" and shape[1] > 1:
            raise SojournError(
                f"`cov` has shape {shape}, but full covariances are (states, columns, columns). "
                'For variances say covariance="diagonal", and for one matrix covariance="tied".'
            )
        spread = parse("cov", COVARIANCE if matrices else POSITIVE, cov, (0, 1, 2, 3))
        if matrices:
            spread = _checked_matrices(spread)
    if form == "tied" and isinstance(spread.ties, np.ndarray) and spread.ties.any():
        raise SojournError('covariance="tied" ties all states. To tie groups, leave it out.')
    return form, spread._replace(ties=True) if form == "tied" else spread


def _checked_matrices(spread: Parameter) -> Parameter:
    matrices = spread.values
    if matrices.shape[-1] != matrices.shape[-2]:
        raise SojournError(f"`cov` has shape {matrices.shape}, but its matrices must be square.")
    for state, matrix in enumerate(matrices.reshape(-1, *matrices.shape[-2:])):
        sd = np.sqrt(abs(matrix.diagonal()))
        try:
            np.linalg.cholesky(matrix)
            sound = (abs(matrix / 2 - matrix.T / 2) <= 5e-7 * np.outer(sd, sd)).all()
        except np.linalg.LinAlgError:
            sound = False
        if not sound:
            raise SojournError(
                f"`cov` of state {state} must be symmetric and positive definite, "
                f"but it is {matrix.tolist()!r:.120}."
            )
    symmetric = np.where(matrices == matrices.mT, matrices, matrices / 2 + matrices.mT / 2)
    held = None if spread.fixed is None else spread.fixed | spread.fixed.mT
    return spread._replace(values=symmetric, fixed=held)


def implied_size(
    mean: Parameter, spread: Parameter, form: str, columns: Sequence[Any] | None
) -> tuple[int | None, int | None]:
    """The numbers of states and columns, as far as the values show them."""
    states, width = None, None if columns is None else len(columns)
    for parameter in (spread, mean):
        shape = np.shape(parameter.values)
        if shape and not (parameter.domain is COVARIANCE and len(shape) == 2):
            states = shape[0]
        if len(shape) > 1 or (shape and (parameter is mean or form != "spherical")):
            width = (*shape, 1)[1]
    if columns is not None and len(columns) != width:
        raise SojournError(f"The Gaussian's values have {width} columns, but {len(columns)} names.")
    return states, width


def mean_shape(mean: Parameter, spread: Parameter, width: int) -> tuple[int, ...]:
    """Without the states. One column has no axis unless it was given one."""
    guide = mean.values if np.ndim(mean.values) else spread.values
    return (width,) if width > 1 or np.ndim(guide) == 2 else ()


def settled(
    mean: Parameter, spread: Parameter, form: str, states: int | None, width: int | None
) -> tuple[Parameter, ...]:
    """The parameters in their final shapes, once those are known."""
    if states is None or width is None:
        return mean, spread
    shape = (states, *mean_shape(mean, spread, width))
    mean = sized(mean, shape)
    if spread.domain is COVARIANCE:
        if np.ndim(spread.values) == 2:
            check_implied("cov", (states, *spread.values.shape))
            spread = spread.mapped(lambda matrix: np.repeat(matrix[None], states, axis=0))
        spread = sized(spread, (states, width, width))
        if is_correlated(form, width):
            return mean, spread
        if spread.values is not None and (spread.values * (1 - np.eye(width))).any():
            raise SojournError(f'`cov` has correlations, which covariance="{form}" does not allow.')
        spread = spread.mapped(lambda cov: cov.diagonal(0, 1, 2))._replace(domain=POSITIVE)
    if width == 1 and np.ndim(spread.values) and spread.values.size == states:
        spread = spread.mapped(lambda values: values.reshape(shape))
    if form == "spherical":
        if np.ndim(spread.values) == 2:
            if (sized(spread, shape).values != spread.values[:, :1]).any():
                raise SojournError(f"A spherical `{spread.name}` must be equal in all columns.")
            spread = spread.mapped(lambda values: values[:, 0])
        return mean, sized(spread, (states,))
    spread = sized(spread, shape)
    if is_correlated(form, width):
        spread = _as_matrices(spread, width)._replace(name="cov", domain=COVARIANCE)
    return mean, spread


def _as_matrices(spread: Parameter, width: int) -> Parameter:
    if spread.values is None:
        return spread
    check_implied("cov", (*spread.values.shape, width))
    if spread.name == "sd":
        with np.errstate(over="ignore"):
            squares = parse("sd ** 2", POSITIVE, spread.values**2)
        spread = spread.holding(squares.values)
    return spread.mapped(lambda values: values[..., None] * np.eye(width, dtype=bool))
