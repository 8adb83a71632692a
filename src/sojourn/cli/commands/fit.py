"""`sojourn fit`"""

from pathlib import Path
from typing import Annotated

import typer

import sojourn as sj
from sojourn.cli import options
from sojourn.cli.reading.choices import Choices
lazy from sojourn.cli import summary
lazy from sojourn.cli.learning import check_model_output, learning, save
lazy from sojourn.cli.writing import write_json, write_text


def fit(
    file: options.DataFile,
    *,
    states: Annotated[
        int | None, typer.Option("--states", "-k", min=1, metavar="N", help="The number of states.")
    ] = None,
    family: options.Families = None,
    start: options.Start = None,
    choices: Choices,
    restarts: options.Restarts = None,
    seed: options.Seed = 0,
    intervals: Annotated[
        bool, typer.Option("--intervals", help="Add standard errors and 95% intervals.")
    ] = False,
    checkpoint: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Keep the work here, to resume if the fit is killed."),
    ] = None,
    scheduler: options.Scheduler = None,
    output: options.ModelOutput = None,
    json: options.Json = False,
) -> None:
    """Learn a model from a file, and print a summary of it."""
    unsaid = typer.BadParameter("give the number of --states, or have sojourn select choose it.")
    if not states and not start:
        raise unsaid
    if checkpoint and output and checkpoint.resolve() == output.resolve():
        raise typer.BadParameter("give --checkpoint and -o different files.")
    check_model_output(output, file, start)
    with learning(file, choices, family, start, states or 1, scheduler) as data:
        model = data.model
        if not states and not model.states:
            raise unsaid
        if states and states != len(model.states or ()):
            try:
                model = model.with_states(states)
            except sj.SojournError as error:
                raise sj.SojournError(
                    f"The values in {start} do not suit {states} states. Leave out --states, or "
                    f"remove them from the file. {error}"
                ) from None
        result = sj.fit(model, data.sequences, restarts=restarts, seed=seed, checkpoint=checkpoint)
        table = result.summary() if intervals else None
    save(result.model, output)
    if json:
        more = {} if table is None else {"intervals": table.to_dict("index")}
        write_json(summary.fit_document(result) | more)
    else:
        below = "" if table is None else summary.intervals_text(table)
        write_text(summary.fit_text(result) + below)
