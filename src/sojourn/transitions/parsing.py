"""From the arguments of a model to its states and its `Dynamics`."""

from collections.abc import Mapping, Sequence
from numbers import Number
from typing import Any

import numpy as np

from sojourn.errors import SojournError, whole_number
from sojourn.labels import distinct
from sojourn.parameters import DISTRIBUTION, Parameter
from sojourn.parameters.marks import marked
from sojourn.parameters.parsing import ROUNDING, by_labels, keys_of, normalised, parse, sized
from sojourn.transitions import long_run
from sojourn.transitions.dynamics import MOST_STATES, Dynamics


def state_labels(states: Any, *hints: Any) -> tuple[Any, ...] | None:
    """The states as given, or else as the first of `hints` that has names, or a length, shows."""
    if states is None:
        values = [marked(hint).values for hint in hints]
        states = next(filter(None, map(keys_of, hints)), None)
        if first := next((each for each in values if isinstance(each, Mapping)), None):
            # A state that is never left may be named only as a destination.
            rows = [row for row in first.values() if isinstance(row, Mapping)]
            states = dict.fromkeys([*first, *(key for row in rows for key in row)])
        lengths = (len(each) for each in values if _has_length(each))
        if states is None and (states := next(lengths, None)) is None:
            return None
    if isinstance(states, Number):
        return tuple(range(whole_number("states", states, 1, MOST_STATES)))
    if isinstance(states, str | set | frozenset):
        raise SojournError(f"`states` must be a count or a list of names, not {states!r:.60}.")
    labels = distinct("states", states)
    whole_number("the number of states", len(labels), 1, MOST_STATES)
    return labels


def _has_length(values: Any) -> bool:
    single = isinstance(values, str) or getattr(values, "ndim", None) == 0
    return hasattr(values, "__len__") and not single


def parse_dynamics(labels: Sequence[Any], initial: Any, transitions: Any, end: Any) -> Dynamics:
    states, first = len(labels), None
    if not isinstance(initial, str):
        first = _vector("initial", initial, labels, True).mapped(lambda values: values[None])
    elif initial != "stationary":
        raise SojournError(f'`initial` must be probabilities or "stationary", not {initial!r:.40}.')
    ends = end is not None and end is not False
    given = by_labels("transitions", transitions, labels, labels)
    rows = parse("transitions", DISTRIBUTION, given, (2,), labels, normalise=False)
    rows = sized(rows, (states, states))
    if ends:
        if first is None:
            raise SojournError("A chain that ends has no stationary distribution. Give `initial`.")
        rows = _with_end(rows, _vector("end", None if end is True else end, labels, False), labels)
    elif rows.values is not None:
        rows = rows.holding(normalised("transitions", rows.values, labels))
        if first is None:
            long_run.check_one_limit(rows.values, labels)
    return Dynamics(states, first, rows, ends)


def _vector(name: str, given: Any, labels: Sequence[Any], normalise: bool) -> Parameter:
    vector = parse(name, DISTRIBUTION, by_labels(name, given, labels), (1,), normalise=normalise)
    if vector.ties is not None:
        raise SojournError(f"`{name}` cannot be tied. Fix it, or tie the transitions.")
    return sized(vector, (len(labels),))


def _with_end(moves: Parameter, end: Parameter, labels: Sequence[Any]) -> Parameter:
    """One distribution for each state: over the next states and the end."""
    states = len(labels)
    if moves.values is None and end.values is None:
        return moves
    values, held = np.full((states, states + 1), np.nan), np.zeros((states, states + 1), bool)
    for parameter, columns in ((moves, slice(states)), (end, states)):
        if parameter.values is not None:
            values[:, columns], held[:, columns] = parameter.values, parameter.held
    if moves.values is None:
        if end.values.max() > 1:
            raise SojournError(f"`end` is {end.values.max()} in a state, but cannot be above 1.")
    elif end.values is not None:
        values = normalised("transitions` with `end", values, labels)
    elif (left := 1 - moves.values.sum(axis=1)).max() > ROUNDING:
        values[:, states] = np.maximum(left, 0.0)
        values = normalised("transitions", values, labels)
    else:
        values[:, :states] = normalised("transitions", moves.values, labels)
        if (held[:, :states] & (moves.values > 0)).any():
            raise SojournError("Fixed transitions that sum to 1 leave no chance of an end.")
    joint = moves._replace(values=values, fixed=held if held.any() else None)
    return joint._replace(learnt=moves.learnt or end.learnt)
