"""First values for a fit. Each start guesses a state for some rows, and takes what suits those.

No one kind of guess suits all data: states may differ in level, in spread, only over long
stretches, or only in what follows them. So the kinds take turns.
"""

from itertools import cycle, islice

import numpy as np

from sojourn.arrays import Floats, Ints
from sojourn.emissions import Emissions
from sojourn.emissions.groups import Groups
from sojourn.fitting.landscape import Landscape, clusters, slices
from sojourn.model.alignment import best_match
from sojourn.model.evidence import Evidence
from sojourn.transitions import Dynamics

_KINDS: tuple[str, ...] = (
    *("values", "level", "volatility", "ranks", "values", "both", "column", "pairs"),
    *("values", "level", "spreads", "ranks", "column", "both", "noise", "level"),
)
# Starts are made from at most this many pairs of rows, or from this many for each state.
_PAIRS, _PAIRS_PER_STATE = 1500, 100


class Starter:
    """Makes values for the parameters that a model lacks. Those that it has are left alone."""

    def __init__(
        self, emissions: Emissions, dynamics: Dynamics, evidence: Evidence, rng: np.random.Generator
    ) -> None:
        self.emissions, self.dynamics, self.evidence, self.rng = emissions, dynamics, evidence, rng
        self.states = dynamics.states
        self.land = Landscape(emissions.embed(evidence.x, rng), evidence.offsets, rng)
        self.has_emissions = all(p.values is not None for p in emissions.parameters)
        #: Whether zeros in the chain make it matter which group is which state.
        self.ordered = dynamics.transitions.structured

    def starts(self, count: int) -> tuple[Emissions, Dynamics]:
        """A stack of models."""
        rows, kinds = self._rows(), _KINDS
        if self.ordered:
            kinds = tuple(kind for other in _KINDS for kind in ("position", other))
        guesses = [
            self._guess(kind, rows, turn) for turn, kind in enumerate(islice(cycle(kinds), count))
        ]
        labels, moves = map(np.array, zip(*guesses, strict=True))
        return self.from_guesses(rows, labels, moves)

    def from_guesses(self, rows: Ints, labels: Ints, moves: Floats) -> tuple[Emissions, Dynamics]:
        """From a state for each of `rows`, and positive weights for the moves, in each guess."""
        offsets, groups = self.evidence.offsets, Groups(labels, self.states)
        moves = moves.reshape(groups.count, -1)
        if self.dynamics.ends and self.dynamics.transitions.lacking:
            ends = moves.sum(axis=1) * (len(offsets) - 1) / offsets[-1]
            moves = np.column_stack([moves, ends])
        emissions = self.emissions.started(self.evidence.x[rows], groups, self.rng)
        return emissions, self.dynamics.started(np.ones((len(labels), self.states)), moves)

    def _rows(self) -> Ints:
        """All rows, or pairs of neighbours from all over the data and some of each known state."""
        count, pairs = len(self.evidence.x), max(_PAIRS, _PAIRS_PER_STATE * self.states)
        if count <= 2 * pairs:
            return np.arange(count)
        firsts = ((np.arange(pairs) + self.rng.random(pairs)) * (count - 1) / pairs).astype(int)
        rows = [
            firsts,
            firsts + 1,
            self.land.values.argmin(axis=0),
            self.land.values.argmax(axis=0),
        ]
        if (known := self.evidence.labels) is not None:
            rows += [np.flatnonzero(known == k)[:_PAIRS_PER_STATE] for k in range(self.states)]
        return np.unique(np.concatenate(rows))

    def _guess(self, kind: str, rows: Ints, turn: int) -> tuple[Ints, Floats]:
        states, rng = self.states, self.rng
        points, window = self.land.view(kind, rows, states)
        if kind in ("ranks", "position", "spreads", "volatility"):
            shares = (
                np.full(states, 1 / states) if turn < 4 else rng.dirichlet(np.full(states, 2.0))
            )
            labels = slices(points, shares)
        else:
            labels = clusters(points, states, rng, rounds=5 if turn < 2 else int(rng.integers(4)))
        labels = self.numbered(labels, rows, "position" if kind == "position" else None)

        if not self.dynamics.transitions.lacking:
            return labels, np.ones((states, 1))
        moves = np.full((states, states), 1 / states)
        if window > 1:
            moves += np.eye(states) * window * 5 ** rng.random()
        elif kind == "noise" or turn % 5 == 4:
            moves = 0.1 * moves + rng.dirichlet(np.ones(states), states)
        elif turn % 3 != 2 and not self.has_emissions:
            pairs = (labels[:-1] * states + labels[1:])[np.diff(rows) == 1]
            counts = np.bincount(pairs, minlength=states**2).reshape(states, states)
            moves = counts + moves * (1 + 0.05 * counts.sum(axis=1, keepdims=True))
        return labels, moves

    def numbered(self, labels: Ints, rows: Ints, by: str | None = None) -> Ints:
        """Renumber groups to agree with known states, or in an order that a chain may want."""
        states = self.states
        if self.evidence.labels is not None:
            known = np.nan_to_num(self.evidence.labels[rows], nan=states).astype(np.int64)
            table = Groups(labels[None], states).histogram(known, states)
            return np.where(known < states, known, np.append(best_match(table), -1)[labels])
        if not self.ordered:
            return labels
        by = by or str(self.rng.choice(["position", "position", "value", "chance"]))
        key = self.land.position(rows) if by == "position" else self.land.values[rows, 0]
        means = Groups(labels[None], states).moments(key[:, None])[0][:, 0]
        places = self.rng.permutation(states) if by == "chance" else means.argsort().argsort()
        return np.append(places, -1)[labels]
