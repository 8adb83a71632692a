"""Whether a file is held in memory or read in blocks."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sojourn.cli.cluster import connected
from sojourn.cli.columns import Roles, source_for
from sojourn.cli.data import Data
from sojourn.cli.destination import check_destination
from sojourn.cli.models import load_fitted
from sojourn.cli.observations import Observations
from sojourn.cli.reading.book import Book
from sojourn.cli.reading.choices import Choices
from sojourn.cli.reading.formats import open_file
from sojourn.cli.reading.sheet import Sheet
from sojourn.cli.streamed import Streamed
from sojourn.cli.terminal import tell
from sojourn.errors import SojournError
from sojourn.memory import available, fits
from sojourn.model import HMM

# The 64-bit numbers that are held for each cell, and for each row's values and place in the order.
_FOR_CELL, _FOR_ROW = 2, 6


@contextmanager
def observing(
    model: Path, file: Path, choices: Choices, output: Path | None, scheduler: str | None
) -> Iterator[Data]:
    """A file as a fitted model reads it, for work whose refusals are to name its lines."""
    check_destination(output, model, file)
    fitted = load_fitted(model)
    with connected(scheduler) as client:
        found = open_file(source_for(file, choices, fitted))
        data = data_in(found, choices, fitted, len(fitted.states), client)
        with data.naming_lines():
            yield data


def held(command: str, file: Path, choices: Choices, model: HMM, per_state: int) -> Observations:
    """For a command that needs all the rows at once, and makes `per_state` numbers for each."""
    found = open_file(source_for(file, choices, model))
    return Observations(whole(found, command, per_state * len(model.states)), choices, model)


def whole(found: Sheet | Book, command: str, made: int) -> Sheet:
    """All the rows, for each of which `made` more numbers will be held."""
    if isinstance(found, Sheet):
        return found
    if not fits(numbers := _numbers(found, made)):
        raise SojournError(
            f"{command} needs all of {found.name} in memory. That would take about "
            f"{8 * numbers / 1e9:,.1f} GB, but {available() / 1e9:,.1f} GB is available. Give it "
            "fewer rows. fit, select by BIC, score, filter, smooth and decode take any number."
        )
    return found.whole()


def data_in(
    found: Sheet | Book,
    choices: Choices,
    model: HMM | Callable[[Sheet | Book], HMM],
    states: int,
    client: Any,
) -> Data:
    """In blocks if it is large and they can be understood apart. The `model` may depend on it."""
    model_for = (lambda _: model) if isinstance(model, HMM) else model
    if isinstance(found, Book) and (client or found.is_large):
        Roles.of(found.sheet(range(1)), choices, model if isinstance(model, HMM) else None)
        has_room = fits(_numbers(found, 2 * states))
        try:
            data = Streamed(found, choices, model_for(found), client)
            # Only in memory can an autoregression integrate its gaps out.
            if not (has_room and data.model.emissions.memory and data.survey.has_gaps):
                return data
        except SojournError:
            if not has_room:
                raise
    sheet = found if isinstance(found, Sheet) else found.whole()
    observations = Observations(sheet, choices, model_for(sheet))
    if client:
        tell(f"{sheet.name} has to be read whole, so the work is done here, not on the cluster.")
    return observations


def _numbers(book: Book, made: int) -> int:
    return book.rows * (_FOR_CELL * book.width + _FOR_ROW + made)
