"""`sojourn score`"""

from enum import StrEnum
from typing import Annotated

import typer

from sojourn.cli import options
from sojourn.cli.destination import RESULT_SUFFIXES, check_suffix, suffix_of
from sojourn.cli.reading.choices import Choices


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
    output: options.Output = None,
    json: options.Json = False,
) -> None:
    """Give the log-likelihood of a file under a model."""
    from sojourn.cli import results
    from sojourn.cli.observations import observing
    from sojourn.cli.writing import write_json, write_table, write_text

    with observing(model, file, choices, output) as data:
        scores = data.model.log_likelihood(data.sequences, "step" if per is Part.ROW else per)
    found = {"log_likelihood": scores}
    if per:
        layout = results.by_row if per is Part.ROW else results.by_sequence
        write_table(layout(data, found), output, json)
    elif json or suffix_of(output) == ".json":
        write_json(found | {"rows": len(data.frame)}, output)
    elif suffix_of(output) == ".parquet":
        write_table(results.beside([], {"log_likelihood": [scores]}), output)
    else:
        check_suffix(output, *RESULT_SUFFIXES)
        write_text(f"{scores}\n", output)
