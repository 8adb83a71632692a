"""Names of states, symbols and columns."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from sojourn.errors import SojournError


def plain(label: Any) -> Any:
    """A NumPy scalar as Python's own."""
    return label.item() if isinstance(label, np.generic) else label


def is_missing(value: Any) -> bool:
    """Whether a value is None, NaN or a frame library's null."""
    try:
        return value is None or bool(value != value)
    except TypeError:  # pandas.NA refuses to be true or false.
        return True


def distinct(name: str, given: Any) -> tuple[Any, ...]:
    """Checked labels."""
    try:
        labels = tuple(map(plain, given))
        repeats = Counter(labels)
    except TypeError:
        raise SojournError(f"`{name}` must be a list of labels, not {given!r:.80}.") from None
    if len(repeats) < len(labels):
        raise SojournError(f"`{name}` has {repeats.most_common(1)[0][0]!r} more than once.")
    if not labels or any(map(is_missing, labels)):
        raise SojournError(f"`{name}` needs at least one label, and none may be None or NaN.")
    return labels


def in_order(labels: Iterable[Any]) -> tuple[Any, ...]:
    """Sorted, with whole floats as integers: missing values turn a column of those into floats."""
    found = {int(x) if isinstance(x, float) and x.is_integer() else x for x in labels}
    try:
        return tuple(sorted(found))
    except TypeError:
        return tuple(sorted(found, key=repr))


def as_array(labels: Sequence[Any]) -> Any:
    """An array in which each label keeps its type."""
    kinds = set(map(type, labels))
    if len(kinds) == 1 and kinds <= {str, int, float, bool}:
        return np.array(labels)
    return np.fromiter(labels, object, len(labels))


def listed(labels: Sequence[Any], most: int = 8) -> str:
    """Labels for a message."""
    shown = ", ".join(f"{label!r:.40}" for label in labels[:most])
    return shown if len(labels) <= most else f"{shown} and {len(labels) - most} more"


def are_numbers(labels: Sequence[Any]) -> bool:
    """Whether they are 0, 1, 2, ..."""
    for number, label in enumerate(labels):
        if type(label) is not int or label != number:
            return False
    return True


def named(numbers: Any, labels: Sequence[Any]) -> Any:
    """The label for each of an array of numbers."""
    return numbers if are_numbers(labels) else as_array(labels).take(numbers)
