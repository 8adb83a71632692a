"""Drawing from an autoregression, in which each row needs those before it."""

from typing import Any

import numpy as np
from numba import types

from sojourn.arrays import Floats, Ints
from sojourn.engine.compiler import entry_point


def recur(earlier: Floats, shocks: Floats, coefficients: Floats, states: Ints) -> Floats:
    """y[t] = shocks[t] + Σ coefficients[states[t], i] @ y[t − 1 − i], along each of some paths.

    `earlier` is (paths, order, columns), `shocks` and the result are (paths, rows, columns),
    `coefficients` is (states, order, columns, columns), and `states` is (paths, rows).
    """
    rows = np.ascontiguousarray(np.concatenate([earlier, shocks], axis=1))
    floats = types.float64
    kernel = entry_point(_recur, floats[:, :, ::1], floats[:, :, :, ::1], types.int64[:, ::1])
    kernel(rows, np.array(coefficients, order="C"), np.array(states, np.int64, order="C"))
    return rows[:, earlier.shape[1] :]


def _recur(rows: Any, coefficients: Any, states: Any) -> int:
    _, order, width, _ = coefficients.shape
    for path in range(len(rows)):
        for t in range(order, rows.shape[1]):
            state = states[path, t - order]
            for i in range(width):
                total = rows[path, t, i]
                for lag in range(order):
                    for j in range(width):
                        total += coefficients[state, lag, i, j] * rows[path, t - 1 - lag, j]
                rows[path, t, i] = total
    return 0
