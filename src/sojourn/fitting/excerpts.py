"""Parts of large data on which to look for the best optimum, before it is refined on all."""

import numpy as np

from sojourn import engine
from sojourn.arrays import Floats, Ints
from sojourn.emissions import Emissions
from sojourn.engine.pieces import subdivided
from sojourn.model.evidence import Evidence
from sojourn.transitions import Dynamics, SemiMarkov

#: A sample has this many stretches, and is worth taking if it is less than this share of the rows.
WINDOWS, LARGE = 24, 0.3


def stays_are_unknown(dynamics: Dynamics) -> bool:
    return isinstance(dynamics.transitions, SemiMarkov) and dynamics.transitions.blank


def enough_rows(dynamics: Dynamics) -> int:
    """Fewer where a row takes a step of every age, and a plain chain searches more of them too."""
    states, budget = dynamics.states, 5e5 if stays_are_unknown(dynamics) else 4e6
    return max(300 * states, int(budget / (50 + states * (8 + states / 3))))


def stretch_length(dynamics: Dynamics) -> int:
    """The rows in each stretch of a sample, where sequences may be cut."""
    return enough_rows(dynamics) // WINDOWS


class Excerpts:
    """The data cut into stretches. It is `large` if a sample of those is worth taking."""

    def __init__(self, evidence: Evidence, dynamics: Dynamics, rng: np.random.Generator) -> None:
        self.evidence, self.rng, self.cuts = evidence, rng, evidence.offsets
        self.share = enough_rows(dynamics) / int(self.cuts[-1])
        if self.share < LARGE and can_be_entered_midway(dynamics):
            self.cuts = subdivided(self.cuts, stretch_length(dynamics))
        self.large = self.share < LARGE and self.share * (len(self.cuts) - 1) >= 4

    def sample(self) -> Evidence:
        return self._taken(self._spread(self.share)) if self.large else self.evidence

    def with_extremes(self, times: int, emissions: Emissions, dynamics: Dynamics) -> Evidence:
        """A sample some `times` as large, with the stretches that a model scores lowest and
        highest: where a rare state would be."""
        if times * self.share > 0.7:
            return self.evidence
        scores = self.evidence.ask(engine.row_scores, emissions, dynamics)
        chosen = self._spread(times * self.share)
        ranked = self.rankings(scores, self.cuts).argsort(axis=1)
        return self._taken(np.union1d(chosen, ranked[:, : max(1, len(chosen) // (8 * times))]))

    @staticmethod
    def rankings(row_scores: Floats, cuts: Ints) -> Floats:
        """(3, stretches): measures by which the lowest is the most extreme."""
        scores = np.maximum(row_scores, -1e6)
        means = np.add.reduceat(scores, cuts[:-1]) / np.diff(cuts)
        return np.array([means, np.minimum.reduceat(scores, cuts[:-1]), -means])

    def _spread(self, share: float) -> Ints:
        count = len(self.cuts) - 1
        wanted = int(np.ceil(count * share))
        return np.unique((np.arange(wanted) + self.rng.random(wanted)) * count // wanted).astype(
            int
        )

    def _taken(self, stretches: Ints) -> Evidence:
        whole, starts, lengths = self.evidence, self.cuts[stretches], np.diff(self.cuts)[stretches]
        offsets = np.append(0, lengths.cumsum())
        rows = np.arange(offsets[-1]) + (starts - offsets[:-1]).repeat(lengths)
        sequences = np.searchsorted(whole.offsets, starts, "right") - 1
        return whole.taken(rows, offsets, sequences)


def can_be_entered_midway(dynamics: Dynamics) -> bool:
    """Whether the chain may begin in any state, and says nothing about where it ends."""
    start, transitions = dynamics.start, dynamics.transitions
    known_stays = isinstance(transitions, SemiMarkov) and not transitions.blank
    if start.varies or dynamics.ends or known_stays:
        return False
    zeros = start.own[0].fixed is not None if start.own else transitions.structured
    return not zeros or bool(np.all(dynamics.initial))
