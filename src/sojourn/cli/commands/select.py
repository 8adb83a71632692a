"""`sojourn select`"""

import re
from enum import StrEnum
from typing import Annotated

import typer

import sojourn as sj
from sojourn.cli import options
from sojourn.cli.reading.choices import Choices
lazy from sojourn.cli import summary
lazy from sojourn.cli.learning import check_model_output, learning, save
lazy from sojourn.cli.writing import write_json, write_text


class Criterion(StrEnum):
    BIC = "bic"
    AIC = "aic"
    ICL = "icl"
    HELD_OUT = "held-out"


def select(
    file: options.DataFile,
    *,
    states: Annotated[
        str, typer.Option("--states", "-k", metavar="LIST", help="Those to try: 1-4, or 2,4,8.")
    ] = "1-4",
    criterion: Annotated[Criterion, typer.Option(help="What to choose by.")] = Criterion.BIC,
    family: options.Families = None,
    start: options.Start = None,
    choices: Choices,
    restarts: options.Restarts = None,
    seed: options.Seed = 0,
    scheduler: options.Scheduler = None,
    output: options.ModelOutput = None,
    json: options.Json = False,
) -> None:
    """Fit a model with each number of states, and choose the best."""
    counts, by = _counts(states), criterion.name.lower()
    check_model_output(output, file, start)
    in_memory_for = "--criterion held-out" if criterion is Criterion.HELD_OUT else None
    with learning(file, choices, family, start, max(counts), scheduler, in_memory_for) as data:
        found = sj.select(data.model, data.sequences, counts, by, restarts=restarts, seed=seed)
    save(found.best.model, output)
    if json:
        table = found.table.reset_index().to_dict("records")
        write_json({"criterion": by, "table": table, "best": summary.fit_document(found.best)})
    else:
        write_text(f"{found!r}\n\n{summary.fit_text(found.best)}")


def _counts(text: str) -> list[int]:
    counts: list[int] = []
    for part in text.split(","):
        ends = re.fullmatch(r" *([1-9]\d{0,3})(?:(?:-|\.\.|:)(\d{1,4}))? *", part)
        if not ends or not (span := range(int(ends[1]), int(ends[2] or ends[1]) + 1)):
            raise typer.BadParameter(f"--states must be like 1-4 or 2,4,8, not {text!r}.")
        counts += span
    return counts
