"""Parts of large data on which to look for the best optimum, before it is refined on all."""

import numpy as np

from sojourn.arrays import Floats, Ints
from sojourn.data import Layout
from sojourn.model.evidence import Evidence
from sojourn.transitions import Dynamics

_WINDOWS = 24


class Excerpts:
    """The data cut into stretches, and an even choice of those if it is large."""

    def __init__(self, evidence: Evidence, dynamics: Dynamics, rng: np.random.Generator) -> None:
        self.evidence, self.cuts = evidence, evidence.offsets
        rows, states = int(self.cuts[-1]), dynamics.states
        enough = max(300 * states, int(4e6 / (50 + states * (8 + states / 3))))
        self.chosen: Ints | None = None
        if rows <= 1.5 * enough:
            return
        # A sequence can be entered midway only if the chain could begin and end anywhere.
        if not dynamics.ends and not any(
            p.fixed is not None and (p.values[p.fixed] == 0).any() for p in dynamics.parameters
        ):
            self.cuts = _cut(self.cuts, enough // _WINDOWS)
        count = len(self.cuts) - 1
        wanted = -(-count * enough // rows)
        if 4 <= wanted < count:
            self.chosen = np.unique(
                ((np.arange(wanted) + rng.random(wanted)) * count / wanted).astype(int)
            )

    def sample(self) -> Evidence:
        return self.evidence if self.chosen is None else self._taken(self.chosen)

    def with_worst(self, row_scores: Floats) -> Evidence:
        """The sample, and the stretches that a model explains least: where a rare state would be."""
        assert self.chosen is not None
        starts, more = self.cuts[:-1], max(1, len(self.chosen) // 8)
        means = np.add.reduceat(row_scores, starts) / np.diff(self.cuts)
        ranked = np.argsort([means, np.minimum.reduceat(row_scores, starts), -means], axis=1)
        return self._taken(np.union1d(self.chosen, ranked[:, :more]))

    def _taken(self, stretches: Ints) -> Evidence:
        x, table, layout, labels, weights, encoded = self.evidence
        starts, lengths = self.cuts[stretches], np.diff(self.cuts)[stretches]
        offsets = np.append(0, lengths.cumsum())
        rows = np.arange(offsets[-1]) + (starts - offsets[:-1]).repeat(lengths)
        if weights is not None:
            weights = weights[np.searchsorted(layout.offsets, starts, "right") - 1]
        labels = None if labels is None else labels[rows]
        return Evidence(x[rows], table, Layout(offsets), labels, weights, encoded[rows])


def _cut(offsets: Ints, longest: int) -> Ints:
    lengths = np.diff(offsets)
    parts = -(-lengths // longest)
    index = np.arange(parts.sum()) - (parts.cumsum() - parts).repeat(parts)
    return np.append(
        offsets[:-1].repeat(parts) + index * lengths.repeat(parts) // parts.repeat(parts),
        offsets[-1],
    )
