"""A file's cells as the values that a model reads."""

from typing import Any

import polars as pl

from sojourn.cli.columns import Roles
from sojourn.cli.models import column_families, column_names, is_timed
from sojourn.cli.reading.choices import Choices
from sojourn.cli.reading.numbers import numbers
from sojourn.cli.reading.sheet import Sheet
from sojourn.cli.reading.symbols import covariate, symbols
from sojourn.cli.reading.times import times
from sojourn.emissions import Categorical
from sojourn.errors import SojournError
from sojourn.model import HMM


class Interpretation:
    """It is made from any rows of a file, and serves for all.

    Attributes
    ----------
    roles : Roles
    families : list
        The one that reads each observed column.
    places : dict
        The observed columns and then the covariates, by the model's names for them.
    by_position : bool
        Whether the model has numbers for its columns, and no names.
    """

    def __init__(self, sheet: Sheet, choices: Choices, model: HMM) -> None:
        self.roles = roles = Roles.of(sheet, choices, model)
        names = column_names(model.emissions) or [sheet.names[c] for c in roles.observed]
        self.families = column_families(model.emissions, len(names))
        self._family = dict(zip(names, self.families, strict=False))
        self.places = dict(zip(names, roles.observed, strict=True))
        self.places |= {n: c for n, c in roles.covariates.items() if n not in self.places}
        self.by_position = bool(model.emissions.columns and not column_names(model.emissions))
        self.choices, self._timed = choices, is_timed(model)
        self._lacks_unit = self._timed and model.transitions.unit is None

    def frame(self, sheet: Sheet) -> pl.DataFrame:
        """With a column for each of `places`."""
        # In one piece, a column is shared with NumPy, which would otherwise hold a copy.
        return pl.DataFrame({name: self.values(sheet, name).rechunk() for name in self.places})

    def values(self, sheet: Sheet, name: str) -> pl.Series:
        column, family, mark = self.places[name], self._family.get(name), self.choices.decimal
        if isinstance(family, Categorical):
            return symbols(sheet, column, family, mark)
        return (covariate if family is None else numbers)(sheet, column, mark)

    def is_plain(self, sheet: Sheet, name: str) -> bool:
        """Whether its cells are stored as the numbers that are read, whatever other rows hold."""
        stored = sheet.cells.dtypes[self.places[name]].is_numeric()
        return stored and not isinstance(self._family.get(name), Categorical | None)

    def given(self, frame: pl.DataFrame) -> Any:
        """Rows of a `frame` as the model takes them."""
        return frame.to_numpy() if self.by_position else frame

    def observed(self, frame: pl.DataFrame) -> dict[int, pl.Series]:
        return dict(zip(self.roles.observed, frame.get_columns(), strict=False))

    def times(self, sheet: Sheet, exact: bool = True) -> pl.Series | None:
        """Unless they are `exact` or the model is in continuous time, only their order is kept."""
        if self.roles.time is None:
            return None
        found = times(sheet, self.roles.time, self.choices, exact or self._timed)
        if self._lacks_unit and found.dtype.is_temporal():
            raise SojournError(
                f"The times in {sheet.name} are dates, so the model's rates need a unit. "
                'Add one to the "transitions" in its file, such as "unit": "day".'
            )
        return found.rechunk()
