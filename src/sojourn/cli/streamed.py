"""A file that is read in blocks, here or on a cluster. Its rows are in the model's order."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

from sojourn.cli.data import Data
from sojourn.cli.interpretation import Interpretation
from sojourn.cli.models import is_timed
from sojourn.cli.reading.book import CELL, Book, Needed, blocks
from sojourn.cli.reading.choices import Choices
from sojourn.cli.reading.sheet import Sheet
from sojourn.cli.scratch import spooled
from sojourn.cli.survey import Survey
from sojourn.data import Sequences
from sojourn.data.containers import Unread
from sojourn.data.lazy import Workers
from sojourn.data.lazy.rows import Rows
from sojourn.data.lazy.workers import Later
from sojourn.model import HMM
from sojourn.model.large import Block
from sojourn.model.large.verbs import sequence_scores
lazy from sojourn.distributed.workers import DaskWorkers


class Streamed(Data):
    """With a Dask `client`, its workers read the blocks and keep them."""

    def __init__(self, book: Book, choices: Choices, model: HMM, client: Any) -> None:
        self.model, self.name, self.rows = model, book.name, book.rows
        self.interpretation = Interpretation(book.sheet(range(1)), choices, model)
        self.survey = Survey(book, self.interpretation, model)
        self._book, self._client = book, client

    @cached_property
    def sequences(self) -> Sequences:
        interpretation, time = self.interpretation, self.roles.time
        converted = partial(_Converted, self._book, self._client)
        values = partial(_values, interpretation, self.survey.worded)
        timed = is_timed(self.model) and time is not None
        return Sequences(
            converted(values, {*interpretation.places.values()}),
            self.survey.lengths,
            time=converted(interpretation.times, {time}) if timed else None,  # type: ignore[arg-type]
        )

    @property
    def offsets(self) -> Any:
        return self.survey.offsets

    def rows_of(self, steps: Any) -> Any:
        return steps

    def sheets(self, rows: range, needed: Needed = None) -> Iterator[tuple[range, Sheet]]:
        for some in blocks(rows, self._book.width if needed is None else len(needed)):
            yield some, self.sheet_of(some, needed)

    def sheet_of(self, rows: range, needed: Needed = None) -> Sheet:
        return self._book.sheet(rows, needed)

    def answers(self, verb: str) -> Iterator[Block]:
        return self.model.in_blocks(verb, self.sequences)

    def scores(self) -> Any:
        return spooled(sequence_scores(self.model, self.sequences), float)


def _values(interpretation: Interpretation, worded: frozenset[int], sheet: Sheet) -> Any:
    return interpretation.given(interpretation.frame(replace(sheet, worded=worded)))


class _Converted(Rows, Unread):
    """What `convert` makes of the `needed` columns of any rows."""

    def __init__(
        self, book: Book, client: Any, convert: Callable[[Sheet], Any], needed: Collection[int]
    ) -> None:
        self._book, self._client = book.reopened(), client
        self._convert, self._needed = convert, needed
        self.count = book.rows
        if client:
            self.cuts = [0, *(rows.stop for rows in blocks(range(book.rows), len(needed)))]

    @property
    def width(self) -> int:
        return CELL * len(self._needed)

    def window(self, start: int, stop: int) -> Any:
        call = _converted, self._convert, self._book.reader(range(start, stop), self._needed)
        return self._client.submit(*call, pure=False) if self._client else Later(*call)

    def workers(self) -> Workers:
        if not self._client:
            return Workers()
        workers = DaskWorkers()
        workers.sizes = list(map(len, blocks(range(self.count), len(self._needed))))
        return workers


def _converted(convert: Callable[[Sheet], Any], read: Callable[[], Sheet]) -> Any:
    return convert(read())
