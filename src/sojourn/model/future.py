"""The rows that are still to come: their states, and what else their outcomes will depend on."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from sojourn import engine
from sojourn.arrays import Floats, Ints
from sojourn.data import Expected, Table, arrange
from sojourn.emissions import Past
from sojourn.errors import SojournError, whole_number
from sojourn.model.circumstances import circumstances
from sojourn.model.continuation import Continuation, joined, unobserved
from sojourn.randomness import generator

MOST_STEPS, MOST_SIMULATED_STEPS = 1_000_000, 10_000
# A long forecast has fewer paths, so that it draws no more rows than this.
_PATHS, _ROWS = 20_000, 10_000_000


class Draws(NamedTuple):
    """Simulated paths: their states (paths, steps), and outcomes (paths, steps, columns)."""

    states: Ints
    outcomes: Floats


class Future:
    """What follows a belief.

    Attributes
    ----------
    emissions : Emissions
        Those of the first-order model, whose states `shares` and `draws` refer to.
    shares : (steps, states) array
    covariates : Table
    earlier : (memory, columns) array or None
    """

    def __init__(self, belief: Any, steps: Any, covariates: Any, times: Any, seed: Any) -> None:
        self.states, self.earlier = belief.states, belief.earlier
        self.emissions, dynamics = belief.model.first_order.parts
        self.simulated = bool(self.emissions.memory) or not self.emissions.has_closed_form
        most = MOST_SIMULATED_STEPS if self.simulated else MOST_STEPS
        self.steps, self._seed = whole_number("steps", steps, 1, most), seed
        if type(seed) is not int or seed < 0:
            _ = self._rng  # Any other seed may be bad, or may change.
        transitions = dynamics.transitions
        if transitions.timed and times is None:
            belief = belief._replace(time=0.0, dated=None)
            times = np.arange(self.steps) + belief.observed
        elif times is not None and not transitions.timed:
            raise SojournError("`times` are for ContinuousTime. Here each row is one step.")

        needed = tuple(dict.fromkeys((*transitions.covariates, *self.emissions.covariates)))
        arranged = circumstances(covariates, needed, self.steps, times)[0]
        given = arranged.table.matched(needed, len(needed)) if needed else Table([], self.steps)
        self.covariates = given.renamed(needed)
        arranged = arranged._replace(table=unobserved(self.emissions, self.covariates))
        self._ahead = Continuation.of(belief, arranged, belief.observed)
        by_state = (
            np.exp(passage.filtered).reshape(len(passage.scores), dynamics.states, -1).sum(axis=2)
            for passage in self._ahead.passages()
        )
        self.shares, self._ends = np.vstack(list(by_state)), dynamics.ends

    @cached_property
    def _rng(self) -> np.random.Generator:
        return generator(self._seed).spawn(1)[0]

    @cached_property
    def rows(self) -> Any:
        """One for each step, as the family reads them, each as if it came right after `earlier`."""
        x = self.emissions.unseen(self.covariates)
        return x if self.earlier is None else self.after(x, self.earlier[None])

    def after(self, x: Any, earlier: Floats) -> Any:
        """Rows with their lags, none of which may be missing."""
        x = self.emissions.after(x, earlier)
        for part, _, columns in self.emissions.split(x):
            if part.memory and np.isnan(self.earlier[-part.memory :, columns]).any():
                raise SojournError(
                    f"An autoregression of order {part.memory} goes on from that many complete "
                    "rows, and the last ones here are not. End the data at such a place."
                )
        return x

    def _moves(self) -> Any:
        """The matrix of each move after the first row."""
        graph, cells = self._ahead.graph(slice(None)), len(self._ahead.prior)
        if graph.codes is None:
            return [graph.matrix(cells)] * (self.steps - 1)
        return (graph.matrix(cells, row) for row in range(1, self.steps))

    def means(self) -> Any:
        """(steps, columns), exactly. A mean is linear in the earlier rows, so it needs only their
        means given the present cell."""
        if self.earlier is None:
            return expectation(self.shares, self.emissions.mean_and_variance(self.rows)[0])
        weights, moves, means = np.exp(self._ahead.prior), iter(self._moves()), []
        cells = np.arange(len(weights))
        states = cells // (len(cells) // self.shares.shape[1])
        lags = np.broadcast_to(self.earlier, (len(cells), *self.earlier.shape))
        for step in range(self.steps):
            x = self.emissions.after(self.rows[np.full(len(cells), step)], lags)
            by_cell = self.emissions.mean_and_variance(x)[0][cells, states]
            means.append(expectation(weights / weights.sum(), by_cell))
            if (matrix := next(moves, None)) is not None:
                newer = np.concatenate([lags[:, 1:], by_cell.real[:, None]], axis=1)
                sums = matrix.T @ (weights[:, None] * newer.reshape(len(cells), -1))
                weights = weights @ matrix
                lags = (sums / np.where(weights > 0, weights, 1.0)[:, None]).reshape(lags.shape)
        return np.array(means)

    @cached_property
    def draws(self) -> Draws:
        emissions, rng, past = self.emissions, self._rng, None
        states = self._drawn_states(min(_PATHS, _ROWS // self.steps), rng)
        covariates = self.covariates.take(np.tile(np.arange(self.steps), len(states)))
        if self.earlier is not None:
            first = self.covariates.take(np.zeros(len(self.earlier), int))
            past = Past(joined(emissions, Table(self.earlier, first.rows), first))
        rows = emissions.sample_given(states if past else states.ravel(), rng, covariates, past)
        x = self.read(as_table(emissions, rows, states.size), covariates)
        return Draws(states, emissions.outcomes(x).reshape(*states.shape, -1))

    def _drawn_states(self, paths: int, rng: np.random.Generator) -> Ints:
        if self.earlier is None:  # Each row stands alone, so only its own state matters.
            steps = np.tile(np.arange(self.steps), paths)
            return engine.draw(self.shares, rng.random(len(steps)), steps).reshape(paths, -1)
        if self._ends:
            raise SojournError(
                "An autoregression with `end` has only the first step of its quantiles and "
                "density. Forecast one step, or leave `end` out."
            )
        prior = np.exp(self._ahead.prior)
        cells = [engine.draw(prior[None], rng.random(paths), np.zeros(paths, int))]
        for matrix in self._moves():
            # The running total of all rows' moves passes through each row's own in turn.
            totals = np.append(0.0, matrix.data.cumsum())
            first, stop = matrix.indptr[cells[-1]], matrix.indptr[cells[-1] + 1]
            chosen = totals.searchsorted(totals[first] + rng.random(paths), "right") - 1
            cells.append(matrix.indices[np.minimum(chosen, stop - 1)])
        return np.array(cells, np.int64).T // (len(prior) // self.shares.shape[1])

    def read(self, outcomes: Table, covariates: Table) -> Any:
        """Rows from the family's own columns, in its order, and their covariates."""
        names = self.emissions.covariates
        own = covariates.matched(names, len(names)) if names else Table([], outcomes.rows)
        table = self.emissions.select(joined(self.emissions, outcomes, own))
        self.emissions.check(x := self.emissions.read(table), table)
        return x


def as_table(emissions: Any, drawn: Any, rows: int) -> Table:
    """A sample as the family's own columns, in its order."""
    table = arrange(drawn if drawn.dtype.names else drawn.reshape(rows, -1), Expected()).table
    return own_columns(emissions, table)


def own_columns(emissions: Any, table: Table) -> Table:
    """Without any covariates, which `select` would ask for."""
    if emissions.covariates:
        return table.matched(emissions.columns, emissions.width)
    return emissions.select(table)


def expectation(shares: Floats, values: Any) -> Any:
    """Over the states of `values` (..., states, columns). One that has no share adds nothing."""
    shares = shares[..., None]
    # NumPy is slow along a short last axis.
    return np.multiply(shares, np.where(shares > 0, values, 0.0), order="F").sum(axis=-2)
