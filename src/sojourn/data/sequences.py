"""`Sequences`: the one place that says how data is arranged."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from sojourn.arrays import Floats, Ints
from sojourn.data import containers, ordering, passes
from sojourn.data.containers import Expected
from sojourn.data.layout import Arranged, Layout, one_sequence
from sojourn.data.source import Source
from sojourn.data.table import coded, placed, scattered
from sojourn.errors import SojournError


@dataclass(frozen=True, eq=False, repr=False)
class Sequences:
    """Data, with how its rows make up sequences and what is known about them.

    Parameters
    ----------
    data : array, list, string, frame or series
        Rows of observations, or a list of sequences. A memory-mapped array, the paths of Parquet
        files, `Blocks` and a Dask array or frame are read in blocks, and may be of any size.
    lengths : array_like of int, optional
        The number of rows in each sequence, where they lie one after another.
    by : column name, list of names, or a value for each row, optional
        Rows with the same value are one sequence. Sequences count in order of first appearance.
    time : column name, or a number or date for each row, optional
        Orders each sequence's rows. Each row is one step, unless `step` is given.
    step : number or timedelta, optional
        The time that one step takes. Steps with no row are time that passed unobserved.
    labels : column name, or a state for each row, optional
        Known states, with None or NaN where the state is not known.
    weights : column name, or a number for each sequence, optional
        How many times each sequence counts.

    Examples
    --------
    >>> import sojourn as sj
    >>> model = sj.HMM(initial=[0.5, 0.5], transitions=[[0.9, 0.1], [0.1, 0.9]],
    ...                emissions=sj.Poisson(rate=[1, 10]))
    >>> data = sj.Sequences([0, 2, 9, 12, 1], lengths=[2, 3])
    >>> model.log_likelihood(data, per="sequence").round(2)
    array([-3.49, -8.52])
    """

    data: Any
    lengths: Any = None
    by: Any = None
    time: Any = None
    step: Any = None
    labels: Any = None
    weights: Any = None
    #: A column of labels that others have replaced, and that is still not observed.
    _former: Any = field(default=None, repr=False, kw_only=True)

    def relabelled(self, labels: Any) -> Sequences:
        former = self.labels if isinstance(self.labels, str | int) else None
        return replace(self, labels=labels, _former=former)

    @classmethod
    def around(cls, data: Any, **options: Any) -> Sequences:
        """Add options to bare data, without making a list of lists count as sequences."""
        return _Bare(data, **options)

    def __post_init__(self) -> None:
        if self.lengths is not None and self.by is not None:
            raise SojournError("Give `lengths` or `by`, not both.")
        if self.step is not None and self.time is None:
            raise SojournError("`step` needs `time`, which says when each row was observed.")
        if isinstance(self.data, Sequences):
            raise SojournError("The data is already a Sequences. Give all the options to one.")
        if self.lengths is not None and not containers.is_lazy(self.data):
            _ = self._offsets  # Bad lengths are refused at once.

    @cached_property
    def _offsets(self) -> Ints:
        """Those of `lengths`. Every call shares them, so they must not be changed."""
        return offsets_of(self.lengths)


class _Bare(Sequences):
    """Data that its user did not wrap."""


def wrapped(data: Any) -> Sequences:
    return data if isinstance(data, Sequences) else _Bare(data)


def is_lazy(data: Any) -> bool:
    """Whether any data that a verb takes is to be read in blocks."""
    if type(data) is np.ndarray:
        return False
    return containers.is_lazy(data.data if isinstance(data, Sequences) else data)


def arrange_all(given: Sequences, expected: Expected) -> Arranged:
    """Data that is in memory."""
    source = _source(given, expected)
    return _arranged(given, source, *_grouped(given, source, 0), 0)


def arrange_some(given: Sequences, rows: range, sequence: int) -> Arranged:
    """Some `rows` of larger data. With `lengths`, they begin in this `sequence` of it."""
    source = _source(given, Expected())
    layout, sequences = _grouped(given, source, rows.start)
    if layout.names is None and (sequence or len(layout.offsets) > 2):
        layout = layout._replace(names=range(sequence, sequence + len(layout.offsets) - 1))
    return _arranged(given, source, layout._replace(numbers=rows), sequences, rows.start)


def _arranged(
    given: Sequences, source: Source, layout: Layout, sequences: Ints | None, first: int
) -> Arranged:
    """`sequences` has that of each of the user's rows, if they are mingled."""
    places, times = None, None
    if given.time is not None:
        times = ordering.as_times(source.times(given.time), first=first, step=given.step)
        places, times = ordering.in_time_order(layout, sequences, times, first)
    elif sequences is not None:
        places = passes.dealt(sequences, layout.offsets)
    weights = None if given.weights is None else _weights(given.weights, source, layout, places)
    offsets = layout.offsets
    if given.step is not None:
        offsets, places = ordering.spaced(layout, places, times, given.step)
        times = None

    labels = None if given.labels is None else source.column("labels", given.labels)
    table = source.observations(given._former)
    if places is not None:
        table = table.placed(places, rows := int(offsets[-1]))
        labels = None if labels is None else placed(labels, places, rows)
    layout = Layout(offsets, places, layout.names, source.origin, layout.numbers)
    return Arranged(table, layout, None if labels is None else coded(labels), weights, times)


def is_a_list(given: Sequences, expected: Expected) -> bool:
    """Whether the data is a list of sequences."""
    unsaid = given.lengths is None and given.by is None
    return unsaid and containers.holds_sequences(given.data, expected, type(given) is not _Bare)


def _source(given: Sequences, expected: Expected) -> Source:
    if given.lengths is None and given.by is None:
        return Source(given.data, is_a_list(given, expected))
    source = Source(given.data, several=False)
    if source.lengths is not None:
        raise SojournError("A 3-D array is already several sequences. Drop `lengths` or `by`.")
    return source


def _grouped(given: Sequences, source: Source, first: int) -> tuple[Layout, Ints | None]:
    if given.by is not None:
        return ordering.grouped(source.keys(given.by), source.rows, first)
    if given.lengths is None and source.lengths is None:
        return one_sequence(source.rows), None
    offsets = offsets_of(source.lengths) if given.lengths is None else given._offsets
    check_total(offsets[-1], source.rows)
    return Layout(offsets), None


def as_array(given: Any) -> Any:
    """A ragged list becomes an array of objects, which is then refused as not numeric."""
    try:
        return np.asarray(given)
    except ValueError:
        return np.fromiter(given, object)


def offsets_of(lengths: Any, first: int = 0) -> Ints:
    """From the lengths of sequence `first` and those after it, which are checked."""
    given = as_array(lengths)
    whole = given.dtype.kind in "iu" or (
        given.dtype.kind == "f" and (np.rint(given) == given).all()
    )
    if given.ndim != 1 or not given.size or not whole or given.max() > 2**40:
        raise SojournError("`lengths` must be a whole number of rows for each sequence.")
    if given.min() < 1:
        raise SojournError(
            f"Sequence {first + given.argmin()} is empty: its length is {given.min()}. "
            "Leave it out."
        )
    offsets = np.zeros(len(given) + 1, np.int64)
    given.astype(np.int64, copy=False).cumsum(out=offsets[1:])
    return offsets


def check_total(total: int, rows: int) -> None:
    if total != rows:
        raise SojournError(f"`lengths` add up to {total}, but the data has {rows} rows.")


def check_weights_shape(weights: Any, count: int) -> None:
    if weights.shape != (count,) or weights.dtype.kind not in "biuf":
        raise SojournError(f"`weights` must be a number for each of the {count} sequences.")


def _weights(given: Any, source: Source, layout: Layout, places: Ints | None) -> Floats:
    count = len(layout.offsets) - 1
    if isinstance(given, str):
        rows = source.numbers("weights", given)
        rows = rows if places is None else scattered(rows, places, len(rows))
        weights = rows[layout.offsets[:-1]]
        if len(odd := np.flatnonzero(rows != weights.repeat(np.diff(layout.offsets)))):
            raise SojournError(
                f"The weight is missing or changes within sequence "
                f"{layout.name(layout.locate(odd[0])[0])!r}. A sequence has one weight."
            )
    else:
        weights = as_array(given)
    check_weights_shape(weights, count)
    none_counts = layout.numbers is None and not weights.any()
    if len(bad := np.flatnonzero(~((weights >= 0) & (weights < np.inf)))) or none_counts:
        which = int(bad[0]) if len(bad) else 0
        raise SojournError(
            f"The weight of sequence {layout.name(which)!r} is {weights[which]}. "
            "Weights must be finite and not negative, and one at least must be positive."
        )
    return weights.astype(np.float64)
