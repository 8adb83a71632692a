"""What the command needs to know about a model."""

from pathlib import Path
from typing import Any

import polars as pl

from sojourn.cli.destination import TABLE_SUFFIXES, suffix_of
from sojourn.emissions import ByColumn, Emissions
from sojourn.errors import SojournError
from sojourn.model import HMM, load
from sojourn.transitions import ContinuousTime


def load_hmm(path: Path) -> HMM:
    try:
        model = load(path)
    except SojournError as error:
        if suffix_of(path) not in TABLE_SUFFIXES:
            raise
        raise SojournError(
            f"{path} is not a model. Name the model first, then the data."
        ) from error
    if not isinstance(model, HMM):
        raise SojournError(
            f"{path} holds a {type(model).__name__}, which has no hidden states. Give an HMM."
        )
    return model


def load_fitted(path: Path) -> HMM:
    """A hidden Markov model that has all its values."""
    model = load_hmm(path)
    if model.lacking:
        raise SojournError(
            f"{path} has no values for {', '.join(model.lacking)}. "
            f"Learn them with: sojourn fit FILE --model {path} -o fitted.json"
        )
    return model


def is_timed(model: HMM) -> bool:
    """Whether the gaps between rows matter, and not only their order."""
    return isinstance(model.transitions, ContinuousTime)


def state_names(model: HMM) -> pl.Series:
    """As integers if they all are, and otherwise as text."""
    whole = all(type(state) is int for state in model.states)
    return pl.Series(model.states if whole else list(map(str, model.states)))


def column_names(emissions: Emissions) -> list[str]:
    """Empty for a model that was made from an array, whose columns go by position."""
    names = list(emissions.columns or ())
    return names if all(isinstance(name, str) for name in names) else []


def column_families(emissions: Emissions, count: int) -> list[Any]:
    """The family that reads each of `count` columns, inside any mixture or other wrapper."""
    if isinstance(emissions, ByColumn):
        families = [
            family
            for key, part in emissions.items()
            for family in column_families(part, len(key) if isinstance(key, tuple) else 1)
        ]
        keys = emissions.columns or ()
        if set(keys) == set(range(count)):
            return [families[keys.index(position)] for position in range(count)]
        return families
    return column_families(emissions.parts[0], count) if emissions.parts else [emissions] * count
