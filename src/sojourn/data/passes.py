"""Compiled passes over a column, for which NumPy would need a sort or many temporaries.

The kernels call nothing outside this file, which is the one that Numba watches for their cache.
Their indices are unsigned, which spares a test for negative ones at every use.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numba import from_dtype, types
from numba.extending import intrinsic
from numpy import uint64

from sojourn.arrays import Ints
from sojourn.engine.compiler import entry_point
from sojourn.engine.threads import get_threads, in_parallel

_OWN = {
    "integer": types.int64,
    "real": types.float64,
    "row": types.int64[::1],
    "narrow row": types.uint32[::1],
    "rows": types.int64[:, ::1],
}
# 2⁶⁴ over the golden ratio. Its multiples lie as evenly as any number's can.
_GOLDEN = uint64(0x9E3779B97F4A7C15)
# The most bytes of text that fit in a word beside a bit that marks their end.
_SHORT_TEXT = 7
_LEAST_SHARE = 200_000


@cache
def _compiled(kernel: Any, *kinds: Any) -> Any:
    """`kinds` are keys of `_OWN`, or the dtypes of arrays that may lie anyhow in memory."""
    return entry_point(kernel, *(_OWN.get(kind) or _any_array(kind) for kind in kinds))


def _any_array(dtype: Any) -> Any:
    return types.Array(from_dtype(dtype), 1, "A", readonly=True, aligned=False)


def _wide(numbers: Any) -> Any:
    """As 64-bit integers or floats, so that a kernel has just two variants."""
    return numbers.astype(np.int64 if numbers.dtype.kind == "i" else np.float64, copy=False)


def shared_out(function: Callable[[slice], Any], rows: int) -> list[Any]:
    """`function` of stretches of the rows: one for each thread, if they are enough to repay it."""
    if rows < 2 * _LEAST_SHARE:
        return [function(slice(0, rows))]
    size = max(_LEAST_SHARE, -(-rows // get_threads()))
    return in_parallel(function, [slice(at, min(at + size, rows)) for at in range(0, rows, size)])


class Numbering(NamedTuple):
    """Each row's number; and for each number, its first row and how many rows have it."""

    codes: Ints
    firsts: Ints
    counts: Ints


def numbered(column: Any) -> Numbering:
    """Number values of 1, 2, 4 or 8 bytes by their bits, in order of first appearance."""
    words, codes = column.view(f"i{column.itemsize}"), np.empty(len(column), np.int64)
    bits = 9
    while True:
        entries = np.empty((3, 1 << bits - 1), np.int64)
        # A smaller table stays in a nearer cache.
        kind, name = (np.uint32, "narrow row") if bits < 32 else (np.int64, "row")
        kernel = _compiled(_number, words.dtype, "integer", name, "rows", "row")
        table: Any = np.zeros(1 << bits, kind)
        if (found := kernel(words, 64 - bits, table, entries, codes)) >= 0:
            return Numbering(codes, entries[1, :found], entries[2, :found])
        bits += 2


def _number(words: Any, shift: int, table: Any, entries: Any, codes: Any) -> int:
    """A hash table holds each word's number plus one. Gives their count, or −1 if it fills up."""
    seen, firsts, counts = entries[0], entries[1], entries[2]
    found, one, mask = 0, uint64(1), uint64(len(table) - 1)
    for row in range(len(words)):
        word = words[row]
        mixed = (uint64(word) ^ uint64(word) >> uint64(32)) * _GOLDEN
        slot = mixed >> uint64(shift)
        while table[slot] and seen[table[slot] - one] != word:
            slot = slot + (mixed >> uint64(20) | one) & mask
        if not table[slot]:
            if found == len(seen):
                return -1
            seen[found], firsts[found], counts[found] = word, row, 0
            table[slot] = found = found + 1
        codes[row] = code = table[slot] - one
        counts[code] += 1
    return found


def packed(bounds: Any, text: Any, words: Ints) -> bool:
    """Make a word of each string `text[bounds[i] : bounds[i + 1]]`, unless any is too long."""
    text = text if len(text) >= 8 else bytes(text).ljust(8)
    from_each_byte: Any = np.ndarray(len(text) - 7, "<u8", text, strides=1)
    kernel = _compiled(_pack, bounds.dtype, from_each_byte.dtype, "row")
    return bool(kernel(bounds, from_each_byte, words))


def _pack(bounds: Any, text: Any, words: Any) -> int:
    one = uint64(1)
    for row in range(len(words)):
        start, size = bounds[row], uint64(bounds[uint64(row + 1)] - bounds[row])
        if size > _SHORT_TEXT:
            return 0
        near = min(start, len(text) - 1)  # The last few strings share the last eight bytes.
        word = text[uint64(near)] >> uint64(8 * (start - near) & 63)
        end = one << uint64(8) * size
        words[row] = word & end - one | end
    return 1


def dealt(sequences: Ints, offsets: Ints) -> Ints:
    """Each row's place once the rows of each sequence are together, in the order that they had."""
    places = np.empty(len(sequences), np.int64)
    _compiled(_deal, "row", "row", "row")(sequences, offsets.copy(), places)
    return places


def _deal(sequences: Any, next_places: Any, places: Any) -> int:
    for row in range(len(places)):
        places[row] = next_places[uint64(sequences[row])]
        next_places[uint64(sequences[row])] += 1
    return 1


def ranked(
    sequences: Ints, count: int, times: Any, low: float, share: float, ticks: int
) -> Ints | None:
    """Each row's place by sequence and time, unless two of a sequence fall in the same tick.

    Each of the `count` sequences has a bit for each of its `ticks`, which begin at `low`. A unit
    of time is this `share` of them. A row sets one, and its place is the number set before that.
    """
    times, places = _wide(times), np.empty(len(times), np.int64)
    marks = np.zeros(2 * (count * ticks // 64 + 1), np.int64)
    kernel = _compiled(_rank, times.dtype, "real", "real", "integer", "row", "row", "row")
    apart = kernel(times, low, (ticks - 1) * share, ticks, sequences, marks, places)
    return places if apart else None


def _rank(
    times: Any, low: float, rate: float, ticks: int, sequences: Any, marks: Any, places: Any
) -> int:
    """In `marks`, each word of bits is followed by the count of those in earlier words."""
    for row in range(len(places)):
        places[row] = mark = sequences[row] * ticks + int((times[row] - low) * rate)
        word, bit = uint64(mark >> 6 << 1), 1 << (mark & 63)
        if marks[word] & bit:
            return 0
        marks[word] |= bit
    earlier = 0
    for at in range(0, len(marks), 2):
        marks[at + 1] = earlier
        earlier += _ones(marks[at])
    for row in range(len(places)):
        word, lower = uint64(places[row] >> 6 << 1), ~(-1 << (places[row] & 63))
        places[row] = marks[word + uint64(1)] + _ones(marks[word] & lower)
    return 1


@intrinsic
def _ones(_context: Any, word: Any = None) -> Any:
    """The number of bits that are set."""
    return word(word), lambda _context, builder, _signature, values: builder.ctpop(*values)


def stepped(times: Any, offsets: Ints, size: float, slack: float) -> tuple[Ints, int]:
    """Each row's place where every step of time has one, and the next sequence follows at once.

    Also gives the first row that is not a whole number of steps after the last, or else 0. Places
    stop growing at 2⁶².
    """
    times, places = _wide(times), np.empty(len(times), np.int64)
    if times.dtype.kind == "i":  # The gap between two may be too large for a signed integer.
        times = times.view(uint64)
    kernel = _compiled(_step, times.dtype, "row", "real", "real", "row")
    return places, kernel(times, offsets, size, slack, places)


def _step(times: Any, offsets: Any, size: float, slack: float, places: Any) -> int:
    place = -1.0
    for sequence in range(len(offsets) - 1):
        first = uint64(offsets[sequence])
        place += 1
        places[first], before = min(place, 2.0**62), times[first]
        for row in range(first + uint64(1), uint64(offsets[sequence + 1])):
            gap, before = (times[row] - before) / size, times[row]
            steps = np.rint(gap)
            if abs(gap - steps) > slack or steps < 1:
                return row
            place += steps
            places[row] = min(place, 2.0**62)
    return 0
