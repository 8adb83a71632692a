"""Data as a model's emissions have read it, ready for the engine."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np

from sojourn import engine
from sojourn.arrays import Bundle, Floats, Ints, log
from sojourn.data import Arranged, BadValueError, Coded, Layout, Table
from sojourn.data.layout import one_sequence
from sojourn.emissions import Emissions
from sojourn.errors import ImpossibleSequenceError, SojournError
from sojourn.labels import listed
from sojourn.model.lifting import Runs
from sojourn.records import Record
from sojourn.transitions import STEADY, Drivers, Dynamics
from sojourn.transitions.starts import Start

_TABLED_STATES = 500


@dataclass(slots=True, eq=False)
class Evidence(Record):
    """Rows `x` from `table`, and for each its known state or NaN, if any is known.

    A fit, which reads them many times, also keeps them `encoded`.
    """

    x: Any
    table: Table
    layout: Layout
    labels: Any = None
    weights: Floats | None = None
    encoded: Any = None
    drivers: Drivers = STEADY
    sources: Any = None  # if rows were `taken`, their numbers in `table`
    opened: Any = None  # in a part of larger data, the offsets as `engine.Ends` opens them

    @property
    def in_blocks(self) -> bool:
        return False

    @property
    def offsets(self) -> Ints:
        return self.layout.offsets

    @property
    def rows(self) -> int:
        return len(self.x)

    @property
    def _bounds(self) -> Ints:
        """Where sequences truly begin and end."""
        return self.offsets if self.opened is None else self.opened

    def observed(self, emissions: Emissions) -> float:
        """The rows in which anything was observed, each counted by its sequence's weight."""
        observed: Any = emissions.observed(self.x)
        if self.weights is None:
            return int(np.count_nonzero(observed))
        counts = np.add.reduceat(observed, self.offsets[:-1], dtype=int)
        return float((counts * self.weights).sum())

    def driven(self, arranged: Arranged, emissions: Emissions, dynamics: Dynamics) -> Evidence:
        """With the drivers of its moves, which may depend on whether a row shows anything."""
        labels, seen = self.labels, None
        if dynamics.transitions.timed:
            seen = emissions.observed(self.x) | (False if labels is None else labels == labels)
        return self._replace(drivers=dynamics.drivers(arranged, seen))

    def source(self, emissions: Emissions, dynamics: Dynamics, ended: bool = True) -> engine.Source:
        """If it `is_mixed`, its statistics are a `Bundle`: the emissions', and then any of the
        end's or the start's."""
        encoded = self.encoded
        plain = (
            emissions.source(self.x) if encoded is None else lambda r: emissions.block(encoded[r])
        )
        return self._mixed(plain, dynamics, ended) if self.is_mixed(dynamics) else plain

    def _mixed(self, plain: engine.Source, dynamics: Dynamics, ended: bool) -> engine.Source:
        first, moves = self.drivers
        others = [self._end(dynamics)] if ended and dynamics.ends else []
        others += [] if first is None else [self._start(dynamics)]
        others += [] if self.labels is None else [self._known(dynamics)]
        cache: dict[str, Any] = {}

        def source(rows: Any) -> engine.Block:
            block = engine.together([plain(rows), *(each(rows) for each in others)], Bundle, cache)
            if moves is None:
                return block
            return block._replace(
                moves=dynamics.transitions.moves(moves[rows], len(dynamics.initial))
            )

        return source

    def _end(self, dynamics: Any) -> engine.Source:
        term, lasts = engine.table(log(dynamics.transitions.end[None])), self._bounds[1:] - 1

        def source(rows: Any) -> engine.Block:
            codes, last, _ = _among(rows, lasts)
            codes[last] = 0.0
            return engine.Block(term, codes[:, None], lambda sums: sums[0])

        return source

    def _start(self, dynamics: Any) -> engine.Source:
        def source(rows: Any) -> engine.Block:
            codes, first, sequences = _among(rows, self._bounds)
            codes[first] = np.arange(len(first))
            return dynamics.start.evidence(self.drivers.first[sequences], codes)

        return source

    def _known(self, dynamics: Dynamics) -> engine.Source:
        def table(states: Any) -> engine.Term:
            certain = np.where(states[:, None] == np.arange(dynamics.states), 0.0, -np.inf)
            return engine.table(np.tile(certain, len(dynamics.initial)))

        every = table(np.arange(dynamics.states)) if dynamics.states <= _TABLED_STATES else None

        def source(rows: Any) -> engine.Block:
            if every is not None:
                return engine.Block(every, self.labels[rows, None], lambda _: 0.0)
            states, codes = np.unique(labels := self.labels[rows], return_inverse=True)
            codes = np.where(labels == labels, codes, np.nan)
            return engine.Block(table(states), codes[:, None], lambda _: 0.0)

        return source

    def taken(self, rows: Ints, offsets: Ints, sequences: Ints) -> Evidence:
        """Some rows as new sequences, each of which stands for one of `sequences`."""

        def take(values: Any, chosen: Ints) -> Any:
            return None if values is None else values[chosen]

        return self._replace(
            x=self.x[rows],
            encoded=take(self.encoded, rows),
            layout=Layout(offsets),
            sources=rows if self.sources is None else self.sources[rows],
            labels=take(self.labels, rows),
            weights=take(self.weights, sequences),
            drivers=Drivers(take(self.drivers.first, sequences), take(self.drivers.moves, rows)),
        )

    def part(self, rows: slice) -> Evidence:
        """Some rows of a sequence that is continued."""
        labels, moves = (
            None if each is None else each[rows] for each in (self.labels, self.drivers.moves)
        )
        x = self.x[rows]
        layout = self.layout if len(x) == len(self.x) else one_sequence(len(x))
        return Evidence(x, self.table, layout, labels, drivers=Drivers(None, moves))

    def log_densities(self, emissions: Emissions, dynamics: Dynamics, ended: bool = True) -> Floats:
        """(rows, states or `runs`): of all that is known about each row."""
        source, runs = self.source(emissions, dynamics, ended), self.runs(emissions, dynamics)
        still = runs.source(lambda rows: source(rows)._replace(moves=None))
        return engine.log_densities(still, len(self.x), dynamics.states * runs.count)

    def earlier_states(self, emissions: Emissions) -> int:
        """How many the densities of these rows need."""
        return max(emissions.earlier_states, emissions.reach(self.x))

    def runs(self, emissions: Emissions, dynamics: Dynamics) -> Runs:
        return Runs(dynamics.chain, self.earlier_states(emissions))

    def is_mixed(self, dynamics: Dynamics) -> bool:
        """Whether the engine is given more than the emissions."""
        return self.labels is not None or not dynamics.steady or dynamics.ends

    def ask[Result](
        self,
        question: Callable[..., Result],
        emissions: Emissions,
        dynamics: Dynamics,
        *options: Any,
        ended: bool = True,
    ) -> Result:
        """Put one of the engine's questions."""
        source = self.source(emissions, dynamics, ended)
        try:
            if self.earlier_states(emissions):
                runs = self.runs(emissions, dynamics)
                return runs.answer(question, source, self.offsets, *options)
            return question(dynamics.chain, source, self.offsets, *options)
        except BadValueError:
            self.check(emissions)  # This finds the row's number in the whole data.
            raise

    def check(self, emissions: Emissions) -> None:
        self.layout.locating(emissions.check, self.x, self.table)

    def refuse(self, emissions: Emissions, dynamics: Dynamics) -> NoReturn:
        """Say why the data has probability zero."""
        self.check(emissions)
        raise self.impossibility(self.ask(engine.row_scores, emissions, dynamics), dynamics)

    def impossibility(self, row_scores: Floats, dynamics: Dynamics) -> ImpossibleSequenceError:
        """About the first impossible row: of a sequence that counts, if there is one."""
        impossible = ~(row_scores > -np.inf)
        if self.weights is not None:
            counted = impossible & (self.weights > 0).repeat(np.diff(self.offsets))
            impossible = counted if counted.any() else impossible
        row = int(impossible.argmax())
        sequence, within = self.layout.locate(row)
        causes = ["its value"] + ["its known state"] * (self.labels is not None)
        causes += ["the end of the sequence"] * (dynamics.ends and row + 1 in self._bounds)
        return ImpossibleSequenceError(
            f"The data is impossible under this model at {self.layout.describe(row)}: no state "
            f"that can be reached there allows {' and '.join(causes)}. Check the model's "
            "zeros and any `longest`; a fit with `prior=1` learns no zeros.",
            sequence,
            within,
        )


def require_names(arranged: Arranged, dynamics: Dynamics) -> None:
    """By position, the chain would take the observations for its covariates."""
    if dynamics.covariates and not arranged.table.by_name:
        raise SojournError(
            f"The chain depends on the covariates {listed(dynamics.covariates)}, but the data's "
            "columns have no names. Give a frame, or a row as a dict."
        )


def _among(rows: Any, marked: Ints) -> tuple[Floats, Ints, Any]:
    """A NaN for each of `rows`; the places among them of any `marked` rows; and which those are."""
    if isinstance(rows, slice):
        which: Any = slice(*marked.searchsorted([rows.start, rows.stop]))
        return np.full(rows.stop - rows.start, np.nan), marked[which] - rows.start, which
    which = marked.searchsorted(rows)
    places = np.flatnonzero(marked.take(which, mode="clip") == rows)
    return np.full(len(rows), np.nan), places, which[places]


def observations(arranged: Arranged, emissions: Emissions, dynamics: Dynamics | None) -> Table:
    """The columns that the emissions read: not those that only drive the chain."""
    table = arranged.table
    if dynamics is not None and dynamics.covariates:
        require_names(arranged, dynamics)
        if emissions.columns is None:
            table = table.without(
                [name for name in dynamics.covariates if name not in emissions.covariates]
            )
    return emissions.select(table)


def without_start(
    arranged: Arranged, emissions: Emissions, dynamics: Dynamics
) -> tuple[Arranged, Dynamics]:
    """For rows that are not first ones: a chain that needs no start, and the columns it leaves."""
    begun = Dynamics(Start(), dynamics.transitions)
    needed = (*(emissions.columns or ()), *emissions.covariates, *begun.covariates)
    unused = [name for name in dynamics.start.covariates if name not in needed]
    return arranged._replace(table=arranged.table.without(unused)), begun


def read(
    arranged: Arranged,
    emissions: Emissions,
    states: Sequence[Any],
    dynamics: Dynamics | None = None,
) -> Evidence:
    table, layout = observations(arranged, emissions, dynamics), arranged.layout
    labels = arranged.labels and layout.locating(_state_numbers, arranged.labels, states)
    x = layout.locating(lambda: emissions.in_sequences(emissions.read(table), layout.offsets))
    given = Evidence(x, table, layout, labels, arranged.weights)
    if dynamics is None or dynamics.steady:
        return given
    return given.driven(arranged, emissions, dynamics)


def _state_numbers(labels: Coded, states: Sequence[Any]) -> Any:
    numbers = {label: number for number, label in enumerate(states)}

    def number(label: Any) -> int:
        if label not in numbers:
            raise ValueError(f"is not one of the model's states ({listed(states)})")
        return numbers[label]

    return labels.mapped(number)
