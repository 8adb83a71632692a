"""Which kind of `Rows` some data is."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sojourn.data import containers
from sojourn.data.lazy.rows import Blocks, Held, Rows, Wanted
from sojourn.errors import SojournError
lazy from sojourn.data.lazy.parquet import Parquet


def rows_of(data: Any, wanted: Wanted) -> Rows:
    """Any data but Dask's, or any option of `Sequences` that has a value for each row."""
    first = data[0] if isinstance(data, list | tuple) and data else data
    if isinstance(data, Rows):
        return data
    if containers.is_path(first) and containers.is_lazy(data):
        return Parquet(data, wanted)
    if first is not data and containers.is_lazy(first):
        if not all(isinstance(each, np.ndarray) for each in data):
            raise SojournError(
                "A list of sequences may hold mapped arrays, but not Dask collections or Blocks. "
                "Join them into one, and give its `lengths` or `by`."
            )
        return _sequences_of(data)
    return Held(data)


def _sequences_of(arrays: Sequence[Any]) -> Rows:
    lengths = np.array([len(array) for array in arrays])
    rows = Blocks([array.view for array in arrays], lengths)
    rows.lengths = lengths
    return rows
