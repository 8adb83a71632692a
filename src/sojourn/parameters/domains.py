"""The values that a parameter may take, and coordinates in which it is free to move."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sojourn.arrays import Flags, Floats

# Coordinates stay within this, so that they and their exponentials are finite.
_REACH = 700.0


def _log(values: Floats) -> Floats:
    return np.log(np.maximum(values, np.exp(-_REACH)))


def _exp(coordinates: Floats) -> Floats:
    return np.exp(np.minimum(np.maximum(coordinates, -_REACH), _REACH))


def _same(values: Floats) -> Floats:
    return values


def _wrapped(angles: Floats) -> Floats:
    return angles - 2 * np.pi * np.rint(angles / (2 * np.pi))


def _on_diagonal(function: Callable[[Floats], Floats]) -> Callable[[Floats], Floats]:
    return lambda matrices: np.where(np.eye(matrices.shape[-1]), function(matrices), matrices)


@dataclass(frozen=True)
class Domain:
    """The kind of a parameter.

    Attributes
    ----------
    description : str
        Completes "must be ...".
    edges : tuple of float
        Values that say that something cannot happen. They stay where a user wrote them.
    unit : str or None
        The parameter of the same family that gives this one's scale.
    limit : float
        Fitting takes it no higher.
    """

    description: str
    allows: Callable[[Floats], Flags]
    to_coordinates: Callable[[Floats], Floats] = _same
    from_coordinates: Callable[[Floats], Floats] = _same
    edges: tuple[float, ...] = ()
    unit: str | None = None
    limit: float = np.inf

    @property
    def stride(self) -> float:
        """The longest step to take in a coordinate. Only a logarithm has a scale of its own."""
        return np.inf if self.allows is np.isfinite else 5.0

    def in_units_of(self, name: str) -> Domain:
        """For a location: name the parameter that gives its scale, so fits ignore units."""
        return replace(self, unit=name)

    def up_to(self, limit: float) -> Domain:
        """For a parameter whose best value may be infinite: say what is as good as that."""
        return replace(self, limit=limit)

    def or_zero(self) -> Domain:
        """For a positive parameter that may also be given as zero."""
        return replace(self, description=RATE.description, allows=RATE.allows)

    def inside(self, values: Floats) -> Floats:
        """The nearest values that coordinates can reach."""
        return np.minimum(self.from_coordinates(self.to_coordinates(values)), self.limit)

    def step(self, start: Floats, values: Floats) -> Floats:
        """From the coordinates `start` to those of `values`. An angle takes the shorter way."""
        step = self.to_coordinates(values) - start
        return _wrapped(step) if self.from_coordinates is _wrapped else step

    def at_edge(self, values: Floats) -> Any:
        flags = np.zeros(values.shape, bool)
        for edge in self.edges:
            flags |= values == edge
        return flags


REAL = Domain("a finite number", np.isfinite)
ANGLE = Domain("a finite angle in radians", np.isfinite, _same, _wrapped)
POSITIVE = Domain("positive and finite", lambda v: (v > 0) & (v < np.inf), _log, _exp)
RATE = Domain("finite and not negative", lambda v: (v >= 0) & (v < np.inf), _log, _exp, (0.0,))
PROBABILITY = Domain(
    "between 0 and 1",
    lambda v: (v >= 0) & (v <= 1),
    lambda p: _log(p) - np.log(np.maximum(1 - p, 2.0**-53)),
    lambda logit: 1 / (1 + _exp(-logit)),
    (0.0, 1.0),
)
#: Probabilities that sum to 1 along the last axis.
DISTRIBUTION = replace(RATE, description="a probability")
#: Symmetric, positive definite matrices. Not every point of their coordinates is one.
COVARIANCE = Domain("a finite number", np.isfinite, _on_diagonal(_log), _on_diagonal(_exp))
