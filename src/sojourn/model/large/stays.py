"""The stays of a Viterbi path that comes in blocks, any number of which a stay may span."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from sojourn.arrays import Ints
from sojourn.model.large.block import Block
from sojourn.model.results import Segment, Stays


class InBlock(NamedTuple):
    """The stays that have any steps in a block.

    Attributes
    ----------
    stays : Stays
        Their starts and stops count the steps in earlier blocks too.
    prolongs : bool
        Whether the first is also the last of the block before.
    ended : int
        How many end in this block: all, or all but the last.
    """

    block: Block
    stays: Stays
    prolongs: bool
    ended: int

    @property
    def lasts(self) -> Ints:
        """Each one's last step in the block."""
        return np.append(self.stays.firsts[1:], len(self.block.result.numbers)) - 1


def stays(blocks: Iterable[Block]) -> Iterator[InBlock]:
    """Those of a block wait for the next block, which may prolong the last of them."""
    waiting = None
    for block in blocks:
        found = _following(waiting, block)
        if waiting:
            yield waiting._replace(ended=waiting.ended - found.prolongs)
        waiting = found
    if waiting:
        yield waiting


def _following(before: InBlock | None, block: Block) -> InBlock:
    found, prolongs = block.result._stays(), False
    if before and block.continues:
        earlier, continuing = before.stays, found.sequences == 0
        found.starts[continuing] += earlier.stops[-1]
        found.stops[continuing] += earlier.stops[-1]
        if prolongs := bool(found.states[0] == earlier.states[-1]):
            found.starts[0] = earlier.starts[-1]
    return InBlock(block, found, prolongs, len(found.firsts))


def segments(blocks: Iterable[Block]) -> Iterator[Segment]:
    for found in stays(blocks):
        yield from found.block.result._segments(found.stays)[: found.ended]
