"""`sojourn explain`"""

import sys

from sojourn.cli import options
from sojourn.cli.reading.choices import Choices


def explain(
    model: options.ModelFile,
    file: options.DataFile,
    choices: Choices,
    output: options.Output = None,
    json: options.Json = False,
) -> None:
    """Show the working of the forward and backward passes, row by row."""
    from sojourn.cli import results, summary
    from sojourn.cli.observations import observing
    from sojourn.cli.writing import write_table, write_text

    with observing(model, file, choices, output) as data:
        working = data.model.explain(data.sequences)
    if sys.stdout.isatty() and not output and not json:
        write_text(summary.lines(repr(working)))
    else:
        write_table(results.working(data, working), output, json)
