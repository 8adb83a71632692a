"""A chain that moves in continuous time, and is seen at any times."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np

from sojourn import engine
from sojourn.arrays import Bundle, Flags, Floats, Ints, least_positive
from sojourn.data import Arranged
from sojourn.engine.by_row.exponentials import Uniformised
from sojourn.engine.by_row.gaps import GapMoves
from sojourn.errors import SojournError
from sojourn.labels import distinct, listed
from sojourn.parameters import REAL, Slope
from sojourn.parameters.distributions import NO_WEIGHT
from sojourn.parameters.parsing import as_marked, check_implied, parse_factors, sized
from sojourn.transitions import effects as fx
from sojourn.transitions import intervals, long_run, units
from sojourn.transitions.intervals import GAP, ONE, SEEN, SEEN_BEFORE
from sojourn.transitions.long_gaps import may_underflow
from sojourn.transitions.rates import generators, off_diagonal
from sojourn.transitions.varying import Varying, first_rows

# The terms of a model with no covariates.
_ONE = np.ones((1, 1))


class ContinuousTime(Varying):
    """Transitions at constant rates, for rows at the times in `Sequences(time=...)`.

    Parameters
    ----------
    rates : (states, states) array_like, optional
        The generator: `rates[i][j]` is the rate of moving from i to j, and each row sums to 0. A
        diagonal of zeros is filled in. A rate of zero stays zero.
    unit : str or timedelta, optional
        What the rates are per, if times are dates: "second", "minute", "hour", "day", "week",
        "month" or "year" (of 365.25 days).
    exact : sequence, optional
        Absorbing states, such as death, whose row gives the very time at which they were entered.
    formula : str, optional
        Covariates that multiply each rate by exp(`effects[i, j]` · x) until the row that has them.
    effects : (states, states, terms) array_like, optional
        With no intercept among the terms.
    centre : (terms,) array_like, optional
        Where `rates` hold: it is subtracted from x. By default that is 0, but a fit from scratch
        takes the mean of any term whose values all lie to one side of 0, such as a year.

    Examples
    --------
    >>> import sojourn as sj
    >>> chain = sj.MarkovChain(["well", "dead"], [1, 0], sj.ContinuousTime([[-0.1, 0.1], [0, 0]]))
    >>> chain.state_distribution(6.9315).round(3)
    array([0.5, 0.5])
    """

    timed = True
    _typical_gap = 1.0
    _labels: Sequence[Any] = ()

    def __init__(
        self,
        rates: Any = None,
        unit: Any = None,
        exact: Any = None,
        formula: str | None = None,
        effects: Any = None,
        centre: Any = None,
        *,
        encoding: Any = None,
    ) -> None:
        self.unit, self.own = units.checked(unit), (off_diagonal(rates),)
        single = exact is not None and not isinstance(exact, list | tuple | np.ndarray)
        self.exact = None if exact is None else distinct("exact", [exact] if single else exact)
        self.design: Any = None if formula is None else fx.parse_design(formula, encoding)
        if formula is not None:
            self.own += (fx.parse_coefficients("effects", effects, (3,)),)
        elif effects is not None:
            raise SojournError('`effects` need a `formula`, such as "~ age".')
        self.states = next((len(p.values) for p in self.own if p.values is not None), None)
        self._exact = np.zeros(0, np.int64)
        self.centre = None if centre is None else parse_factors("centre", REAL, centre, (1,)).values

    @property
    def rates(self) -> Any:
        return None if self.own[0].values is None else generators(self.own[0].values)

    @property
    def effects(self) -> Any:
        return self.own[1].values if self.design else None

    @property
    def formula(self) -> str | None:
        return self.design.formula if self.design else None

    @property
    def terms(self) -> Any:
        """The names along the last axis of `effects`."""
        names = self.design and self.design.names
        return names and tuple(name for name in names if name != "Intercept")

    @property
    def covariates(self) -> tuple[Any, ...]:  # type: ignore[override]
        return self.design.variables if self.design else ()

    def arguments(self) -> dict[str, Any]:
        rates = self.own[0] if self.rates is not None else self.own[0]._replace(fixed=None)
        given = {"rates": replace(as_marked(rates), values=self.rates), "unit": self.unit}
        given["exact"] = self.exact
        if self.design:
            own = self.own[1] if self.effects is not None else self.own[1]._replace(fixed=None)
            given |= {"formula": self.design.formula, "effects": as_marked(own)}
            given |= {"centre": self.centre, "encoding": self.design.encoding}
        return given

    def for_states(self, labels: Sequence[Any]) -> Self:
        states = self._counted(labels)
        if strangers := [label for label in self.exact or () if label not in labels]:
            raise SojournError(f"`exact` names {listed(strangers)}, but no state has that name.")
        exact = np.array([labels.index(label) for label in self.exact or ()], np.int64)
        rates = sized(self.own[0], (states, states))._replace(axes=("states",))
        held = np.eye(states, dtype=bool)
        if rates.values is None:
            held[exact] = True
        elif rates.values[exact].any():
            raise SojournError("A state in `exact` must be absorbing. Set its rates to zero.")
        else:
            held |= rates.held
            held[exact] = True
        own = rates._replace(fixed=held), *self.own[1:]
        return self.but(states=states, own=own, _exact=exact).renamed(labels)._with_effects()

    def renamed(self, labels: Sequence[Any]) -> Self:
        exact = self.exact and tuple(labels[k] for k in self._exact.tolist())
        return self.but(exact=exact, _labels=labels)

    def _with_effects(self) -> Self:
        """A move that cannot happen has none."""
        if not self.design or (self.effects is None and self.terms is None):
            return self
        size = self.effects.shape[-1] if self.terms is None else len(self.terms)
        fx.check_width("effects", self.effects, size, self.design)
        own = sized(self.own[1], shape := (self.states, self.states, size))
        if own.values is None:
            check_implied("effects", shape)
        held = np.broadcast_to(~self.moving[..., None], shape)
        held = held if own.values is None else held | own.held
        return self.holding([self.own[0], own._replace(fixed=held, axes=("states", self.terms))])

    def for_data(self, arranged: Arranged) -> Self:
        gaps = self._gaps(arranged)
        design = self.design and arranged.layout.locating(self.design.settled, arranged.table)
        typical = float(np.median(gaps[gaps > 0])) if gaps.any() else 1.0
        settled = self.but(design=design, _typical_gap=typical)._with_effects()
        pinned = self.rates is not None and self.own[0].values[self.own[0].held].any()
        if not design or self.effects is not None or self.centre is not None or pinned:
            return settled
        x = settled.drivers(arranged)[~first_rows(arranged), ONE + 1 :]
        far = (x > 0).all(axis=0) | (x < 0).all(axis=0)
        return settled.but(centre=x.mean(axis=0) * far) if len(x) and far.any() else settled

    def reordered(self, order: Ints) -> Self:
        own = [parameter.mapped(lambda values: values[order][:, order]) for parameter in self.own]
        return self.but(own=tuple(own), _exact=order.argsort()[self._exact]).renamed(self._labels)

    @property
    def moving(self) -> Any:
        """The direct moves that are possible."""
        rates = self.own[0]
        given = False if rates.values is None else rates.values[: self.states] > 0
        return np.logical_not(rates.fixed) | given  # type: ignore[arg-type]

    @property
    def possible(self) -> Flags:
        reached = self.moving | np.eye(self.states, dtype=bool)
        for _ in range(self.states.bit_length()):
            reached = reached @ reached
        return reached

    @property
    def structured(self) -> bool:
        return bool((~self.moving).sum() > self.states)

    # Moves

    def in_units(self, spans: Any) -> Any:
        return units.in_units(spans, self.unit)

    def span(self, time: Any) -> float:
        return units.span(time, self.unit)

    def _gaps(self, arranged: Arranged) -> Floats:
        if (times := arranged.times) is None:
            raise SojournError(
                "ContinuousTime needs the time of each row: sj.Sequences(data, time=...), "
                "with no `step`."
            )
        gaps = np.empty(len(times))
        if times.dtype.kind == "f":  # Fresh memory is slow to touch.
            np.subtract(times[1:], times[:-1], out=gaps[1:])
        else:
            gaps[1:] = self.in_units(times[1:] - times[:-1])
        gaps[arranged.layout.offsets[:-1]] = 0.0
        return gaps

    def drivers(self, arranged: Arranged, observed: Flags | None = None) -> Floats:
        gaps, columns = self._gaps(arranged), []
        if not (self.design or self.exact):
            return gaps[:, None]
        if self.design:
            x = fx.design_matrix(self.design, arranged, first_rows(arranged))
            names = self.design.names or self.design.settled(arranged.table).names
            columns = [
                column for name, column in zip(names, x.T, strict=True) if name != "Intercept"
            ]
            fx.check_width("effects", self.effects, len(columns), self.design)
        drivers = np.zeros((len(gaps), ONE + 1 + len(columns)))
        drivers[:, GAP] = gaps
        for place, column in enumerate([1.0, *columns], ONE):
            drivers[:, place] = column
        if observed is not None and self.exact:
            drivers[:, SEEN], drivers[:, SEEN_BEFORE] = observed, np.append(1.0, observed[:-1])
        if self.design and self.centre is not None:
            fx.check_width("centre", self.centre, len(columns), self.design)
            drivers[:, ONE + 1 :] -= self.centre
        return drivers

    lasting = staticmethod(intervals.lasting)

    def ends_unseen(self, drivers: Floats) -> bool:
        """Whether an `exact` state may have been entered in the last row without being seen."""
        return bool(self.exact and not drivers[-1, SEEN])

    def _rates_at(self, x: Floats) -> Floats:
        """(models, rows, states, states), with zeros on the diagonal, from rows led by a 1."""
        rates = self.own[0].values.reshape(-1, 1, self.states, self.states)
        if not self.design:
            return rates.repeat(len(x), axis=1)
        logs = x[:, 1:] @ self.effects.reshape(len(rates), self.states**2, -1).mT
        return rates * np.exp(np.minimum(logs, 300)).reshape(len(rates), len(x), *rates.shape[2:])

    def moves(self, drivers: Floats, models: int) -> engine.Moves:
        if drivers.shape[1] == 1 and self.states**2 <= intervals.FEW_RATES:
            (chains, fastest, slowest, places), longest = self._uniformised(), drivers.max()
            if not may_underflow(self.states, fastest * longest, slowest, least_positive(drivers)):
                return GapMoves(drivers, longest, chains, places, self._summed_up)
        found = intervals.Intervals(drivers, self._rates_at, self._exact, self.edges)

        def statistics(counts: Floats) -> Bundle:
            return found.statistics(self.square(counts).reshape(found.matrices.shape))

        logs = None if found.logs is None else self.by_edge(found.logs)
        return engine.TabledMoves(self.by_edge(found.matrices), found.codes, statistics, logs)

    def _uniformised(self) -> tuple[Uniformised, float, float, Ints]:
        """With the fastest rate of leaving and the slowest of a move, in any model, and each edge's
        place in a matrix."""
        if "uniformised" not in self.cache:
            chains = Uniformised(generators(rates := self._rates_at(_ONE)))
            extremes = chains.rates.max(), least_positive(rates)
            self.cache["uniformised"] = chains, *extremes, np.flatnonzero(self.possible)
        return self.cache["uniformised"]

    def _summed_up(self, counts: Floats, gradient: Floats) -> Bundle:
        return intervals.summed_up(self.square(counts), self._rates_at(_ONE), gradient, _ONE)

    def elapsed(self, log_weights: Floats, steps: Any, drivers: Any = None) -> Floats:
        return super().elapsed(log_weights, 1, self.lasting(drivers, steps))

    def _by_row(self, drivers: Floats) -> Floats:
        return self._rates_at(intervals.terms(drivers))[0]

    def long_run(self, drivers: Floats, labels: Sequence[Any]) -> Floats:
        return long_run.limit(self._by_row(drivers), labels)

    def mean_stays(self, drivers: Floats) -> Floats:
        return long_run.reciprocal(self._by_row(drivers).sum(axis=-1))

    # Learning, from `Intervals.statistics`

    def can_stack(self, rows: int, models: int) -> bool:
        return super().can_stack(rows * (4 if self.design else 1), models)

    def started(self, counts: Floats) -> Self:
        rates, free = self.own[0], np.tile(~self.own[0].fixed, (len(counts) // self.states, 1))  # type: ignore[operator]
        own = [rates.started(free * counts / counts.sum(axis=1, keepdims=True) / self._typical_gap)]
        if self.design:
            own.append(self.own[1].started(np.zeros((*counts.shape, len(self.terms)))))
        return self.holding(own)

    def _by_move(self, statistics: Bundle) -> tuple[Floats, Floats]:
        size = statistics[1].shape[-1]
        jumps = statistics[1].reshape(-1, self.states, size)
        return jumps, statistics[2].reshape(*jumps.shape, size)

    def maximised(self, statistics: Bundle) -> list[Floats]:
        (jumps, information), rates = self._by_move(statistics), self.own[0]
        expected = np.maximum(information[..., :1, :1], NO_WEIGHT)
        if not self.design:
            seen, foreseen = jumps[..., 0], expected[..., 0, 0]
            ratios = np.where(np.maximum(seen, foreseen) > NO_WEIGHT, seen / foreseen, 1)
            return [rates.updated(rates.values * ratios)]
        free = ~np.concatenate([rates.held[..., None], self.own[1].held], axis=2)
        steps = fx.newton_steps(
            jumps - information[..., 0], information, information / expected, free
        )
        return [rates.values * np.exp(steps[..., 0]), self.effects + steps[..., 1:]]

    def slopes(self, statistics: Bundle) -> list[Slope]:
        jumps, information = self._by_move(statistics)
        gradient, sharpness = jumps - information[..., 0], np.einsum("...ii->...i", information)
        slopes = [self.own[0].slope(gradient[..., 0], np.maximum(sharpness, jumps)[..., 0])]
        return slopes + [own.slope(gradient[..., 1:], sharpness[..., 1:]) for own in self.own[1:]]
