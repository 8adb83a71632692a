"""What `fit` and `select` share: the model to start from, and saving the one that was learnt."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import typer

from sojourn.cli.columns import Roles, source_for
from sojourn.cli.destination import check_destination, check_suffix
from sojourn.cli.families import Family
from sojourn.cli.models import load_hmm
from sojourn.cli.observations import Observations
from sojourn.cli.reading.choices import Choices
from sojourn.cli.reading.formats import read_sheet
from sojourn.cli.reading.numbers import is_numeric, numbers
from sojourn.cli.reading.sheet import Sheet
from sojourn.cli.terminal import tell
from sojourn.errors import SojournError, SojournWarning
from sojourn.model import HMM

# Whole numbers that are typically larger are more often measurements than counts.
_LARGEST_COUNT = 100


@contextmanager
def learning(
    file: Path, choices: Choices, families: list[Family] | None, start: Path | None, states: int
) -> Iterator[Observations]:
    """The data, with the model to fit to it. `states` is the most that will be asked for."""
    if start and families:
        raise typer.BadParameter("give --model or --family, not both.")
    model = load_hmm(start) if start else None
    sheet = read_sheet(source_for(file, choices, model))
    data = Observations(
        sheet, choices, model or HMM(emissions=_emissions(sheet, choices, families))
    )
    if states > len(sheet.lines):
        raise SojournError(
            f"{sheet.name} has fewer rows ({len(sheet.lines)}) than the {states} states. "
            "Give a smaller --states."
        )
    # The summary has the same words as the warnings.
    with data.naming_lines(), warnings.catch_warnings(action="ignore", category=SojournWarning):
        yield data


def _emissions(sheet: Sheet, choices: Choices, families: list[Family] | None) -> Any:
    columns = Roles.of(sheet, choices, None).observed
    names = [sheet.names[column] for column in columns]
    if not families:
        families = [_suited(sheet, column, choices) for column in columns]
        chosen = ", ".join(f"{f} for {name!r}" for f, name in zip(families, names, strict=True))
        tell(f"Chose the family {chosen}. For another, give --family.")
    if len(families) not in (1, len(columns)):
        raise typer.BadParameter("give one --family, or one for each --column.")
    if len(set(families)) == 1:
        return families[0].emissions()
    return {name: family.emissions() for name, family in zip(names, families, strict=True)}


def _suited(sheet: Sheet, column: int, choices: Choices) -> Family:
    if not is_numeric(sheet, column):
        return Family.Categorical
    values = numbers(sheet, column, choices.decimal).drop_nulls().to_numpy()
    if not len(values) or (values < 0).any() or (values != values.round()).any():
        return Family.Gaussian
    if values.max() == 1:
        return Family.Bernoulli
    return Family.Poisson if values.mean() <= _LARGEST_COUNT else Family.Gaussian


def check_model_output(output: Path | None, *inputs: Path | None) -> None:
    check_destination(output, *inputs)
    check_suffix(output, ".json")
    if output and output.suffix.lower() == ".gz":
        raise SojournError(f"A model is not gzipped. Use -o {output.with_suffix('')}.")


def save(model: HMM, output: Path | None) -> None:
    """Call this before printing, which a closed pipe would cut short."""
    if output:
        model.save(output)
    tell(f"Saved the model to {output}." if output else "To save the model, add -o model.json.")
