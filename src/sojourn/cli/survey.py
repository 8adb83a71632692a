"""One pass over a large file, to make sure that its blocks will be read as the whole would be."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from sojourn.cli.interpretation import Interpretation
from sojourn.cli.observations import Observations
from sojourn.cli.reading.book import Book, blocks
from sojourn.cli.reading.strays import refuse_totals
from sojourn.cli.scratch import spooled
from sojourn.data.lazy.keys import repeats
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
        Whether any value is missing.
    """

    def __init__(self, book: Book, interpretation: Interpretation, model: HMM) -> None:
        self._book, self._interpretation, self._model = book, interpretation, model
        self.worded, self._numeric, self._sums = frozenset[int](), set[int](), Counter[int]()
        self.has_gaps = False
        if book.lengths is not None and not (
            interpretation.choices.roles or model.emissions.memory
        ):
            self.offsets, self.lengths = np.append(0, book.lengths.cumsum()), book.lengths
            return
        starts, hashes = spooled(self._sequences(), np.int64).reshape(-1, 2).T
        each = [slice(some.start, some.stop) for some in blocks(range(len(starts)), 1)]
        self.offsets = spooled([*(starts[some] for some in each), [book.rows]], np.int64)
        self.lengths = spooled((self.offsets[1:][some] - starts[some] for some in each), np.int64)
        for suspect in repeats(hashes[some] for some in each):
            self._refuse_recurrence(starts[hashes.view(np.uint64) == suspect].tolist())
        self._refuse_totals()

    def _block(self, rows: range) -> Observations:
        sheet = self._book.sheet(rows, self._interpretation.roles.used)
        return Observations(sheet, self._interpretation.choices, self._model, whole=False)

    def _sequences(self) -> Iterator[Any]:
        """The first row of each sequence, and a hash of its name."""
        for own in blocks(range(self._book.rows), 2 * len(self._interpretation.roles.used)):
            rows = range(max(own.start - 1, 0), own.stop)  # To compare with the row before.
            block, skipped = self._block(rows), own.start - rows.start
            self._note_values(block, skipped)
            with block.naming_lines():
                offsets, places = block.layout[:2]
            if places is not None:
                row = int((np.diff(places) < 0).argmax()) + 1
                raise SojournError(f"{block.sheet.place(row)} is out of order. {_SORT_IT}")
            starts = offsets[skipped:-1]
            names = block.keys[starts].hash_rows() if block.roles.by else np.zeros(len(starts))
            yield np.column_stack([rows.start + starts, np.asarray(names).view(np.int64)])

    def _note_values(self, block: Observations, skipped: int) -> None:
        sheet, places = block.sheet, self._interpretation.places.values()
        for column, values in zip(places, block.frame, strict=True):
            self.has_gaps |= values.has_nulls()
            if values.dtype.is_float():
                self._sums[column] += values[skipped:].sum()  # type: ignore[assignment]
            if values.dtype == pl.String:
                self.worded |= {column}
            elif values.dtype.is_numeric() and values.count():
                self._numeric.add(column)
                written = sheet.cells.dtypes[column] in (pl.String, pl.Categorical, pl.Enum)
                doubted = written and not self._interpretation.choices.decimal
                if doubted and len(rows := sheet.text(column).str.contains(_MARKS).arg_true()):
                    reason = "is a number written as text. Say --decimal point or --decimal comma"
                    raise sheet.refusal(rows[0], column, reason)
            if column in self.worded & self._numeric and column not in block.roles.observed:
                raise SojournError(
                    f"{sheet.name}, column {sheet.names[column]!r}: the covariate has numbers in "
                    "some rows and text in others. Make it one or the other."
                )

    def _refuse_recurrence(self, rows: list[int]) -> None:
        """Among the sequences that begin in these rows, whose names have the same hash."""
        names = set()
        for row in rows:
            block = self._block(range(row, row + 1))
            if (name := block.keys.row(0)) in names:
                raise SojournError(
                    f"{block.sheet.place(0)} belongs to a sequence that ended earlier. {_SORT_IT}"
                )
            names.add(name)

    def _refuse_totals(self) -> None:
        book, interpretation = self._book, self._interpretation
        foot = range(book.rows)[-len(blocks(range(book.rows), book.width)[0]) :]
        sheet = replace(book.sheet(foot), worded=self.worded)
        refuse_totals(sheet, interpretation.observed(interpretation.frame(sheet)), self._sums)
