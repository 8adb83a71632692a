"""The protocol that every kind of emission follows."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from sojourn import engine
from sojourn.arrays import Flags, Floats, Ints
from sojourn.data import Expected, Table
from sojourn.emissions.extremes import check_term
from sojourn.emissions.groups import Groups
from sojourn.errors import SojournError
from sojourn.labels import distinct
from sojourn.parameters import Parameter, Slope
from sojourn.parameters.parsing import as_marked
from sojourn.values import Part

#: Every family by the name under which it is saved. Loading looks here, and imports nothing.
FAMILIES: dict[str, type[Emissions]] = {}
NUMBER, ANGULAR, LABEL = "number", "angle", "label"


class Past(NamedTuple):
    """The rows that a sample continues and, for a family with `earlier_states`, their states."""

    rows: Table
    states: Ints | None = None


class Emissions(Part):
    """What each state emits. To write a family of your own, subclass `Family`.

    Data takes three steps. `read` makes a table into rows `x`, `encode` makes any of those into
    what the engine reads, whatever the parameters' values, and `block` adds the parameters.

    A fit lays the states of many models end to end, and treats them as one family's.

    Attributes
    ----------
    columns : tuple or None
        The names of the columns that it reads from a frame. A fit records them.
    """

    own: tuple[Parameter, ...] = ()
    parts: tuple[Emissions, ...] = ()
    columns: tuple[Any, ...] | None = None
    #: What a fit found in the data that its user should know.
    notes: tuple[str, ...] = ()
    #: Whether a fit is trying its values, so that a breakdown of a formula is no user's error.
    on_trial = False
    #: The arguments of the constructor that are not parameters, held as attributes.
    settings: ClassVar[tuple[str, ...]] = ()

    def __init_subclass__(cls, abstract: bool = False) -> None:
        known = FAMILIES.get(cls.__name__)
        if not abstract and (known is None or not known.__module__.startswith("sojourn.")):
            FAMILIES[cls.__name__] = cls

    def __getattr__(self, name: str) -> Any:
        for parameter in self.own:
            if parameter.name == name:
                return parameter.values
        raise AttributeError(f"{type(self).__name__} has no attribute {name!r}")

    def __setattr__(self, name: str, value: Any) -> None:
        if name in self.__dict__ or any(name == parameter.name for parameter in self.own):
            raise AttributeError(f"A family cannot be changed. Make a new one with this `{name}`.")
        super().__setattr__(name, value)

    def arguments(self) -> dict[str, Any]:
        marks = {parameter.name: as_marked(parameter) for parameter in self.own}
        return marks | {name: getattr(self, name) for name in (*self.settings, "columns")}

    # Parameters

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        """Its own, and then those of its parts."""
        return (*self.own, *[*part.parameters for part in self.parts])

    def holding(self, parameters: Iterable[Parameter], on_trial: bool = False) -> Self:
        """The same family with other `parameters`."""
        remaining: Iterator[Parameter] = iter(parameters)
        own = tuple([next(remaining) for _ in self.own])
        parts = tuple([part.holding(remaining, on_trial) for part in self.parts])
        return self.but(own=own, parts=parts, on_trial=on_trial)

    def reordered(self, order: Ints) -> Emissions:
        """With its states taken in another order."""
        own = tuple(parameter.reordered(order) for parameter in self.own)
        return self.but(own=own, parts=tuple(part.reordered(order) for part in self.parts))

    @property
    def states(self) -> int | None:
        """The number of states, if any value shows it."""
        counts = (len(p.values) for p in self.parameters if np.ndim(p.values))
        return next(counts, None)

    @property
    def state_labels(self) -> Sequence[Any] | None:
        """The names of the states, if values were given by name."""
        return None

    @property
    def width(self) -> int | None:
        """The number of columns, if it is settled."""
        raise NotImplementedError

    @property
    def expected(self) -> Expected:
        return Expected(self.width)

    @property
    def covariates(self) -> tuple[Any, ...]:
        """The names of the columns that it reads but does not emit."""
        names = (name for part in self.parts for name in part.covariates)
        return tuple(name for name in dict.fromkeys(names) if name not in (self.columns or ()))

    @property
    def memory(self) -> int:
        """How many earlier rows a row's density needs."""
        return max([part.memory for part in self.parts], default=0)

    @property
    def earlier_states(self) -> int:
        """How many earlier states a row's density needs."""
        return max([part.earlier_states for part in self.parts]) if self.parts else 0

    def for_states(self, labels: Sequence[Any]) -> Emissions:
        """Checked against a model's states."""
        raise NotImplementedError

    def for_table(self, table: Table) -> Emissions:
        """With what a fit takes from the data's form: columns, symbols. Needs `for_states`."""
        raise NotImplementedError

    def for_rows(self, x: Any) -> Self:
        """With what a fit takes from the data's values: how narrow a state may become."""
        return self

    def _named(self, table: Table) -> Self:
        """With the names of the table's columns, unless it has its own."""
        return self.with_columns(table.names) if self.columns is None else self

    def with_columns(self, names: Sequence[Any] | None) -> Self:
        return self.but(columns=None if names is None else tuple(names))

    # Data

    def select(self, table: Table) -> Table:
        """The columns that it reads."""
        return table.matched(self.columns, self.width)

    def read(self, table: Table) -> Any:
        """Rows from the selected columns, as anything that can be sliced."""
        x = table.numbers()
        # Half precision cannot hold the limits that values are compared with.
        return x.astype(np.float32) if x.dtype.char == "e" else x

    def in_sequences(self, x: Any, offsets: Ints) -> Any:
        """Rows fresh from `read`, with no `memory` of any sequence but their own.

        The first offset is negative if the sequence began before these rows.
        """
        return x

    def reach(self, x: Any) -> int:
        """How many earlier states it takes to score rows across gaps, or 0 if none are."""
        return 0

    def without_gaps(self, x: Any) -> Any:
        """The same rows with no `reach`: those that follow a gap are only conditioned on."""
        return x

    def check(self, x: Any, table: Table) -> None:
        """Raise a `BadValueError` for a value that no state could emit, whatever its parameters.

        Such a value makes `encode` raise, or scores −∞, so good data is not slowed by this.
        """
        raise NotImplementedError

    def observed(self, x: Any) -> Flags:
        """The rows that are not wholly missing."""
        if x.dtype.kind in "biu":
            return np.ones(len(x), bool)
        first = x[:, 0] == x[:, 0]
        return first if first.all() else (x == x).any(axis=1)

    def encode(self, x: Any) -> Any:
        if x.dtype in _NATIVE and (flags := x.flags).c_contiguous and flags.aligned:
            return x
        return x.astype(np.float64 if x.dtype.kind in "fu" else np.int64, order="C")

    def block(self, encoded: Any) -> engine.Block:
        raise NotImplementedError

    def block_of(self, x: Any) -> engine.Block:
        """The first one shows whether the parameters' values can be computed with."""
        if self.on_trial or "sound" in self.cache:
            return self.block(self.encode(x))
        with np.errstate(all="ignore"):
            block = self.block(self.encode(x))
        check_term(block.term)
        self.cache["sound"] = True
        return block

    def source(self, x: Any) -> engine.Source:
        return lambda rows: self.block_of(x[rows])

    def log_densities(self, x: Any) -> Floats:
        """(rows, states). A fit may take states to have lasted, where that matters."""
        if not self.on_trial:
            self.require_present_state(x)
        return engine.log_densities(self.source(x), len(x), self.states or 0)

    def require_present_state(self, x: Any) -> None:
        """Refuse to give a row's density in a state, if that is not enough to settle it."""
        if self.earlier_states:
            raise SojournError(
                "In MeanAdjustedAR a row's density depends on earlier states too, so it cannot be "
                "taken one state at a time. Use `filter` or `smooth`, or else AutoRegressive."
            )
        if self.reach(x):
            raise SojournError(
                "After a gap, an autoregression's density depends on earlier states too, so it "
                "cannot be taken one state at a time. Use `filter` or `smooth`, or start afresh "
                "after every gap with longest_gap=0."
            )

    # Prediction. Rows `x` supply any covariates and earlier rows.

    def split(self, x: Any) -> Iterator[tuple[Emissions, Any, slice]]:
        """The families that are independent given the state, each with its rows and columns."""
        yield self, x, slice(None)

    @property
    def scales(self) -> tuple[str, ...]:
        """What each column holds: a `NUMBER`, an `ANGULAR` one or a `LABEL`."""
        return (NUMBER,) * (self.width or 1)

    @property
    def has_closed_form(self) -> bool:
        """Whether `at_most` and `mean_and_variance` can be had with no value of the row itself."""
        return all(part.has_closed_form for part in self.parts)

    @property
    def is_continuous(self) -> bool:
        """Whether it is known that no single value has a probability of its own."""
        return False

    def outcomes(self, x: Any) -> Floats:
        """(rows, columns): what was emitted, as numbers."""
        return x.astype(np.float64)

    def unseen(self, covariates: Table) -> Any:
        """Rows with these covariates, and with stand-ins for their outcomes."""
        return np.zeros((covariates.rows, self.width or 1))

    def after(self, x: Any, earlier: Floats) -> Any:
        """The same rows, each after its own `earlier` outcomes: (rows or 1, memory, columns)."""
        return x

    def at_most(self, x: Any, y: Floats) -> Floats:
        """P(outcome ≤ y) in each column on its own: (rows, states, columns)."""
        raise SojournError(
            f"{type(self).__name__} has no cumulative distribution function, so it has no "
            "quantiles or residuals. Use a family that models the data itself."
        )

    def cumulative(self, x: Any) -> Floats:
        """`at_most` each row's own outcomes."""
        return self.at_most(x, self.outcomes(x))

    def mean_and_variance(self, x: Any) -> tuple[Any, Floats]:
        """Each (rows or 1, states, columns). An angle has its mean unit vector, as a complex
        number. What does not exist is NaN."""
        raise SojournError(
            f"{type(self).__name__} has no mean or variance. "
            "Use a family that models the data itself."
        )

    def by_runs(self, earlier: int) -> Emissions:
        """For a chain whose states are runs of 1 + `earlier` of its own, with the latest first."""
        states = self.states or 0
        parameters = (p._replace(fixed=None, ties=None) for p in self.parameters)
        return self.holding(p.holding(p.values.repeat(states**earlier, axis=0)) for p in parameters)

    def sample(self, states: Ints, rng: np.random.Generator) -> Any:
        """A row for each of `states`."""
        raise SojournError(
            f"{type(self).__name__} cannot be sampled. Use a family that models the data itself."
        )

    def sample_given(
        self,
        states: Ints,
        rng: np.random.Generator,
        table: Table | None = None,
        past: Past | None = None,
    ) -> Any:
        """`sample`, with the `covariates` in `table`, and after the rows of `past`."""
        return self.sample(states, rng)

    # Learning

    def embed(self, x: Any, rng: np.random.Generator) -> Floats:
        """(rows, features) in which rows of one state lie close together. NaN is missing."""
        return x.astype(np.float64)

    def started(self, x: Any, groups: Groups, rng: np.random.Generator) -> Self:
        """With first values, for the parameters that have none, that suit each group of rows."""
        raise NotImplementedError

    def maximised(self, statistics: Any) -> list[Floats]:
        """The M-step: new values for `parameters`."""
        raise NotImplementedError

    def slopes(self, statistics: Any) -> list[Slope]:
        """The log-likelihood's slope in each of `parameters`."""
        raise NotImplementedError

    def with_counts(self, statistics: Any, counts: Any, states: int) -> tuple[Any, Any]:
        """Add pseudo-counts to its probabilities' statistics. Also gives each state's log-prior."""
        if np.ndim(counts):
            raise SojournError(
                f"{type(self).__name__} has no probabilities for the prior's `emissions` to count. "
                "Give the prior imaginary `rows` instead."
            )
        return statistics, 0.0

    def recentred(self, statistics: Any) -> Self | None:
        """None, or if rounding spoilt the statistics, a copy that gathers them better."""
        return None

    def anchored(self) -> Self:
        """A copy whose statistics can still be added up when its values have changed."""
        raise SojournError(
            f"{type(self).__name__} has no statistics that can be kept as its values change, so it "
            "cannot be learnt online. Refit on recent rows with sj.fit(model, rows) instead."
        )

    def admissible(self) -> Any:
        """For each state, whether an M-step could have given its values."""
        return True

    def collapsed(self) -> Any:
        """For each state, whether it has shrunk onto tied values."""
        return False

    def starved(self, statistics: Any) -> Any:
        """For each state, whether it has so few rows that chance can make it as narrow as any."""
        return False

    def in_canonical_order(self, given: Emissions) -> Self:
        """With what lies within a state in a set order, where `given` left that open."""
        pairs = zip(self.parts, given.parts, strict=True)
        return self.but(parts=tuple(part.in_canonical_order(other) for part, other in pairs))

    @property
    def cost(self) -> float:
        """Roughly the work of a row in a state, where a Gaussian column takes 1."""
        return sum(part.cost for part in self.parts) or self.width or 1

    @property
    def hides_more(self) -> bool:
        """Whether its likelihood may have several optima even when the states are known."""
        return any(part.hides_more for part in self.parts)

    def positions(self) -> Floats:
        """What orders the states: the mean of the first column, where there is one."""
        raise NotImplementedError


_NATIVE = (np.dtype(np.float64), np.dtype(np.int64))


def column_names(given: Any) -> tuple[Any, ...] | None:
    """The checked `columns` argument."""
    if given is None:
        return None
    return distinct("columns", [given] if isinstance(given, str) else given)


def as_family(given: Any, role: str) -> Emissions:
    if isinstance(given, Emissions):
        return given
    remedy = "such as sj.Gaussian() or sj.Categorical(probabilities)"
    if isinstance(given, type) and issubclass(given, Emissions):
        remedy = f"so add parentheses: {given.__name__}()"
    raise SojournError(f"{role} must be a family, {remedy}. It is {given!r:.60}.")
