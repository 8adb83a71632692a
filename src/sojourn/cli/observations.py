"""A file's columns as the sequences that a model reads, and the way back to the file's lines."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

from sojourn.arrays import Ints
from sojourn.cli.models import column_families, column_names
from sojourn.cli.reading.choices import Choices
from sojourn.cli.reading.delimited import read_delimited
from sojourn.cli.reading.numbers import numbers
from sojourn.cli.reading.strays import refuse_totals
from sojourn.cli.reading.symbols import symbols
from sojourn.cli.reading.times import times
from sojourn.data import BadValueError, Expected, Layout, Sequences, arrange
from sojourn.emissions import Categorical, Emissions
from sojourn.errors import ImpossibleSequenceError, SojournError
from sojourn.labels import listed


class Observations:
    """A file, read as `emissions` need it.

    Attributes
    ----------
    sheet : Sheet
    columns, by : list of int
    time : int or None
        Where in the sheet the columns with these roles are.
    sequences : Sequences
    """

    def __init__(self, file: Path, choices: Choices, emissions: Emissions) -> None:
        own_names = column_names(emissions)
        names = list(choices.columns or own_names)
        roles = [*choices.by, *filter(None, [choices.time])]
        self.sheet = sheet = read_delimited(file, [*names, *roles], choices.empty_lines)
        self.by = [sheet.find(name, "--by") for name in choices.by]
        self.time = sheet.find(choices.time, "--time") if choices.time else None
        self.columns = [sheet.find(name, "--column") for name in names] or self._only_column()
        self._check_count(emissions.width)
        self._names = own_names or names or [sheet.names[self.columns[0]]]

        observed = [
            symbols(sheet, column, family, choices.decimal)
            if isinstance(family, Categorical)
            else numbers(sheet, column, choices.decimal)
            for column, family in zip(
                self.columns, column_families(emissions, len(self.columns)), strict=True
            )
        ]
        refuse_totals(sheet, dict(zip(self.columns, observed, strict=True)))
        frame = pl.DataFrame(dict(zip(self._names, observed, strict=True)))
        by_position = emissions.columns and not own_names
        keys = self._keys()
        self.sequences = Sequences(
            frame.to_numpy() if by_position else frame, by=keys, time=self._times(keys, choices)
        )

    def _only_column(self) -> list[int]:
        """Never one of several, or a year or an id could be modelled by accident."""
        left = [c for c in range(len(self.sheet.names)) if c not in (*self.by, self.time)]
        if len(left) != 1:
            raise SojournError(
                f"Say with --column which column of {self.sheet.name} is observed. "
                f"Its columns are {listed(self.sheet.names, 50)}."
            )
        return left

    def _check_count(self, width: int | None) -> None:
        if len(set(self.columns)) < len(self.columns):
            raise SojournError("--column names the same column twice. Name each once.")
        if width not in (None, len(self.columns)):
            raise SojournError(
                f"The model reads {width} column(s), not {len(self.columns)}. "
                "Give a --column for each, in the model's order."
            )

    def _keys(self) -> pl.Series | None:
        """A number for each row's sequence."""
        if not self.by:
            return None
        keys = pl.DataFrame({str(c): self.sheet.filled(c, "--by") for c in self.by})
        firsts = pl.col("row").first().over(keys.columns)
        return keys.with_row_index("row").select(firsts).to_series()

    def _times(self, keys: pl.Series | None, choices: Choices) -> pl.Series | None:
        if self.time is None:
            return None
        found = times(self.sheet, self.time, choices)
        moments = pl.DataFrame({"time": found, "sequence": keys}).to_struct()
        if len(repeats := (~moments.is_first_distinct()).arg_true()):
            raise self.sheet.refusal(
                repeats[0],
                self.time,
                "repeats an earlier time. Remove the row, or say with --by which sequence each "
                "row belongs to",
            )
        return found

    @cached_property
    def _layout(self) -> Layout:
        return arrange(self.sequences, Expected(len(self.columns))).layout

    @cached_property
    def order(self) -> Ints:
        """The sheet's rows as the model takes them: sequence by sequence, in time order."""
        places = self._layout.places
        return np.arange(len(self.sheet.lines)) if places is None else np.argsort(places)

    @contextmanager
    def naming_lines(self) -> Iterator[None]:
        """Restate refusals with the file's lines and cells, and without remedies in Python."""
        try:
            yield
        except ImpossibleSequenceError as error:
            row = self.order[self._layout.offsets[error.sequence] + error.row]
            raise SojournError(
                f"{self.sheet.place(int(row))}: the data is impossible under this model. No state "
                "that can be reached there allows this row. Check it, and the zeros in the model."
            ) from error
        except SojournError as error:
            bad = error.__context__
            if not isinstance(bad, BadValueError):
                raise
            position = self._names.index(bad.column) if bad.column in self._names else bad.column
            reason = bad.reason.rsplit(". ", 1)[0]
            raise self.sheet.refusal(
                int(self.order[bad.row]),
                self.columns[position or 0],
                f"{reason}. Correct it, empty the cell if it is missing, or fit another model",
            ) from error
