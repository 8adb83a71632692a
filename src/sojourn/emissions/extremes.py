"""Refusals of values that are each allowed, but whose arithmetic overflows."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import numpy as np

from sojourn import engine
from sojourn.errors import SojournError


def too_extreme(task: str) -> SojournError:
    return SojournError(
        f"The values of `emissions` are too large or too small to {task}: the result is beyond "
        "the range of a float or a count. Correct them, or use other units."
    )


def check_term(term: engine.Term) -> None:
    if not term.parameters.max(initial=0.0) < np.inf:
        raise too_extreme("score rows")
    for child in term.children:
        check_term(child)


def finite_draws[**Arguments](sample: Callable[Arguments, Any]) -> Callable[Arguments, Any]:
    """For a method that draws numbers."""

    @wraps(sample)
    def checked(*values: Arguments.args, **named: Arguments.kwargs) -> Any:
        with np.errstate(all="ignore"):
            drawn = sample(*values, **named)
        if not np.isfinite(drawn).all():
            raise too_extreme("draw rows")
        return drawn

    return checked
