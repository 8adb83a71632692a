"""A table that is put together only as far as it is used."""

from typing import Any

import numpy as np

from sojourn import engine
from sojourn.arrays import Floats


class Unjoined:
    """Tables that stand side by side, and are indexed as one array of floats.

    The engine asks for a block of rows at a time, which is then joined in its thread and its cache.
    Any other use joins them all, once.
    """

    def __init__(self, parts: list[Any]) -> None:
        self._content: Any = parts
        self._rows = len(parts[0])

    def __len__(self) -> int:
        return self._rows

    def __getitem__(self, index: Any) -> Floats:
        if isinstance(parts := self._content, list) and not isinstance(index, tuple):
            return engine.side_by_side([part[index] for part in parts])
        return np.asarray(self)[index]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        if isinstance(parts := self._content, list):
            self._content = engine.side_by_side(parts)
        return np.array(self._content, dtype, copy=copy)
