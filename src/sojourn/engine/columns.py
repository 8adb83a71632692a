"""Passes over whole columns, which NumPy makes several times as slowly."""

from typing import Any

import numpy as np

from sojourn.arrays import Floats, Ints
from sojourn.engine.by_row.batches import FLOATS, INTEGERS
from sojourn.engine.compiler import entry_point
from sojourn.engine.simd.elementary import WIDEST_ANGLE, exp, log_of_any, tan
from sojourn.engine.simd.memory import floats, lanes, quad
from sojourn.engine.simd.vectors import LANES, QUAD, smaller, where
from sojourn.engine.threads import in_parallel

# The kernel takes whole pages of this many numbers, and a thread this many at a time.
_PAGE, _SHARE = 1024, 128 * 1024


def exponentials(logs: Floats, spoil: bool = False) -> Floats:
    """`np.exp` of numbers that are not NaN. With `spoil`, it may take their memory."""
    if not logs.flags.forc:
        logs, spoil = logs.copy("K"), True
    result = logs if spoil else np.empty_like(logs)
    given, found, paged = logs.ravel("K"), result.ravel("K"), logs.size // _PAGE * _PAGE

    def fill(start: int) -> None:
        own = slice(start, min(start + _SHARE, paged))
        entry_point(_exponentiate, FLOATS[1], FLOATS[1])(given[own], found[own])

    in_parallel(fill, range(0, paged, _SHARE))
    np.exp(given[paged:], out=found[paged:])
    return result


def _exponentiate(logs: Any, results: Any) -> int:
    """As a square, so that it underflows gradually and overflows to ∞."""
    for at in range(0, len(logs) // LANES, QUAD):
        root = exp(smaller(0.5 * quad(lanes(logs), at), 700.0))
        lanes(results)[at] = root * root
    return 1


def logarithms(values: Any) -> Floats:
    """Of positive numbers, or NaN."""
    return _mapped(_take_logarithms, values)


def _take_logarithms(numbers: Any) -> int:
    for at in range(0, len(numbers) // LANES, QUAD):
        x = quad(lanes(numbers), at)
        lanes(numbers)[at] = where(x == x, log_of_any(x), x)
    return 1


def half_tangents(angles: Any) -> Floats:
    """tan(x / 2) of finite numbers, or NaN."""
    if float(np.fmax.reduce(abs(angles), None, initial=0)) > WIDEST_ANGLE:
        return np.tan(np.multiply(angles, 0.5, dtype=np.float64, order="C"))
    return _mapped(_take_half_tangents, angles)


def _take_half_tangents(numbers: Any) -> int:
    for at in range(0, len(numbers) // LANES, QUAD):
        lanes(numbers)[at] = tan(0.5 * quad(lanes(numbers), at))
    return 1


def _mapped(kernel: Any, values: Any) -> Floats:
    """What a kernel makes of a copy, which is filled up to whole quads."""
    numbers = np.zeros(values.size + -values.size % (QUAD * LANES))
    result = numbers[: values.size].reshape(values.shape)
    result[...] = values
    entry_point(kernel, FLOATS[1])(numbers)
    return result


def running_totals(scores: Floats, offsets: Ints) -> Floats:
    """Within each sequence."""
    kernel = entry_point(_add_along, FLOATS[1], INTEGERS, FLOATS[1])
    kernel(scores, np.array(offsets), totals := np.empty(len(scores)))
    return totals


def _add_along(scores: Any, offsets: Any, totals: Any) -> int:
    for sequence in range(len(offsets) - 1):
        total = 0.0
        for row in range(offsets[sequence], offsets[sequence + 1]):
            floats(totals)[row] = total = total + floats(scores)[row]
    return 1
