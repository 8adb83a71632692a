"""Filtering rows as they arrive on standard input."""

from collections import ChainMap
from collections.abc import Iterator
from typing import Any

from sojourn.cli import results
from sojourn.cli.models import is_timed
from sojourn.cli.observations import Observations
from sojourn.cli.reading.arrivals import arrivals, parse_lines
from sojourn.cli.reading.header import Header
from sojourn.cli.reading.source import Source
from sojourn.cli.retyping import Column
from sojourn.errors import SojournError
from sojourn.model import HMM, Belief


class LiveFilter:
    """Holds the belief and the time of each sequence's latest row."""

    def __init__(self, model: HMM, source: Source) -> None:
        self._model, self._source = model, source
        self._latest: dict[tuple[str, ...], tuple[Belief, Any]] = {}

    def answers(self) -> Iterator[list[Column]]:
        """Batches of rows with their probabilities. All rows before a bad one are answered."""
        for header, lines in arrivals(self._source):
            try:
                yield from self._answered(header, lines)
            except SojournError:
                for number, line in enumerate(lines, header.last_line):
                    yield from self._answered(header._replace(last_line=number), [line])

    def _answered(self, header: Header, lines: list[str]) -> Iterator[list[Column]]:
        """A refusal leaves the beliefs as they were."""
        sheet = parse_lines(self._source, header, lines)
        if sheet.cells.is_empty():
            return
        data = Observations(sheet, self._source.choices, self._model, whole=False)
        keys = [names.to_list() for names in data.keys]
        times = [None] * len(data.frame) if data.times is None else data.times.to_numpy()
        updated, probabilities = ChainMap({}, self._latest), []
        for row, (values, time, *key) in enumerate(
            zip(data.frame.to_dicts(), times, *keys, strict=True)
        ):
            belief, before = updated.get(tuple(key), (None, None))
            if data.roles.time is not None and before is not None and time <= before:
                reason = "is not later than the row before. Send rows in order, or give a file"
                raise sheet.refusal(row, data.roles.time, reason)
            with data.naming_lines(row):
                belief = self._updated(belief, values, time, data.interpretation.by_position)
            updated[tuple(key)] = belief, time
            probabilities.append(belief.probabilities)
        self._latest |= updated.maps[0]
        yield results.beside(sheet.columns(), results.by_state(self._model, probabilities))

    def _updated(
        self, belief: Belief | None, values: dict[str, Any], time: Any, by_position: bool
    ) -> Belief:
        if belief is None:
            belief = self._model.belief({name: values[name] for name in self._model.covariates})
        row = tuple(values.values()) if by_position else values
        return belief.update(row, time if is_timed(self._model) else None)
