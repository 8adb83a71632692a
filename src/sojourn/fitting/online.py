"""Online EM: learning from a stream, without keeping its rows."""

from numbers import Real
from typing import Any

import numpy as np

from sojourn import engine
from sojourn.arrays import Bundle, Floats, log
from sojourn.data import arrange
from sojourn.errors import SojournError
from sojourn.model import HMM, Belief, evidence
from sojourn.model.continuation import Continuation, arranged_for
from sojourn.transitions import Dynamics, Matrix

_IMAGINED_ROWS = 4000
# So that nothing becomes impossible just because it has not been seen lately.
_PSEUDO_COUNT = 1e-12


class OnlineFit:
    """Keeps a model up to date as blocks of one sequence arrive.

    Each block adds its expected statistics to a running total, and the model becomes the best for
    that total. `initial` and fixed values stay as they are.

    Parameters
    ----------
    model : HMM
        With all its values, and a plain matrix of transitions.
    forgetting : float
        The share of its weight that the past loses with each new row. The model then follows
        about the last 1 / `forgetting` rows. By default nothing is forgotten.
    weight : float, optional
        How many rows the starting values are worth; by default 10 for each state. With too few,
        the first small blocks are overfitted.
    covariates : dict, optional
        Those of the first row, if `initial` has any.

    Attributes
    ----------
    model : HMM
    belief : Belief
        Its `surprise` is that of the last block, under the model from before it.

    Examples
    --------
    >>> import sojourn as sj
    >>> start = sj.HMM(initial=[0.5, 0.5], transitions=[[0.9, 0.1], [0.1, 0.9]],
    ...                emissions=sj.Poisson([2, 10]))
    >>> online = sj.OnlineFit(start, forgetting=0.01)
    >>> for _ in range(100):
    ...     model = online.update([1, 1, 1, 1, 1, 20, 20, 20, 20, 20])
    >>> model.emissions.rate.round(1)
    array([ 1., 20.])
    """

    def __init__(
        self,
        model: HMM,
        forgetting: float = 0.0,
        weight: float | None = None,
        covariates: Any = None,
    ) -> None:
        if not isinstance(model, HMM):
            raise SojournError(f"`model` must be an HMM, not {model!r:.60}.")
        self.belief: Belief = model.belief(covariates)
        emissions, dynamics = model.parts
        if not isinstance(dynamics.transitions, Matrix) or dynamics.ends:
            raise SojournError(
                "Online EM needs a plain matrix of transitions and no `end`. "
                "Refit on recent rows with sj.fit(model, rows) instead."
            )
        weight = 10.0 * dynamics.states if weight is None else weight
        for name, value, limit in (("forgetting", forgetting, 1), ("weight", weight, np.inf)):
            if not isinstance(value, Real) or not 0 <= float(value) < limit:
                raise SojournError(
                    f"`{name}` must be at least 0 and below {limit}, not {value!r:.40}."
                )
        self.forgetting, self._emissions = float(forgetting), emissions.anchored()
        self._totals = _scaled(self._imagined(), weight) if weight else None

    @property
    def model(self) -> HMM:
        return self.belief.model

    def _imagined(self) -> Bundle:
        """The mean statistics of a row, if the model were true and each state as common."""
        emissions, dynamics = self._emissions, self.model.parts[1]
        states = np.arange(dynamics.states).repeat(-(-_IMAGINED_ROWS // dynamics.states))
        rows = arrange(emissions.sample(states, np.random.default_rng(0)), emissions.expected)
        given = evidence.read(rows, emissions, ())._replace(labels=states)
        self._emissions = emissions.for_rows(given.x)
        source, each_row = given.source(emissions, dynamics), np.arange(len(states) + 1)
        statistics = engine.expect(engine.standing_still(dynamics.states), source, each_row)[1]
        moves = dynamics.transitions.given() / dynamics.states
        return Bundle([moves, _scaled(statistics.emissions[0], 1 / len(states))])

    def update(self, rows: Any) -> HMM:
        """Take a row or a block, and give the new model. After an error, nothing has changed."""
        belief, dynamics = self.belief, self.model.parts[1]
        arranged, single = arranged_for(self.model, rows, None)
        ahead = Continuation.of(belief, arranged, belief.observed)
        later, given = belief.through(ahead, single), ahead.evidence
        source = given.source(self._emissions, dynamics)
        first, moves, own = engine.expect(
            dynamics.chain.starting_from(ahead.prior), source, given.offsets
        )[1]
        if belief.observed:
            moves = moves + _into_block(belief, ahead.prior) * first
        totals = Bundle([moves, own[0] if given.is_mixed(dynamics) else own])
        if self._totals is not None:
            totals += _scaled(self._totals, (1 - self.forgetting) ** len(given.x))
        model = self._best_for(totals)
        self._totals, self.belief = totals, later._replace(model=model, following=None)
        return model

    def _best_for(self, totals: Bundle) -> HMM:
        model, emissions = self.model, self._emissions
        start, transitions = model.parts[1].start, model.parts[1].transitions
        moves = transitions.with_counts(totals[0], _PSEUDO_COUNT)[0]
        own = emissions.with_counts(totals[1], _PSEUDO_COUNT, transitions.states)[0]
        self._emissions = emissions.holding(_learnt(emissions.parameters, emissions.maximised(own)))
        transitions = transitions.holding(_learnt(transitions.own, transitions.maximised(moves)))
        plain = model.parts[0].holding(self._emissions.parameters)
        return model.assembled(model.states, Dynamics(start, transitions), plain)


def _into_block(belief: Belief, prior: Floats) -> Floats:
    """P(the state before the block | that of its first row)"""
    joint = belief.log_probabilities[:, None] + log(belief.model.transitions)
    return np.exp(joint - np.maximum(prior, -1e300))


def _learnt(parameters: Any, arrays: list[Floats]) -> list[Any]:
    return [p.holding(values, learnt=True) for p, values in zip(parameters, arrays, strict=True)]


def _scaled(statistics: Any, factor: float) -> Any:
    if isinstance(statistics, Bundle):
        return Bundle(_scaled(part, factor) for part in statistics)
    return statistics * factor
