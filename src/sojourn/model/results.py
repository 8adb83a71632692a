"""Paths and samples."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np

from sojourn.arrays import Ints
from sojourn.data import Layout
from sojourn.labels import named


class Segment(NamedTuple):
    """A stay in one state: `rows[start:stop]` of its sequence, in time order."""

    state: Any
    start: int
    stop: int
    sequence: Any = 0

    @property
    def length(self) -> int:
        return self.stop - self.start


@dataclass(frozen=True, eq=False, repr=False)
class Path:
    """A state for each row.

    Attributes
    ----------
    states : array, or a series for a frame
        The states' labels, in the order of the data's rows.
    log_probability : float
        log P(these states and the data), over all sequences.
    numbers : array
        The states' positions in the model, sequence by sequence in time order.

    Examples
    --------
    >>> import sojourn as sj
    >>> model = sj.HMM(states=["low", "high"], initial=[0.5, 0.5],
    ...                transitions=[[0.9, 0.1], [0.1, 0.9]], emissions=sj.Poisson([1, 10]))
    >>> model.viterbi([0, 1, 12]).segments()
    [Segment(state='low', start=0, stop=2, sequence=0), Segment(state='high', start=2, stop=3, sequence=0)]
    """  # noqa: E501

    log_probability: float
    numbers: Ints = field(repr=False)
    _labels: Sequence[Any]
    _layout: Layout

    @cached_property
    def states(self) -> Any:
        return self._layout.column(named(self.numbers, self._labels), "state")

    def starts(self) -> Ints:
        """Where each stay begins in `numbers`."""
        changed = np.append(True, np.diff(self.numbers) != 0)
        changed[self._layout.offsets[:-1]] = True
        return np.flatnonzero(changed)

    def segments(self) -> list[Segment]:
        """The stays, sequence by sequence. With `step`, absent rows are counted too."""
        offsets, starts = self._layout.offsets, self.starts()
        sequences = np.searchsorted(offsets, starts, "right") - 1
        bounds = np.array([starts, np.append(starts[1:], offsets[-1])]) - offsets[sequences]
        states = map(self._labels.__getitem__, self.numbers[starts].tolist())
        names = map(cache(self._layout.name), sequences.tolist())
        return list(map(Segment, states, *bounds.tolist(), names))

    def __repr__(self) -> str:
        states = named(self._layout.restored(self.numbers), self._labels)
        shown = np.array2string(states, separator=", ", threshold=20, max_line_width=10_000)
        return f"Path(states={shown}, log_probability={self.log_probability:.6g})"


class Sample(NamedTuple):
    """A simulated sequence: the label of each row's state, and what it emitted."""

    states: Any
    observations: Any
