"""A file's columns as the sequences that a model reads, and the way back to the file's lines."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl

from sojourn.arrays import Ints
from sojourn.cli.columns import Roles, source_for
from sojourn.cli.destination import check_destination
from sojourn.cli.models import column_families, column_names, is_timed, load_fitted
from sojourn.cli.reading.choices import Choices
from sojourn.cli.reading.formats import read_sheet
from sojourn.cli.reading.numbers import numbers
from sojourn.cli.reading.sheet import Sheet
from sojourn.cli.reading.strays import refuse_totals
from sojourn.cli.reading.symbols import covariate, symbols
from sojourn.cli.reading.times import times
from sojourn.data import BadValueError, Expected, Layout, Sequences, arrange
from sojourn.emissions import Categorical
from sojourn.errors import ImpossibleSequenceError, SojournError
from sojourn.model import HMM


class Observations:
    """A sheet, read as `model` needs it. If it is not the `whole` file, more rows will follow.

    Attributes
    ----------
    model : HMM
    sheet : Sheet
    roles : Roles
    families : list
        The one that reads each observed column.
    frame : polars.DataFrame
        The observed columns and then the covariates, under the model's names for them.
    times : polars.Series or None
    """

    def __init__(self, sheet: Sheet, choices: Choices, model: HMM, whole: bool = True) -> None:
        self.model, self.sheet = model, sheet
        self.roles = roles = Roles.of(sheet, choices, model)
        names = column_names(model.emissions) or [sheet.names[c] for c in roles.observed]
        self.families = column_families(model.emissions, len(names))
        observed = {
            column: symbols(sheet, column, family, choices.decimal)
            if isinstance(family, Categorical)
            else numbers(sheet, column, choices.decimal)
            for column, family in zip(roles.observed, self.families, strict=True)
        }
        if whole and not sheet.own_by:
            refuse_totals(sheet, observed)
        columns = dict(zip(names, observed.values(), strict=True))
        for name, column in roles.covariates.items():
            columns.setdefault(name, covariate(sheet, column, choices.decimal))
        self.frame = pl.DataFrame(columns)
        self._places = roles.covariates | dict(zip(names, roles.observed, strict=True))
        exact = is_timed(model) or not whole
        self.times = None if roles.time is None else times(sheet, roles.time, choices, exact)
        dated = self.times is not None and self.times.dtype.is_temporal()
        if dated and is_timed(model) and model.transitions.unit is None:
            raise SojournError(
                f"The times in {sheet.name} are dates, so the model's rates need a unit. "
                'Add one to the "transitions" in its file, such as "unit": "day".'
            )

    @classmethod
    def read(cls, file: Path, choices: Choices, model: HMM) -> Self:
        return cls(read_sheet(source_for(file, choices, model)), choices, model)

    @property
    def by_position(self) -> bool:
        """Whether the model has numbers for its columns, and no names."""
        return bool(self.model.emissions.columns and not column_names(self.model.emissions))

    @cached_property
    def sequences(self) -> Sequences:
        return Sequences(self.rows(slice(None)), by=self._keys, time=self.times)

    def rows(self, which: Any) -> Any:
        return self.frame[which].to_numpy() if self.by_position else self.frame[which]

    @cached_property
    def _keys(self) -> pl.Series | None:
        """A value for each row's sequence."""
        keys = [self.sheet.filled(column, "--by") for column in self.roles.by]
        if len(keys) < 2:
            return keys[0] if keys else None
        together = pl.DataFrame({str(i): key for i, key in enumerate(keys)})
        return together.to_struct().rank("dense")

    @cached_property
    def layout(self) -> Layout:
        return arrange(self.sequences, Expected(self.frame.width)).layout

    @cached_property
    def order(self) -> Ints:
        """The sheet's rows as the model takes them: sequence by sequence, in time order."""
        order, places = np.arange(len(self.frame)), self.layout.places
        if places is not None:
            order[places] = order.copy()
        return order

    @contextmanager
    def naming_lines(self, only_row: int | None = None) -> Iterator[None]:
        """Restate refusals with the file's lines and cells, and without remedies in Python."""
        try:
            yield
        except ImpossibleSequenceError as error:
            if (row := only_row) is None:
                row = int(self.order[self.layout.offsets[error.sequence] + error.row])
            raise SojournError(
                f"{self.sheet.place(row)}: the data is impossible under this model. No state "
                "that can be reached there allows this row. Check it, and the zeros in the model."
            ) from error
        except SojournError as error:
            bad = error.__context__
            if only_row is None:
                self._refuse_repeated_times()
            if isinstance(bad, BadValueError):
                row = int(self.order[bad.row]) if only_row is None else only_row
                raise self._bad_cell(row, bad) from error
            if only_row is not None:
                raise SojournError(f"{self.sheet.place(only_row)}: {error}") from error
            raise

    def _bad_cell(self, row: int, bad: BadValueError) -> SojournError:
        named = bad.column in self._places
        column = self._places[bad.column] if named else self.roles.observed[bad.column or 0]
        reason, _, remedy = bad.reason.partition(". ")
        if column in self.roles.observed or not remedy:
            remedy = "Correct it, empty the cell if it is missing, or fit another model"
        return self.sheet.refusal(row, column, f"{reason}. {remedy}")

    def _refuse_repeated_times(self) -> None:
        if self.roles.time is None:
            return
        moments = pl.DataFrame({"time": self.times, "sequence": self._keys}).to_struct()
        if len(repeats := (~moments.is_first_distinct()).arg_true()):
            raise self.sheet.refusal(
                repeats[0],
                self.roles.time,
                "repeats an earlier time. Remove the row, or say with --by which sequence each "
                "row belongs to",
            )


@contextmanager
def observing(
    model: Path, file: Path, choices: Choices, output: Path | None
) -> Iterator[Observations]:
    """A file as a fitted model reads it, for work whose refusals are to name its lines."""
    check_destination(output, model, file)
    data = Observations.read(file, choices, load_fitted(model))
    with data.naming_lines():
        yield data
