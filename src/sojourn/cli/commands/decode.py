"""`sojourn decode`"""

from typing import Annotated

import typer

from sojourn.cli import options
from sojourn.cli.destination import suffix_of
from sojourn.cli.reading.choices import Choices
lazy from sojourn.cli import results, stays
lazy from sojourn.cli.opening import observing
lazy from sojourn.cli.reading.fasta import Records
lazy from sojourn.cli.writing import write_bed, write_table


def decode(
    model: options.ModelFile,
    file: options.DataFile,
    choices: Choices,
    segments: Annotated[
        bool, typer.Option("--segments", help="Write a row for each stay: BED, for FASTA.")
    ] = False,
    scheduler: options.Scheduler = None,
    output: options.Output = None,
    json: options.Json = False,
) -> None:
    """Label a file's rows with the most probable sequence of states."""
    with observing(model, file, choices, output, scheduler) as data:
        usual = ".bed" if segments and isinstance(data.sheet_of(range(1)), Records) else ".csv"
        if not json and (suffix_of(output) or usual) == ".bed":
            write_bed(stays.intervals(data), output)
        else:
            layout = stays.stays if segments else results.labelled_rows
            write_table(layout(data), output, json)
