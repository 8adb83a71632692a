"""What a hidden Markov model and a plain Markov chain have in common."""

import os
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from sojourn import display, engine
from sojourn.arrays import Floats
from sojourn.data import Expected, arrange, is_lazy
from sojourn.emissions import Emissions
from sojourn.errors import SojournError, whole_number
from sojourn.labels import named
from sojourn.memory import require_room
from sojourn.model import evidence, file, large, lifting
from sojourn.model.belief import Belief
from sojourn.model.circumstances import circumstances
from sojourn.model.evidence import Evidence
from sojourn.model.results import Sample
from sojourn.model.sampling import sample_states
from sojourn.parameters import Parameter
from sojourn.randomness import generator
from sojourn.transitions import STEADY, ContinuousTime, Dynamics
from sojourn.transitions.parsing import without_states
from sojourn.values import Value

MOST_SAMPLED_ROWS = 10_000_000_000


class Model(Value):
    """Immutable. Until its states are known, it holds only the arguments that it was given."""

    __slots__ = (
        "_by_runs",
        "_dynamics",
        "_emissions",
        "_lacking",
        "_states",
        "_waiting",
        "expected",
        "is_simple",
        "parts",
    )
    _states: Any
    _dynamics: Dynamics
    _emissions: Emissions
    _by_runs: Any
    _waiting: dict[str, Any]
    parts: tuple[Emissions, Dynamics]
    expected: Expected
    #: Whether a row can be taken with nothing but the belief before it.
    is_simple: bool

    def __init_subclass__(cls, saved: bool = True) -> None:
        if saved:
            file.MODELS.setdefault(cls.__name__, cls)

    @classmethod
    def assembled(cls, states: Sequence[Any], dynamics: Dynamics, emissions: Emissions) -> Self:
        """From parts that have been checked."""
        model = object.__new__(cls)
        model._assemble(states, dynamics, emissions)
        return model

    def _assemble(self, states: Sequence[Any], dynamics: Dynamics, emissions: Emissions) -> None:
        self._states, self._dynamics, self._emissions = tuple(states), dynamics, emissions
        self.parts, self.expected, self._by_runs = (emissions, dynamics), emissions.expected, None
        self.is_simple = dynamics.steady and not emissions.memory
        unknown = [p.name for p in emissions.parameters if p.values is None]
        self._lacking = [*dynamics.lacking, *dict.fromkeys(unknown)]
        for parameter in self.parameters:
            if parameter.values is not None:
                parameter.values.flags.writeable = False

    def _wait(self, **arguments: Any) -> None:
        self._states, self._lacking, self.expected = None, ["states"], self._emissions.expected
        self._waiting = {
            name: given if name == "emissions" else without_states(name, given)
            for name, given in arguments.items()
        }

    def with_states(self, states: Any) -> Self:
        """A model that was made without states, or whose values suit any, with these."""
        return type(self)(**self.arguments() | {"states": states})

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        return (*self._dynamics.parameters, *self._emissions.parameters)

    @property
    def first_order(self) -> Self:
        """Itself or, if rows depend on earlier states, the same model on runs of states."""
        if self._by_runs is None:
            if not self._emissions.earlier_states:
                return self
            self._by_runs = self.assembled(*lifting.by_runs(self._states, *self.parts))
        return self._by_runs

    @property
    def lacking(self) -> list[str]:
        """The names of what has no values yet."""
        return self._lacking

    @property
    def states(self) -> Any:
        """The states' labels, as a tuple."""
        return self._states

    @property
    def initial(self) -> Any:
        """(states,): the distribution at a sequence's first row, before that row is observed."""
        if self._states is None:
            return self._waiting["initial"]
        if self._dynamics.start.varies or (
            not self._dynamics.start.own and self._dynamics.initial is None
        ):
            return self._dynamics.start.argument()
        if self._dynamics.initial is None:
            return None
        return self._dynamics.initial[0]

    @property
    def transitions(self) -> Any:
        """(states, states): `transitions[i][j]` is P(next state j | state i). Or another kind."""
        if self._states is None:
            return self._waiting["transitions"]
        return self._dynamics.transitions.given()

    @property
    def covariates(self) -> tuple[Any, ...]:
        """The names of the columns that it reads but does not emit."""
        chain = (self.initial, self.transitions) if self._states is None else (self._dynamics,)
        names = (getattr(part, "covariates", ()) for part in (*chain, self._emissions))
        return tuple(dict.fromkeys(name for each in names for name in each))

    def _require(self, *needed: str) -> None:
        """Refuse a model that lacks any of the values that are needed: by default, all."""
        if lacking := [
            name for name in self._lacking if name in (needed or [name]) or name == "states"
        ]:
            raise SojournError(
                f"The model has no values yet for {', '.join(lacking)}. "
                "Give them, or learn them: model = sj.fit(model, data).model"
            )

    def _read(self, data: Any) -> Evidence:
        if self._lacking:
            self._require()
        arranged = arrange(data, self.expected)
        return evidence.read(arranged, self._emissions, self._states, self._dynamics)

    def log_likelihood(self, data: Any, per: str | None = None, *, out: Any = None) -> Any:
        """log P(data), by the forward algorithm. Impossible data scores −∞.

        Parameters
        ----------
        data : array, list, string, frame or Sequences
            With labels, the result is the probability of the data and those states together.
        per : {"sequence", "step"}, optional
            For an array: of each sequence's log-likelihood, or of each row's given those before
            it. Weights apply to the total only.
        out : path ending in .npy or .parquet, optional
            A file for that array. The result is then the file's content, which is left on disk.

        Examples
        --------
        >>> import numpy as np, sojourn as sj
        >>> chain = sj.MarkovChain(["a", "b"], [1, 0], [[0.9, 0.1], [0.5, 0.5]])
        >>> np.exp(chain.log_likelihood("aab", per="step"))
        array([1. , 0.9, 0.1])
        """
        if per not in (None, "sequence", "step"):
            raise SojournError(f'`per` must be None, "sequence" or "step", not {per!r:.40}.')
        if out is not None or is_lazy(data):
            return large.answer(self, per, data, out)
        given = self._read(data)
        scores: Any
        if per is None:
            total = scores = given.ask(engine.score, self._emissions, self._dynamics, given.weights)
        else:
            require_room(len(given.x), "log_likelihood")
            steps: Any = given.ask(engine.row_scores, *self.parts)
            sequences = per == "sequence"
            scores = (
                np.add.reduceat(steps, given.offsets[:-1])
                if sequences
                else given.layout.scores(steps)
            )
            total = scores.min()
        if not total > -np.inf:
            given.check(self._emissions)
        return scores

    def _drivers(self, covariates: Any, rows: int | None = None) -> tuple[Any, bool]:
        """Those of the transitions, and whether there is just the one set of them."""
        transitions = self._dynamics.transitions
        arranged, single = circumstances(covariates, transitions.covariates, rows)
        return transitions.drivers(arranged), single

    def state_distribution(self, t: Any, covariates: Any = None) -> Floats:
        """P(state at row t) with nothing observed: πAᵗ. The first row is t = 0.

        In a model with `end`, it is given that the sequence lasts that long. In continuous time,
        t is the time since the first row. Any `covariates`, a dict of values, hold throughout.

        Examples
        --------
        >>> import sojourn as sj
        >>> sj.MarkovChain(2, [0.8, 0.2], [[0.6, 0.4], [0.1, 0.9]]).state_distribution(1)
        array([0.5, 0.5])
        """
        self._require("initial", "transitions", "end")
        belief = Belief.first(self, covariates)
        t = t if self._dynamics.transitions.timed else whole_number("t", t)
        if t or self._dynamics.start.varies:
            return belief.elapse(t, covariates).probabilities
        return self.initial.copy()

    def transition_matrix(self, covariates: Any = None, time: Any = 1.0) -> Any:
        """P(next state j | state i): a matrix, or one for each row of a frame of `covariates`.

        In continuous time, it is for a gap of `time`.
        """
        self._require("transitions")
        (drivers, single), transitions = self._drivers(covariates), self._dynamics.transitions
        if isinstance(transitions, ContinuousTime):
            drivers = transitions.lasting(drivers, transitions.span(time))
        return _one_if(single, transitions.matrices(drivers), drivers)

    def stationary(self, covariates: Any = None) -> Floats:
        """The long-run share of time in each state. It is an error if that depends on the start.

        Any `covariates` hold throughout: a dict of values, or a frame for a result in each row.

        Examples
        --------
        >>> import sojourn as sj
        >>> sj.MarkovChain(transitions=[[0.6, 0.4], [0.1, 0.9]]).stationary()
        array([0.2, 0.8])
        """
        self._require("transitions")
        drivers, single = self._drivers(covariates)
        return _one_if(single, self._dynamics.transitions.long_run(drivers, self._states), drivers)

    def mean_stays(self, covariates: Any = None) -> Floats:
        """The mean length of a stay in each state, in rows or in continuous time's unit.

        Examples
        --------
        >>> import sojourn as sj
        >>> sj.MarkovChain(transitions=[[0.6, 0.4], [0.1, 0.9]]).mean_stays()
        array([ 2.5, 10. ])
        """
        self._require("transitions", "end")
        drivers, single = self._drivers(covariates)
        return _one_if(single, self._dynamics.transitions.mean_stays(drivers), drivers)

    def sample(
        self, n: int, seed: Any = None, *, covariates: Any = None, times: Any = None
    ) -> Sample:
        """Simulate a sequence of `n` rows, or of fewer if the model has `end` and it ends sooner.

        Parameters
        ----------
        n : int
        seed : int or numpy.random.Generator, optional
            The same seed gives the same sample. By default each call differs.
        covariates : frame with n rows, or dict, optional
        times : (n,) array_like, optional
            In continuous time, when the rows are seen. By default 0, 1, 2, ...

        Examples
        --------
        >>> import sojourn as sj
        >>> sj.MarkovChain(["a", "b"], [1, 0], [[0, 1], [1, 0]]).sample(3, seed=0).states.tolist()
        ['a', 'b', 'a']
        """
        self._require()
        (emissions, dynamics), rng = self.parts, generator(seed)
        n, drivers = whole_number("n", n, 1, MOST_SAMPLED_ROWS), STEADY
        if not dynamics.ends:
            require_room(n * (1 + (emissions.width or 1)), "sample", "Ask for fewer rows.")
        if self.covariates or not dynamics.steady:
            times = np.arange(n) if times is None else times
            arranged = circumstances(covariates, self.covariates, n, times)[0]
            drivers = dynamics.drivers(arranged._replace(continued=False))
        path = sample_states(dynamics, drivers, n, rng)
        if emissions.covariates:
            rows = emissions.sample_given(path, rng, arranged.table.take(np.arange(len(path))))
        else:
            rows = emissions.sample(path, rng)
        return Sample(named(path, self._states), rows)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as JSON, which `sj.load` reads back exactly."""
        file.save(self, path)

    def __str__(self) -> str:
        return display.model_text(self)

    def _repr_html_(self) -> str:
        return display.model_html(self)


def _one_if(single: bool, results: Any, drivers: Any) -> Any:
    return results[0] if single and drivers is not None else results
