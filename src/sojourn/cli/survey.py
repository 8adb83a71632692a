"""At most one pass over a large file, to make sure that its blocks mean what the whole does."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
import polars as pl

from sojourn.cli.interpretation import Interpretation
from sojourn.cli.observations import Observations
from sojourn.cli.reading.book import Book, blocks
from sojourn.cli.reading.numbers import numbers
from sojourn.cli.reading.sheet import Sheet
from sojourn.cli.reading.strays import refuse_totals
from sojourn.cli.scratch import spooled
from sojourn.data.lazy.keys import recurrence
from sojourn.errors import SojournError
from sojourn.model import HMM

_SORT_IT = (
    "A file that is too large for memory needs each sequence's rows together and in time order. "
    "Sort it by the --by columns, and then by --time."
)
# A comma or a second point, whose meaning other cells decide.
_MARKS = r",|\..*\."


class Survey:
    """It refuses a file that can be understood only as a whole, or not at all.

    Attributes
    ----------
    offsets, lengths : array
        Those of the sequences, in temporary files if they are many.
    worded : frozenset of int
        The columns that are read as text, even in a block where they look like numbers.
    has_gaps : bool
        Whether any value is missing. It is found out only for a model that looks at earlier rows.
    """

    def __init__(self, book: Book, interpretation: Interpretation, model: HMM) -> None:
        self._book, self._interpretation, self._model = book, interpretation, model
        self.worded, self._numeric, self.has_gaps = frozenset[int](), set[int](), False
        head, memory = book.sheet(range(1)), model.emissions.memory
        self._watched = {
            name: column
            for name, column in interpretation.places.items()
            if memory or not interpretation.is_plain(head, name)
        }
        self._needed = {*self._watched.values(), *interpretation.roles.arranged_by}
        if book.lengths is not None and not (interpretation.choices.roles or memory):
            self.offsets, self.lengths = np.append(0, book.lengths.cumsum()), book.lengths
            return
        if self._needed:
            self._find_sequences()
        else:
            self.offsets, self.lengths = np.array([0, book.rows]), np.array([book.rows])
        if pl.String in head.cells.dtypes:  # Only a label shows a row of totals.
            self._refuse_totals()

    def _find_sequences(self) -> None:
        starts, hashes = spooled(self._sequences(), np.int64).reshape(-1, 2).T
        each = [slice(some.start, some.stop) for some in blocks(range(len(starts)), 1)]
        self.offsets = spooled([*(starts[some] for some in each), [self._book.rows]], np.int64)
        self.lengths = spooled((self.offsets[1:][some] - starts[some] for some in each), np.int64)

        def named(suspect: Any) -> Iterator[tuple[Any, int]]:
            for row in starts[hashes.view(np.uint64) == suspect].tolist():
                yield self._block(range(row, row + 1)).keys.row(0), row

        if found := recurrence((hashes[some] for some in each), named):
            place = self._book.sheet(range(found.again, found.again + 1), self._needed).place(0)
            raise SojournError(f"{place} belongs to a sequence that ended earlier. {_SORT_IT}")

    def _block(self, rows: range) -> Observations:
        sheet = self._book.sheet(rows, self._needed)
        return Observations(sheet, self._interpretation.choices, self._model, whole=False)

    def _sequences(self) -> Iterator[Any]:
        """The first row of each sequence, and a hash of its name."""
        for own in blocks(range(self._book.rows), 2 * len(self._interpretation.roles.used)):
            rows = range(max(own.start - 1, 0), own.stop)  # To compare with the row before.
            block = self._block(rows)
            self._note_values(block.sheet)
            with block.naming_lines():
                offsets, places = block.layout[:2]
            if places is not None:
                row = int((np.diff(places) < 0).argmax()) + 1
                raise SojournError(f"{block.sheet.place(row)} is out of order. {_SORT_IT}")
            starts = offsets[own.start - rows.start : -1]
            hashes: Any = np.zeros(len(starts))
            if block.roles.by:  # A name's code differs from block to block.
                hashes = block.keys[starts].cast(pl.String).hash_rows().to_numpy()
            yield np.column_stack([rows.start + starts, hashes.view(np.int64)])

    def _note_values(self, sheet: Sheet) -> None:
        interpretation, observed = self._interpretation, self._interpretation.roles.observed
        for name, column in self._watched.items():
            values = interpretation.values(sheet, name)
            self.has_gaps |= values.has_nulls()
            if values.dtype == pl.String:
                self.worded |= {column}
            elif values.dtype.is_numeric() and values.count():
                self._numeric.add(column)
                written = sheet.cells.dtypes[column] in (pl.String, pl.Categorical, pl.Enum)
                doubted = written and not interpretation.choices.decimal
                if doubted and len(rows := sheet.text(column).str.contains(_MARKS).arg_true()):
                    reason = "is a number written as text. Say --decimal point or --decimal comma"
                    raise sheet.refusal(rows[0], column, reason)
            if column in self.worded & self._numeric and column not in observed:
                raise SojournError(
                    f"{sheet.name}, column {sheet.names[column]!r}: the covariate has numbers in "
                    "some rows and text in others. Make it one or the other."
                )

    def _refuse_totals(self) -> None:
        book, interpretation = self._book, self._interpretation
        foot = range(book.rows)[-len(blocks(range(book.rows), book.width)[0]) :]
        sheet = replace(book.sheet(foot), worded=self.worded)
        refuse_totals(sheet, interpretation.observed(interpretation.frame(sheet)), cache(self._sum))

    def _sum(self, column: int) -> float:
        mark, sheets = self._interpretation.choices.decimal, self._book.sheets([column])
        return sum(float(numbers(sheet, column, mark).sum()) for sheet in sheets)
