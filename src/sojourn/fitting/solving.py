"""From a problem to its outcome, by the method that was asked for."""

from typing import Any

import numpy as np

from sojourn.errors import SojournError
from sojourn.fitting.maximum import maximum
from sojourn.fitting.problem import Outcome, Problem
from sojourn.fitting.variational import variational
from sojourn.fitting.watch import Watch
from sojourn.randomness import generator


def solved(problem: Problem, seed: Any, progress: bool | None) -> Outcome:
    if not problem.rows:
        raise SojournError("Every value in the data is missing, so there is nothing to fit.")
    method = variational if problem.options.method == "variational" else maximum
    watch = Watch(progress)
    try:
        with np.errstate(all="ignore"):  # Trial points may overflow. They are then rejected.
            return method(problem, generator(seed), watch)
    finally:
        watch.close()


def solved_in_full(problem: Problem, seed: Any, progress: bool | None = False) -> Outcome:
    """For one fit among many, where Ctrl-C must stop them all."""
    outcome = solved(problem, seed, progress)
    if outcome.interrupted:
        raise KeyboardInterrupt
    return outcome
