"""What a fit takes from the values of predictors and responses."""

from typing import NamedTuple

import numpy as np

from sojourn.arrays import Floats
from sojourn.emissions.linear.steps import solved
from sojourn.emissions.resolution import Resolution, resolution


class Survey(NamedTuple):
    """Of the rows that are scored.

    Attributes
    ----------
    mean : (predictors,) array
    centre : (predictors,) array
        Sums are taken about this, so that an offset costs no digits. It is zero for the intercept,
        and throughout unless there is an intercept that is free to absorb it.
    reach : (predictors,) array
        How far each strays from the centre.
    pooled : (responses, predictors) array
        The coefficients of least squares, with no regard to states.
    resolution : Resolution
        Of the residuals.
    collinear : bool
    """

    mean: Floats
    centre: Floats
    reach: Floats
    pooled: Floats
    resolution: Resolution
    collinear: bool


def surveyed(predictors: Floats, responses: Floats, centred: bool) -> Survey:
    columns = np.ascontiguousarray(predictors.T)
    mean = columns.mean(axis=1)
    centre = mean * (np.arange(len(mean)) > 0) * centred
    gaps = columns - centre[:, None]
    squares = gaps @ gaps.T
    pooled = solved((gaps @ responses).T, squares)
    pooled += solved((gaps @ (responses - gaps.T @ pooled.T)).T, squares)  # Undoes the ridge.
    sizes = np.sqrt(squares.diagonal()) + 1e-150
    collinear = bool(np.linalg.eigvalsh(squares / np.outer(sizes, sizes))[0] < 1e-13)
    reach = abs(gaps).max(axis=1)
    return Survey(mean, centre, reach, uncentred(pooled, centre), _finer(responses), collinear)


def _finer(responses: Floats) -> Resolution:
    """A good line can leave residuals far smaller than any gap between the responses."""
    found = resolution(responses)
    floor = np.maximum(1e-4 * found.floor, 1e-14 * abs(responses).max(axis=0))
    return found._replace(floor=np.where(found.constant, found.floor, floor))


def uncentred(coefficients: Floats, centre: Floats) -> Floats:
    """Coefficients of the predictors themselves, from those of their distances from `centre`."""
    plain = coefficients.copy()
    plain[..., 0] -= coefficients @ centre
    return plain
