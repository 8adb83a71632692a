"""The coordinates in which the optimisers take long steps."""

import numpy as np

from sojourn.arrays import Flags, Floats
from sojourn.fitting.space import Space
from sojourn.parameters import Slope

# A probability is never stepped below this, so that it can return.
_LEAST_ROOT = 1e-7


class Chart:
    """Each parameter's own coordinates, except that probabilities and rates go by their roots.

    The best fit often has zeros. A logarithm never arrives there, and cannot come back, while for
    a square root zero is an optimum like any other.
    """

    def __init__(self, space: Space) -> None:
        self.space = space
        self.rooted = space.by_number(lambda domain: domain.edges == (0.0,))
        self._strides = np.where(self.rooted, np.inf, space.by_number(lambda domain: domain.stride))

    def coordinates(self, points: Floats) -> Floats:
        return np.where(self.rooted, np.sqrt(abs(points)), self.space.coordinates(points))

    def slope(self, points: Floats, slope: Slope) -> Slope:
        stretch = np.where(self.rooted, 2 / np.sqrt(np.maximum(points, 1e-300)), 1.0)
        return Slope(slope.gradient * stretch, slope.information * stretch * stretch)

    def shortened(self, steps: Floats) -> Floats:
        """Steps that keep their direction, and change no value by too large a factor."""
        return steps / np.maximum(1.0, abs(steps / self._strides).max(axis=-1, keepdims=True))

    def moved(self, points: Floats, steps: Floats) -> tuple[Floats, Flags]:
        """As `Space.moved`. A root that passes zero comes back on this side."""
        roots = np.sqrt(np.maximum(points, 1e-300))
        growth = np.maximum(abs(roots + steps), np.minimum(roots, _LEAST_ROOT)) / roots
        steps = np.where(
            self.rooted, 2 * np.log(growth), np.clip(steps, -self._strides, self._strides)
        )
        return self.space.moved(points, steps)
