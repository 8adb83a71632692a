"""What a command knows of a file, whether that is held in memory or read in blocks."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sojourn.cli.columns import Roles
from sojourn.cli.interpretation import Interpretation
from sojourn.cli.reading.book import Needed
from sojourn.cli.reading.sheet import Sheet
from sojourn.data import BadValueError, Sequences
from sojourn.data.layout import BadRowError
from sojourn.errors import ImpossibleSequenceError, SojournError
from sojourn.model import HMM
from sojourn.model.large import Block


class Data:
    """The model takes the rows sequence by sequence, in time order, and calls them steps."""

    model: HMM
    interpretation: Interpretation
    name: str
    rows: int

    @property
    def roles(self) -> Roles:
        return self.interpretation.roles

    @property
    def sequences(self) -> Sequences:
        raise NotImplementedError

    @property
    def offsets(self) -> Any:
        """Each sequence's first step, and then the number of steps."""
        raise NotImplementedError

    def rows_of(self, steps: Any) -> Any:
        """The file's row for each. A block's steps lie among its own rows."""
        raise NotImplementedError

    def sheets(self, rows: range, needed: Needed = None) -> Iterator[tuple[range, Sheet]]:
        """Some rows, in blocks that are small enough to hold."""
        raise NotImplementedError

    def sheet_of(self, rows: range, needed: Needed = None) -> Sheet:
        raise NotImplementedError

    def answers(self, verb: str) -> Iterator[Block]:
        """As `HMM.in_blocks` gives them."""
        raise NotImplementedError

    def scores(self) -> Any:
        """Each sequence's log-likelihood."""
        return self.model.log_likelihood(self.sequences, "sequence")

    def refuse_repeated_times(self) -> None:
        """Unless that was done when the file was opened."""

    @contextmanager
    def naming_lines(self, only_row: int | None = None) -> Iterator[None]:
        """Restate refusals with the file's lines and cells, and without remedies in Python."""
        try:
            yield
        except ImpossibleSequenceError as error:
            if (row := only_row) is None:
                row = int(self.rows_of(self.offsets[error.sequence] + error.row))
            raise SojournError(
                f"{self._alone(row).place(0)}: the data is impossible under this model. No state "
                "that can be reached there allows this row. Check it, and the zeros in the model."
            ) from error
        except SojournError as error:
            bad = error if isinstance(error, BadRowError) else error.__context__
            if only_row is None:
                self.refuse_repeated_times()
            if isinstance(bad, BadValueError | BadRowError):
                row = int(self.rows_of(bad.row)) if only_row is None else only_row
                raise self._bad_cell(row, bad) from error
            if only_row is not None:
                raise SojournError(f"{self._alone(only_row).place(0)}: {error}") from error
            raise

    def _alone(self, row: int) -> Sheet:
        return self.sheet_of(range(row, row + 1))

    def _bad_cell(self, row: int, bad: BadValueError | BadRowError) -> SojournError:
        places, observed = self.interpretation.places, self.roles.observed
        column = places[bad.column] if bad.column in places else observed[bad.column or 0]
        reason, _, remedy = bad.reason.partition(". ")
        if column in observed or not remedy:
            remedy = "Correct it, empty the cell if it is missing, or fit another model"
        return self._alone(row).refusal(0, column, f"{reason}. {remedy}")
