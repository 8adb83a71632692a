"""Families of one number. Several columns are independent given the state."""

import inspect
from collections.abc import Sequence
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np

from sojourn import engine
from sojourn.arrays import Floats, Ints
from sojourn.data import Table
from sojourn.data.table import coded
from sojourn.emissions.base import Emissions, column_names
from sojourn.emissions.extremes import finite_draws
from sojourn.emissions.groups import Groups
from sojourn.emissions.resolution import Resolution, resolution, too_few
from sojourn.emissions.support import POSITIVES, REALS, Support
from sojourn.errors import SojournError
from sojourn.parameters import Domain, Slope, newton
from sojourn.parameters.distributions import NO_WEIGHT
from sojourn.parameters.parsing import column_axis, common_shape, parse, sized

# From this many counts on, it pays to work with the distinct ones.
_MANY_COUNTS = 200


class Scalar(Emissions, abstract=True):
    """Parameters are (states,) for one column, or (states, columns).

    The methods that describe a family take its parameters in the order of `domains`, as arrays
    that broadcast. Its statistics have a leading axis, on which the first is the total weight.
    """

    domains: ClassVar[dict[str, Domain]] = {}
    support: Support = REALS
    #: Whether `objective` holds everywhere, and not just near the present values.
    exact: ClassVar[bool] = True
    _states: int | None = None
    _resolution: Resolution | None = None

    def __init_subclass__(cls, abstract: bool = False) -> None:
        super().__init_subclass__(abstract)
        if taken := [name for name in cls.domains if hasattr(cls, name)]:
            raise SojournError(f"Every family has a `{taken[0]}`. Give the parameter another name.")
        if absent := {domain.unit for domain in cls.domains.values()} - {None, *cls.domains}:
            raise SojournError(f"`in_units_of` names {absent.pop()!r}, which is not in `domains`.")
        if cls.__init__ is Scalar.__init__:
            cls.__signature__ = _signature(cls.domains)  # type: ignore[attr-defined]

    def __init__(self, *values: Any, **named: Any) -> None:
        try:
            given = _signature(self.domains).bind(*values, **named).arguments
        except TypeError as error:
            takes = ", ".join(self.domains)
            raise TypeError(f"{type(self).__name__} takes {takes}: {error}") from None
        self.columns = column_names(given.get("columns"))
        self.own = tuple(
            parse(name, domain, given.get(name), (0, 1, 2)) for name, domain in self.domains.items()
        )
        common_shape(self.own, self.columns)

    # What a family supplies. Open signatures let it name its own parameters.

    def from_moments(self, mean: Floats, variance: Floats) -> tuple[Any, ...]:
        """Rough parameters for data with this mean and variance: where a fit starts."""
        raise SojournError(f"{type(self).__name__} needs starting values, or `from_moments`.")

    def centre(self, *values: Any, **named: Any) -> Floats:
        """The mean, which orders the states. By default, the first parameter."""
        return values[0]

    def spread(self, *values: Any, **named: Any) -> Any:
        """Roughly the standard deviation, if it can shrink onto a value, and otherwise None.

        By default it is the parameter that `Domain.in_units_of` names.
        """
        unit = next((domain.unit for domain in self.domains.values() if domain.unit), None)
        return None if unit is None else values[list(self.domains).index(unit)]

    def draw(self, rng: np.random.Generator, *values: Any, **named: Any) -> Any:
        """A random value for each element of the parameters."""
        raise SojournError(f"{type(self).__name__} needs a `draw` method to be sampled.")

    def cdf(self, x: Floats, *values: Any, **named: Any) -> Floats:
        """P(X ≤ x)"""
        raise SojournError(f"{type(self).__name__} has no `cdf` method.")

    def moments(self, *values: Any, **named: Any) -> tuple[Any, Floats]:
        """The mean and the variance."""
        raise SojournError(
            f"{type(self).__name__} needs a `moments` method that gives its mean and variance."
        )

    def term(self, *values: Any, **named: Any) -> engine.Term:
        """The compiled log-density of one column."""
        raise NotImplementedError

    def objective(self, statistics: Floats, *values: Any, **named: Any) -> Floats:
        """The weighted log-density of the rows behind `statistics`, up to a constant."""
        raise NotImplementedError

    def expansion(self, statistics: Floats) -> newton.Expansion:
        """That of `objective` about the present values. Unless it is `exact`, this is enough."""
        return newton.expand(partial(self.objective, statistics), self.own)

    def estimate(self, statistics: Floats) -> tuple[Floats, ...] | None:
        """The values at which `objective` is highest, if there is a closed form."""
        return None

    # The protocol

    @property
    def values(self) -> list[Floats]:
        return [parameter.values for parameter in self.own]

    @property
    def by_column(self) -> list[Floats]:
        """The values as (states, columns)."""
        return [values.reshape(len(values), -1) for values in self.values]

    @property
    def width(self) -> int | None:
        if "width" not in self.cache:
            shape, named = common_shape(self.own, self.columns), self.columns and len(self.columns)
            self.cache["width"] = (*shape, 1)[1] if shape else named or None
        return self.cache["width"]

    def for_states(self, labels: Sequence[Any]) -> Self:
        family, complete = self.but(_states=len(labels)), all(v is not None for v in self.values)
        return family._sized(self.width or 1) if complete or self.width else family

    def for_table(self, table: Table) -> Self:
        return self._named(table)._sized(table.width)

    def _sized(self, width: int) -> Self:
        shape = (self._states or 0, *column_axis(self.own, width))
        return self.but(own=tuple(sized(parameter, shape) for parameter in self.own))

    def for_rows(self, x: Any) -> Self:
        if self.support.counts:
            return self
        found = resolution(x, self.support is POSITIVES)
        return self.but(_resolution=found, notes=found.notes(self.columns))

    def check(self, x: Any, table: Table) -> None:
        self.support.check(x, table, type(self).__name__)

    def block(self, encoded: Any) -> engine.Block:
        if "term" not in self.cache:
            columns = zip(*(values.T for values in self.by_column), strict=True)
            self.cache["term"] = engine.summed([self.term(*values) for values in columns])
        return engine.Block(self.cache["term"], encoded, self._from_sums)

    def _from_sums(self, sums: Floats) -> Floats:
        return self.joined(sums.reshape(self.by_column[0].shape[1], -1, sums.shape[1]))

    def joined(self, columns: Any) -> Floats:
        """The statistics of all columns from those of each."""
        return np.asarray(columns).transpose(1, 2, 0).reshape(-1, *self.own[0].values.shape)

    @property
    def has_closed_form(self) -> bool:
        return type(self).cdf is not Scalar.cdf and type(self).moments is not Scalar.moments

    @property
    def is_continuous(self) -> bool:
        return not self.support.counts

    def at_most(self, x: Any, y: Floats) -> Floats:
        if not self.support.counts or y.shape[1] > 1 or len(y) < _MANY_COUNTS:
            return self.cdf(y[:, None], *self.by_column)
        counts, codes = coded(np.floor(y[:, 0]))
        return self.cdf(np.array(counts)[:, None, None], *self.by_column).take(codes, axis=0)

    def mean_and_variance(self, x: Any) -> tuple[Any, Floats]:
        mean, variance = self.moments(*self.by_column)
        return mean[None], variance[None]

    @finite_draws
    def sample(self, states: Ints, rng: np.random.Generator) -> Any:
        return self.draw(rng, *(values[states] for values in self.values))

    def started(self, x: Any, groups: Groups, rng: np.random.Generator) -> Self:
        if all(values is not None for values in self.values):
            unused = np.empty(groups.count)
            return self.holding(parameter.started(unused) for parameter in self.own)
        mean, variance = groups.moments(x.astype(np.float64))
        if not self.support.counts:  # With no value to go by, the mean is 0.
            mean = np.where(self.support.allows(mean), mean, 0.5)
        floor = 1e-3 if self._resolution is None else 10 * self._resolution.floor
        with np.errstate(all="ignore"):
            guesses = self.from_moments(mean, np.maximum(variance, floor**2))
        return self.starting_at([np.broadcast_to(guess, mean.shape) for guess in guesses])

    def starting_at(self, guesses: Sequence[Floats]) -> Self:
        rest = column_axis(self.own, guesses[0].shape[1])
        return self.holding(
            parameter.started(parameter.domain.inside(guess).reshape(-1, *rest))
            for parameter, guess in zip(self.own, guesses, strict=True)
        )

    def maximised(self, statistics: Floats) -> list[Floats]:
        if (closed := self._closed_form(statistics)) is not None:
            return closed
        near = None if self.exact else newton.Quadratic(self.expansion(statistics), self.own)
        objective: newton.Objective = near or partial(self.objective, statistics)
        most = np.maximum(self.narrowness(*self.values), 1.0)

        def guarded(*values: Floats) -> Floats:
            return np.where(self.narrowness(*values) > most, -np.inf, objective(*values))

        if near is None:
            return [p.values for p in newton.climb(guarded, self.own, 30)]
        return [p.values for p in newton.climb(guarded, self.own, 1, near.expanded)]

    def _closed_form(self, statistics: Floats) -> list[Floats] | None:
        if len(self.own) > 1 and any(parameter.constrained for parameter in self.own):
            return None
        if self.own[0].ties is not None:
            statistics = np.array([self.own[0].pooled(row) for row in statistics])
        with np.errstate(all="ignore"):
            if (best := self.estimate(statistics)) is None:
                return None
            values = [
                parameter.updated(np.where(statistics[0] > NO_WEIGHT, new, parameter.values))
                for parameter, new in zip(self.own, best, strict=True)
            ]
            return values if np.all(self.narrowness(*values) <= 1) else None

    def slopes(self, statistics: Floats) -> list[Slope]:
        _, gradient, hessian = self.expansion(statistics)
        return [p.slope(gradient[i], abs(hessian[i, i])) for i, p in enumerate(self.own)]

    def narrowness(self, *values: Floats) -> Any:
        """Above 1 where a state is narrower than it may become."""
        if self._resolution is None or (spread := self.spread(*values)) is None:
            return np.zeros(np.shape(values[0]))
        return self._resolution.floor / spread

    def anchored(self) -> Self:
        return self if self.exact else super().anchored()

    def admissible(self) -> Any:
        with np.errstate(all="ignore"):
            return ~_in_any_column(~(self.narrowness(*self.values) <= 1))

    def collapsed(self) -> Any:
        if self._resolution is None:
            return False
        narrow = self.narrowness(*self.values) > 0.2
        return _in_any_column(narrow & ~self._resolution.constant & self._can_narrow())

    def _can_narrow(self) -> Any:
        """Where a fit chooses the spread. A location has no part in that."""
        scales = [p for p in self.own if p.domain.stride < np.inf] or self.own
        return ~np.all([parameter.held for parameter in scales], axis=0)

    def starved(self, statistics: Floats) -> Any:
        free = sum(not parameter.constrained for parameter in self.own)
        if free < 2 or self._resolution is None or self.spread(*self.values) is None:
            return False
        return _in_any_column(too_few(statistics[0], 1))

    def positions(self) -> Floats:
        return self.centre(*self.by_column)[:, 0]


def _in_any_column(flags: Any) -> Any:
    return flags.reshape(len(flags), -1).any(axis=1)


def _signature(domains: dict[str, Domain]) -> inspect.Signature:
    argument = inspect.Parameter
    named = [argument(name, argument.POSITIONAL_OR_KEYWORD, default=None) for name in domains]
    return inspect.Signature([*named, argument("columns", argument.KEYWORD_ONLY, default=None)])
