"""The path of data that is read in blocks."""

import math
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import numpy as np

from sojourn.arrays import Ints
from sojourn.errors import SojournError
from sojourn.memory import require_room
from sojourn.model.large.block import Block
from sojourn.model.large.stays import segments
from sojourn.model.results import Path, Segment


class LargePath(Path):
    """A path whose `states` may lie in a file or on a cluster. All else is decoded again."""

    _rows: int
    _blocks: Callable[[], Iterator[Block]]

    def __init__(
        self, log_probability: float, states: Any, rows: int, blocks: Callable[[], Iterator[Block]]
    ) -> None:
        vars(self).update(
            log_probability=log_probability, states=states, _rows=rows, _blocks=blocks
        )

    def _decoded_again(self) -> Iterator[Block]:
        scores = []
        for block in self._blocks():
            scores.append(block.result.log_probability)
            yield block
        if not math.isclose(math.fsum(scores), self.log_probability, rel_tol=1e-10, abs_tol=1e-10):
            raise SojournError(
                "The data has changed since this path was found. "
                "Use the path's `states`, or call `viterbi` again."
            )

    @cached_property
    def numbers(self) -> Ints:
        require_room(2 * self._rows, "numbers", "Use the path's `states`.")
        return np.concatenate([block.result.numbers for block in self._decoded_again()])

    def starts(self) -> Ints:
        return np.cumsum([0, *(stay.length for stay in segments(self._decoded_again()))])[:-1]

    def segments(self) -> list[Segment]:
        return list(segments(self._decoded_again()))

    def __repr__(self) -> str:
        return f"Path({self._rows:,} states, log_probability={self.log_probability:.6g})"
