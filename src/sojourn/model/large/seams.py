"""Finding the exact seams between parts, from which each can be answered on its own."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from sojourn.data.lazy import Workers
from sojourn.engine import beyond
from sojourn.engine.schedule import pinned
from sojourn.engine.simd.vectors import MAX
from sojourn.model.large.part import Question


class Call(NamedTuple):
    """A part's handle, and the seams at those of its ends that are open."""

    part: Any
    entering: Any = None
    later: Any = None


def settled(workers: Workers, parts: Sequence[Any], question: Question) -> Iterator[Call]:
    """Each part in order, as soon as its seams are known. Mostly that takes one part more."""
    previous = Call(None)
    for call in _settled(workers, parts, question):
        if question.ring == MAX and previous.later is not None:  # Paths may tie, but must meet.
            call = call._replace(entering=pinned(previous.later))
        yield (previous := call)


def _settled(workers: Workers, parts: Sequence[Any], question: Question) -> Iterator[Call]:
    def relayed(how: Callable[..., Any], call: Call) -> Any:
        return next(workers.map(partial(question.examined, how), [call]))

    def released(later: Any) -> list[Call]:
        """The parts that were waiting, now that the seam after the last of them is known."""
        calls: list[Call] = []
        while waiting:
            calls.append(waiting.pop()._replace(later=later))
            later = relayed(beyond.relayed_back, calls[-1]) if waiting else None
        return calls[::-1]

    probing = partial(question.examined, partial(beyond.probed, looks_back=question.looks_back))
    waiting: list[Call] = []
    entering = None
    for part, probe in zip(parts, workers.map(probing, map(Call, parts)), strict=True):
        call = Call(part, entering)
        if waiting and probe.onward is not None:
            yield from released(beyond.posterior(call.entering, probe.onward, question.ring))
        elif waiting and not probe.whole:
            yield from released(relayed(beyond.relayed_back, call))
        entering = probe.leaving
        if probe.goes_on and entering is None:
            entering = relayed(beyond.relayed_forward, call)
        waiting.append(call)
        if not (probe.goes_on and question.looks_back):
            yield from released(None)
