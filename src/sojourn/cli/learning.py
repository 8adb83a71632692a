"""What `fit` and `select` share: the model to start from, and saving the one that was learnt."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path

import typer

from sojourn.cli.cluster import connected
from sojourn.cli.columns import Roles, source_for
from sojourn.cli.data import Data
from sojourn.cli.destination import check_destination, check_suffix
from sojourn.cli.families import Family
from sojourn.cli.models import load_hmm
from sojourn.cli.opening import data_in, whole
from sojourn.cli.reading.book import Book
from sojourn.cli.reading.choices import Choices
from sojourn.cli.reading.fasta import SYMBOL, Records
from sojourn.cli.reading.formats import open_file
from sojourn.cli.reading.numbers import numbers, surplus_of_numbers
from sojourn.cli.reading.sheet import Sheet
from sojourn.cli.terminal import tell
from sojourn.errors import SojournError, SojournWarning
from sojourn.fitting.witnesses import can_be_fitted_in_blocks
from sojourn.model import HMM

# Whole numbers that are typically larger are more often measurements than counts.
_LARGEST_COUNT = 100


@contextmanager
def learning(
    file: Path,
    choices: Choices,
    families: list[Family] | None,
    start: Path | None,
    states: int,
    scheduler: str | None,
    in_memory_for: str | None = None,
) -> Iterator[Data]:
    """The data, with the model to fit to it. `states` is the most that will be asked for."""
    if start and families:
        raise typer.BadParameter("give --model or --family, not both.")
    model = load_hmm(start) if start else None
    if model and not can_be_fitted_in_blocks(model):
        in_memory_for = "A first fit of a formula with center, scale, poly or a spline"
    with connected(scheduler) as client:
        found = open_file(source_for(file, choices, model))
        if in_memory_for:
            found = whole(found, in_memory_for, states)
        made = partial(_new_model, choices, families, cache(tell))
        data = data_in(found, choices, model or made, states, client)
        if states > data.rows:
            raise SojournError(
                f"{data.name} has fewer rows ({data.rows}) than the {states} states. "
                "Give a smaller --states."
            )
        # The summary has the same words as the warnings.
        with data.naming_lines(), warnings.catch_warnings(action="ignore", category=SojournWarning):
            yield data


def _new_model(
    choices: Choices, families: list[Family] | None, say: Callable[[str], None], found: Sheet | Book
) -> HMM:
    head = found if isinstance(found, Sheet) else found.sheet(range(1))
    columns = Roles.of(head, choices, None).observed
    names = [head.names[column] for column in columns]
    if not families:
        letters = isinstance(head, Records) and columns == [SYMBOL]
        families = [Family.Categorical if letters else _suited(found, c, choices) for c in columns]
        chosen = ", ".join(f"{f} for {name!r}" for f, name in zip(families, names, strict=True))
        say(f"Chose the family {chosen}. For another, give --family.")
    if len(families) not in (1, len(columns)):
        raise typer.BadParameter("give one --family, or one for each --column.")
    if len(set(families)) == 1:
        return HMM(emissions=families[0].emissions())
    return HMM(emissions={name: f.emissions() for name, f in zip(names, families, strict=True)})


def _suited(found: Sheet | Book, column: int, choices: Choices) -> Family:
    def sheets() -> Iterable[Sheet]:
        return [found] if isinstance(found, Sheet) else found.sheets([column])

    if sum(surplus_of_numbers(sheet, column) for sheet in sheets()) < 0:
        return Family.Categorical
    count = total = largest = 0
    for sheet in sheets():
        values = numbers(sheet, column, choices.decimal).drop_nulls().to_numpy()
        if (values < 0).any() or (values != values.round()).any():
            return Family.Gaussian
        count, total, largest = (
            count + len(values),
            total + values.sum(),
            values.max(initial=largest),
        )
    if largest == 1:
        return Family.Bernoulli
    return Family.Poisson if count and total <= _LARGEST_COUNT * count else Family.Gaussian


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
