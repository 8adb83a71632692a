"""Rows that follow on from a belief, read for the engine."""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sojourn import engine
from sojourn.arrays import Floats
from sojourn.data import Arranged, Table, arrange
from sojourn.data.layout import one_sequence
from sojourn.data.row import is_block, one_row
from sojourn.emissions import Emissions
from sojourn.errors import ImpossibleSequenceError, SojournError
from sojourn.labels import listed
from sojourn.model import evidence, lifting
from sojourn.model.circumstances import checked_times
from sojourn.model.evidence import Evidence
from sojourn.transitions import Graph, long_run

# Beliefs are kept for this many numbers at a time.
_BLOCK = 500_000
# From this many rows, skimming saves more than its further call costs.
_SKIMMED = 2000
ONE_ROW = one_sequence(1)


def arranged_for(model: Any, data: Any, time: Any) -> tuple[Arranged, bool]:
    """A row or a block, and whether it was a single row."""
    emissions = model.parts[0]
    single = not is_block(data, emissions.expected, emissions.columns, len(emissions.covariates))
    if data is None:
        arranged = Arranged(unobserved(emissions, _nothing_known(model)), ONE_ROW)
    elif single:
        arranged = Arranged(one_row(data, emissions.columns), ONE_ROW)
    elif len((arranged := arrange(data, emissions.expected)).layout.offsets) > 2:
        raise SojournError("A belief follows one sequence. For many, use model.beliefs(count).")
    if time is not None:
        arranged = arranged._replace(
            times=checked_times([time] if single else time, arranged.table.rows)
        )
    return arranged, single


def joined(emissions: Emissions, outcomes: Table, covariates: Table) -> Table:
    """A table as the user might give it, from the family's columns and named covariates."""
    own = list(emissions.columns or range(outcomes.width))
    others = [i for i, name in enumerate(covariates.names or ()) if name not in own]
    columns = [*map(outcomes.column, range(outcomes.width)), *map(covariates.column, others)]
    return Table(columns, outcomes.rows, [*own, *map(covariates.name, others)])


def unobserved(emissions: Emissions, covariates: Table) -> Table:
    """Rows in which only the covariates are known."""
    missing = np.full((covariates.rows, emissions.width or 1), np.nan)
    return joined(emissions, Table(missing, covariates.rows), covariates)


def _nothing_known(model: Any) -> Table:
    emissions, dynamics = model.parts
    if needed := dynamics.transitions.covariates:
        raise SojournError(
            f"The move into a row depends on the covariates {listed(needed)}, even if nothing is "
            "observed. Give the row as a dict, with those and with None for the rest."
        )
    return Table(np.full((1, len(emissions.covariates)), np.nan), 1, emissions.covariates)


class Passage(NamedTuple):
    """Some rows' scores, and the logarithms of P(cell | rows so far) and of the next prior."""

    rows: slice
    scores: Floats
    filtered: Floats
    predicted: Floats


class Continuation(NamedTuple):
    """`prior` holds the log-weights at the first row, and `step` is that row's number.

    `drivers` are those of the move into each row, and `time` is that of the last. `earlier` holds
    the last outcomes, for a family with a memory. `dated` and `under_way` are a `Belief`'s. `model`
    is of the first order unless rows are scored across a gap.
    """

    model: Any
    evidence: Evidence
    prior: Floats
    step: int
    drivers: Any
    time: float | None
    dated: bool | None
    earlier: Any
    under_way: tuple[int, ...]

    @classmethod
    def of(cls, belief: Any, arranged: Arranged, moving: bool) -> Continuation:
        """If `moving`, time passes before the first row."""
        steps: float = int(moving)
        lifting.check_no_labels(belief.model.parts[0], arranged)
        model, time, dated = belief.model.first_order, None, belief.dated
        emissions, transitions = belief.model.parts[0], model.parts[1].transitions
        if transitions.timed:
            dated = _dated(belief, arranged.times)
            arranged, steps, time = _timed(belief, transitions, arranged, moving)
        # The belief has taken the start's place. Its first row needs covariates only for a move.
        arranged, begun = evidence.without_start(arranged, emissions, model.parts[1])
        arranged = arranged._replace(continued=bool(steps))
        given = evidence.read(arranged, emissions, model.states, begun)
        earlier, under_way = belief.earlier, belief.under_way
        if memory := emissions.memory:
            rows = np.vstack([earlier, emissions.outcomes(given.x)])
            x = emissions.after(given.x, sliding_window_view(rows[:-1], memory, axis=0).mT)
            under_way = _under_way(belief, x, rows)
            x = given.layout.locating(emissions.in_sequences, x, np.array([-memory, len(x)]))
            given, earlier = given._replace(x=x), rows[-memory:].copy()
            if transitions.timed:  # With their lags, the first rows can date a death too.
                given = given.driven(arranged, emissions, begun)
        drivers = given.drivers.moves
        if drivers is not None:
            drivers = np.roll(drivers, 1, axis=0)
            if transitions.timed:
                drivers[:1] = transitions.lasting(drivers[:1], steps, seen_before=not belief.unseen)
        prior = belief.moved(steps, None if drivers is None else drivers[:1])
        model = belief.model if emissions.reach(given.x) else model
        step = belief.step + bool(steps)
        return cls(model, given, prior, step, drivers, time, dated, earlier, under_way)

    def since(self, row: int) -> Continuation:
        """The rows from this one on, for `passages` that are given their `best` prior."""
        rows = slice(row, None)
        drivers = None if self.drivers is None else self.drivers[rows]
        return self._replace(
            evidence=self.evidence.part(rows), drivers=drivers, step=self.step + row
        )

    def graph(self, rows: slice) -> Graph:
        """With the code of the move into each of `rows`."""
        drivers = None if self.drivers is None else self.drivers[rows]
        return self.model.parts[1].transitions.graph(drivers)

    def passages(self, skim: bool = False, best: Floats | None = None) -> Iterator[Passage]:
        """With `skim`, all but the last may hold only their scores, which is much less work.

        Given the log-weights of the `best` paths into the first row, they are of best paths too.
        """
        emissions, dynamics = self.model.parts
        given, cells = self.evidence, self.evidence.runs(emissions, dynamics).chain.cells
        # Across gaps, each of the belief's cells becomes several runs of states.
        prior, size = np.full(cells, -np.inf), max(1, _BLOCK // cells)
        prior[:: cells // len(self.prior)] = self.prior if best is None else best
        count, resumed = len(given.x), partial(_resumed, best=best is not None)
        starts = [0, count - 1] if skim and count > _SKIMMED else range(0, count, size)
        for start, stop in pairwise([*starts, count]):
            rows, question = slice(start, stop), _skimmed if skim and stop < count else resumed
            found = given.part(rows).ask(question, emissions, dynamics, prior, ended=False)
            if not found[0].min() > -np.inf:
                self.refuse(start + int(np.argmin(found[0] > -np.inf)))
            yield Passage(rows, found[0], *map(self._by_cell, found[1:]))
            prior = found[2][-1]

    def _by_cell(self, logs: Floats) -> Floats:
        if logs.shape[1] == len(self.prior):
            return logs
        return long_run.log_sum(np.moveaxis(logs.reshape(len(logs), len(self.prior), -1), 2, 0))

    def refuse(self, row: int) -> None:
        self.evidence.check(self.model.parts[0])
        place = f" (row {row} of the block)" if len(self.evidence.x) > 1 else ""
        raise ImpossibleSequenceError(
            f"Row {self.step + row}{place} is impossible: no state that can be reached allows it. "
            "The belief is unchanged; to pass over the row, give None.",
            0,
            self.step + row,
        )


def _under_way(belief: Any, x: Any, rows: Floats) -> tuple[int, ...]:
    """The first column of each part that has had all its lags, before these `rows` or in them.

    A belief keeps no more than the last rows, so it cannot go on from within a gap.
    """
    found, memory = [], len(belief.earlier)
    for part, _, columns in belief.model.parts[0].split(x):
        if not part.memory or part.longest_gap == 0:
            continue
        missing = np.isnan(rows[memory - part.memory :, columns])
        lagged: Any = ~sliding_window_view(missing.any(axis=1), part.memory).any(axis=1)
        begun = (first := columns.start or 0) in belief.under_way
        if begun and not lagged[0] and not missing[part.memory :].all():
            raise SojournError(
                f"The belief at step {belief.step} is within a gap of an autoregression, and "
                "cannot integrate it out row by row. Give the gap and the complete rows after it "
                "in one block, or start afresh after every gap with longest_gap=0."
            )
        found += [first] * bool(begun or lagged.any())
    return tuple(found)


def _resumed(
    chain: engine.Chain, source: engine.Source, offsets: Any, prior: Floats, best: bool
) -> Any:
    return engine.log_beliefs(chain.starting_from(prior), source, offsets, best)


def _skimmed(chain: engine.Chain, source: engine.Source, offsets: Any, prior: Floats) -> Any:
    """As `_resumed`, but with the next prior in place of each row's beliefs."""
    ends: Any = engine.Ends(continues=False, goes_on=True)
    scores = engine.row_scores(chain.starting_from(prior), source, offsets, ends)
    return scores, ends.leaving[None], ends.leaving[None]


def _dated(belief: Any, times: Any) -> bool | None:
    """Whether the times are dates, as they must be if the belief's were."""
    if times is None:
        return belief.dated
    if belief.dated not in (None, dated := times.dtype.kind == "M"):
        kind = "dates" if belief.dated else "numbers"
        raise SojournError(
            f"The belief's times have been {kind}, but the next is {times[0]}. "
            f"Give {kind} throughout."
        )
    return dated


def _timed(
    belief: Any, transitions: Any, arranged: Arranged, moving: bool
) -> tuple[Arranged, float, Any]:
    """With times; the gap before the first row; and the time of the last."""
    if arranged.times is None:
        if moving or arranged.table.rows > 1:
            raise SojournError(
                "In continuous time, say when each row was seen: update(row, time=...), "
                "or elapse(gap) and then observe(row). It takes no `step`."
            )
        return arranged._replace(times=np.zeros(1)), 0.0, belief.time
    times = arranged.times
    first, last = transitions.in_units(times[[0, -1]] - np.zeros((), times.dtype)).tolist()
    if belief.time is None and moving:
        raise SojournError("The earlier rows had no `time`. Give it from the first row on.")
    gap = 0.0 if belief.time is None else first - belief.time
    if gap < -1e-12 * abs(first):
        raise SojournError(f"The time {times[0]} is earlier than the belief's. Give rows in order.")
    return arranged, max(gap, 0.0), last
