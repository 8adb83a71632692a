"""The stays of a Viterbi path that comes in blocks, any number of which a stay may span."""

from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

import numpy as np

from sojourn.arrays import Ints
from sojourn.model.large.block import Block
from sojourn.model.results import Segment


class Stays(NamedTuple):
    """Those that have any steps in a block.

    Attributes
    ----------
    firsts, lasts : array
        Their first and last steps in the block.
    states, sequences : array
        Their numbers in the model and in the block.
    starts, stops : array
        As in a `Segment`, counting the steps in earlier blocks.
    prolongs : bool
        Whether the first is also the last of the block before.
    ended : int
        How many end in this block: all, or all but the last.
    """

    block: Block
    firsts: Ints
    lasts: Ints
    states: Ints
    sequences: Ints
    starts: Ints
    stops: Ints
    prolongs: bool
    ended: int


def stays(blocks: Iterable[Block]) -> Iterator[Stays]:
    """Those of a block wait for the next block, which may prolong the last of them."""
    waiting = None
    for block in blocks:
        found = _following(waiting, block)
        if waiting:
            yield waiting._replace(ended=waiting.ended - found.prolongs)
        waiting = found
    if waiting:
        yield waiting


def _following(before: Stays | None, block: Block) -> Stays:
    path = block.result
    firsts, offsets = path.starts(), path._layout.offsets
    states, ends = path.numbers[firsts], np.append(firsts[1:], offsets[-1])
    sequences = offsets.searchsorted(firsts, "right") - 1
    origins, prolongs = offsets[sequences], False
    if before and block.continues:
        origins[sequences == 0] = -before.stops[-1]
        prolongs = bool(states[0] == before.states[-1])
    starts = firsts - origins
    if before and prolongs:
        starts[0] = before.starts[-1]
    return Stays(
        block, firsts, ends - 1, states, sequences, starts, ends - origins, prolongs, len(firsts)
    )


def segments(blocks: Iterable[Block]) -> Iterator[Segment]:
    for found in stays(blocks):
        path, ended = found.block.result, slice(found.ended)
        states = map(path._labels.__getitem__, found.states[ended].tolist())
        names = map(cache(path._layout.name), found.sequences.tolist())
        yield from map(Segment, states, found.starts.tolist(), found.stops.tolist(), names)
