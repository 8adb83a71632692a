"""`sojourn explain`"""

import sys

from sojourn.cli import options
from sojourn.cli.destination import check_destination
from sojourn.cli.reading.choices import Choices
lazy from sojourn.cli import results, summary
lazy from sojourn.cli.models import load_fitted
lazy from sojourn.cli.opening import held
lazy from sojourn.cli.writing import write_table, write_text


def explain(
    model: options.ModelFile,
    file: options.DataFile,
    choices: Choices,
    output: options.Output = None,
    json: options.Json = False,
) -> None:
    """Show the working of the forward and backward passes, row by row."""
    check_destination(output, model, file)
    data = held("sojourn explain", file, choices, load_fitted(model), per_state=16)
    with data.naming_lines():
        working = data.model.explain(data.sequences)
    if sys.stdout.isatty() and not output and not json:
        write_text(summary.lines(repr(working)))
    else:
        write_table([results.working(data, working)], output, json)
