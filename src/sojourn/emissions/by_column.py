"""A family for each column: what a dict of emissions becomes."""

from collections.abc import Iterator, Mapping
from itertools import accumulate, pairwise, starmap
from typing import Any, Self

import numpy as np

from sojourn import engine
from sojourn.arrays import Bundle, Flags, Floats, Ints
from sojourn.data import Expected, Table
from sojourn.emissions.base import Emissions, Past, as_family
from sojourn.emissions.composite import Abreast, Composite
from sojourn.emissions.groups import Groups
from sojourn.errors import SojournError
from sojourn.labels import distinct, listed, plain


class ByColumn(Composite, Mapping):
    """Columns that are independent given the state. A key is a column, or a tuple of columns."""

    def __init__(self, families: Mapping[Any, Emissions]) -> None:
        self._keys = tuple(map(plain, families))
        self._groups = [key if isinstance(key, tuple) else (key,) for key in self._keys]
        self.columns = distinct("emissions", [*group for group in self._groups])
        parts = []
        for group, (key, family) in zip(self._groups, families.items(), strict=True):
            family = as_family(family, f"The entry for column {key!r}")
            if family.covariates:  # A formula may name its response, which must be this column.
                family.with_columns(group)
            parts.append(family)
        self.parts = tuple(parts)
        self._check_widths()

    def _check_widths(self) -> None:
        for key, group, family in zip(self._keys, self._groups, self.parts, strict=True):
            if family.width not in (None, len(group)) or not group:
                raise SojournError(
                    f"The family for {key!r} has {family.width or 'some'} columns. "
                    "Its key must be a tuple that names each."
                )

    def __getitem__(self, key: Any) -> Emissions:
        if "by key" not in self.cache:
            self.cache["by key"] = dict(zip(self._keys, self.parts, strict=True))
        return self.cache["by key"][key]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._keys)

    def __len__(self) -> int:
        return len(self._keys)

    def __repr__(self) -> str:
        return repr(dict(self))

    def arguments(self) -> dict[str, Any]:
        return {"families": dict(self)}

    @property
    def width(self) -> int:
        return sum(map(len, self._groups))

    @property
    def expected(self) -> Expected:
        return Expected(self.width + len(self.covariates))

    def select(self, table: Table) -> Table:
        """In an array, keys that are numbers count columns, and others take them in order."""
        names = (*(self.columns or ()), *self.covariates)
        if table.names is None and all(type(name) is int and name >= 0 for name in names):
            table = table.renamed(range(table.width))
        return table.matched(names, len(names)).renamed(names)

    def _tables(self, table: Table) -> Iterator[tuple[Emissions, Table]]:
        first, names = 0, list(table.names or ())
        for part, group in zip(self.parts, self._groups, strict=True):
            own = range(first, first + len(group))
            yield part, table.only([*own, *map(names.index, part.covariates)])
            first += len(group)

    def for_table(self, table: Table) -> Self:
        return self.with_parts(
            part.with_columns(group).for_table(own)
            for group, (part, own) in zip(self._groups, self._tables(table), strict=True)
        )

    def for_rows(self, x: Abreast) -> Self:
        return self.with_parts(part.for_rows(own) for part, own in self._with(x))

    def _with(self, x: Abreast) -> Iterator[tuple[Emissions, Any]]:
        return zip(self.parts, x.parts, strict=True)

    def read(self, table: Table) -> Abreast:
        return Abreast(part.read(own) for part, own in self._tables(table))

    def in_sequences(self, x: Abreast, offsets: Ints) -> Abreast:
        return Abreast(part.in_sequences(own, offsets) for part, own in self._with(x))

    def reach(self, x: Abreast) -> int:
        return max([part.reach(own) for part, own in self._with(x)])

    def without_gaps(self, x: Abreast) -> Abreast:
        return Abreast(part.without_gaps(own) for part, own in self._with(x))

    def check(self, x: Abreast, table: Table) -> None:
        for (part, own), rows in zip(self._tables(table), x.parts, strict=True):
            part.check(rows, own)

    def observed(self, x: Abreast) -> Flags:
        return np.logical_or.reduce([part.observed(own) for part, own in self._with(x)])

    def encode(self, x: Abreast) -> Abreast:
        return Abreast(part.encode(own) for part, own in self._with(x))

    def block(self, encoded: Abreast) -> engine.Block:
        blocks = [part.block(own) for part, own in self._with(encoded)]
        return engine.together(blocks, Bundle, self.cache)

    def split(self, x: Abreast) -> Iterator[tuple[Emissions, Any, slice]]:
        bounds = pairwise(accumulate(map(len, self._groups), initial=0))
        return zip(self.parts, x.parts, starmap(slice, bounds), strict=True)

    @property
    def scales(self) -> tuple[str, ...]:
        return tuple(scale for part in self.parts for scale in part.scales)

    @property
    def has_closed_form(self) -> bool:
        """Not where one column is another's covariate."""
        needed = {name for part in self.parts for name in part.covariates}
        return super().has_closed_form and needed.isdisjoint(self.columns or ())

    def outcomes(self, x: Abreast) -> Floats:
        return np.hstack([part.outcomes(own) for part, own in self._with(x)])

    def unseen(self, covariates: Table) -> Abreast:
        return Abreast(part.unseen(covariates) for part in self.parts)

    def after(self, x: Abreast, earlier: Floats) -> Abreast:
        return Abreast(part.after(own, earlier[..., at]) for part, own, at in self.split(x))

    def at_most(self, x: Abreast, y: Floats) -> Floats:
        return np.dstack([part.at_most(own, y[:, at]) for part, own, at in self.split(x)])

    def mean_and_variance(self, x: Abreast) -> tuple[Any, Floats]:
        def joined(parts: Any) -> Any:
            return np.dstack([np.broadcast_to(each, (len(x), *each.shape[1:])) for each in parts])

        pairs = (part.mean_and_variance(own) for part, own in self._with(x))
        means, variances = zip(*pairs, strict=True)
        return joined(means), joined(variances)

    def by_runs(self, earlier: int) -> Self:
        return self.with_parts(part.by_runs(earlier) for part in self.parts)

    def sample(self, states: Ints, rng: np.random.Generator) -> Any:
        return self.sample_given(states, rng)

    def sample_given(
        self,
        states: Ints,
        rng: np.random.Generator,
        table: Table | None = None,
        past: Past | None = None,
    ) -> Any:
        """A structured array if the columns have names, and otherwise a plain one.

        If `states` is (paths, rows), the paths lie one after another, in `table` too.
        """
        known, names = self._given(table, states.size), self.columns or ()
        earlier = past and [own for _, own in self._tables(self.select(past.rows))]
        # A column that is another's covariate is drawn before it.
        waiting = dict(enumerate(self.parts))
        while waiting:
            ready = (i for i, part in waiting.items() if set(part.covariates) <= known.keys())
            if (index := next(ready, None)) is None:
                raise SojournError(
                    f"The columns {listed([self._keys[i] for i in waiting])} cannot be sampled, "
                    "since they are each other's covariates. Take one out of a formula."
                )
            given = Table(list(known.values()), states.size, list(known))
            own = past._replace(rows=earlier[index]) if past and earlier else None
            part = waiting.pop(index)
            drawn = part.sample_given(states if part.memory else states.ravel(), rng, given, own)
            known.update(zip(self._groups[index], drawn.reshape(states.size, -1).T, strict=True))
        columns = [known[name] for name in names]
        if all(isinstance(name, str) for name in names):
            rows = np.empty(
                states.size, [(n, c.dtype) for n, c in zip(names, columns, strict=True)]
            )
            for name, column in zip(names, columns, strict=True):
                rows[name] = column
            return rows
        if set(names) == set(range(len(names))):
            columns = [columns[names.index(index)] for index in range(len(names))]
        numeric = all(column.dtype.kind in "biuf" for column in columns)
        return np.array(columns, None if numeric else object).T

    def _given(self, table: Table | None, rows: int) -> dict[Any, Any]:
        """The first `rows` of each covariate."""
        if not (names := self.covariates):
            return {}
        if table is None or table.rows < rows:
            raise SojournError(f"To sample, give `covariates`: {rows} rows of {listed(names)}.")
        table = table.matched(names, len(names)).take(np.arange(rows))
        return {name: table.column(index) for index, name in enumerate(names)}

    def embed(self, x: Abreast, rng: np.random.Generator) -> Floats:
        return np.hstack([part.embed(own, rng) for part, own in self._with(x)])

    def started(self, x: Abreast, groups: Groups, rng: np.random.Generator) -> Self:
        return self.with_parts(part.started(own, groups, rng) for part, own in self._with(x))

    def _counts_for(self, part: int, counts: Any) -> Any:
        if not isinstance(counts, Mapping):
            return counts
        if strangers := [key for key in counts if key not in self._keys]:
            raise SojournError(f"The prior names {listed(strangers)}, but no column has that name.")
        return counts.get(self._keys[part], 0.0)

    def positions(self) -> Floats:
        return self.parts[0].positions()
