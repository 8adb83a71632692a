"""One named array of a model, with its constraints."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from sojourn.arrays import Flags, Floats, Ints
from sojourn.parameters.domains import COVARIANCE, DISTRIBUTION, Domain
from sojourn.records import Record


class Slope(NamedTuple):
    """The objective's gradient in a parameter's coordinates, and roughly its curvature."""

    gradient: Floats
    information: Floats


@dataclass(slots=True, eq=False)
class Parameter(Record):
    """Checked values, with states on the first axis.

    A fit tries many models at once by laying their states end to end, so `values` may be several
    times as long as `fixed` and `ties`, which describe one model.

    Attributes
    ----------
    values : array or None
        None until they are learnt.
    fixed : array of bool, or None if nothing is
        Includes the zero probabilities that the user wrote.
    ties : array of int, True or None
        For each state, the first state of its group. True ties all, however many there will be.
    axes : tuple or None
        For each axis after the first, the labels along it, or "states".
    runs : array or None
        If a row holds several distributions one after another: where each begins, and the end.
    """

    name: str
    domain: Domain
    values: Any = None
    fixed: Flags | None = None
    ties: Any = None
    learnt: bool = False
    axes: tuple[Any, ...] | None = None
    runs: Ints | None = None

    def holding(self, values: Floats, learnt: bool = False) -> Parameter:
        """The same parameter with other values."""
        learnt = learnt or self.learnt
        return Parameter(
            self.name, self.domain, values, self.fixed, self.ties, learnt, self.axes, self.runs
        )

    def totals(self, amounts: Any) -> Any:
        """The sum over each distribution, in a shape that broadcasts against `amounts`."""
        if self.runs is None:
            return np.add.reduce(amounts, -1, keepdims=True)
        sums = np.add.reduceat(amounts, self.runs[:-1], axis=-1)
        return sums.repeat(np.diff(self.runs), axis=-1)

    @property
    def constrained(self) -> bool:
        return self.fixed is not None or self.ties is not None

    @property
    def held(self) -> Flags:
        """`fixed` in the shape of `values`."""
        if self.fixed is None:
            return np.zeros(self.values.shape, bool)
        return np.concatenate([self.fixed] * (len(self.values) // len(self.fixed)))

    def updated(self, values: Floats) -> Floats:
        """`values`, but with the fixed ones as they were."""
        return values if self.fixed is None else np.where(self.held, self.values, values)

    def pooled(self, amounts: Floats) -> Floats:
        """For each state, the sum of `amounts` over the states that it is tied to."""
        if self.ties is None:
            return amounts
        groups = (np.arange(0, len(amounts), len(self.ties))[:, None] + self.ties).ravel()
        sums = np.zeros(amounts.shape)
        np.add.at(sums, groups, amounts)
        return sums[groups]

    def averaged(self, amounts: Floats) -> Floats:
        if self.ties is None:
            return amounts
        return self.pooled(amounts) / self.pooled(np.ones(amounts.shape))

    def slope(self, gradient: Floats, information: Floats) -> Slope:
        """Restrict a slope to the directions in which the parameter may move."""
        gradient, information = self.averaged(gradient), self.averaged(information)
        if self.fixed is not None:
            gradient = np.where(self.held, 0.0, gradient)
        return Slope(gradient, information)

    def started(self, guess: Floats) -> Parameter:
        """With `guess` for its values if it has none, and otherwise with its own, as many times."""
        if self.values is None:
            return self.holding(self.averaged(guess))
        return self.repeated(len(guess) // len(self.values))

    def repeated(self, models: int) -> Parameter:
        return self.holding(np.concatenate([self.values] * models))

    def reordered(self, order: Ints, columns: Ints | None = None) -> Parameter:
        """With its states, and perhaps its last axis, taken in another order."""

        def take(array: Any) -> Any:
            rows = array[order] if array.ndim else array
            return rows if columns is None else rows[..., columns]

        ties = first_of_group(self.ties[order]) if isinstance(self.ties, np.ndarray) else self.ties
        return self.mapped(take)._replace(ties=ties)

    def mapped(self, rearrange: Callable[[Any], Any]) -> Parameter:
        """With its values, and the flags of those that are fixed, rearranged alike."""
        values, fixed = (None if a is None else rearrange(a) for a in (self.values, self.fixed))
        return self._replace(values=values, fixed=fixed)

    @property
    def free_count(self) -> int:
        """How many numbers a fit chooses."""
        free = ~self.held
        if self.ties is not None:
            free = free[np.unique(self.ties)]
        if self.domain is DISTRIBUTION:
            sizes = np.add.reduceat(free, [0] if self.runs is None else self.runs[:-1], -1, int)
            return int(np.maximum(sizes - 1, 0).sum())
        return int(np.count_nonzero(np.tril(free) if self.domain is COVARIANCE else free))


def first_of_group(groups: Any) -> Ints:
    """For each label, the position at which it first appears."""
    first: dict[Any, int] = {}
    return np.array([first.setdefault(label, index) for index, label in enumerate(groups)])
