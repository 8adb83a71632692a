"""A fit, for a person to read."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from rich import box
from rich.console import Console
from rich.table import Table

from sojourn.arrays import Floats
from sojourn.cli.destination import opened
from sojourn.cli.models import column_names
from sojourn.cli.terminal import printable
from sojourn.emissions import ByColumn, Categorical, Gaussian
from sojourn.fitting import Fit

Row = tuple[str, Iterable[str]]

_MOST_SYMBOLS = 20
# Rich cuts numbers short to fit the console. A line that wraps is the lesser evil.
_WIDTH = 100_000


def print_summary(fit: Fit) -> None:
    model, emissions = fit.model, fit.model.emissions
    states = [f"state {state}" for state in model.states]
    parts = emissions.parts if isinstance(emissions, ByColumn) else [emissions]
    moves = zip(states, map(_probabilities, model.transitions), strict=True)
    chain = [("initial", _probabilities(model.initial)), *((f"from {s}", p) for s, p in moves)]

    console = Console(markup=False, emoji=False, highlight=False, width=_WIDTH)
    with console.capture() as captured:
        console.print("\n".join(map(printable, repr(fit).splitlines())))
        for part in parts:
            title = f"{type(part).__name__}: {', '.join(column_names(part))}"
            console.print("", _table(title, states, _parameters(part)))
        console.print("", _table("Transitions", [f"to {state}" for state in states], chain))
    with opened(None) as stream:
        stream.write(captured.get().encode(sys.stdout.encoding, "backslashreplace"))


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
    columns, gaussian = family.columns, isinstance(family, Gaussian)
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


def _amounts(values: Floats) -> list[str]:
    return [f"{value:.6g}" for value in values]
