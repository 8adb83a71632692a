"""`sojourn sample`"""

from typing import Annotated

import typer

from sojourn.cli import options
from sojourn.cli.destination import check_destination
from sojourn.cli.reading.choices import Choices
lazy from sojourn.cli.models import load_fitted
lazy from sojourn.cli.plans import plan
lazy from sojourn.cli.simulation import simulated
lazy from sojourn.cli.writing import write_table


def sample(
    model: options.ModelFile,
    rows: Annotated[
        int | None, typer.Option("--rows", "-n", min=1, metavar="N", help="In each sequence.")
    ] = None,
    sequences: Annotated[int, typer.Option(min=1, metavar="N", help="How many.")] = 1,
    given: options.Given = None,
    time: Annotated[
        str | None, typer.Option(metavar="NAME", help="The column of times in --given.")
    ] = None,
    seed: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="The same seed gives the same rows.")
    ] = None,
    output: options.Output = None,
    json: options.Json = False,
) -> None:
    """Simulate rows from a model, with the states behind them."""
    if time and not given:
        raise typer.BadParameter("--time names a column of --given, so give that file too.")
    check_destination(output, model, given)
    fitted = load_fitted(model)
    planned = plan(fitted, rows, "--rows", given, Choices(time=time))
    write_table([simulated(fitted, planned, sequences, seed)], output, json)
