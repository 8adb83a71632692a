"""Ways to look at rows, in each of which some kind of state stands out as a cluster."""

from functools import cached_property
from typing import Any

import numpy as np

from sojourn.arrays import Floats, Ints
from sojourn.emissions.groups import Groups


class Landscape:
    """Rows as points with no units or offset. What is missing lies at the centre."""

    def __init__(self, points: Floats, offsets: Ints, rng: np.random.Generator) -> None:
        self.seen = ~np.isnan(points)
        self.values, self.offsets, self.rng = self._standard(points), offsets, rng

    def _standard(self, points: Floats) -> Floats:
        counts = np.maximum(self.seen.sum(axis=0), 1)
        mean = np.where(self.seen, points, 0.0).sum(axis=0) / counts
        centred = np.where(self.seen, points - mean, 0.0)
        centred /= abs(centred).max(axis=0) + 1e-300
        return centred / (np.sqrt((centred**2).sum(axis=0) / counts) + 1e-300)

    @cached_property
    def ranks(self) -> Floats:
        """For data with long tails, where distances say little."""
        columns = []
        for column in self.values.T:
            _, codes, counts = np.unique(column, return_inverse=True, return_counts=True)
            columns.append((counts.cumsum() - counts / 2)[codes])
        return self._standard(np.array(columns).T)

    @cached_property
    def spreads(self) -> Floats:
        return self._standard(np.sqrt(abs(self.values - np.median(self.values, axis=0))))

    @cached_property
    def _totals(self) -> Floats:
        """Running totals of the ranks, and then of the spreads."""
        return np.pad(np.hstack([self.ranks, self.spreads]).cumsum(axis=0), ((1, 0), (0, 0)))

    def by_stay(self, path: Ints, states: int) -> tuple[Floats, Floats]:
        """For each row, how its stay differs in level and spread from others in the same state.

        Also, for each state, by how many standard errors its stays differ more than by chance.
        One that stands for two lasting states shows it here, though they overlap in every row.
        """
        groups = Groups(path[None], states)

        def standard(points: Floats) -> Floats:
            mean, variance = groups.moments(points)
            return (points - mean[path]) / np.sqrt(variance[path] + 1e-12)

        level = standard(self.values)
        starts = np.union1d(np.flatnonzero(np.diff(path)) + 1, self.offsets[:-1])
        lengths = np.diff(starts, append=len(path))
        sums = np.add.reduceat(np.hstack([level, standard(abs(level))]), starts)
        stays = Groups(path[None, starts], states)
        excess = stays.sums(sums**2 - lengths[:, None]).max(axis=1)
        error = np.sqrt(2 * stays.sums(lengths[:, None] * (lengths[:, None] - 1.0))[:, 0] + 1)
        return (sums / (lengths[:, None] + 3)).repeat(lengths, axis=0), excess / error

    def bounds(self, rows: Ints) -> tuple[Ints, Ints]:
        """Where each row's sequence begins and ends."""
        sequences = np.searchsorted(self.offsets, rows, "right")
        return self.offsets[sequences - 1], self.offsets[sequences]

    def position(self, rows: Ints) -> Floats:
        begin, end = self.bounds(rows)
        return (rows - begin + 0.5) / (end - begin)

    def view(self, kind: str, rows: Ints, states: int) -> tuple[Floats, int]:
        """Features of `rows`, and the number of rows that each is an average of."""
        width = self.values.shape[1]
        match kind:
            case "values" | "ranks" | "spreads":
                return getattr(self, kind)[rows], 1
            case "column":
                return self.values[rows, self.rng.integers(width), None], 1
            case "pairs":
                other = np.clip(rows + self.rng.choice([-1, 1]), 0, len(self.values) - 1)
                return np.hstack(
                    [self.ranks[rows], self.ranks[other] * self.rng.uniform(0.3, 2)]
                ), 1
            case "position":
                return self.position(rows)[:, None], 1
            case "noise":
                return self.rng.standard_normal((len(rows), 1)), 1
        longest = max(2, int(np.diff(self.offsets).max()) // (6 * states))
        reach = int(longest ** self.rng.random())
        begin, end = self.bounds(rows)
        begin, end = np.maximum(rows - reach, begin), np.minimum(rows + reach + 1, end)
        means = (self._totals[end] - self._totals[begin]) / (end - begin)[:, None]
        columns: Any = {
            "level": slice(width),
            "volatility": slice(width, None),
            "both": slice(None),
        }
        return means[:, columns[kind]], 2 * reach + 1


def clusters(points: Floats, count: int, rng: np.random.Generator, rounds: int) -> Ints:
    """k-means, from centres that are drawn far apart."""
    columns = np.ascontiguousarray(points.T)
    centres, nearest = np.empty((count, len(columns))), np.ones(len(points))
    for k in range(count):
        totals = nearest.cumsum()
        centres[k] = points[min(totals.searchsorted(rng.random() * totals[-1]), len(points) - 1)]
        distances = ((columns - centres[k, :, None]) ** 2).sum(axis=0)
        nearest = np.minimum(nearest, distances) if k else distances
    while True:
        labels = ((centres**2).sum(axis=1) / 2 - points @ centres.T).argmin(axis=1)
        if not rounds:
            return labels
        sizes, rounds = np.bincount(labels, minlength=count)[:, None], rounds - 1
        sums = np.array([np.bincount(labels, column, count) for column in columns]).T
        centres = np.where(sizes > 0, sums / np.maximum(sizes, 1), centres)


def slices(points: Floats, shares: Floats) -> Ints:
    """Groups with these shares of the points, along the direction in which they vary most."""
    centred = points - points.mean(axis=0)
    axis = np.linalg.eigh(centred.T @ centred)[1][:, -1]
    labels = np.empty(len(points), np.int64)
    order = np.argsort(centred @ (axis * np.sign(axis[abs(axis).argmax()])), kind="stable")
    labels[order] = shares.cumsum()[:-1].searchsorted((np.arange(len(points)) + 0.5) / len(points))
    return labels
