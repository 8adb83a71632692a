"""A file in memory, whose rows may be in any order."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from sojourn.arrays import Ints
from sojourn.cli.data import Data
from sojourn.cli.interpretation import Interpretation
from sojourn.cli.reading.book import Needed
from sojourn.cli.reading.choices import Choices
from sojourn.cli.reading.sheet import Sheet
from sojourn.cli.reading.strays import refuse_totals
from sojourn.data import Expected, Layout, Sequences, arrange
from sojourn.model import HMM
from sojourn.model.large import Block


class Observations(Data):
    """A sheet, read as `model` needs it. If it is not the `whole` file, more rows may follow.

    Attributes
    ----------
    sheet : Sheet
    times : polars.Series or None
    """

    def __init__(self, sheet: Sheet, choices: Choices, model: HMM, whole: bool = True) -> None:
        self.model, self.sheet, self.name, self.rows = model, sheet, sheet.name, len(sheet.lines)
        self.interpretation = interpretation = Interpretation(sheet, choices, model)
        if whole:
            refuse_totals(sheet, interpretation.observed(self.frame))
        self.times = interpretation.times(sheet, exact=not whole)

    @cached_property
    def frame(self) -> pl.DataFrame:
        """The observed columns and then the covariates, under the model's names for them."""
        return self.interpretation.frame(self.sheet)

    @cached_property
    def sequences(self) -> Sequences:
        return Sequences(self.interpretation.given(self.frame), by=self._keys, time=self.times)

    @cached_property
    def keys(self) -> pl.DataFrame:
        """The columns that tell the sequences apart."""
        return pl.DataFrame({str(c): self.sheet.coded(c, "--by") for c in self.roles.by})

    @cached_property
    def _keys(self) -> pl.Series | None:
        """A value for each row's sequence."""
        if self.keys.width < 2:
            return self.keys.to_series() if self.keys.width else None
        changes = pl.any_horizontal(pl.all().ne_missing(pl.all().shift()))
        starts = self.keys.select(changes).to_series().arg_true().to_numpy()
        ranks = self.keys[starts].to_struct().rank("dense").to_numpy()
        return pl.Series(ranks.repeat(np.diff(starts, append=self.rows)))

    @cached_property
    def layout(self) -> Layout:
        unread = np.broadcast_to(0.0, self.rows)
        return arrange(Sequences(unread, by=self._keys, time=self.times), Expected(1)).layout

    @property
    def offsets(self) -> Ints:
        return self.layout.offsets

    def rows_of(self, steps: Any) -> Any:
        return steps if self.layout.places is None else self._order[steps]

    @cached_property
    def _order(self) -> Ints:
        order = np.empty(self.rows, np.int64)
        order[self.layout.places] = np.arange(self.rows)
        return order

    def sheets(self, rows: range, needed: Needed = None) -> Iterator[tuple[range, Sheet]]:
        yield rows, self.sheet_of(rows)

    def sheet_of(self, rows: range, needed: Needed = None) -> Sheet:
        sheet, own = self.sheet, slice(rows.start, rows.stop)
        if len(rows) == self.rows:
            return sheet
        return replace(sheet, cells=sheet.cells[own], lines=sheet.lines[own])

    def answers(self, verb: str) -> Iterator[Block]:
        per = ["step"] if verb == "log_likelihood" else []
        yield Block(range(self.rows), getattr(self.model, verb)(self.sequences, *per), None, False)

    def refuse_repeated_times(self) -> None:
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
