"""Parts of large data on which to look for the best optimum, before it is refined on all."""

import numpy as np

from sojourn.arrays import Floats, Ints
from sojourn.engine.pieces import subdivided
from sojourn.model.evidence import Evidence
from sojourn.transitions import Dynamics, SemiMarkov

_WINDOWS = 24


class Excerpts:
    """The data cut into stretches. It is `large` if a sample of those is worth taking."""

    def __init__(self, evidence: Evidence, dynamics: Dynamics, rng: np.random.Generator) -> None:
        self.evidence, self.rng, self.cuts = evidence, rng, evidence.offsets
        rows, states = int(self.cuts[-1]), dynamics.states
        enough = max(300 * states, int(4e6 / (50 + states * (8 + states / 3))))
        self.share = enough / rows
        if self.share < 0.3 and _can_be_entered_midway(dynamics):
            self.cuts = subdivided(self.cuts, enough // _WINDOWS)
        self.large = self.share < 0.3 and self.share * (len(self.cuts) - 1) >= 4

    def sample(self) -> Evidence:
        return self._taken(self._spread(self.share)) if self.large else self.evidence

    def with_extremes(self, times: int, row_scores: Floats) -> Evidence:
        """A sample some `times` as large, with the stretches that a model scores lowest and
        highest: where a rare state would be."""
        if times * self.share > 0.7:
            return self.evidence
        starts, chosen = self.cuts[:-1], self._spread(times * self.share)
        means = np.add.reduceat(row_scores, starts) / np.diff(self.cuts)
        ranked = np.argsort([means, np.minimum.reduceat(row_scores, starts), -means], axis=1)
        return self._taken(np.union1d(chosen, ranked[:, : max(1, len(chosen) // (8 * times))]))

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


def _can_be_entered_midway(dynamics: Dynamics) -> bool:
    """Whether the chain may begin in any state, and says nothing about where it ends."""
    start, transitions = dynamics.start, dynamics.transitions
    if start.varies or dynamics.ends or isinstance(transitions, SemiMarkov):
        return False
    zeros = start.own[0].fixed is not None if start.own else transitions.structured
    return not zeros or bool(np.all(dynamics.initial))
