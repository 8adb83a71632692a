"""Evidence that is spread over parts, which are never all in one place."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple, NoReturn

import numpy as np

from sojourn import engine
from sojourn.data.containers import is_dask
from sojourn.data.lazy import Windows, Workers
from sojourn.data.lazy.rows import Rows, Wanted
from sojourn.data.lazy.sources import rows_of
from sojourn.emissions import Emissions
from sojourn.errors import ImpossibleSequenceError, SojournError
from sojourn.model.large import part as parts
from sojourn.model.large.part import Part, Question
from sojourn.model.large.seams import Call, settled
from sojourn.transitions import Dynamics
from sojourn.transitions.varying import PerRow
lazy from sojourn.distributed import Partitions

Digest = Callable[[Part, Any], Any]


def windows_for(model: Any, data: Any, made_for_row: int) -> Windows:
    """Those that suit a model, which may still lack its states."""
    emissions = model._emissions
    if model.states is not None and isinstance(model.parts[1].transitions, PerRow):
        raise SojournError(
            "A model with a matrix of `transitions` for each row needs the data in memory. "
            "For data that is read in blocks, use sj.Logit."
        )
    columns = emissions.columns and (*emissions.columns, *model.covariates)
    # A design matrix, and the columns from which it is made, take several numbers for each.
    made_for_row += 4 * len(model.covariates)
    return Windows(data, emissions.memory, made_for_row, columns, _opened)


def _opened(data: Any, wanted: Wanted) -> Rows:
    if not is_dask(data):
        return rows_of(data, wanted)
    return Partitions(data, wanted)


class Spread:
    """`parts` are the `workers`' handles, in order, and `rows` counts those of the data."""

    in_blocks = True

    def __init__(self, workers: Workers, handles: Sequence[Any], rows: int) -> None:
        self.workers, self.parts, self.rows = workers, handles, rows

    @staticmethod
    def read(windows: Windows, model: Any, encoded: bool = False) -> list[Any]:
        """Handles for the parts."""
        emissions, dynamics = model.parts
        reading = partial(parts.read, model.states, emissions, dynamics, encoded)
        return windows.workers.each_later(reading, windows.handles)

    def each(self, function: Callable[[Part], Any]) -> Iterator[Any]:
        return self.workers.map(function, [(part,) for part in self.parts])

    def calls(self, question: Question) -> Iterator[Call]:
        """The parts with their seams."""
        if question.function is engine.row_scores:  # Only a relay carries −∞ on to the end.
            return (call for call, _ in self._in_turn(question, _nothing))
        return settled(self.workers, self.parts, question)

    def answers(self, question: Question, digest: Digest, bulky: bool = False) -> Iterator[Any]:
        """What `digest` makes of each part's answer, where that was found."""
        if not (question.looks_back or self.workers.distributed):
            return (found for _, found in self._in_turn(question, digest))
        calls = self.calls(question) if bulky else settled(self.workers, self.parts, question)
        return (
            found for found, _ in self.workers.map(partial(question.answered, digest), calls, bulky)
        )

    def _in_turn(self, question: Question, digest: Digest) -> Iterator[tuple[Call, Any]]:
        entering = None
        for part in self.parts:
            call = Call(part, entering)
            ((found, entering),) = self.workers.map(partial(question.answered, digest), [call])
            yield call, found

    def ask(self, function: Any, emissions: Emissions, dynamics: Dynamics, *_: Any) -> Any:
        """As `Evidence.ask` does, for a score or an E-step. Each part applies its own weights.

        Of a best path, only the score is kept.
        """
        scores, tally = [], None
        for score, own in self.answers(Question(function, emissions, dynamics), totals):
            scores.append(score)
            tally = own if tally is None else tally.merged(own)
        total = math.fsum(scores) if np.isfinite(scores).all() else -math.inf
        return total if function is engine.score else (total, tally)

    def check(self, emissions: Emissions) -> None:
        for _ in self.each(partial(_checked, emissions)):
            pass

    def refuse(self, emissions: Emissions, dynamics: Dynamics) -> NoReturn:
        """Say why the data has probability zero."""
        self.check(emissions)
        question, first = Question(engine.row_scores, emissions, dynamics), None
        sequences = open_rows = 0
        for _, found in self._in_turn(question, partial(_diagnosis, dynamics)):
            sequences -= found.continues
            if (error := found.error) is not None:
                error.row += open_rows * (found.continues and not error.sequence)
                error.sequence += sequences
                if found.counts:
                    raise error
                first = first or error
            alone = found.continues and found.sequences == 1
            sequences, open_rows = (
                sequences + found.sequences,
                open_rows * alone + found.last_length,
            )
        raise first or ImpossibleSequenceError("The data is impossible under this model.")


def totals(_: Part, found: Any) -> tuple[float, Any]:
    """The score in an answer, and any tally."""
    if not isinstance(found, tuple):
        return found, None
    return found[0], found[1] if isinstance(found[1], engine.Tally) else None


def _nothing(*_: Any) -> None:
    pass


def _checked(emissions: Emissions, part: Part) -> None:
    part.evidence.check(emissions)


class _Diagnosis(NamedTuple):
    """Any `error` places its row within the part, and `counts` unless its weight is 0."""

    continues: bool
    sequences: int
    last_length: int
    error: ImpossibleSequenceError | None = None
    counts: bool = True


def _diagnosis(dynamics: Dynamics, part: Part, scores: Any) -> _Diagnosis:
    given, offsets = part.evidence, part.evidence.offsets
    found = _Diagnosis(part.continues, len(offsets) - 1, int(offsets[-1] - offsets[-2]))
    if scores.min() > -np.inf:
        return found
    error = given.impossibility(scores, dynamics)
    counts = given.weights is None or bool(given.weights[error.sequence])
    return found._replace(error=error, counts=counts)
