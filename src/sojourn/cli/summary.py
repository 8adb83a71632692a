"""Models and fits, for a person or a script to read."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from rich import box
from rich.console import Console
from rich.table import Table

from sojourn.analysis.quantities import parameters_of
from sojourn.arrays import Floats
from sojourn.cli.families import Family
from sojourn.cli.models import column_names
from sojourn.cli.terminal import printable
from sojourn.emissions import ByColumn, Categorical, Gaussian
from sojourn.errors import SojournError
from sojourn.fitting import Fit
from sojourn.model import HMM

Row = tuple[str, Iterable[str]]

_MOST_SYMBOLS, _MOST_VALUES = 20, 200
_OF_A_FIT = (
    "log_likelihood aic bic n_parameters n_rows converged reason starts agreeing_starts notes"
)
# Rich cuts numbers short to fit the console. A line that wraps is the lesser evil.
_WIDTH = 100_000


def fit_document(fit: Fit) -> dict[str, Any]:
    figures = {name: np.asarray(getattr(fit, name)).tolist() for name in _OF_A_FIT.split()}
    return figures | model_document(fit.model)


def model_document(model: HMM) -> dict[str, Any]:
    emissions = model.emissions
    parts = emissions.parts if isinstance(emissions, ByColumn) else [emissions]
    document = {
        "states": model.states,
        "families": [type(part).__name__ for part in parts],
        "columns": emissions.columns,
        "covariates": model.covariates,
        "lacking": model.lacking,
    }
    if model.lacking:
        return document
    chain, emitted = _labelled(model)
    return document | {"parameters": dict(chain + emitted)} | _long_run(model)


def fit_text(fit: Fit) -> str:
    return f"{lines(repr(fit))}\n{model_text(fit.model)}"


def model_text(model: HMM) -> str:
    if model.lacking:
        return lines(f"{model!r}\nIt has no values yet for {', '.join(model.lacking)}.")
    states = [f"state {state}" for state in model.states]
    chain, emitted = _labelled(model)
    tables = [*_emissions(model.emissions, states, emitted), _chain(model, states, chain)]
    if long_run := _long_run(model):
        rows = [(name.replace("_", " "), _amounts(values)) for name, values in long_run.items()]
        tables.append(_table("In the long run", states, rows))
    console = Console(markup=False, emoji=False, highlight=False, width=_WIDTH, color_system=None)
    with console.capture() as captured:
        for number, table in enumerate(tables):
            console.print(*[""] * bool(number), table)
    return captured.get()


def lines(text: str) -> str:
    return "".join(f"{printable(line)}\n" for line in text.split("\n"))


def _labelled(model: HMM) -> tuple[list[tuple[str, float]], list[tuple[str, float]]]:
    """Every value of the chain, and every value of the emissions."""
    found = parameters_of(model)
    values = list(zip(found.labels, found.fitted.tolist(), strict=True))
    split = np.searchsorted(found.places, sum(p.values.size for p in model.parts[1].parameters))
    return values[:split], values[split:]


def _long_run(model: HMM) -> dict[str, Any]:
    """Whichever of these the model settles."""
    found = {}
    for name, method in {"share": model.stationary, "mean_stay": model.mean_stays}.items():
        with suppress(SojournError):
            found[name] = method().tolist()
    return found


def _emissions(emissions: Any, states: list[str], values: list[tuple[str, float]]) -> list[Table]:
    parts = dict(emissions) if isinstance(emissions, ByColumn) else {None: emissions}
    titles = [_title(part, column_names(part) or [key]) for key, part in parts.items()]
    if not all(type(part).__name__ in Family.__members__ for part in parts.values()):
        return [_listing("; ".join(titles), values)]
    pairs = zip(titles, parts.values(), strict=True)
    return [_table(title, states, _parameters(part)) for title, part in pairs]


def _chain(model: HMM, states: list[str], values: list[tuple[str, float]]) -> Table:
    plain = isinstance(model.transitions, np.ndarray) and isinstance(model.initial, np.ndarray)
    if not plain or model.transitions.ndim != 2 or model.end is not None:
        kind = "Transitions" if plain else type(model.parts[1].transitions).__name__
        return _listing(kind, values)
    moves = zip(states, map(_probabilities, model.transitions), strict=True)
    rows = [("initial", _probabilities(model.initial)), *((f"from {s}", p) for s, p in moves)]
    return _table("Transitions", [f"to {state}" for state in states], rows)


def _title(family: Any, columns: list[Any]) -> str:
    names = ", ".join(str(name) for name in columns if name is not None)
    return type(family).__name__ + (f": {names}" if names else "")


def _listing(title: str, values: list[tuple[str, float]]) -> Table:
    rows = [(label, _amounts([value])) for label, value in values[:_MOST_VALUES]]
    if len(values) > _MOST_VALUES:
        rows.append((f"{len(values) - _MOST_VALUES:,} more, which --json gives", []))
    return _table(title, ["value"], rows)


def _table(title: str, headings: Sequence[str], rows: Iterable[Row]) -> Table:
    table = Table(printable(title), box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for heading in headings:
        table.add_column(printable(heading), justify="right")
    for label, cells in rows:
        table.add_row(printable(label), *cells)
    return table


def _parameters(family: Any) -> Iterator[Row]:
    if isinstance(family, Categorical):
        yield from _symbols(family)
        return
    columns = family.columns or range(1, (family.width or 1) + 1)
    gaussian = isinstance(family, Gaussian)
    for name in ("mean", "sd") if gaussian else [parameter.name for parameter in family.own]:
        by_column = getattr(family, name).reshape(-1, len(columns)).T
        for column, values in zip(columns, by_column, strict=True):
            yield name if len(columns) == 1 else f"{name} of {column}", _amounts(values)
    if gaussian:
        for i, j in zip(*np.triu_indices(len(columns), 1), strict=True):
            correlations = family.cov[:, i, j] / family.sd[:, i] / family.sd[:, j]
            yield f"correlation of {columns[i]} and {columns[j]}", _probabilities(correlations)


def _symbols(family: Any) -> Iterator[Row]:
    """The likeliest, in the alphabet's order, and then the rest together."""
    shares = family.probabilities.T
    ranked = np.argsort(-shares.max(axis=1), kind="stable")
    for index in np.sort(ranked[:_MOST_SYMBOLS]):
        yield f"P({family.symbols[index]!s:.40})", _probabilities(shares[index])
    if len(others := ranked[_MOST_SYMBOLS:]):
        yield f"{len(others):,} more", _probabilities(shares[others].sum(axis=0))


def _probabilities(values: Floats) -> list[str]:
    return [f"{value:.4f}" for value in values]


def _amounts(values: Iterable[float]) -> list[str]:
    return [f"{value:.6g}" for value in values]
