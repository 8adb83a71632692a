"""Generators, and the rates off their diagonal, which are what a fit learns."""

from dataclasses import replace
from typing import Any

import numpy as np

from sojourn.arrays import Floats
from sojourn.errors import SojournError
from sojourn.parameters import RATE, Parameter
from sojourn.parameters.marks import marked
from sojourn.parameters.parsing import ROUNDING, numbers, parse, parse_factors


def generators(rates: Floats) -> Floats:
    return rates - np.eye(rates.shape[-1]) * rates.sum(axis=-1, keepdims=True)


def off_diagonal(given: Any) -> Parameter:
    mark = marked(given)
    if mark.ties is not None:
        raise SojournError("`rates` cannot be tied. Fix some, or leave them free.")
    if mark.values is None:
        return parse("rates", RATE, mark)
    generator = numbers("rates", mark.values)
    if generator.ndim != 2 or len(generator) != generator.shape[1]:
        raise SojournError(f"`rates` has shape {generator.shape}, but must be square.")
    diagonal = generator.diagonal().copy()
    np.fill_diagonal(generator, 0.0)
    rates = parse_factors("rates", RATE, replace(mark, values=generator), (2,))
    leaving = generator.sum(axis=1)
    if diagonal.any() and (wrong := ~(abs(diagonal + leaving) <= ROUNDING * leaving)).any():
        row = wrong.argmax()
        raise SojournError(
            f"In `rates`, row {row} sums to {diagonal[row] + leaving[row]:.6g}, but must sum to 0. "
            f"Put {-leaving[row]:.6g} on its diagonal."
        )
    return rates
