"""Sources from which any range of rows can be read without the others."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from sojourn.data import containers, frames
from sojourn.data.containers import Unread, is_frame
from sojourn.data.lazy.workers import Later, Workers, made
from sojourn.errors import SojournError, whole_number


class Wanted(NamedTuple):
    """The columns that have `roles` in `Sequences`, and those that a model names to be `read`."""

    roles: Sequence[Any] = ()
    read: Sequence[Any] | None = None

    def among(self, columns: Sequence[Any]) -> list[Any]:
        """All of them if one is absent, so that its refusal can list what there is."""
        names = {*self.roles, *(self.read or ())}
        known = self.read is not None and names <= set(columns)
        return [name for name in columns if name in names or not known]


class Rows:
    """A table whose rows are left where they are.

    Attributes
    ----------
    count : int
    lengths : array or None
        Those of the sequences, if the source's shape gives any.
    cuts : list of int or None
        Where its windows must begin, and then `count`, if it is divided already.
    """

    count: int
    lengths: Any = None
    cuts: list[int] | None = None

    def window(self, start: int, stop: int) -> Any:
        """An array or a frame, or a handle for one."""
        raise NotImplementedError

    @property
    def width(self) -> int:
        first = made(self.window(0, 1))
        fields = len(first.dtype) if isinstance(first, np.ndarray) else 0
        return max(1, int(np.prod(first.shape[1:])), fields)

    def workers(self) -> Workers:
        return Workers()


def sliceable(data: Any) -> Any:
    """An array, or a narwhals frame or series."""
    if is_frame(data):
        return frames.module("narwhals").wrap(data)
    array = containers.as_array(data)
    if not array.ndim:
        raise SojournError(f"Give a value for each row, not {data!r:.60}.")
    return np.asarray(array)


def sliced(data: Any, start: int, stop: int) -> Any:
    return sliceable(data)[start:stop]


def joined(*blocks: Any) -> Any:
    """Arrays or frames, end to end."""
    if len(blocks) == 1:
        return blocks[0].to_native() if hasattr(blocks[0], "to_native") else blocks[0]
    framed = is_frame(blocks[0])
    try:
        whole = (frames.module("narwhals") if framed else containers).joined(blocks)[0]
    except SojournError:
        raise SojournError("Every block of the data needs the same library and columns.") from None
    return whole.to_native() if framed else whole


def overlaps(bounds: Sequence[int], start: int, stop: int) -> Iterator[tuple[int, int, int]]:
    """Each block that holds some of these rows, and where they lie within it."""
    for index in range(bisect_right(bounds, start) - 1, bisect_left(bounds, stop)):
        first, following = bounds[index : index + 2]
        if first < following:
            yield index, max(start - first, 0), min(stop, following) - first


class Held(Rows):
    """An array, which may be mapped from a file, or a frame."""

    def __init__(self, data: Any) -> None:
        self._data = data = sliceable(data)
        self.count = len(data)
        if len(data.shape) == 3:
            self.count *= data.shape[1]
            self.lengths = np.broadcast_to(data.shape[1], len(data))

    def window(self, start: int, stop: int) -> Any:
        if self.lengths is None:
            return self._data[start:stop]
        return Later(self._flattened, start, stop)

    def _flattened(self, start: int, stop: int) -> Any:
        _, length, width = self._data.shape
        (first, skipped), following = divmod(start, length), -(-stop // length)
        if following - first <= 2:  # Reshaping may copy, and a sequence may be long.
            places = overlaps(range(0, self.count + 1, length), start, stop)
            return joined(*(self._data[index, low:high] for index, low, high in places))
        return self._data[first:following].reshape(-1, width)[skipped:][: stop - start]


class Blocks(Rows, Unread):
    """A table of any size, from functions that each read some of its rows. It goes where data does.

    Blocks are consecutive rows, not sequences. `Sequences` says where those begin, with `lengths`
    or with a column for `by`. Two blocks are held in memory at a time.

    Parameters
    ----------
    readers : sequence of callables
        Each takes no argument and gives an array, a string or a frame: the same one every time.
    rows : sequence of int, optional
        The number of rows in each block. Without it, each is read once to count them.

    Examples
    --------
    >>> import sojourn as sj
    >>> chain = sj.MarkovChain(["a", "b"], [1, 0], [[0.5, 0.5], [0.5, 0.5]])
    >>> chain.log_likelihood(sj.Blocks([lambda: "aab", lambda: "ba"])) == chain.log_likelihood("aabba")
    True
    """  # noqa: E501

    def __init__(self, readers: Sequence[Callable[[], Any]], rows: Any = None) -> None:
        self._readers = readers = list(readers)
        if not all(map(callable, readers)) or (rows is not None and len(rows) != len(readers)):
            raise SojournError("Blocks takes a function for each block, and any `rows` for each.")
        rows = [len(reader()) for reader in readers] if rows is None else rows
        self._bounds = [0, *accumulate(whole_number("rows", count) for count in rows)]
        self.count, self._block = self._bounds[-1], lru_cache(2)(self._read)

    def __reduce__(self) -> Any:
        return Blocks, (self._readers, np.diff(self._bounds))

    def _read(self, index: int) -> Any:
        block, rows = sliceable(self._readers[index]()), np.diff(self._bounds[index : index + 2])[0]
        if len(block) != rows or len(block.shape) > 2:
            raise SojournError(
                f"Block {index} has shape {block.shape}, but must be a table of {rows} rows."
            )
        return block

    def window(self, start: int, stop: int) -> Any:
        places = overlaps(self._bounds, start, stop)
        return Later(joined, *(Later(sliced, Later(self._block, i), *rows) for i, *rows in places))
