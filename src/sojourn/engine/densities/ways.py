"""Multinomial coefficients. They are the same in every state, so they are found once for a row."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numba import from_dtype, types

from sojourn.arrays import Floats
from sojourn.engine.compiler import entry_point, inlined

_LOG_FACTORIALS = np.array([math.lgamma(n + 1) for n in range(1024)])


def with_ways(counts: Any, trials: int) -> tuple[Floats, int]:
    """Rows of counts, each followed by the logarithm of the number of ways to get it.

    Also gives how many rows were sound: it stops at one that is not whole counts adding up to
    `trials`. If that is 0, any total will do, but no row may be partly missing. A row that is
    wholly missing becomes zeros. Others keep their NaNs, whose ways are those of one column.
    """
    rows = np.empty((len(counts), counts.shape[1] + 1))
    return rows, _compiled(counts.dtype)(counts, trials, rows)


@cache
def _compiled(kind: Any) -> Callable[..., int]:
    counts = types.Array(from_dtype(kind), 2, "C", readonly=True)
    return entry_point(_fill, counts, types.int64, types.float64[:, ::1])


def _fill(counts: Any, trials: int, rows: Any) -> int:
    size = counts.shape[1]
    for t in range(len(counts)):
        total = ways = gaps = 0.0
        for d in range(size):
            rows[t, d] = count = counts[t, d]
            if is_count(count):
                total, ways = total + count, ways - log_factorial(count)
            elif count == count:
                return t
            else:
                gaps += 1
        rest = trials - total if trials else 0.0
        if gaps == size:
            for d in range(size + 1):
                rows[t, d] = 0.0
        elif (trials and rest >= 0) if gaps else rest == 0:
            rows[t, size] = ways + log_factorial(total + rest) - log_factorial(rest)
        else:
            return t
    return len(counts)


@inlined
def is_count(value: Any) -> bool:
    return 0 <= value <= 2**53 and value == int(value)


@inlined
def log_factorial(count: Any) -> float:
    return _LOG_FACTORIALS[int(count)] if count < len(_LOG_FACTORIALS) else math.lgamma(count + 1)
