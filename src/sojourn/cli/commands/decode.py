"""`sojourn decode`"""

from typing import Annotated

import typer

from sojourn.cli import options
from sojourn.cli.destination import suffix_of
from sojourn.cli.reading.choices import Choices


def decode(
    model: options.ModelFile,
    file: options.DataFile,
    choices: Choices,
    segments: Annotated[
        bool, typer.Option("--segments", help="Write a row for each stay: BED, for FASTA.")
    ] = False,
    output: options.Output = None,
    json: options.Json = False,
) -> None:
    """Label a file's rows with the most probable sequence of states."""
    from sojourn.cli import results
    from sojourn.cli.observations import observing
    from sojourn.cli.reading.fasta import Records
    from sojourn.cli.writing import write_bed, write_table

    with observing(model, file, choices, output) as data:
        path = data.model.viterbi(data.sequences)
    usual = ".bed" if segments and isinstance(data.sheet, Records) else ".csv"
    if not json and (suffix_of(output) or usual) == ".bed":
        write_bed(results.intervals(data, path), output)
    else:
        layout = results.stays if segments else results.labelled_rows
        write_table(layout(data, path), output, json)
