"""The way in for a verb that needs all its rows at once."""

from typing import Any

import numpy as np

from sojourn.data import containers
from sojourn.data.containers import Expected
from sojourn.data.layout import Arranged, one_sequence
from sojourn.data.lazy import in_memory
from sojourn.data.sequences import arrange_all, wrapped


def arrange(data: Any, expected: Expected) -> Arranged:
    """Any data that a verb takes, in sojourn's order."""
    if type(data) is np.ndarray and data.dtype.kind != "O" and 0 < data.ndim < 3:
        table = containers.from_array(data)[0]
        return Arranged(table, one_sequence(table.rows))
    given = wrapped(data)
    return arrange_all(in_memory(given) if containers.is_lazy(given.data) else given, expected)
