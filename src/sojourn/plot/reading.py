"""A user's model and data, as pictures need them: in time order, and column by column."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from sojourn import engine
from sojourn.arrays import Floats, Ints
from sojourn.data import arrange
from sojourn.emissions import Categorical
from sojourn.errors import SojournError
from sojourn.labels import listed
from sojourn.learning import Fit
from sojourn.model import HMM, evidence
from sojourn.model.base import Model


def model_of(given: Any, *needed: str) -> HMM:
    """A model or a fit's, with the values that are needed: by default, all."""
    model = given.model if isinstance(given, Fit) else given
    if not isinstance(model, Model):
        raise SojournError(f"Give a model or a fit first, and then any data, not {given!r:.60}.")
    model._require(*needed)
    emissions, dynamics = model.parts
    return model if isinstance(model, HMM) else HMM.assembled(model.states, dynamics, emissions)


class Column(NamedTuple):
    """One that is observed: the `place`th of its family's. A symbol's value is its number."""

    name: Any
    values: Floats
    family: Any
    place: int

    @property
    def symbols(self) -> Any:
        return self.family.symbols if isinstance(self.family, Categorical) else None


class Reading:
    """Data that a model has read. Each question about it is answered once."""

    def __init__(self, model: Any, data: Any) -> None:
        self.model, self.data = model_of(model), data
        self.states = self.model.states
        emissions, dynamics = self.model.parts
        self.arranged = arrange(data, self.model.expected)
        self.evidence = evidence.read(self.arranged, emissions, self.states, dynamics)
        self.layout = self.arranged.layout

    @cached_property
    def path(self) -> Ints:
        return self.model._answer(engine.best_path, self.evidence)[1]

    @cached_property
    def smoothed(self) -> Floats:
        return self.model._answer(engine.smoothed, self.evidence)[1]

    @cached_property
    def filtered(self) -> Floats:
        return self.model._answer(engine.filtered, self.evidence, ended=False)[1]

    @cached_property
    def residuals(self) -> Floats:
        """(rows, columns)"""
        found = np.asarray(self.model.residuals(self.data), np.float64)
        found = found.reshape(len(found), -1)
        if self.layout.places is None:
            return found
        in_order = np.full((self.layout.offsets[-1], found.shape[1]), np.nan)
        in_order[self.layout.places] = found
        return in_order

    @cached_property
    def names(self) -> list[Any]:
        """Those of the observed columns, or else their positions."""
        return list((self.evidence.table.names or range(self._width))[: self._width])

    @property
    def _width(self) -> int:
        return self.model.emissions.width or self.evidence.table.width

    def position(self, column: Any) -> int:
        """That of a column given by name or position. None is the first."""
        if column is None:
            return 0
        if np.ndim(column) == 0 and column in self.names:
            return self.names.index(column)
        if isinstance(column, int | np.integer) and 0 <= column < len(self.names):
            return int(column)
        raise SojournError(
            f"`column` must be one that the model observes ({listed(self.names)}), "
            f"not {column!r:.40}."
        )

    def column(self, column: Any = None) -> Column:
        position, table = self.position(column), self.evidence.table
        family, x, place = list(self._sources())[position]
        numbers = x if isinstance(family, Categorical) else table.only([position]).numbers()
        name = table.names[position] if table.names else None
        if not isinstance(name, str):
            name = "value" if self._width == 1 else f"column {self.names[position]}"
        return Column(name, numbers[:, 0].astype(np.float64, copy=False), family, place)

    def _sources(self) -> Iterator[tuple[Any, Any, int]]:
        """For each column: its family, that family's rows, and its place among them."""
        emissions, x = self.model.emissions, self.evidence.x
        if isinstance(emissions, Mapping):
            for (key, family), own in zip(emissions.items(), x.parts, strict=True):
                width = len(key) if isinstance(key, tuple) else 1
                yield from ((family, own, place) for place in range(width))
        else:
            yield from ((emissions, x, place) for place in range(self._width))
