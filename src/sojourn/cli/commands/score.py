"""`sojourn score`"""

from enum import StrEnum
from typing import Annotated

import typer

from sojourn.cli import options
from sojourn.cli.destination import RESULT_SUFFIXES, check_suffix, suffix_of
from sojourn.cli.reading.choices import Choices
lazy from sojourn.cli import results
lazy from sojourn.cli.opening import observing
lazy from sojourn.cli.writing import write_json, write_table, write_text


class Part(StrEnum):
    SEQUENCE = "sequence"
    ROW = "row"


def score(
    model: options.ModelFile,
    file: options.DataFile,
    choices: Choices,
    per: Annotated[
        Part | None, typer.Option(help="Score each sequence, or each row given those before it.")
    ] = None,
    scheduler: options.Scheduler = None,
    output: options.Output = None,
    json: options.Json = False,
) -> None:
    """Give the log-likelihood of a file under a model."""
    with observing(model, file, choices, output, scheduler) as data:
        if per:
            layout = results.row_scores if per is Part.ROW else results.sequence_scores
            write_table(layout(data), output, json)
            return
        total = data.model.log_likelihood(data.sequences)
    if json or suffix_of(output) == ".json":
        write_json({"log_likelihood": total, "rows": data.rows}, output)
    elif suffix_of(output) == ".parquet":
        write_table([results.beside([], {"log_likelihood": [total]})], output)
    else:
        check_suffix(output, *RESULT_SUFFIXES)
        write_text(f"{total}\n", output)
