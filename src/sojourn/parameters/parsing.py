"""From what a user typed to a checked `Parameter`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from math import prod
from typing import Any

import numpy as np

from sojourn.arrays import LARGEST_FACTOR, Floats
from sojourn.errors import SojournError
from sojourn.labels import listed
from sojourn.parameters.domains import DISTRIBUTION, Domain
from sojourn.parameters.marks import Marked, marked
from sojourn.parameters.parameter import Parameter, first_of_group

#: How far from 1 probabilities that were rounded for typing may sum.
ROUNDING = 0.005
#: How many values a part of a model may have that were not written out.
MOST_IMPLIED = 50_000_000


def numbers(name: str, given: Any) -> Floats:
    """A private array of floats."""
    try:
        raw = np.asarray(given)
        if raw.dtype.kind in "biufO" and raw.size:
            return np.array(raw, dtype=np.float64, order="C")
    except TypeError, ValueError, OverflowError:
        pass
    raise SojournError(
        f"`{name}` must hold numbers, with equally many in each row, but it is {given!r:.80}."
    )


def parse(
    name: str,
    domain: Domain,
    given: Any,
    dimensions: Sequence[int] = (1, 2),
    rows: Sequence[Any] | None = None,
    normalise: bool = True,
) -> Parameter:
    """Check values that may be marked or absent. `rows` names the first axis in messages."""
    mark = marked(given)
    ties = mark.ties
    if ties is not None and ties is not True:
        if (
            not np.iterable(ties)
            or isinstance(ties, str | Mapping)
            or not all(map(_is_label, ties))
        ):
            raise SojournError(f"The groups that tie `{name}` must be a label for each state.")
        ties = first_of_group(np.asarray(ties).tolist())
    if mark.values is None:
        if mark.fixed is not False:
            raise SojournError(f"`{name}` is fixed but has no values. Give them to sj.fixed.")
        return Parameter(name, domain, None, None, ties)

    values = numbers(name, mark.values)
    if values.ndim not in dimensions:
        wanted = " or ".join(map(str, dimensions))
        raise SojournError(
            f"`{name}` has shape {values.shape}, but needs {wanted} dimensions, "
            "with states on the first axis."
        )
    if not domain.allows(values).all():
        index = tuple(map(int, np.argwhere(~domain.allows(values))[0]))
        row = f" (in {_row_name(index[0], rows)})" if len(index) > 1 else ""
        raise SojournError(
            f"`{name}`{list(index) or ''}{row} is {values[index]}, "
            f"but must be {domain.description}."
        )
    held = _mask(name, mark.fixed, values.shape)
    if not mark.learnt:
        held = held | domain.at_edge(values)
    if domain is DISTRIBUTION and normalise:
        values = normalised(name, values, rows)
    values.flags.writeable = False
    return Parameter(name, domain, values, held if held.any() else None, ties, bool(mark.learnt))


def parse_factors(name: str, domain: Domain, given: Any, dimensions: Sequence[int]) -> Parameter:
    """As `parse`, for values by which data will be multiplied."""
    found = parse(name, domain, given, dimensions)
    if found.values is not None and (largest := abs(found.values).max()) > LARGEST_FACTOR:
        raise SojournError(
            f"`{name}` has a value of size {largest:.3g}, and the limit is {LARGEST_FACTOR}. "
            "Correct it, or use other units."
        )
    return found


def _is_label(value: Any) -> bool:
    return isinstance(value, str | bytes) or not np.iterable(value)


def _row_name(index: int, rows: Sequence[Any] | None) -> str:
    named = rows is not None and index < len(rows) and rows[index] != index
    return f"row {index}, state {rows[index]!r}" if rows and named else f"row {index}"


def _mask(name: str, where: Any, shape: tuple[int, ...]) -> Any:
    flags = numbers(f"where` for `{name}", where)
    if flags.shape != shape[: flags.ndim] or np.asarray(where).dtype != bool:
        raise SojournError(
            f"`where` for `{name}` must be True or False for each value (shape {shape}) "
            "or for each state."
        )
    return np.broadcast_to(flags.reshape(flags.shape + (1,) * (len(shape) - flags.ndim)) > 0, shape)


def totals(values: Floats) -> Floats:
    """Sums along the last axis of values that are yet to be checked, and so may overflow."""
    with np.errstate(over="ignore", invalid="ignore"):
        return values.sum(axis=-1)


def divisors(sums: Floats, place: Callable[[int], str]) -> Floats:
    """What makes distributions sum to 1. `place` names one that is too far off, by its number."""
    error = abs(sums - 1)
    if (wrong := error > ROUNDING + 1e-12).any():
        index = int(wrong.argmax())
        raise SojournError(
            f"{place(index)} sums to {sums.flat[index]:.6g}, but probabilities must sum to 1. "
            "Correct it, or divide by its sum."
        )
    # Leaving alone what is right to rounding lets a saved model come back bit for bit.
    return np.where(error > 1e-13, sums, 1.0)


def normalised(name: str, values: Floats, rows: Sequence[Any] | None) -> Floats:
    def place(index: int) -> str:
        return f"In `{name}`, {_row_name(index, rows)}" if values.ndim > 1 else f"`{name}`"

    return values / divisors(totals(values)[..., None], place)


def common_shape(parameters: Sequence[Parameter], columns: Sequence[Any] | None) -> tuple[int, ...]:
    """The shape that a family's parameters and named columns agree on, or () if none has one."""
    shaped = [(each.name, each.values.shape) for each in parameters if np.ndim(each.values)]
    for name, shape in shaped:
        if shape != shaped[0][1]:
            raise SojournError(
                f"`{shaped[0][0]}` has shape {shaped[0][1]} and `{name}` has shape {shape}. "
                "Give each as (states,) or as (states, columns), or as one number for all."
            )
        if columns is not None and len(columns) != (*shape, 1)[1]:
            raise SojournError(f"`{name}` has shape {shape}, but there are {len(columns)} columns.")
    return shaped[0][1] if shaped else ()


def column_axis(parameters: Sequence[Parameter], width: int) -> tuple[int, ...]:
    """The shape of a state's values. One column has no axis unless it was given one."""
    return (width,) if width > 1 or any(np.ndim(p.values) == 2 for p in parameters) else ()


def check_implied(name: str, shape: tuple[int, ...]) -> None:
    """A few counts must not multiply into more than memory holds."""
    if prod(shape) > MOST_IMPLIED:
        raise SojournError(
            f"`{name}` would have {prod(shape):,} values, and the limit is {MOST_IMPLIED:,} unless "
            "they are written out. Give them all, or make the model smaller."
        )


def sized(parameter: Parameter, shape: tuple[int, ...]) -> Parameter:
    """Check a parameter against its model's shape. A single number stands for every state."""
    name, values, held, ties = parameter.name, parameter.values, parameter.fixed, parameter.ties
    if values is not None and values.shape != shape:
        if values.ndim:
            raise SojournError(f"`{name}` has shape {values.shape}, but the model needs {shape}.")
        check_implied(name, shape)
        values = np.broadcast_to(values, shape)
        held = None if held is None else np.broadcast_to(held, shape)
    if ties is True:
        ties = np.zeros(shape[0], np.int64)
    if ties is not None:
        if len(ties) != shape[0]:
            raise SojournError(f"`{name}` is tied by {len(ties)} labels for {shape[0]} states.")
        for array in (values, held):
            # With no stride, every state has the very same numbers.
            if array is not None and array.strides[0] and (array != array[ties]).any():
                state = int(np.argwhere(array != array[ties])[0, 0])
                raise SojournError(
                    f"`{name}` is tied between states {ties[state]} and {state}, so they must "
                    "have the same values, and the same ones fixed."
                )
    return parameter._replace(values=values, fixed=held, ties=ties)


def by_labels(name: str, given: Any, *axes: Sequence[Any] | None) -> Marked:
    """Turn dicts, or dicts of dicts, into lists in the order of `axes`. Absent entries are 0."""

    @cache
    def places(axis: int) -> dict[Any, int]:
        return {label: place for place, label in enumerate(axes[axis] or ())}

    def arranged(values: Any, axis: int, last: int, absent: Any) -> Any:
        if isinstance(values, list) and values and axis < last and isinstance(values[0], Mapping):
            rows = values
        elif not isinstance(values, Mapping) or axes[axis] is None:
            return values
        else:
            rows = [{} if axis < last else absent] * len(places(axis))
            for key, value in values.items():
                if key not in places(axis):
                    raise SojournError(
                        f"`{name}` mentions {key!r}, which is not one of "
                        f"{list(places(axis))!r:.200}."
                    )
                rows[places(axis)[key]] = value
        if axis == last:
            return rows
        check_implied(name, (len(rows), len(places(last))))
        return [arranged(row, axis + 1, last, absent) for row in rows]

    mark, last = marked(given), len(axes) - 1
    values, held = arranged(mark.values, 0, last, 0.0), mark.fixed
    nested = isinstance(held, Mapping) and any(isinstance(v, Mapping) for v in held.values())
    return replace(mark, values=values, fixed=arranged(held, 0, last if nested else 0, False))


def keys_of(given: Any) -> list[Any] | None:
    """The labels of a parameter's first axis, if it was given as a dict."""
    values = marked(given).values
    return list(values) if isinstance(values, Mapping) else None


def in_order_of(parameter: Parameter, keys: list[Any] | None, labels: Sequence[Any]) -> Parameter:
    """A parameter whose rows were given under `keys`, in the order of the states' `labels`."""
    if keys is None:
        return parameter
    if set(keys) != set(labels):
        raise SojournError(
            f"`{parameter.name}` has entries for {listed(keys)}, "
            f"but the states are {listed(labels)}."
        )
    places = {key: place for place, key in enumerate(keys)}
    return parameter.reordered(np.array([places[label] for label in labels]))


def under_keys(values: Any, keys: list[Any] | None) -> Any:
    """Rows as a dict again, if that is how they were given and no states have ordered them yet."""
    return values if keys is None else dict(zip(keys, values, strict=True))


def as_marked(parameter: Parameter) -> Marked:
    """The inverse of `parse`, with no more marks than it needs."""
    domain, values, held = parameter.domain, parameter.values, parameter.fixed
    where: Any = False
    if held is not None and (parameter.learnt or (held != domain.at_edge(values)).any()):
        where = True if held.all() else held
    return Marked(values, where, parameter.ties, parameter.learnt and bool(domain.edges))
