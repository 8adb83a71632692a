"""Paths and samples."""

import gc
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from itertools import repeat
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


class Stays(NamedTuple):
    """A path's segments as arrays.

    Attributes
    ----------
    firsts : array
        Where each begins among the path's steps.
    states, sequences : array
        Their numbers in the model and in the data.
    starts, stops : array
        As in a `Segment`.
    """

    firsts: Ints
    states: Ints
    starts: Ints
    stops: Ints
    sequences: Ints


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Many new tuples would make Python search all its objects for cycles, again and again."""
    running = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if running:
            gc.enable()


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
        changed = np.append(True, self.numbers[1:] != self.numbers[:-1])
        changed[self._layout.offsets[:-1]] = True
        return np.flatnonzero(changed)

    def _stays(self) -> Stays:
        offsets, firsts = self._layout.offsets, self.starts()
        counts = np.diff(firsts.searchsorted(offsets))
        origins, sequences = offsets[:-1].repeat(counts), np.arange(len(counts)).repeat(counts)
        stops = np.append(firsts[1:], offsets[-1])
        stops -= origins
        return Stays(firsts, self.numbers[firsts], firsts - origins, stops, sequences)

    def segments(self) -> list[Segment]:
        """The stays, sequence by sequence. With `step`, absent rows are counted too."""
        return self._segments(self._stays())

    def _segments(self, stays: Stays) -> list[Segment]:
        count = len(self._layout.offsets) - 1
        states = np.fromiter(self._labels, object, len(self._labels)).take(stays.states)
        names = np.fromiter(map(self._layout.name, range(count)), object, count)
        fields = states, stays.starts, stays.stops, names.take(stays.sequences)
        rows = zip(*(each.tolist() for each in fields), strict=True)
        with _collector_paused():
            return list(map(tuple.__new__, repeat(Segment), rows))

    def __repr__(self) -> str:
        states = named(self._layout.restored(self.numbers), self._labels)
        shown = np.array2string(states, separator=", ", threshold=20, max_line_width=10_000)
        return f"Path(states={shown}, log_probability={self.log_probability:.6g})"


class Sample(NamedTuple):
    """A simulated sequence: the label of each row's state, and what it emitted."""

    states: Any
    observations: Any
