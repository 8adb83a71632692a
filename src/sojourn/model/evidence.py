"""Data as a model's emissions have read it, ready for the engine."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, NoReturn, TypeVar

import numpy as np

from sojourn import engine
from sojourn.arrays import Floats, Ints, log
from sojourn.data import Arranged, BadValueError, Coded, Layout, Table
from sojourn.emissions import Emissions
from sojourn.emissions.composite import Bundle
from sojourn.errors import ImpossibleSequenceError, SojournError
from sojourn.labels import listed
from sojourn.model.lifting import lifted
from sojourn.transitions import Dynamics

Result = TypeVar("Result")


class Evidence(NamedTuple):
    """Rows `x` from `table`, and for each its known state or NaN, if any is known.

    A fit, which reads them many times, also keeps them `encoded`.
    """

    x: Any
    table: Table
    layout: Layout
    labels: Any = None
    weights: Floats | None = None
    encoded: Any = None

    @property
    def offsets(self) -> Ints:
        return self.layout.offsets

    def source(self, emissions: Emissions, dynamics: Dynamics, ended: bool = True) -> engine.Source:
        """With known states or an end, its statistics are a `Bundle`: the emissions', the end's."""
        encoded, labels, offsets = self.encoded, self.labels, self.offsets
        plain = (
            emissions.source(self.x) if encoded is None else lambda r: emissions.block(encoded[r])
        )
        ended = ended and dynamics.ends
        if labels is None and not ended:
            return plain
        end = engine.table(log(dynamics.end[None])) if ended else None
        known, cache = None, {}  # type: Any, dict[str, Any]
        if labels is not None:
            known = engine.table(np.tile(log(np.eye(dynamics.states)), len(dynamics.initial)))

        def source(rows: Any) -> engine.Block:
            blocks = [plain(rows)]
            if end:
                following = np.r_[rows] + 1
                last = offsets[np.searchsorted(offsets, following)] == following
                blocks.append(
                    engine.Block(end, np.where(last, 0.0, np.nan)[:, None], lambda s: s[0])
                )
            if known:
                blocks.append(engine.Block(known, labels[rows, None], lambda _: 0.0))
            return engine.together(blocks, lambda parts: Bundle(parts[:2]), cache)

        return source

    def ask(
        self,
        question: Callable[..., Result],
        emissions: Emissions,
        dynamics: Dynamics,
        *options: Any,
        ended: bool = True,
    ) -> Result:
        """Put one of the engine's questions."""
        source = self.source(emissions, dynamics, ended)
        if emissions.earlier_states:
            question = lifted(question, emissions.earlier_states)
        try:
            return question(dynamics.chain, source, self.offsets, *options)
        except BadValueError:
            self.check(emissions)  # This finds the row's number in the whole data.
            raise

    def check(self, emissions: Emissions) -> None:
        located(self.layout, emissions.check, self.x, self.table)

    def refuse(self, emissions: Emissions, dynamics: Dynamics) -> NoReturn:
        """Say why the data has probability zero."""
        self.check(emissions)
        impossible = ~(self.ask(engine.row_scores, emissions, dynamics) > -np.inf)
        if self.weights is not None:
            counted = impossible & (self.weights > 0).repeat(np.diff(self.offsets))
            impossible = counted if counted.any() else impossible
        row = int(impossible.argmax())
        sequence, within = self.layout.locate(row)
        causes = ["its value"] + ["its known state"] * (self.labels is not None)
        causes += ["the end of the sequence"] * (dynamics.ends and row + 1 in self.offsets)
        raise ImpossibleSequenceError(
            f"The data is impossible under this model at {self.layout.describe(row)}: no state "
            f"that can be reached there allows {' and '.join(causes)}. Check the zeros in the "
            "model; a fit with `prior=1` learns none.",
            sequence,
            within,
        )


def located(layout: Layout, action: Callable[..., Result], *arguments: Any) -> Result:
    """Do something to arranged rows, and name a bad value's place as its user knows it."""
    try:
        return action(*arguments)
    except BadValueError as error:
        raise SojournError(error.describe(layout.describe(error.row))) from None


def read(arranged: Arranged, emissions: Emissions, states: Sequence[Any]) -> Evidence:
    table, layout = emissions.select(arranged.table), arranged.layout
    labels = arranged.labels and located(layout, _state_numbers, arranged.labels, states)
    x = emissions.in_sequences(located(layout, emissions.read, table), layout.offsets)
    return Evidence(x, table, layout, labels, arranged.weights)


def _state_numbers(labels: Coded, states: Sequence[Any]) -> Any:
    numbers = {label: number for number, label in enumerate(states)}

    def number(label: Any) -> int:
        if label not in numbers:
            raise ValueError(f"is not one of the model's states ({listed(states)})")
        return numbers[label]

    return labels.mapped(number)
