"""`sojourn forecast`"""

from typing import Annotated

import typer

from sojourn.cli import options
from sojourn.cli.destination import check_destination
from sojourn.cli.reading.choices import Choices
lazy from sojourn.cli.forecasts import forecasts
lazy from sojourn.cli.models import load_fitted
lazy from sojourn.cli.opening import held
lazy from sojourn.cli.plans import plan
lazy from sojourn.cli.writing import write_table


def forecast(
    model: options.ModelFile,
    file: options.DataFile,
    choices: Choices,
    steps: Annotated[
        int | None, typer.Option("--steps", "-n", min=1, metavar="N", help="How far ahead.")
    ] = None,
    given: options.Given = None,
    quantile: Annotated[
        list[float] | None,
        typer.Option("--quantile", "-q", metavar="P", help="Repeatable. By default 0.05 and 0.95."),
    ] = None,
    output: options.Output = None,
    json: options.Json = False,
) -> None:
    """Predict the states and the values of the rows that follow each sequence."""
    levels = quantile or [0.05, 0.95]
    if not all(0 < level < 1 for level in levels):
        raise typer.BadParameter("a --quantile lies between 0 and 1, such as 0.95.")
    check_destination(output, model, file, given)
    fitted = load_fitted(model)
    planned = plan(fitted, steps, "--steps", given, choices)
    data = held("sojourn forecast", file, choices, fitted, per_state=2)
    write_table([forecasts(data, planned, levels)], output, json)
