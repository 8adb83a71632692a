"""The protocol that every kind of transition follows."""

from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple, NoReturn, Self

import numpy as np
lazy from scipy.sparse import csr_array

from sojourn import engine
from sojourn.arrays import Flags, Floats, Ints, log
from sojourn.data import Arranged
from sojourn.errors import SojournError
from sojourn.parameters import Parameter, Slope, distributions
from sojourn.transitions import long_run
from sojourn.values import Part

#: Every kind by the name under which it is saved.
KINDS: dict[str, type[Transitions]] = {}
#: For the kinds that keep tables of every move, even before they have values.
MOST_TABLED_STATES = 2000


class Graph(NamedTuple):
    """A single chain as a list of moves between cells, of which each state has `ages`.

    The move out of row t has the probabilities `weights[codes[t]]`, or `weights[0]` with no codes.
    """

    edges: engine.Edges
    weights: Floats
    codes: Ints | None = None
    ages: int = 1
    exact_logs: Floats | None = None  # if some weight is too small for a float

    @property
    def logs(self) -> Floats:
        return log(self.weights) if self.exact_logs is None else self.exact_logs

    def matrix(self, cells: int, row: int = 0) -> Any:
        """One row's moves, as a SciPy sparse matrix."""
        weights = self.weights[0 if self.codes is None else self.codes[row]]
        return csr_array((weights, tuple(self.edges)), (cells, cells))


class Transitions(Part):
    """How the state moves from one row to the next.

    As with families, a fit lays many models' parameters end to end. Where moves differ from row to
    row, `drivers` reads what decides them, and `moves` gives them for a block of rows.

    Attributes
    ----------
    states : int or None
    covariates : tuple
        The names of the columns that it reads.
    """

    own: tuple[Parameter, ...] = ()
    states: Any = None
    covariates: tuple[Any, ...] = ()
    #: Whether the chain may end, whether its moves vary by row, and whether time is continuous.
    ends = False
    varies: ClassVar[bool] = False
    timed: ClassVar[bool] = False

    def __init_subclass__(cls, saved: bool = True) -> None:
        if saved:
            KINDS.setdefault(cls.__name__, cls)

    def refuse(self, what: str, remedy: str) -> NoReturn:
        raise SojournError(f"{type(self).__name__} transitions do not work with {what}. {remedy}")

    # Parameters

    def holding(self, parameters: Sequence[Parameter]) -> Self:
        return self.but(own=tuple(parameters))

    def for_states(self, labels: Sequence[Any]) -> Self:
        """Checked against a model's states."""
        raise NotImplementedError

    def _counted(self, labels: Sequence[Any]) -> int:
        """The number of states, for a kind that keeps tables of every move."""
        if len(labels) > MOST_TABLED_STATES:
            self.refuse(
                f"{len(labels):,} states", f"Use at most {MOST_TABLED_STATES:,}, or a plain matrix."
            )
        return len(labels)

    def for_data(self, arranged: Arranged) -> Self:
        """With what a fit takes from the data: encodings, and the scale of time."""
        return self

    def for_any_data(self) -> Self:
        """Without any short cut that `for_data` took."""
        return self

    def reordered(self, order: Ints) -> Self:
        raise NotImplementedError

    def renamed(self, labels: Sequence[Any]) -> Self:
        return self

    @property
    def lacking(self) -> list[str]:
        return ["transitions"] * any(parameter.values is None for parameter in self.own)

    @property
    def structured(self) -> bool:
        """Whether zeros make it matter which state is which."""
        return False

    def given(self) -> Any:
        """What a model's `transitions` reads back as."""
        return self

    def model_arguments(self) -> dict[str, Any]:
        return {"transitions": self, "end": None}

    # Moves

    def drivers(self, arranged: Arranged, observed: Flags | None = None) -> Any:
        """A new array of what decides the move into each row; None if moves do not vary."""
        return None

    def chain(self, initial: Floats) -> engine.Chain:
        """From (states,), or from (models, states) for a stack."""
        raise NotImplementedError

    def moves(self, drivers: Any, models: int) -> engine.Moves:
        raise NotImplementedError

    def graph(self, drivers: Any = None) -> Graph:
        weights, codes, logs = self.moves(drivers, 1).by_code()
        return Graph(self.edges, weights[0], codes, 1, None if logs is None else logs[0])

    @property
    def edges(self) -> engine.Edges:
        """The moves that are possible, if they vary."""
        raise NotImplementedError

    def square(self, by_edge: Floats) -> Floats:
        """From (..., edges) to (..., states, states)."""
        if by_edge.shape[-1] == self.states**2:
            return by_edge.reshape(*by_edge.shape[:-1], self.states, self.states)
        matrices = np.zeros((*by_edge.shape[:-1], self.states, self.states))
        matrices[..., *self.edges] = by_edge
        return matrices

    def elapsed(self, log_weights: Floats, steps: int, drivers: Any = None) -> Floats:
        """Log-weights (cells,) after some steps, each with the one row of `drivers`."""
        graph = self.graph(drivers)
        return long_run.stepped(log_weights, graph.edges, graph.logs[0], steps)

    def matrices(self, drivers: Any) -> Any:
        """(rows, states, states), or one matrix if moves do not vary."""
        graph = self.graph(drivers)
        return self.square(graph.weights)[graph.codes]

    def long_run(self, drivers: Any, labels: Sequence[Any]) -> Floats:
        """The stationary distribution, for each row of any `drivers`."""
        return long_run.limit(self.matrices(drivers), labels)

    def mean_stays(self, drivers: Any) -> Floats:
        """For each state, and for each row of any `drivers`."""
        matrices = self.matrices(drivers)
        return long_run.reciprocal((matrices * (1 - np.eye(self.states))).sum(axis=-1))

    # Learning. `counts` are (models · states, states); `statistics` are what an E-step gives.

    def can_stack(self, rows: int, models: int) -> bool:
        """Whether that many models can take an E-step side by side."""
        return True

    def started(self, counts: Floats) -> Self:
        """With first values where it has none, from counts of moves that are all positive."""
        raise NotImplementedError

    def resembling(self, counts: Floats) -> Self:
        """A stack like this one model, but with moves in the proportions of `counts`."""
        blank = [parameter._replace(values=None) for parameter in self.own]
        guesses = zip(self.own, self.holding(blank).started(counts).own, strict=True)
        return self.holding([distributions.moved_to(old, new.values) for old, new in guesses])

    def pair_counts(self, statistics: Any) -> Floats:
        """The expected moves from each state to each: (models, states, states)."""
        raise NotImplementedError

    def counts_matrix(self, statistics: Any) -> Any:
        """Those of one model, for its user."""
        return self.pair_counts(statistics)[0]

    def arrivals(self, statistics: Any) -> Floats:
        """The expected moves into each state: (models, states)."""
        return self.pair_counts(statistics).sum(axis=1)

    def maximised(self, statistics: Any) -> list[Floats]:
        return []

    def slopes(self, statistics: Any) -> list[Slope]:
        return []

    def with_counts(self, statistics: Any, counts: Any) -> tuple[Any, Any]:
        """Add pseudo-counts. Also gives each model's log-prior."""
        if np.any(counts) and self.own:
            self.refuse("pseudo-counts", "Give the prior as sj.Prior(initial=..., emissions=...).")
        return statistics, 0.0
