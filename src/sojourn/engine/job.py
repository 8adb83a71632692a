"""A question for the engine, and the evidence that it reads."""

from collections.abc import Callable
from dataclasses import dataclass
from operator import add
from typing import Any, NamedTuple

import numpy as np

from sojourn.arrays import Floats, Ints
from sojourn.engine.chains import Chain
from sojourn.engine.kernels.task import BEGIN, END, NOTHING, PLACE, SMOOTHED
from sojourn.engine.simd.vectors import REAL
from sojourn.engine.terms import Block, side_by_side
from sojourn.records import Record

#: Gives the evidence of some rows, chosen by a slice or by their numbers.
Source = Callable[[Any], Block]


@dataclass
class Ends:
    """For rows whose first sequence `continues` from earlier ones, or whose last `goes_on`.

    The seams are those of `kernels.task`. A job is given `entering` and, if it looks back, `later`,
    for the ends that are open. It fills in the other two.
    """

    continues: bool
    goes_on: bool
    entering: Floats | None = None
    later: Floats | None = None
    leaving: Floats | None = None
    earlier: Floats | None = None

    def opened(self, offsets: Ints) -> Ints:
        """With the bound at an open end moved beyond the rows, so that no row meets it."""
        moved = offsets.copy()
        moved[0] -= self.continues
        moved[-1] += self.goes_on
        return moved


@dataclass(slots=True, eq=False)
class Job(Record):
    """A question about some sequences.

    Attributes
    ----------
    offsets : (sequences + 1,) array
        The first row of each sequence, and then the number of rows. No sequence is empty.
    kind, output
        What the driver writes for each row, and the (rows, size) array that it writes to, in
        which either the rows or the columns are contiguous.
    tallied : bool
        Whether to gather the statistics of an E-step.
    weights : (sequences,) array or None
    ring : str
        The ring to try. Wherever REAL proves too narrow, LOG takes over.
    across : bool
        Whether lanes hold states, and not pieces.
    ends : Ends or None
        If the rows are a part of larger data.
    """

    chain: Chain
    source: Source
    offsets: Ints
    kind: int = NOTHING
    output: Floats | None = None
    tallied: bool = False
    weights: Floats | None = None
    ring: str = REAL
    across: bool = False
    ends: Ends | None = None

    @property
    def looks_back(self) -> bool:
        return self.tallied or self.kind >= SMOOTHED

    def scoring(self) -> Job:
        """The forward pass alone."""
        return Job(
            self.chain,
            self.source,
            self.offsets,
            ring=self.ring,
            across=self.across,
            ends=self.ends,
        )


class Tally(NamedTuple):
    """The expected first states, moves and emission statistics of some rows."""

    first: Floats
    moves: Any
    emissions: Any

    def merged(self, other: Tally) -> Tally:
        return Tally(*map(add, self, other, strict=True))


def read(job: Job, pieces: Ints) -> tuple[Block, Ints]:
    """The evidence for `pieces`, and the pieces with their places in it."""
    pieces, begins, ends = pieces.copy(), pieces[:, BEGIN], pieces[:, END]
    firsts, lasts = begins.tolist(), ends.tolist()
    low, high, total = min(firsts), max(lasts), sum(lasts) - sum(firsts)
    if high - low <= 2 * total:
        pieces[:, PLACE] = begins - low if low else begins
        return evidence(job, slice(low, high)), pieces
    lengths = ends - begins
    pieces[:, PLACE] = places = lengths.cumsum() - lengths
    return evidence(job, np.arange(total) + (begins - places).repeat(lengths)), pieces


def evidence(job: Job, rows: Any) -> Block:
    """After the term's columns come those of any varying moves, and then any weights."""
    block = job.source(rows)
    if job.weights is None and block.moves is None:
        return block
    columns = [block.values] if block.moves is None else [block.values, block.moves.values]
    if job.weights is not None:
        columns.append(_by_row(job.weights, job.offsets, rows)[:, None])
    return block._replace(values=side_by_side(columns))


def _by_row(weights: Floats, offsets: Ints, rows: Any) -> Floats:
    if not isinstance(rows, slice):
        return weights[offsets.searchsorted(rows, "right") - 1]
    first, last = offsets.searchsorted([rows.start, rows.stop - 1], "right") - 1
    bounds = offsets[first : last + 2].clip(rows.start, rows.stop)
    return weights[first : last + 1].repeat(bounds[1:] - bounds[:-1])
