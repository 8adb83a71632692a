"""Where a verb's results go: into memory, a file or a Dask collection, or out block by block."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from sojourn import engine
from sojourn.data import is_lazy, lazy
from sojourn.data.lazy import Workers, rows, windows
from sojourn.errors import SojournError
from sojourn.labels import are_numbers, as_array
from sojourn.memory import fits, require_room
from sojourn.model.large.block import Block
from sojourn.model.large.part import Part, Question
from sojourn.model.large.path import LargePath
from sojourn.model.large.spread import Spread, windows_for
from sojourn.model.large.writing import checked_path, written
from sojourn.model.results import Path

# The verbs that answer for each row. `log_likelihood` is named here by its `per`.
_FUNCTIONS: dict[Any, Callable[..., Any]] = {
    "filter": engine.filtered,
    "smooth": engine.smoothed,
    "viterbi": engine.best_path,
    "step": engine.row_scores,
    "sequence": engine.row_scores,
    None: engine.score,
}


class _Verb(NamedTuple):
    """Its methods that take a part are digests of that part's answer."""

    name: Any
    states: Sequence[Any]

    @property
    def decodes(self) -> bool:
        return self.name in ("filter", "smooth", "viterbi")

    @property
    def columns(self) -> list[str]:
        if self.name in ("filter", "smooth"):
            return list(map(str, self.states))
        return ["state" if self.decodes else "log_likelihood"]

    def question(self, model: Any) -> Question:
        emissions, dynamics = model.parts
        return Question(
            _FUNCTIONS[self.name], emissions, dynamics, self.name != "filter", self.decodes
        )

    def scored(self, digest: Callable[[Part, Any], Any] | None, part: Part, found: Any) -> Any:
        """The score, and what `digest` makes of the answer unless that is meaningless."""
        score = found[0] if self.decodes else found.min()
        meant = digest is not None and (score > -np.inf or not self.decodes)
        return score, digest(part, found) if meant else None  # type: ignore[misc]

    def result(self, part: Part, found: Any) -> Any:
        """As the verb gives it in memory."""
        layout = part.evidence.layout
        if self.name == "viterbi":
            return Path(*found, self.states, layout)  # type: ignore[call-arg]
        return layout.table(found[1], self.states) if self.decodes else layout.scores(found)

    def by_row(self, part: Part, found: Any) -> Any:
        result = self.result(part, found)
        return result.states if self.name == "viterbi" else result

    def stored(self, part: Part, found: Any) -> Any:
        """An array for a file, in which a state takes no more room than it needs."""
        layout = part.evidence.layout
        values = layout.restored(found[1]) if self.decodes else layout.scores(found)
        if self.name != "viterbi":
            return values
        if are_numbers(self.states):
            return values.astype(np.min_scalar_type(-len(self.states)))
        labels = as_array(self.states)
        return (labels.astype(str) if labels.dtype == object else labels).take(values)

    def block(self, part: Part, found: Any) -> Block:
        layout = part.evidence.layout
        numbers = layout.numbers or range(len(layout.restored(found[1] if self.decodes else found)))
        data = layout.origin and layout.origin.data
        return Block(numbers, self.result(part, found), data, part.continues)


def answer(model: Any, name: Any, data: Any, out: Any) -> Any:
    """Of `filter`, `smooth` or `viterbi`, or of `log_likelihood` with this `per`."""
    model._require()
    verb, path = _Verb(name, model.states), None if out is None else checked_path(out, data)
    if name is None and path:
        raise SojournError(
            'The total is one number. To write a file, give per="step" or "sequence".'
        )
    if is_lazy(data) and (whole := lazy.small(data)) is not None:
        data = whole
    if not (path or is_lazy(data)):
        return getattr(model, name)(data) if verb.decodes else model.log_likelihood(data, name)
    spread = _spread(model, verb, data, held=not path)
    if name is None:
        if not (score := spread.ask(engine.score, *model.parts)) > -np.inf:
            spread.check(model.parts[0])
        return score
    if name == "sequence":
        sums = _by_sequence(_results(model, verb, spread, _sums))
        return written(path, sums, verb.columns) if path else np.concatenate(list(sums))
    scores: list[float] = []
    if path:
        blocks = _results(model, verb, spread, verb.stored, scores)
        result = written(path, blocks, verb.columns)
    elif spread.workers.distributed:
        result = _collection(model, verb, spread, scores)
    else:
        result = _gathered(model, verb, spread, scores)
    if name != "viterbi":
        return result
    return LargePath(math.fsum(scores), result, spread.rows, partial(in_blocks, model, name, data))


def in_blocks(model: Any, name: str, data: Any) -> Iterator[Block]:
    model._require()
    if name not in ("filter", "smooth", "viterbi", "log_likelihood"):
        raise SojournError(
            f'`verb` must be "filter", "smooth", "viterbi" or "log_likelihood", not {name!r:.40}.'
        )
    verb = _Verb("step" if name == "log_likelihood" else name, model.states)
    return _unheld(model, verb, data, verb.block)


def sequence_scores(model: Any, data: Any) -> Iterator[Any]:
    """The log-likelihoods of the sequences, a block of them at a time."""
    return _by_sequence(_unheld(model, _Verb("sequence", model.states), data, _sums))


def _unheld(model: Any, verb: _Verb, data: Any, digest: Any) -> Iterator[Any]:
    if is_lazy(data) and (whole := lazy.small(data)) is not None:
        data = whole
    return _results(model, verb, _spread(model, verb, data, held=False), digest)


def _spread(model: Any, verb: _Verb, data: Any, held: bool) -> Spread:
    """Data in memory is one part, unless its result is large. One that is `held` must fit."""
    width = len(verb.columns) if verb.name else 0
    if not is_lazy(data):
        given = model._read(data)
        numbers, moved = given.rows * width, given.layout.places is not None
        if numbers <= windows.NUMBERS or (moved and fits(2 * numbers)):
            workers = Workers()
            return Spread(workers, [workers.later(Part, given)], given.rows)
        data = windows.flattened(data, model.expected)
    found, name = (
        windows_for(model, data, 0 if held else width),
        verb.name if verb.decodes else "log_likelihood",
    )
    if held and verb.name == "sequence":
        require_room(0 if found.lengths is None else 2 * len(found.lengths), name)
    elif held and not found.workers.distributed:
        require_room(found.cuts[-1] * width, name)
    lazy.check_together(found)
    return Spread(found.workers, Spread.read(found, model), found.cuts[-1])


def _results(
    model: Any, verb: _Verb, spread: Spread, digest: Any, scores: list[float] | None = None
) -> Iterator[Any]:
    """What `digest` makes of each part. Each one's score is added to `scores`."""
    bulky = verb.name != "sequence"
    answers = spread.answers(verb.question(model), partial(verb.scored, digest), bulky)
    return _possible(model, verb, spread, answers, [] if scores is None else scores)


def _possible(
    model: Any, verb: _Verb, spread: Spread, answers: Iterable[Any], scores: list[float]
) -> Iterator[Any]:
    checked = False
    for score, result in answers:
        if not (score > -np.inf or checked):
            if verb.decodes:
                spread.refuse(*model.parts)
            spread.check(model.parts[0])
            checked = True
        scores.append(score)
        yield result


def _collection(model: Any, verb: _Verb, spread: Spread, scores: list[float]) -> Any:
    """The data is scored at once, so that any fault in it is refused here and not later."""
    question, workers = verb.question(model), spread.workers
    calls = list(spread.calls(question))
    answers = workers.map(partial(question.answered, partial(verb.scored, None)), calls)
    list(_possible(model, verb, spread, (found for found, _ in answers), scores))
    return workers.collection(partial(_by_row, verb, question), calls)


def _by_row(verb: _Verb, question: Question, *call: Any) -> Any:
    return question.answered(verb.by_row, *call)[0]


def _gathered(model: Any, verb: _Verb, spread: Spread, scores: list[float]) -> Any:
    whole: Any = None
    filled = 0
    if verb.decodes and not model.parts[0].earlier_states:
        if verb.name != "viterbi":
            whole = np.empty((spread.rows, len(verb.states)))
        elif are_numbers(verb.states):
            whole = np.empty(spread.rows, np.int64)
    question = verb.question(model)._replace(into=whole)
    answers = spread.answers(question, partial(verb.scored, verb.by_row))
    blocks = _possible(model, verb, spread, answers, scores)
    if not isinstance(block := next(blocks), np.ndarray):
        return rows.joined(block, *blocks)
    whole = np.empty((spread.rows, *block.shape[1:]), block.dtype) if whole is None else whole
    while block is not None:
        whole[filled : filled + len(block)] = block  # NumPy skips this if it is there already.
        filled, block = filled + len(block), next(blocks, None)
    return whole


def _sums(part: Part, scores: Any) -> tuple[Any, bool]:
    return np.add.reduceat(scores, part.evidence.offsets[:-1]), part.goes_on


def _by_sequence(parts: Iterable[tuple[Any, bool]]) -> Iterator[Any]:
    """The scores of the sequences that end in each part."""
    carried = 0.0
    for sums, goes_on in parts:
        sums = np.append(sums[0] + carried, sums[1:])
        carried = sums[-1] if goes_on else 0.0
        yield sums[: len(sums) - goes_on]
