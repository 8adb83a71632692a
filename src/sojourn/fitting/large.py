"""What a fit needs to know of data that is read in blocks, without holding it."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from sojourn import engine
from sojourn.arrays import Floats, Ints
from sojourn.data import Arranged
from sojourn.data.lazy import Windows, excerpts
from sojourn.emissions import Emissions
from sojourn.fitting.excerpts import (
    LARGE,
    WINDOWS,
    Excerpts,
    can_be_entered_midway,
    enough_rows,
    stretch_length,
)
from sojourn.model import evidence
from sojourn.model.base import Model
from sojourn.model.evidence import Evidence
from sojourn.model.large import Spread
from sojourn.model.large.part import Part, Question
from sojourn.transitions import Dynamics


class _Census(NamedTuple):
    observed: float
    steps: int
    sequences: int
    least_weight: float | None
    least_label: float | None


def _census(emissions: Emissions, part: Part) -> _Census:
    given = part.evidence
    given.check(emissions)
    weights, labels = given.weights, given.labels
    return _Census(
        given.observed(emissions),
        given.rows,
        len(given.offsets) - 1 - part.continues,
        None if weights is None else weights.min(where=weights > 0, initial=1.0),
        None if labels is None else labels.min(),
    )


class Surveyed(Spread):
    """It stands in for `Evidence` in a fit, once all the rows have been checked and counted.

    Attributes
    ----------
    weights, labels : array or None
        The least positive weight of each part, and its least known state or NaN if any is unknown.
    labelled : array
        A few rows of each known state.
    """

    def __init__(self, windows: Windows, model: Model, labelled: Ints) -> None:
        parts = self.read(windows, model, encoded=windows.workers.distributed)
        super().__init__(windows.workers, parts, 0)
        self.workers.repeated = True
        self.windows, self.model, self.labelled = windows, model, labelled
        observed, steps, sequences, weights, labels = zip(
            *self.each(partial(_census, model.parts[0])), strict=True
        )
        self._observed, self.rows, self.sequences = sum(observed), sum(steps), sum(sequences)
        self.weights = None if weights[0] is None else np.array(weights)
        self.labels = None if labels[0] is None else np.array(labels)

    def observed(self, _: Emissions) -> float:
        return self._observed

    is_mixed: Any = Evidence.is_mixed

    def held(self, stretches: list[Arranged]) -> Evidence:
        emissions, dynamics = self.model.parts
        given = evidence.read(excerpts.joined(stretches), emissions, self.model.states, dynamics)
        return given._replace(encoded=emissions.encode(given.x))


def excerpts_of(given: Any, dynamics: Dynamics, rng: np.random.Generator) -> Any:
    """`Excerpts`, or their like. Data that is too small to sample is its own sample."""
    if given.in_blocks:
        if enough_rows(dynamics) < LARGE * given.rows:
            return _Gleanings(given, dynamics, rng)
        given = given.held(excerpts.stretches(given.windows, [0], given.rows))
    return Excerpts(given, dynamics, rng)


class _Gleanings:
    """Stretches fetched from all over the data, for the same uses as `Excerpts`."""

    large = True

    def __init__(self, given: Surveyed, dynamics: Dynamics, rng: np.random.Generator) -> None:
        self.given, self.rng, self.midway = given, rng, can_be_entered_midway(dynamics)
        self.enough = enough_rows(dynamics)
        self.length, self.bounds = stretch_length(dynamics), None
        room = 3 * given.rows // given.sequences  # A stretch this long holds a whole sequence.
        if not self.midway and room <= self.enough:
            self.length = max(self.length, room)
        elif not self.midway:
            self.bounds = np.concatenate([*given.each(_first_rows), given.windows.cuts[-1:]])

    def sample(self) -> Evidence:
        return self._taken(self._spread(1))

    def with_extremes(self, times: int, emissions: Emissions, dynamics: Dynamics) -> Evidence:
        count, question = WINDOWS // 8, Question(engine.row_scores, emissions, dynamics)
        found = self.given.answers(question, partial(_extremes, self.length, count))
        scores, starts = np.concatenate(list(found), axis=2)
        extremes = np.take_along_axis(starts, scores.argsort(axis=1)[:, :count], axis=1)
        return self._taken(np.append(self._spread(times), extremes.astype(np.int64)))

    def _spread(self, times: int) -> Ints:
        count, rows = times * max(4, self.enough // self.length), self.given.windows.cuts[-1]
        starts = ((np.arange(count) + self.rng.random(count)) * rows / count).astype(np.int64)
        if self.given.labels is not None and np.isnan(self.given.labels).any():
            starts = np.append(starts, self.given.labelled)
        return starts if self.midway else np.append(starts, 0)

    def _taken(self, starts: Ints) -> Evidence:
        if self.bounds is not None:
            sequences = np.unique(self.bounds.searchsorted(starts, "right") - 1)
            chosen = self.rng.permutation(sequences)[: max(4, len(starts) // 8)]
            return self.given.held([self._thinned(self.bounds[k : k + 2], starts) for k in chosen])
        stretches = excerpts.stretches(self.given.windows, starts, self.length)
        if not self.midway:
            stretches = [whole for each in stretches if (whole := _from_first_rows(each))]
        return self.given.held(stretches)

    def _thinned(self, bounds: Ints, wanted: Ints) -> Arranged:
        """A long sequence as stretches from its beginning to its end, with any that are wanted."""
        start, stop = bounds.tolist()
        length = min(self.length, stop - start)
        even = np.linspace(start, stop - length, WINDOWS).astype(np.int64)
        starts = np.append(even, wanted[(wanted >= start) & (wanted <= stop - length)])
        return excerpts.joined(excerpts.stretches(self.given.windows, starts, length), mended=True)


def _first_rows(part: Part) -> Ints:
    return part.evidence.layout.number(part.evidence.offsets[int(part.continues) : -1])


def _from_first_rows(stretch: Arranged) -> Arranged | None:
    """Its whole sequences or, if it has none, the beginning of one."""
    offsets = stretch.layout.offsets[stretch.continued :]
    if len(offsets) < 2:
        return None
    return excerpts.picked(stretch, np.arange(offsets[0], offsets[max(1, len(offsets) - 2)]))


def _extremes(length: int, count: int, part: Part, row_scores: Floats) -> Floats:
    """For each of three rankings, the scores of the leading stretches and then their first rows."""
    starts = np.arange(0, len(row_scores), length)
    scores = Excerpts.rankings(row_scores, np.append(starts, len(row_scores)))
    leading = scores.argsort(axis=1)[:, :count]
    rows = part.evidence.layout.number(starts[leading])
    return np.array([np.take_along_axis(scores, leading, axis=1), rows])
