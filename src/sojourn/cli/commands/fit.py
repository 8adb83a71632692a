"""`sojourn fit`"""

import warnings
from pathlib import Path
from typing import Annotated

import typer

import sojourn as sj
from sojourn.cli import options
from sojourn.cli.destination import check_destination
from sojourn.cli.families import Family
from sojourn.cli.reading.choices import Choices
from sojourn.cli.terminal import tell


def fit(
    file: options.DataFile,
    family: Annotated[
        Family,
        typer.Option(
            "--family",
            "-f",
            case_sensitive=False,
            metavar="FAMILY",
            help=f"What each state emits: {', '.join(Family)}.",
        ),
    ],
    states: Annotated[
        int, typer.Option("--states", "-k", min=1, metavar="N", help="The number of states.")
    ],
    column: options.Columns = None,
    by: options.By = None,
    time: options.Time = None,
    seed: Annotated[int, typer.Option(min=0, metavar="N", help="For the random starts.")] = 0,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="MODEL", help="Save the model here.")
    ] = None,
    decimal: options.Decimal = None,
    dates: options.Dates = None,
    empty_lines: options.Empty = None,
) -> None:
    """Learn a model from a file, and print a summary of it."""
    from sojourn.cli.observations import Observations
    from sojourn.cli.summary import print_summary

    check_destination(output, file)
    emissions = family.emissions()
    choices = Choices(column or (), by or (), time, decimal, dates, empty_lines)
    data = Observations(file, choices, emissions)
    if states > len(data.sheet.lines):
        raise sj.SojournError(
            f"{data.sheet.name} has fewer rows ({len(data.sheet.lines)}) than the {states} states. "
            "Give a smaller --states."
        )
    with data.naming_lines(), warnings.catch_warnings():
        warnings.simplefilter("ignore", sj.SojournWarning)  # The summary has the same words.
        result = sj.fit(sj.HMM(states=states, emissions=emissions), data.sequences, seed=seed)
    if output:
        result.model.save(output)  # Before the summary, which a closed pipe would cut short.
    print_summary(result)
    tell(f"Saved the model to {output}." if output else "To save the model, add -o model.json.")
