"""`sojourn filter` and `sojourn smooth`"""

import sys
from pathlib import Path

from sojourn.cli import options
from sojourn.cli.reading.choices import Choices, Format
lazy from sojourn.cli import results
lazy from sojourn.cli.columns import source_for
lazy from sojourn.cli.live import LiveFilter
lazy from sojourn.cli.models import load_fitted
lazy from sojourn.cli.opening import observing
lazy from sojourn.cli.writing import write_live, write_table


def filter(
    model: options.ModelFile,
    file: options.DataFile,
    choices: Choices,
    scheduler: options.Scheduler = None,
    output: options.Output = None,
    json: options.Json = False,
) -> None:
    """Give each state's probability from the rows so far. From a pipe, as each row arrives."""
    piped = str(file) == "-" and not sys.stdin.seekable()
    if piped and not (output or scheduler) and choices.format in (None, Format.CSV):
        fitted = load_fitted(model)
        write_live(LiveFilter(fitted, source_for(file, choices, fitted)).answers(), json)
    else:
        _write("filter", model, file, choices, scheduler, output, json)


def smooth(
    model: options.ModelFile,
    file: options.DataFile,
    choices: Choices,
    scheduler: options.Scheduler = None,
    output: options.Output = None,
    json: options.Json = False,
) -> None:
    """Give each state's probability in each row, from the rows before and after it."""
    _write("smooth", model, file, choices, scheduler, output, json)


def _write(
    verb: str,
    model: Path,
    file: Path,
    choices: Choices,
    scheduler: str | None,
    output: Path | None,
    json: bool,
) -> None:
    with observing(model, file, choices, output, scheduler) as data:
        write_table(results.probabilities(data, verb), output, json)
