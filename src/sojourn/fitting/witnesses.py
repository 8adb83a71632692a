"""The few rows that show what a sample may miss: every symbol, every level and every extreme."""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from sojourn.arrays import Ints
from sojourn.covariates import Design
from sojourn.covariates.expressions import Category, Column, Learning, walk
from sojourn.covariates.factors import columns_of, missing
from sojourn.data import Arranged, Coded, Table
from sojourn.data.lazy import Window, Windows, excerpts
from sojourn.data.table import coded
from sojourn.emissions import ByColumn, Categorical, Emissions
from sojourn.errors import SojournError
from sojourn.model.base import Model


class Wanted(NamedTuple):
    """The columns whose `every` value must be seen, and those whose `extremes` must be.

    With `designs`, a value must also be seen in a complete row, since formulas skip the others.
    """

    every: list[int]
    extremes: list[int]
    designs: bool


def wanted(model: Model, sample: Arranged) -> Wanted | None:
    """None if the sample shows all that matters."""
    table, columns = sample.table, columns_of(sample.table)
    designs = [design for design in _designs(model) if design.encoding is None]
    names = [*_levelled(designs)]
    names += [name for design in designs for name in design.variables if _is_text(table, name)]
    every = _symbolic(model._emissions, table, model.covariates)
    every += range(table.width) if names and table.names is None else _places(table, names)
    extremes = [
        index
        for index, column in enumerate(columns)
        if model.covariates or isinstance(column, Coded) or not _varies(column)
    ]
    if not (every or extremes or sample.labels):
        return None
    return Wanted(sorted(set(every)), extremes, bool(model.covariates))


def _varies(column: Any) -> bool:
    return bool(np.fmin.reduce(column) < np.fmax.reduce(column))


def _is_text(table: Table, name: Any) -> bool:
    """Or missing throughout the sample, so that it may yet prove to be."""
    found = [columns_of(table.only([index]))[0] for index in _places(table, [name])]
    return any(isinstance(column, Coded) or missing(column).all() for column in found)


def _places(table: Table, names: Any) -> list[int]:
    return [index for index, name in enumerate(table.names or ()) if name in names]


def _families(emissions: Emissions) -> Iterator[Emissions]:
    yield emissions
    for part in emissions.parts:
        yield from _families(part)


def _symbolic(emissions: Emissions, table: Table, covariates: Any) -> list[int]:
    """The columns from which an alphabet is to be learnt."""

    def learns(family: Emissions) -> bool:
        return any(isinstance(f, Categorical) and f.symbols is None for f in _families(family))

    if isinstance(emissions, ByColumn):
        keys = [key for key, family in emissions.items() if learns(family)]
        names = [name for key in keys for name in (key if isinstance(key, tuple) else [key])]
        numbered = Table(
            [np.array([index]) for index in range(table.width)], 1, table.names, table.by_name
        )
        return (
            emissions.select(numbered).matched(names, None).numbers()[0].tolist() if names else []
        )
    if not learns(emissions):
        return []
    if emissions.columns and table.by_name:
        return _places(table, emissions.columns)
    return sorted(set(range(table.width)) - set(_places(table, covariates)))


def _designs(model: Model) -> list[Design]:
    owners = (*_families(model._emissions), model.initial, model.transitions)
    return [design for owner in owners if (design := getattr(owner, "design", None))]


def can_be_fitted_in_blocks(model: Model) -> bool:
    """Not if one of its formulas has yet to learn from all the rows at once."""
    factors = [f for design in _designs(model) if design.encoding is None for f in design.factors]
    return not any(isinstance(inner, Learning) for factor in factors for inner in walk(factor))


def _levelled(designs: list[Design]) -> Iterator[str]:
    """The columns within any C()."""
    for design in designs:
        for expression in (inner for factor in design.factors for inner in walk(factor)):
            if isinstance(expression, Learning):
                raise SojournError(
                    f"{expression.text} in the formula learns from all the rows at once, so it "
                    "cannot be fitted to data that is read in blocks. Make it a column of the "
                    "data, or fit to some rows in memory and go on from that model."
                )
            if isinstance(expression, Category) and isinstance(expression.operand, Column):
                yield expression.operand.text


def witnesses(windows: Windows, chosen: Wanted) -> Arranged:
    """Two rows for each value that occurs twice, which is all that a vocabulary asks."""
    found = windows.workers.map(partial(_in_window, chosen), [(each,) for each in windows.handles])
    kept = next(found)
    for more in found:
        kept = excerpts.joined([kept, more])
        kept = _among(chosen, kept, slice(0, kept.table.rows))
    return kept


def labelled(shown: Arranged) -> Ints:
    """The numbers in the data of two rows in each known state."""
    if shown.labels is None:
        return np.zeros(0, np.int64)
    rows = _first_two(shown.labels.codes)
    return shown.layout.number(rows[~missing(shown.labels)[rows]])


def _in_window(chosen: Wanted, window: Window) -> Arranged:
    return _among(chosen, window.arranged, slice(window.start, window.stop))


def _among(chosen: Wanted, arranged: Arranged, own: slice) -> Arranged:
    table, rows = arranged.table, [np.zeros(1, np.int64)]
    looked_at = range(table.width) if chosen.designs else {*chosen.every, *chosen.extremes}
    columns = {index: columns_of(table.only([index]))[0] for index in looked_at}
    lacking: Any = 0
    if chosen.designs:
        lacking = np.logical_or.reduce([missing(column)[own] for column in columns.values()])
        rows.append(_first_two(lacking.astype(np.int64)))
    for column in (*(columns[index] for index in chosen.every), *filter(None, [arranged.labels])):
        codes = coded(column).codes[own]
        rows.append(_first_two(2 * codes + lacking if chosen.designs else codes))
    for index in set(chosen.extremes) - set(chosen.every):
        rows.append(_extremes(columns[index], own))
    return excerpts.picked(arranged, own.start + np.unique(np.concatenate(rows)))


def _first_two(codes: Ints) -> Ints:
    """The first two rows of each code. Most are found early on, so the others are not sorted."""
    counts, size = np.minimum(np.bincount(codes), 2), 4096
    while (np.bincount(codes[:size], minlength=len(counts)) < counts).any():
        size *= 8
    order = np.argsort(codes[:size], kind="stable")
    ranked = codes[order]
    return np.append(order[:2], order[2:][ranked[2:] != ranked[:-2]])


def _extremes(column: Any, own: slice) -> Ints:
    """Of a column that is not numeric, the first rows that are missing and that are not."""
    if isinstance(column, Coded):
        return _first_two(missing(column)[own].astype(np.int64))
    values = column[own]
    return np.array([(values == end.reduce(values)).argmax() for end in (np.fmin, np.fmax)])
