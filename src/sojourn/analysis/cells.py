"""A fitted model's numbers: which can move, which are on the boundary, and which mean nothing."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from sojourn.arrays import Flags, Floats, Ints
from sojourn.fitting.space import Space
from sojourn.parameters import COVARIANCE, DISTRIBUTION, Parameter, distributions

# On a logarithmic scale, information is roughly a count of rows. A value that has less than this
# is as good as at the end of its range.
_FAINT = 0.01


def is_by_state(parameter: Parameter, states: int) -> bool:
    return len(parameter.values) == states and not parameter.name.startswith("initial")


def logarithmic(parameter: Parameter) -> Any:
    """Which values are positive by nature, so that their coordinates have no units."""
    diagonal = parameter.domain is COVARIANCE and np.eye(parameter.values.shape[-1], dtype=bool)
    return np.broadcast_to(diagonal | (parameter.domain.stride < np.inf), parameter.values.shape)


def _leaders(parameter: Parameter) -> Ints:
    """For each value, the first that a tie or symmetry keeps equal to it."""
    places = np.arange(parameter.values.size).reshape(parameter.values.shape)
    places = places if parameter.ties is None else places[parameter.ties]
    return np.minimum(places, places.mT) if parameter.domain is COVARIANCE else places


def _from_edge(parameter: Parameter) -> Floats:
    """The way from the nearest edge, or else from zero, to each value."""
    values = parameter.values
    return values - (values > 0.5) if 1.0 in parameter.domain.edges else values


def _largest(parameter: Parameter, among: Flags) -> Flags:
    """One value in each distribution."""
    values = np.where(among, parameter.values, -1.0).reshape(-1, among.shape[-1])
    bounds: Any = [0, values.shape[1]] if parameter.runs is None else parameter.runs
    chosen = np.zeros(values.shape, bool)
    for start, stop in pairwise(bounds):
        if start < stop:
            chosen[np.arange(len(values)), start + values[:, start:stop].argmax(axis=1)] = True
    return chosen.reshape(among.shape)


class Held(NamedTuple):
    """The free values on which no row bears, and those at the end of their range."""

    idle: Flags
    boundary: Flags


class Cells:
    """The numbers of one point in a space. Every array here has an entry for each."""

    def __init__(self, space: Space, point: Floats) -> None:
        self.space, self.point, self.parameters = space, point, space.parameters(point[None])
        self.free = ~self.each(lambda parameter: parameter.held)
        firsts = np.cumsum([0, *(parameter.values.size for parameter in self.parameters)])
        pairs = zip(self.parameters, firsts, strict=False)
        self.leaders = space.packed(_leaders(p) + first for p, first in pairs)[0].astype(int)

    def each(self, function: Callable[..., Any], *arrays: Any) -> Any:
        """`function` of each parameter and its part of `arrays`, laid end to end."""
        parts = ([p.values for p in self.space.parameters(array[None])] for array in arrays)
        return self.space.packed(map(function, self.parameters, *parts, strict=True))[0]

    def held(self, information: Floats, empty: Flags, row_weight: float) -> Held:
        """`information` is what known states would give, and `empty` has a flag for each state."""

        def is_idle(parameter: Parameter, information: Floats) -> Any:
            if parameter.domain is DISTRIBUTION:
                flags = parameter.totals(information) < _FAINT * row_weight
            else:
                at_edge = bool(parameter.domain.edges) & (abs(_from_edge(parameter)) < 1e-8)
                # On the way to a limit, information is lost to rounding long before the end.
                limit = parameter.domain.limit
                running_off = parameter.values >= min(limit, limit**0.5)
                flags = ~(information > 0) & ~at_edge & ~running_off
            if is_by_state(parameter, len(empty)):
                unused = parameter.pooled(np.where(empty, 0.0, 1.0)) == 0
                flags = flags | unused.reshape(-1, *[1] * (information.ndim - 1))
            return np.broadcast_to(flags, information.shape)

        idle = self.each(is_idle, information) & self.free
        faint = self.each(logarithmic) & (information < _FAINT * row_weight)
        ended = self.each(lambda p: p.domain.at_edge(p.values) | (p.values >= p.domain.limit))
        return Held(idle, (faint | ended) & self.free & ~idle)

    def directions(self, held: Flags) -> Flags:
        """(directions, numbers): the independent ways to move the free values that are not `held`.
        A distribution's largest share follows from the others."""

        def independent(parameter: Parameter, movable: Flags) -> Flags:
            shared = parameter.domain is DISTRIBUTION
            return movable & ~_largest(parameter, movable) if shared else movable

        chosen = self.each(independent, self.free & ~held)
        return np.unique(self.leaders[chosen])[:, None] == self.leaders

    def moved(self, steps: Floats, held: Flags) -> tuple[Floats, Flags]:
        """As `Space.moved`, but values that are `held` stay even where their distribution moves."""
        flags = self.space.parameters(held[None].astype(np.float64))
        pairs = zip(self.parameters, flags, strict=True)
        pinned = [
            p._replace(fixed=p.held | (q.values > 0)) if q.values.any() else p for p, q in pairs
        ]
        space = Space(*self.space.holding(pinned, on_trial=True), 1)
        return space.moved(np.broadcast_to(self.point, steps.shape), steps)

    def disturbed(self, chosen: Flags) -> Floats:
        """The point with some values about twice as far from their edges, to see what notices."""

        def disturbed(parameter: Parameter, chosen: Flags, shares: Floats) -> Floats:
            values, way = parameter.values, _from_edge(parameter)
            if parameter.domain is COVARIANCE:
                return values * (1 + chosen.any(axis=(1, 2), keepdims=True))
            least = np.where(values - way > 0.5, -1e-9, 1e-9) * (abs(way) < 1e-9)
            return _made_valid(parameter, values + chosen * shares * (way + least))

        uneven = np.random.default_rng(0).uniform(0.5, 1, len(chosen))
        return self.each(disturbed, chosen, uneven[self.leaders])

    def distant(self, reach: Floats, pairs: int) -> Floats:
        """Valid points far away on all sides. `reach` is the size of a step in a location."""

        def distant(parameter: Parameter, steps: Floats, reach: Floats) -> Floats:
            domain, values = parameter.domain, parameter.values
            if domain is COVARIANCE:
                factors = np.sinh(3 * steps.diagonal(0, 1, 2))
                return parameter.updated(values * factors[:, None] * factors[..., None])
            steps = steps * np.where(logarithmic(parameter), 3.0, reach)
            moved = domain.from_coordinates(domain.to_coordinates(values) + steps)
            return _made_valid(parameter, moved)

        noise = np.random.default_rng(0).standard_normal((pairs, len(reach)))[:, self.leaders]
        return np.array([self.each(distant, steps, reach) for steps in (*noise, *-noise)])


def _made_valid(parameter: Parameter, values: Floats) -> Floats:
    if parameter.domain is DISTRIBUTION:
        return distributions.shared_out(parameter, values)
    return parameter.updated(values)
