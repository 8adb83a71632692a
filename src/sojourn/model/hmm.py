"""The hidden Markov model."""

import os
from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from sojourn.arrays import Floats
from sojourn.emissions import ByColumn, Categorical, Emissions
from sojourn.emissions.base import as_family
from sojourn.errors import SojournError, whole_number
from sojourn.labels import distinct, listed
from sojourn.model import alignment, belief_file
from sojourn.model.belief import Belief
from sojourn.model.fleet import Beliefs
from sojourn.model.prediction import Prediction
from sojourn.model.streams import Decoder, Smoother
from sojourn.parameters.parsing import keys_of
from sojourn.transitions.parsing import as_kind, parse_dynamics, state_labels


class HMM(Prediction):
    """A hidden Markov model. It never changes: `sj.fit` returns a new one.

    Any values that are left out are learnt by `sj.fit`. Each argument reads back as an attribute.

    Parameters
    ----------
    states : int or sequence, optional
        A count or names. Not needed where the values, or the labels in the data, imply it.
    initial : (states,) array_like, dict, "stationary" or Logit, optional
        The distribution at a sequence's first row, before that row is observed.
    transitions : (states, states) array_like or dict of dicts, optional
        `transitions[i][j]` is P(next state j | state i). Also taken: a SciPy sparse matrix, a
        matrix for each row of the data, `Logit`, `SemiMarkov` or `ContinuousTime`.
    emissions : family, or dict from column to family
    end : (states,) array_like, dict or True, optional
        P(the sequence ends | state). Each row of `transitions` then sums to 1 together with it.
        True learns it.

    Examples
    --------
    >>> import sojourn as sj
    >>> weather = sj.HMM(
    ...     states=["sun", "rain"],
    ...     initial=[0.8, 0.2],
    ...     transitions=[[0.6, 0.4], [0.1, 0.9]],
    ...     emissions=sj.Categorical([[0.8, 0.2], [0.3, 0.7]], symbols=["good", "bad"]),
    ... )
    >>> weather.viterbi(["bad", "bad", "bad"]).states.tolist()
    ['rain', 'rain', 'rain']
    >>> weather.filter(["good", "bad"]).round(3)
    array([[0.914, 0.086],
           [0.264, 0.736]])
    """

    __slots__ = ()

    def __init__(
        self,
        *,
        states: Any = None,
        initial: Any = None,
        transitions: Any = None,
        emissions: Any = None,
        end: Any = None,
    ) -> None:
        if isinstance(emissions, Mapping) and not isinstance(emissions, Emissions):
            emissions = ByColumn(emissions)
        family = as_family(emissions, "`emissions`")
        transitions = as_kind(transitions)
        if states is None and not keys_of(transitions):
            states = family.state_labels
        labels = state_labels(states, transitions, initial, end) or state_labels(family.states)
        if labels is None:
            self._emissions = family
            self._wait(initial=initial, transitions=transitions, emissions=family, end=end)
        else:
            dynamics = parse_dynamics(labels, initial, transitions, end)
            self._assemble(labels, dynamics, family.for_states(labels))

    def arguments(self) -> dict[str, Any]:
        if self._states is None:
            return self._waiting
        chain = self._dynamics.arguments()
        end = chain.pop("end")
        return {"states": self._states, **chain, "emissions": self._emissions, "end": end}

    @property
    def emissions(self) -> Any:
        """The family, or a mapping from column to family."""
        return self._emissions

    @property
    def end(self) -> Any:
        """(states,), or None for a model with no end."""
        if self._states is None:
            return self._waiting["end"]
        transitions: Any = self._dynamics.transitions
        return (
            None if not transitions.ends else True if transitions.end is None else transitions.end
        )

    def belief(self, covariates: Any = None) -> Belief:
        """The belief at the first row, before it is observed.

        If `initial` has covariates, give those of the first row as a dict.
        """
        self._require()
        return Belief.first(self, covariates)

    def load_belief(self, path: str | os.PathLike[str]) -> Belief:
        """The belief that `Belief.save` wrote. It is an error if that had another model."""
        self._require()
        return belief_file.load(Belief, self, path)

    def beliefs(self, count: int) -> Beliefs:
        """The first beliefs of many independent streams, which advance in one call."""
        self._require()
        return Beliefs.first(self, whole_number("count", count, 1, 10**9))

    def stream(self, lag: int = 0, covariates: Any = None) -> Smoother:
        """A smoother that answers for each row once `lag` more have arrived.

        Examples
        --------
        >>> import sojourn as sj
        >>> model = sj.HMM(initial=[0.5, 0.5], transitions=[[0.9, 0.1], [0.1, 0.9]],
        ...                emissions=sj.Poisson([1, 5]))
        >>> stream = model.stream(lag=1)
        >>> len(stream.update(2)), stream.update(9).round(2).tolist()
        (0, [[0.2, 0.8]])
        """
        return Smoother(self.belief(covariates), whole_number("lag", lag))

    def decoder(self, covariates: Any = None) -> Decoder:
        """Online Viterbi: it gives a row's state as soon as no later row could change it."""
        return Decoder(self.belief(covariates))

    def observation_distribution(self, t: int, at: Any = None) -> Floats:
        """The distribution of row t with nothing observed: πAᵗB.

        Parameters
        ----------
        t : int
            The first row is 0.
        at : array_like, optional
            The rows whose probability or density is wanted. For `Categorical` the default is
            every symbol; other families need it.
        """
        self._require()
        if at is None:
            if not isinstance(self._emissions, Categorical):
                raise SojournError(
                    "Only a Categorical has a list of outcomes. Say at which values the "
                    "distribution is wanted: observation_distribution(t, at=[0, 1, 2])."
                )
            return self.state_distribution(t) @ self._emissions.probabilities
        if self._emissions.memory:
            raise SojournError(
                "In an autoregression a row depends on those before it. "
                "Use model.forecast(data, steps).density(at)."
            )
        given = self._read(at)
        given.check(self._emissions)
        return np.exp(self._emissions.log_densities(given.x)) @ self.state_distribution(t)

    def rename(self, names: Any) -> Self:
        """The same model with other labels: a list of all, or a dict from old to new.

        Examples
        --------
        >>> import sojourn as sj
        >>> sj.HMM(emissions=sj.Poisson([1, 9])).rename({0: "calm"}).states
        ('calm', 1)
        """
        self._require("states")
        if isinstance(names, Mapping):
            self._numbers(names)
            names = [names.get(label, label) for label in self._states]
        labels = distinct("states", names)
        if len(labels) != len(self._states):
            raise SojournError(f"There are {len(labels)} names for {len(self._states)} states.")
        return self.assembled(
            labels, self._dynamics.renamed(labels), self._emissions.for_states(labels)
        )

    def reorder(self, order: Any) -> Self:
        """The same model with its states, given by label, in another order.

        Names move with their states. States that have only numbers are numbered afresh.

        Examples
        --------
        >>> import sojourn as sj
        >>> sj.HMM(emissions=sj.Poisson([1, 9])).reorder([1, 0]).emissions.rate
        array([9., 1.])
        """
        self._require("states")
        labels = distinct("order", order)
        numbers = np.array(self._numbers(labels))
        if len(numbers) != len(self._states):
            raise SojournError(f"`order` must list all the states: {listed(self._states)}.")
        labels = self._states if self._states == tuple(range(len(labels))) else labels
        emissions = self._emissions.reordered(numbers).for_states(labels)
        return self.assembled(labels, self._dynamics.reordered(numbers).renamed(labels), emissions)

    def align(self, other: HMM, data: Any = None) -> Self:
        """The same model with its states in the order, and under the names, of those of `other`.

        States are matched by how they share out rows: those of `data`, or else simulated ones.

        Examples
        --------
        >>> import sojourn as sj
        >>> even = {"initial": [0.5, 0.5], "transitions": [[0.5, 0.5], [0.5, 0.5]]}
        >>> old = sj.HMM(states=["busy", "calm"], emissions=sj.Poisson([10, 1]), **even)
        >>> new = sj.HMM(emissions=sj.Poisson([2, 12]), **even).align(old)
        >>> new.states, new.emissions.rate
        (('busy', 'calm'), array([12.,  2.]))
        """
        if not isinstance(other, HMM) or len(other.states or ()) != len(self._states or ()):
            raise SojournError("Only a model with as many states can be aligned with.")
        for model in (self, other):
            model._require()
        if data is None:
            if any(each.memory or each.covariates for each in (self._emissions, other._emissions)):
                raise SojournError(
                    "The states of a regression or an autoregression can be matched only on "
                    "data. Give some: model.align(other, data)."
                )
            order = alignment.by_emissions(self._emissions, other._emissions)
        else:
            order = alignment.best_match(
                np.asarray(other.smooth(data)).T @ np.asarray(self.smooth(data))
            )
        return self.reorder([self._states[number] for number in order]).rename(other.states)

    def _numbers(self, labels: Any) -> list[int]:
        if strangers := [label for label in labels if label not in self._states]:
            raise SojournError(
                f"{listed(strangers)} is not among the states {listed(self._states)}."
            )
        return [self._states.index(label) for label in labels]
