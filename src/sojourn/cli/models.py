"""What the command needs to know about a model."""

from pathlib import Path
from typing import Any

from sojourn.emissions import ByColumn, Emissions
from sojourn.errors import SojournError
from sojourn.model import HMM, load


def load_fitted(path: Path) -> HMM:
    """A hidden Markov model that has all its values."""
    model = load(path)
    if not isinstance(model, HMM):
        raise SojournError(f"{path} holds a {type(model).__name__}, which has no hidden states.")
    if model.lacking:
        raise SojournError(f"{path} has no values for {', '.join(model.lacking)}. Fit it first.")
    return model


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
