"""From the arguments of a model to its states and its `Dynamics`."""

from collections.abc import Mapping, Sequence
from numbers import Number
from typing import Any

import numpy as np

from sojourn.errors import SojournError, whole_number
from sojourn.labels import distinct
from sojourn.parameters import DISTRIBUTION
from sojourn.parameters.marks import marked
from sojourn.parameters.parsing import as_marked, keys_of, parse
from sojourn.transitions import long_run
from sojourn.transitions.base import Transitions
from sojourn.transitions.dynamics import Dynamics
from sojourn.transitions.logit import Logit
from sojourn.transitions.matrix import Matrix, vector
from sojourn.transitions.sparse import Sparse, is_sparse
from sojourn.transitions.starts import ByCovariates, Given, Start
from sojourn.transitions.varying import PerRow

MOST_STATES = 5_000_000


def as_kind(transitions: Any) -> Any:
    """A sparse matrix or a stack of matrices as its kind. Anything else stays as it is."""
    mark = marked(transitions)
    if is_sparse(mark.values):
        return Sparse.of(mark)
    if isinstance(mark.values, Transitions) and mark.values is not transitions:
        kind = type(mark.values).__name__
        raise SojournError(f"Put sj.fixed or sj.tied around the values inside {kind}(...).")
    first = mark.values
    for _ in range(2):
        first = first[0] if isinstance(first, list | tuple | np.ndarray) and _size(first) else None
    return PerRow(mark.values) if _size(first) else transitions


def state_labels(states: Any, *hints: Any) -> tuple[Any, ...] | None:
    """The states as given, or else as the first of `hints` that has names, or a size, shows."""
    if states is None:
        values = [marked(hint).values for hint in hints]
        states = next(filter(None, map(keys_of, hints)), None)
        if first := next((each for each in values if isinstance(each, Mapping)), None):
            # A state that is never left may be named only as a destination.
            rows = [row for row in first.values() if isinstance(row, Mapping)]
            states = dict.fromkeys([*first, *(key for row in rows for key in row)])
        sizes = (size for size in map(_size, values) if size is not None)
        if states is None and (states := next(sizes, None)) is None:
            return None
    if isinstance(states, Number):
        return tuple(range(whole_number("states", states, 1, MOST_STATES)))
    if isinstance(states, str | set | frozenset):
        raise SojournError(f"`states` must be a count or a list of names, not {states!r:.60}.")
    labels = distinct("states", states)
    whole_number("the number of states", len(labels), 1, MOST_STATES)
    return labels


def _size(values: Any) -> int | None:
    if isinstance(values, Transitions):
        return values.states
    sized = hasattr(values, "__len__") and getattr(values, "ndim", True)
    return len(values) if sized and not isinstance(values, str) else None


def without_states(name: str, given: Any) -> Any:
    """A checked argument of a model whose states are not known yet, so that it has no values."""
    if (
        (name == "initial" and (isinstance(given, Logit) or _is_stationary(given)))
        or (name == "transitions" and isinstance(given, Transitions))
        or (name == "end" and isinstance(given, bool))
    ):
        return given
    found = parse(name, DISTRIBUTION, given, (2,) if name == "transitions" else (1,))
    return None if found.ties is None else as_marked(found)


def parse_dynamics(labels: Sequence[Any], initial: Any, transitions: Any, end: Any) -> Dynamics:
    if not isinstance(transitions, Transitions):
        transitions = Matrix.parsed(labels, transitions, end)
    elif end is None or end is False:
        transitions = transitions.for_states(labels)
    else:
        transitions.refuse("`end`", "Add a last state that is never left, and label it.")
    return Dynamics(_start(labels, initial, transitions), transitions)


def _is_stationary(initial: Any) -> bool:
    if isinstance(initial, str) and initial != "stationary":
        raise SojournError(f'`initial` must be probabilities or "stationary", not {initial!r:.40}.')
    return isinstance(initial, str)


def _start(labels: Sequence[Any], initial: Any, transitions: Transitions) -> Start:
    if isinstance(initial, Logit):
        return ByCovariates(initial.for_states(labels, initial=True))
    if not _is_stationary(initial):
        return Given(vector("initial", initial, labels, True).mapped(lambda values: values[None]))
    if not isinstance(transitions, Matrix):
        transitions.refuse('initial="stationary"', "Give `initial`, or leave it to be learnt.")
    if transitions.ends:
        raise SojournError("A chain that ends has no stationary distribution. Give `initial`.")
    if not transitions.lacking:
        long_run.check_one_limit(transitions.given(), labels)
    return Start()
