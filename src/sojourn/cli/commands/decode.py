"""`sojourn decode`"""

from typing import Annotated

import typer

from sojourn.cli import options
from sojourn.cli.destination import check_destination
from sojourn.cli.reading.choices import Choices


def decode(
    model: options.ModelFile,
    file: options.DataFile,
    column: options.Columns = None,
    by: options.By = None,
    time: options.Time = None,
    segments: Annotated[
        bool, typer.Option("--segments", help="Write a row for each stay in a state.")
    ] = False,
    output: options.Output = None,
    decimal: options.Decimal = None,
    dates: options.Dates = None,
    empty_lines: options.Empty = None,
) -> None:
    """Label a file's rows with the most probable sequence of states, as CSV."""
    from sojourn.cli import results
    from sojourn.cli.models import load_fitted
    from sojourn.cli.observations import Observations
    from sojourn.cli.writing import write_csv

    check_destination(output, model, file)
    fitted = load_fitted(model)
    choices = Choices(column or (), by or (), time, decimal, dates, empty_lines)
    data = Observations(file, choices, fitted.emissions)
    with data.naming_lines():
        path = fitted.viterbi(data.sequences)
    write_csv((results.stays if segments else results.labelled_rows)(data, path), output)
