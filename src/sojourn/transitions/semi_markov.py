"""A chain whose stays have any distribution of lengths."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from sojourn import engine
from sojourn.arrays import Floats, Ints, log
from sojourn.data import Arranged
from sojourn.emissions import Emissions, Family, NegativeBinomial
from sojourn.emissions.groups import Groups
from sojourn.errors import SojournError, whole_number
from sojourn.parameters import DISTRIBUTION, Parameter, Slope, distributions
from sojourn.parameters.parsing import as_marked, check_implied, parse, sized
from sojourn.transitions import long_run
from sojourn.transitions.base import Graph, Transitions
from sojourn.transitions.durations import MOST_AGES, Stays, pooled, tabulated

# No start guesses at longer stays than this on average.
_LONGEST_GUESS = 100
# A stack gives every model as many ages as any has, so it pays only where they are sure to be few.
_STACKED_AGES, _STACKED_CELLS = 64, 300_000


class SemiMarkov(Transitions):
    """Stays whose lengths have a distribution of their own, and then a jump to another state.

    A stay begins at a sequence's first row, and the last one may go on past its end.

    Parameters
    ----------
    durations : (states, lengths) array_like or a family of counts, optional
        `durations[k][d - 1]` is P(a stay in k lasts d rows). A family, such as `sj.Poisson()`, is
        that of the length less 1. By default a negative binomial or, with `longest`, a table.
    jumps : (states, states) array_like, optional
        P(next state j | a stay in i has ended), with zeros on the diagonal.
    longest : int, optional
        Makes longer stays impossible, and shares out their probability among the others.

    Examples
    --------
    >>> import sojourn as sj
    >>> stays = sj.SemiMarkov(durations=[[0, 0, 1], [1, 0, 0]], jumps=[[0, 1], [1, 0]])
    >>> "".join(sj.MarkovChain(["a", "b"], [1, 0], stays).sample(9, seed=0).states)
    'aaabaaaba'
    """

    _reach: int | None = None

    def __init__(
        self, durations: Any = None, jumps: Any = None, longest: int | None = None
    ) -> None:
        self.longest = None if longest is None else whole_number("longest", longest, 1, MOST_AGES)
        self._jumps = parse("jumps", DISTRIBUTION, jumps, (2,))._replace(axes=("states",))
        self._family: Any = NegativeBinomial() if durations is None and not longest else durations
        self._table: Any = None
        if not isinstance(self._family, Emissions):
            self._family, self._table = None, parse("durations", DISTRIBUTION, durations, (2,))
            size = np.shape(self._table.values)[1:] or (longest,)
            if size != (longest or size[0],) or not size[0] or size[0] > MOST_AGES:
                raise SojournError(
                    f"A table of `durations` has a column for each length up to `longest`, and "
                    f"at most {MOST_AGES:,}. Give its values or `longest`."
                )
        elif not (isinstance(self._family, Family) and self._family.support.counts):
            raise SojournError(
                f"`durations` must be a table or a family of counts, such as sj.Poisson(), "
                f"not {durations!r:.60}."
            )
        self.states = next((len(p.values) for p in self.own if np.ndim(p.values)), None)

    @property
    def own(self) -> tuple[Parameter, ...]:  # type: ignore[override]
        if self._family is None:
            return self._table, self._jumps
        return *(p._replace(name=f"duration {p.name}") for p in self._family.own), self._jumps

    def holding(self, parameters: Sequence[Parameter]) -> Self:
        *own, jumps = parameters
        if self._family is None:
            return self.but(_table=own[0], _jumps=jumps)
        named = [
            new._replace(name=old.name) for new, old in zip(own, self._family.own, strict=True)
        ]
        return self.but(_family=self._family.holding(named), _jumps=jumps)

    @property
    def durations(self) -> Any:
        return self._family or self._table.values

    @property
    def jumps(self) -> Any:
        return self._jumps.values

    def arguments(self) -> dict[str, Any]:
        jumps = self._jumps if self.jumps is not None else self._jumps._replace(fixed=None)
        durations = self._family or as_marked(self._table)
        return {"durations": durations, "jumps": as_marked(jumps), "longest": self.longest}

    def for_states(self, labels: Sequence[Any]) -> Self:
        states = self._counted(labels)
        check_implied("durations", (states, self.longest or 1))
        jumps, diagonal = sized(self._jumps, (states, states)), np.eye(states, dtype=bool)
        if (
            states < 2
            or jumps.ties is not None
            or np.any(self.jumps is not None and self.jumps[diagonal])
        ):
            raise SojournError(
                "A jump leads to another state, so `jumps` needs two states or more and zeros on "
                "its diagonal, and cannot be tied. How long a state lasts belongs in `durations`."
            )
        if states == 2 and jumps.values is None:
            jumps = jumps.holding(1.0 - diagonal)
        jumps = jumps._replace(fixed=diagonal if jumps.values is None else jumps.held | diagonal)
        if self._family is None:
            table = sized(self._table, (states, self.longest or self.durations.shape[1]))
            table = table._replace(axes=(range(1, (self.longest or table.values.shape[1]) + 1),))
            return self.but(states=states, _jumps=jumps, _table=table)
        if self._family.width not in (None, 1):
            raise SojournError("The family of `durations` must have one column.")
        family = self._family.for_states(labels)._sized(1)
        return self.but(states=states, _jumps=jumps, _family=family)

    def for_data(self, arranged: Arranged) -> Self:
        return self.within(arranged.layout.offsets)

    def within(self, offsets: Ints) -> Self:
        """A fit has no use for ages beyond its longest sequence."""
        return self.but(_reach=int(np.diff(offsets).max()))

    def for_any_data(self) -> Self:
        return self.but(_reach=None)

    def reordered(self, order: Ints) -> Self:
        own = [parameter.reordered(order) for parameter in self.own[:-1]]
        return self.holding([*own, self._jumps.reordered(order, order)])

    @property
    def structured(self) -> bool:
        return self._jumps.fixed is not None and bool(self._jumps.fixed.sum() > self.states)

    # Moves

    @property
    def _stays(self) -> Stays:
        if "stays" not in self.cache:
            if self._family is None:
                stays = Stays(log(self.durations), self.durations.shape[1], self._reach)
            else:
                stays = Stays(tabulated(self._family, self.longest or 0), self.longest, self._reach)
            self.cache["stays"] = stays
        return self.cache["stays"]

    def chain(self, initial: Floats) -> engine.Chain:
        chances = self._stays.chances.reshape(2, *initial.shape, -1)
        jumps = self.jumps.reshape(*initial.shape, -1)
        return engine.AgedChain(initial, np.moveaxis(chances, 0, -3), jumps)

    def graph(self, drivers: Any = None) -> Graph:
        if "graph" not in self.cache:
            (staying, leaving), states = self._stays.chances, self.states
            ages = staying.shape[1]
            cells = np.arange(staying.size).reshape(states, ages, 1)
            older = cells + (np.arange(ages) < ages - 1)[:, None]
            into = np.dstack([older, np.broadcast_to(cells[:, 0, 0], (states, ages, states))])
            weights = np.dstack([staying, leaving[..., None] * self.jumps[:, None]])
            used = weights > 0
            edges = engine.Edges(np.broadcast_to(cells, used.shape)[used], into[used])
            self.cache["graph"] = Graph(edges, weights[used][None], None, ages)
        return self.cache["graph"]

    def matrices(self, drivers: Any) -> Floats:
        self.refuse("a transition matrix", "See their `jumps` and `durations`.")

    def long_run(self, drivers: Any, labels: Sequence[Any]) -> Floats:
        time = long_run.limit(self.jumps, labels) * self._stays.mean
        return time / time.sum()

    def mean_stays(self, drivers: Any) -> Floats:
        return self._stays.mean

    # Learning. The statistics are those of `engine.AgedChain`.

    def can_stack(self, rows: int, models: int) -> bool:
        longest = self.longest or (rows if self._family else self.durations.shape[1])
        ages = max(min(longest, self._reach or rows), engine.AgedChain.AGES)
        return ages <= _STACKED_AGES and rows * self.states * ages < _STACKED_CELLS

    def started(self, counts: Floats) -> Self:
        """Stays begin as those of a plain chain with these moves, as far as their family allows."""
        staying = np.tile(np.eye(self.states), (len(counts) // self.states, 1))
        jumps = counts * (1 - staying)
        odds = (counts * staying).sum(axis=1) / jumps.sum(axis=1)
        mean = np.minimum(odds, _LONGEST_GUESS)[:, None]
        return self._started(jumps, mean, mean * (1 + mean))

    @property
    def blank(self) -> bool:
        """Whether it has no values, but for the jumps that two states must make."""
        given = self.own[:-1] if self.states == 2 else self.own
        return all(parameter.values is None for parameter in given)

    def started_from(self, path: Ints, offsets: Ints) -> Self:
        """With first values from the stays of a path, and some room for others."""
        firsts = np.union1d(np.flatnonzero(np.diff(path)) + 1, offsets)
        stays, states = path[firsts[:-1]], self.states
        mean, variance = Groups(stays[None], states).moments(np.diff(firsts)[:, None] - 1.0)
        pairs = np.bincount(stays[:-1] * states + stays[1:], minlength=states**2)
        jumps: Any = (pairs.reshape(states, states) + 1) * (1 - np.eye(states))
        return self._started(jumps, mean + 0.1, variance + 2 * mean + 1)

    def _started(self, jumps: Floats, mean: Floats, variance: Floats) -> Self:
        """From each state's lengths less 1. A table has no use for their variance."""
        if self._family is None:
            lengths = np.arange(self.longest or self.durations.shape[1])
            own = [distributions.started(self._table, (mean / (1 + mean)) ** lengths + 1e-6)]
        elif any(values is None for values in self._family.values):
            own = self._family.starting_at(self._family.from_moments(mean, variance)).own
        else:
            own = [parameter.started(mean) for parameter in self._family.own]
        return self.holding([*own, distributions.started(self._jumps, jumps)])

    def _split(self, statistics: Floats) -> tuple[Floats, Floats]:
        """(2, models · states, ages) and (models · states, states)"""
        by_model = statistics.reshape(len(self.jumps) // self.states, -1)
        moves, jumps = np.split(by_model, [-(self.states**2)], axis=1)
        halves = moves.reshape(len(by_model), 2, -1).swapaxes(0, 1)
        return halves.reshape(2, len(self.jumps), -1), jumps.reshape(self.jumps.shape)

    def pair_counts(self, statistics: Floats) -> Floats:
        (moves, jumps), states = self._split(statistics), self.states
        stays = moves[0].sum(axis=1).reshape(-1, states, 1)
        return jumps.reshape(-1, states, states) + stays * np.eye(states)

    def _of_durations(self, moves: Floats) -> Floats:
        histogram = self._stays.histogram(moves)
        if self._family is None:
            return histogram
        return self._family.joined([self._family.statistics(*pooled(histogram), 0)])

    def maximised(self, statistics: Floats) -> list[Floats]:
        moves, jumps = self._split(statistics)
        own = self._of_durations(moves)
        best = (
            self._family.maximised(own)
            if self._family
            else [distributions.most_likely(self._table, own)]
        )
        return [*best, distributions.most_likely(self._jumps, jumps)]

    def slopes(self, statistics: Floats) -> list[Slope]:
        moves, jumps = self._split(statistics)
        own = self._of_durations(moves)
        slopes = (
            self._family.slopes(own) if self._family else [distributions.slope(self._table, own)]
        )
        return [*slopes, distributions.slope(self._jumps, jumps)]

    def with_counts(self, statistics: Floats, counts: Any) -> tuple[Floats, Any]:
        """They are counts of jumps."""
        states, padded = self.states, np.zeros(statistics.shape)
        added = distributions.pseudo_counts(
            "transitions", counts, (states, states), len(self.jumps)
        )
        added = added * ~self._jumps.held
        padded[..., -(states**2) :] = added.reshape(*statistics.shape[:-1], -1)
        prior = distributions.log_probability(self._jumps, added).reshape(-1, states)
        return statistics + padded, prior.sum(axis=1)
