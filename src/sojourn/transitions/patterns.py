"""Transition matrices with zeros in set places. A fit keeps the zeros and learns the rest."""

import numpy as np

from sojourn.arrays import Floats
from sojourn.errors import SojournError, whole_number
from sojourn.transitions.matrix import MOST_STATES


def left_to_right(states: int, skip: int = 0, stay: float = 0.8) -> Floats:
    """A chain that stays or moves on, and never returns.

    Parameters
    ----------
    states : int
    skip : int
        How many states a move may pass over.
    stay : float
        The starting probability of staying.

    Examples
    --------
    >>> import sojourn as sj
    >>> sj.left_to_right(3)
    array([[0.8, 0.2, 0. ],
           [0. , 0.8, 0.2],
           [0. , 0. , 1. ]])
    """
    return _band(states, 0, whole_number("skip", skip) + 1, stay)


def banded(states: int, width: int = 1, stay: float = 0.8) -> Floats:
    """A chain that moves at most `width` states up or down.

    Examples
    --------
    >>> import sojourn as sj
    >>> sj.banded(3)
    array([[0.8, 0.2, 0. ],
           [0.1, 0.8, 0.1],
           [0. , 0.2, 0.8]])
    """
    width = whole_number("width", width, 1)
    return _band(states, width, width, stay)


def _band(states: int, down: int, up: int, stay: float) -> Floats:
    if not isinstance(stay, int | float | np.number) or not 0 <= stay < 1:
        raise SojournError(f"`stay` must be at least 0 and below 1, not {stay!r}.")
    index = np.arange(whole_number("states", states, 1, MOST_STATES))
    distance = index - index[:, None]
    allowed = (distance >= -down) & (distance <= up) & (distance != 0)
    exits = allowed.sum(axis=1)
    return allowed * ((1 - stay) / np.maximum(exits, 1))[:, None] + np.diag(
        np.where(exits, stay, 1)
    )
