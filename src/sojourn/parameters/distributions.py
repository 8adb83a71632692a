"""Learning rows of probabilities from counts: transitions, first states, symbols and weights."""

from typing import Any

import numpy as np

from sojourn.arrays import Floats, log
from sojourn.errors import SojournError
from sojourn.parameters.domains import DISTRIBUTION
from sojourn.parameters.parameter import Parameter, Slope
from sojourn.parameters.parsing import numbers

#: A state with less weight than this has nothing to learn from, and keeps its values.
NO_WEIGHT = 1e-200


def shared_out(parameter: Parameter, weights: Floats) -> Floats:
    """Share what each row's fixed values leave among its others, in proportion to `weights`."""
    old, held = parameter.values, None if parameter.fixed is None else parameter.held
    weights = weights if held is None else np.where(held, 0.0, weights)
    totals = parameter.totals(weights)
    learnt = totals.min() > NO_WEIGHT
    shares = weights / (totals if learnt else np.maximum(totals, NO_WEIGHT))
    if held is not None:
        shares = np.where(held, old, shares * parameter.totals(np.where(held, 0.0, old)))
    return shares if learnt else np.where(totals > NO_WEIGHT, shares, old)


def most_likely(parameter: Parameter, counts: Floats) -> Floats:
    """The M-step."""
    return shared_out(parameter, parameter.pooled(counts))


def chance(successes: Floats, failures: Floats) -> Floats:
    """The M-step for one probability. Rounding must not make a failure that was seen impossible."""
    share = successes / np.maximum(successes + failures, NO_WEIGHT)
    return np.minimum(share, 1 - 2.0**-53 * (failures > 0))


def started(parameter: Parameter, counts: Floats) -> Parameter:
    """A first guess from counts, all of which are positive."""
    return parameter.started(counts / parameter.totals(counts))


def moved_to(parameter: Parameter, guess: Floats) -> Parameter:
    """A stack of one model's parameter, as near to `guess` as its fixed and tied values allow."""
    stack = parameter.started(guess)
    shares = parameter.domain is DISTRIBUTION
    return stack.holding(most_likely(stack, guess) if shares else stack.updated(guess))


def slope(parameter: Parameter, counts: Floats) -> Slope:
    """The slope of Σ counts · log p in the logarithms of the shares that `shared_out` takes."""
    free = ~parameter.held
    counts, shares = counts * free, parameter.values * free
    shares /= np.maximum(parameter.totals(shares), NO_WEIGHT)
    expected = parameter.totals(counts) * shares
    return parameter.slope(counts - expected, np.maximum(counts, expected))


def log_probability(parameter: Parameter, counts: Floats) -> Floats:
    """Σ counts · log p for each row, over the values that are learnt."""
    used = (counts > 0) & ~parameter.held
    return (counts * log(np.where(used, parameter.values, 1.0))).sum(axis=-1)


def pseudo_counts(name: str, prior: Any, shape: tuple[int, ...], rows: int) -> Floats:
    """A prior's counts in `shape`, repeated for a stack of models that has `rows` rows."""
    counts = numbers(f"prior` for `{name}", prior)
    if counts.shape not in ((), shape, shape[1:]) or not ((counts >= 0) & (counts < np.inf)).all():
        raise SojournError(
            f"The prior for `{name}` must be pseudo-counts, none negative: "
            f"one number, or an array of shape {shape if shape[0] > 1 else shape[1:]}."
        )
    return np.concatenate([np.broadcast_to(counts, shape)] * (rows // shape[0]))
