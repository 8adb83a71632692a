"""A model's values as small tables, with a row for each state."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice, product, repeat
from typing import Any, NamedTuple

import numpy as np
import scipy

from sojourn.emissions import Categorical, Gaussian, Mixture
from sojourn.parameters import Parameter
from sojourn.transitions import ContinuousTime

MOST_STATES, MOST_COLUMNS = 20, 12

Column = tuple[str, Any]


class Table(NamedTuple):
    """Plain text. The first of `rows` holds the headings, and the first cell of each its name."""

    title: str
    rows: list[list[str]]


def label(name: Any, longest: int = 40) -> str:
    """A user's name on one short line, with any control characters spelled out."""
    text = str(name)
    text = text if text.isprintable() else repr(text)[1:-1]
    return text if len(text) <= longest else f"{text[: longest // 2]}…{text[1 - longest // 2 :]}"


def number(value: float, figures: int = 4) -> str:
    """With more figures where they are whole, or show that a probability is not quite 1."""
    if 10**figures <= abs(value) < 1e12:
        return f"{value:.0f}"
    if 0.9 < value < 1 - 1e-8:
        figures = max(figures, int(np.ceil(-np.log10(1 - value))) + 1)
    return f"{value + 0.0:.{figures}g}"


def by_state(
    title: str, states: Sequence[Any], columns: Iterable[Column], of: str = "state"
) -> Table:
    """With "…" for the states and columns that do not fit."""
    shown = list(islice(columns, MOST_COLUMNS + 1))
    more = ["…"] * len(shown[MOST_COLUMNS:])
    del shown[MOST_COLUMNS:]
    rows = [[of, *(heading for heading, _ in shown), *more]]
    for k, state in enumerate(states[:MOST_STATES]):
        rows.append([label(state), *(number(values[k]) for _, values in shown), *more])
    if len(states) > MOST_STATES:
        rows.append([f"{len(states) - MOST_STATES:,} more", *["…"] * (len(rows[0]) - 1)])
    return Table(title, rows)


def tables(model: Any) -> Iterator[Table]:
    """Those of a model that has all its values."""
    if hasattr(model, "emissions"):
        yield from _emissions(model.emissions, model.states)
    yield from _chain(model)


def _emissions(family: Any, states: Sequence[Any], columns: Any = None) -> Iterator[Table]:
    if isinstance(family, Mapping):
        for key, part in family.items():
            yield from _emissions(part, states, _group(key))
        return
    columns = columns or family.columns
    of = f" of {label(', '.join(map(str, columns)), 60)}" if columns else ""
    yield by_state(f"Emissions{of}: {_kind(family)}", states, _family(family, states, columns))


def _group(key: Any) -> tuple[Any, ...]:
    return key if isinstance(key, tuple) else (key,)


def _kind(family: Any) -> str:
    return type(family).__name__ + (f" {_kind(family.parts[0])}" if family.parts else "")


def _family(family: Any, states: Sequence[Any], columns: Any) -> Iterator[Column]:
    if isinstance(family, Categorical):
        yield from _likeliest_symbols(family)
    elif isinstance(family, Gaussian):
        yield from _gaussian(family, len(states), columns)
    else:
        guess = () if isinstance(family, Mixture) else getattr(family, "names", columns)
        for parameter in family.own:
            yield from _parameter(parameter, states, guess)
    parts = family.parts
    groups = map(_group, family) if isinstance(family, Mapping) else repeat(columns)
    for index, (part, group) in enumerate(zip(parts, groups, strict=False)):
        prefix = f"{index}: " * (len(parts) > 1)
        yield from ((prefix + name, values) for name, values in _family(part, states, group))


def _likeliest_symbols(family: Any) -> Iterator[Column]:
    ranked = np.argsort(-family.probabilities.max(axis=0), kind="stable")
    for index in (*np.sort(ranked[:MOST_COLUMNS]), *ranked[MOST_COLUMNS:]):
        yield f"P({label(family.symbols[index])})", family.probabilities[:, index]


def _gaussian(family: Any, count: int, columns: Any) -> Iterator[Column]:
    mean = family.mean.reshape(count, -1)
    sd, width = family.sd.reshape(count, -1), mean.shape[1]
    names = [label(name) for name in columns or range(width)]
    for name, means, sds in zip(names, mean.T, sd.T, strict=True):
        of = f"[{name}]" * (width > 1)
        yield from ((f"mean{of}", means), (f"sd{of}", sds))
    if family.own[1].values.ndim < 3:
        return
    for i, j in zip(*np.triu_indices(width, 1), strict=True):
        if (covariances := family.cov[:, i, j]).any():
            yield f"correlation[{names[i]}, {names[j]}]", covariances / sd[:, i] / sd[:, j]


def _parameter(parameter: Parameter, states: Sequence[Any], guess: Any = ()) -> Iterator[Column]:
    """`guess` labels any axis of its length that has no labels of its own."""
    values, name = parameter.values, parameter.name
    if name.startswith("initial"):
        values = values[0]
    values = np.broadcast_to(values, (len(states), *values.shape[1:]))
    sizes = values.shape[1:]
    given = parameter.axes[-len(sizes) :] if parameter.axes else [guess] * len(sizes)
    named = (states if isinstance(axis, str) else axis or guess or () for axis in given)
    axes = [axis if len(axis) == n else range(n) for axis, n in zip(named, sizes, strict=False)]
    for place, column in zip(product(*axes), values.reshape(len(states), -1).T, strict=True):
        yield f"{name}[{', '.join(map(label, place))}]" if place else name, column


def _chain(model: Any) -> Iterator[Table]:
    states, moves, dynamics = model.states, model.transitions, model.parts[1]
    kind = dynamics.transitions
    columns: list[Column] = []
    if isinstance(model.initial, np.ndarray):
        columns.append(("initial", model.initial))
    for parameter in dynamics.parameters:
        if parameter.name.startswith("initial") and parameter.values.ndim > 2:
            columns += _parameter(parameter._replace(name="initial"), states)
    if getattr(model, "end", None) is not None:
        columns.append(("end", model.end))

    title, by_move = "Transitions", [p for p in kind.own if p.values.ndim == 3]
    if isinstance(moves, ContinuousTime):
        title, columns = "Transitions: rates", columns + _destinations(moves.rates, states)
    elif kind.varies and not kind.own:
        title = "Transitions: a matrix for each row"
    elif isinstance(moves, np.ndarray) or scipy.sparse.issparse(moves):
        columns += _destinations(moves, states)
    else:
        title = f"Transitions: {type(kind).__name__}"
        columns += [each for p in kind.own if p.values.ndim < 3 for each in _parameter(p, states)]
    if columns:
        yield by_state(title, states, columns)
    possible = moves.rates > 0 if isinstance(moves, ContinuousTime) else True
    yield from (_by_move(parameter, states, possible) for parameter in by_move)


def _by_move(parameter: Any, states: Sequence[Any], possible: Any) -> Table:
    """Coefficients, with a row for each move that has any."""
    moves = np.argwhere(parameter.values.any(axis=2) & possible)
    names = [f"{label(states[i], 18)} to {label(states[j], 18)}" for i, j in moves]
    terms = parameter.axes[-1] or [f"term {j}" for j in range(parameter.values.shape[2])]
    columns = zip(map(label, terms), parameter.values[*moves.T].T, strict=True)
    return by_state(parameter.name.capitalize(), names, columns, of="move")


def _destinations(matrix: Any, states: Sequence[Any]) -> list[Column]:
    corner = matrix[:MOST_STATES, : MOST_COLUMNS + 1]
    corner = corner.toarray() if scipy.sparse.issparse(corner) else corner
    return [(f"to {label(state)}", each) for state, each in zip(states, corner.T, strict=False)]
