"""Guesses at which rows share a state, from which families take their first values."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sojourn.arrays import Floats, Ints


@dataclass(frozen=True)
class Groups:
    """For each of several guesses, a state for each row, or −1 for a row that is left out."""

    labels: Ints
    states: int

    @property
    def count(self) -> int:
        return len(self.labels) * self.states

    @property
    def flat(self) -> Ints:
        """Labels that are numbered on through the guesses, with `count` for a row left out."""
        firsts = np.arange(0, self.count, self.states)[:, None]
        return np.where(self.labels < 0, self.count, self.labels + firsts)

    def only(self, kept: Any) -> Groups:
        return Groups(np.where(kept, self.labels, -1), self.states)

    def sums(self, values: Floats) -> Floats:
        """(groups, columns) from (rows, columns), or from (guesses, rows, columns)."""
        flat = self.flat.ravel()
        columns = np.moveaxis(np.broadcast_to(values, (*self.labels.shape, values.shape[-1])), 2, 0)
        sums = [np.bincount(flat, column.ravel(), self.count + 1)[:-1] for column in columns]
        return np.array(sums, np.float64).T

    def ranks(self, keys: Floats) -> Floats:
        """For each guess and row, the share of its group's rows that have a lower key."""
        flat = self.flat.ravel()
        order, sizes = np.lexsort([keys.ravel(), flat]), np.bincount(flat)
        ranks = np.empty(len(flat))
        ranks[order] = np.arange(len(flat)) + 0.5
        return ((ranks - (sizes.cumsum() - sizes)[flat]) / sizes[flat]).reshape(keys.shape)

    def histogram(self, codes: Ints, size: int) -> Floats:
        """(groups, size), where a code of `size` is left out."""
        cells = (self.flat * (size + 1) + codes).ravel()
        counts = np.bincount(cells, minlength=(self.count + 1) * (size + 1))
        return counts.reshape(-1, size + 1)[:-1, :-1].astype(np.float64)

    def gaps(self, x: Floats) -> tuple[Floats, Floats, Floats]:
        """Each group's count and mean, and each guess's rows less their means (0 if missing)."""
        seen = ~np.isnan(x)
        overall = np.where(seen, x, 0.0).sum(axis=0) / np.maximum(seen.sum(axis=0), 1)
        centred = np.where(seen, x - overall, 0.0)
        counts = self.sums(seen * 1.0)
        # A little of the overall mean keeps every mean inside the family's support.
        means = self.sums(centred) / (counts + 0.01)
        gaps = (centred - means[np.minimum(self.flat, self.count - 1)]) * seen
        return counts, means + overall, gaps

    def moments(self, x: Floats) -> tuple[Floats, Floats]:
        """Each group's means and variances. Small groups borrow from the others of their guess."""
        counts, means, gaps = self.gaps(x)
        squares = self.sums(gaps * gaps)
        by_guess = (-1, self.states, x.shape[1])
        shared = squares.reshape(by_guess).sum(1) / np.maximum(counts.reshape(by_guess).sum(1), 1)
        return means, (squares + shared.repeat(self.states, axis=0)) / (counts + 1)
