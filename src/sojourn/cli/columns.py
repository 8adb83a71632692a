"""Which of a file's columns has which role."""

from pathlib import Path
from typing import NamedTuple

from sojourn.cli.models import column_names, is_timed
from sojourn.cli.reading.choices import Choices
from sojourn.cli.reading.sheet import Sheet
from sojourn.cli.reading.source import Source
from sojourn.errors import SojournError
from sojourn.labels import listed
from sojourn.model import HMM


def source_for(file: Path, choices: Choices, model: HMM | None) -> Source:
    """A file that is to be searched for the columns that the user and the model name."""
    if model and is_timed(model) and not choices.time:
        raise SojournError("The model is in continuous time. Name the column of times with --time.")
    covariates = model.covariates if model else ()
    return Source(file, choices, [*_observed_names(choices, model), *choices.roles, *covariates])


def _observed_names(choices: Choices, model: HMM | None) -> list[str]:
    return choices.columns or (column_names(model.emissions) if model else [])


class Roles(NamedTuple):
    """Places in a sheet. The covariates go by the model's names for them."""

    observed: list[int]
    by: list[int]
    time: int | None
    covariates: dict[str, int]

    @property
    def arranged_by(self) -> set[int]:
        return {*self.by, *([] if self.time is None else [self.time])}

    @property
    def used(self) -> set[int]:
        return {*self.observed, *self.covariates.values(), *self.arranged_by}

    @classmethod
    def arranging(cls, sheet: Sheet, choices: Choices, model: HMM | None) -> Roles:
        """All but the observed."""
        by = [sheet.find(name, "--by") for name in choices.by or ()] or list(sheet.own_by[:1])
        time = sheet.find(choices.time, "--time") if choices.time else None
        covariates = {name: sheet.find(name, None) for name in (model.covariates if model else ())}
        return cls([], by, time, covariates)

    @classmethod
    def of(cls, sheet: Sheet, choices: Choices, model: HMM | None) -> Roles:
        roles = cls.arranging(sheet, choices, model)
        names = _observed_names(choices, model if sheet.named else None)
        width = model.emissions.width if model else None
        observed = [sheet.find(name, "--column") for name in names] or roles._rest(sheet, width)
        if len(set(observed)) < len(observed):
            raise SojournError("--column names the same column twice. Name each once.")
        if both := {*observed} & {*roles.by}:
            raise SojournError(
                f"{sheet.names[min(both)]!r} is observed, so it cannot also tell the sequences "
                "apart. Give --by another column, or leave it out."
            )
        if width not in (None, len(observed)):
            raise SojournError(
                f"The model reads {width} column(s), not {len(observed)}. "
                "Give a --column for each, in the model's order."
            )
        return roles._replace(observed=observed)

    def _rest(self, sheet: Sheet, width: int | None) -> list[int]:
        """Never some of several, or a year or an id could be modelled by accident."""
        taken = {*self.by, self.time, *self.covariates.values(), *sheet.own_by}
        left = [column for column in range(len(sheet.names)) if column not in taken]
        if len(left) != 1 and (sheet.named or len(left) != width):
            raise SojournError(
                f"Say with --column which column of {sheet.name} is observed. "
                f"Its columns are {listed(sheet.names, 50)}."
            )
        return left
