"""Models as rows of numbers, so that an optimiser can treat them all alike."""

from collections.abc import Callable, Iterable
from itertools import accumulate
from typing import Any

import numpy as np

from sojourn.arrays import Flags, Floats
from sojourn.emissions import Emissions
from sojourn.parameters import DISTRIBUTION, Domain, Parameter, distributions
from sojourn.transitions import Dynamics


class Space:
    """The models that have one form and differ in their values.

    `points` are (models, numbers). The parts given to the constructor hold `count` of them.
    """

    def __init__(self, emissions: Emissions, dynamics: Dynamics, count: int) -> None:
        self.emissions, self.dynamics = emissions, dynamics
        self._parameters = (*dynamics.parameters, *emissions.parameters)
        self._of_chain = len(dynamics.parameters)
        self._sizes = [parameter.values.size // count for parameter in self._parameters]
        ends = list(accumulate(self._sizes))
        self._places = [
            (parameter, np.s_[:, start:stop], (-1, *parameter.values.shape[1:]))
            for parameter, start, stop in zip(self._parameters, [0, *ends], ends, strict=False)
        ]

    def by_number(self, describe: Callable[[Domain], Any]) -> Any:
        """Something about its domain for each number of a point."""
        return np.repeat(
            [describe(parameter.domain) for parameter in self._parameters], self._sizes
        )

    def packed(self, arrays: Iterable[Floats]) -> Floats:
        """Points from an array for each parameter."""
        pairs = zip(arrays, self._sizes, strict=True)
        return np.concatenate([array.reshape(-1, size) for array, size in pairs], axis=1)

    def points(self, emissions: Emissions, dynamics: Dynamics) -> Floats:
        return self.packed(p.values for p in (*dynamics.parameters, *emissions.parameters))

    def parameters(self, points: Floats) -> list[Parameter]:
        return [p.holding(points[at].reshape(shape)) for p, at, shape in self._places]

    def parts(self, points: Floats) -> tuple[Emissions, Dynamics]:
        return self.holding(self.parameters(points), on_trial=True)

    def holding(self, parameters: list[Parameter], on_trial: bool) -> tuple[Emissions, Dynamics]:
        emissions = self.emissions.holding(parameters[self._of_chain :], on_trial)
        dynamics = self.dynamics.holding(parameters[: self._of_chain])
        return emissions, dynamics if on_trial else dynamics.for_any_data()

    def coordinates(self, points: Floats) -> Floats:
        return self.packed(p.domain.to_coordinates(p.values) for p in self.parameters(points))

    def steps(self, points: Floats, targets: Floats) -> Floats:
        """The way from each point to its target, in coordinates."""
        pairs = zip(self.parameters(points), self.parameters(targets), strict=True)
        return self.packed(
            p.domain.step(p.domain.to_coordinates(p.values), q.values) for p, q in pairs
        )

    def moved(self, points: Floats, steps: Floats) -> tuple[Floats, Flags]:
        """The points after steps in their coordinates, and whether each could be taken.

        One that could not stays where it was.
        """
        arrays = []
        for parameter, step in zip(self.parameters(points), self.parameters(steps), strict=True):
            domain, old = parameter.domain, parameter.values
            new = domain.to_coordinates(old) + step.values
            new = np.minimum(domain.from_coordinates(new), np.maximum(domain.limit, old))
            new = np.where(step.values == 0, old, new)
            shared = domain is DISTRIBUTION
            arrays.append(
                distributions.shared_out(parameter, new) if shared else parameter.updated(new)
            )
        moved = self.packed(arrays)
        taken: Any = np.isfinite(moved).all(axis=1)
        moved = np.where(taken[:, None], moved, points)
        taken &= self.by_model(self.parts(moved)[0].admissible(), len(points)).all(axis=1)
        return np.where(taken[:, None], moved, points), taken

    def by_model(self, by_state: Any, count: int) -> Any:
        """(models, states) from something for each state of a stack, or one for all."""
        return np.full(count * self.dynamics.states, by_state).reshape(count, -1)
