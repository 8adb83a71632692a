"""What a model expects of the rows that are still to come."""

from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np

from sojourn.arrays import Floats
from sojourn.data import Table, arrange
from sojourn.data.row import is_block, one_row
from sojourn.emissions.base import ANGULAR, LABEL
from sojourn.errors import SojournError
from sojourn.model import inversion
from sojourn.model.future import Future, expectation, own_columns
from sojourn.parameters.parsing import numbers

# A density is smooth in each path, so it needs fewer of them than a quantile does.
_DENSITY_PATHS = 4000
_SHOWN_STEPS, _SHOWN_STATES = 12, 6


class Forecast:
    """The distribution of each of the next rows. Get it from `HMM.forecast` or `Belief.forecast`.

    It takes the model's values as known. With `end`, it is given that the sequence lasts.

    Attributes
    ----------
    states : tuple
    columns : tuple or None
        The names of the observed columns, if the model has any.
    probabilities : (steps, states) array
        Always exact.
    simulated : bool
        Whether anything rests on simulated paths. In an autoregression, the quantiles and density
        after the first step do. Where one column is another's covariate, or a family of your own
        has no `cdf` or `moments`, the mean and quantiles do.

    Examples
    --------
    >>> import sojourn as sj
    >>> model = sj.HMM(states=["calm", "busy"], initial=[1, 0],
    ...                transitions=[[0.9, 0.1], [0.2, 0.8]], emissions=sj.Poisson([2, 9]))
    >>> model.forecast([1, 3, 12], steps=2)
    Forecast of 2 steps (exact)
    step  P(calm)  P(busy)   mean  5%  95%
       1    0.200    0.800  7.599   1   14
       2    0.340    0.660   6.62   1   13
    """

    def __init__(self, future: Future, skipped: int = 0) -> None:
        """The first `skipped` steps of the future are not shown."""
        self._skipped = skipped
        self._future, self._emissions = future, future.emissions
        self.states, self.columns = future.states, future.emissions.columns
        shares = future.shares.reshape(future.steps, len(self.states), -1)
        self.probabilities = shares[skipped:].sum(axis=2)
        self.simulated = future.simulated and (
            future.steps > 1 or not self._emissions.has_closed_form
        )
        if self._emissions.has_closed_form and (future.simulated or self._emissions.covariates):
            _ = future.rows  # A missing covariate or lag is refused at once.

    @cached_property
    def mean(self) -> Floats:
        """(steps,) or (steps, columns). An angle has its circular mean, and a symbol that is not
        a number has NaN."""
        angles = np.equal(self._emissions.scales, ANGULAR)
        if self._emissions.has_closed_form:
            means = self._future.means()
        else:
            drawn = self._future.draws.outcomes
            means = np.where(angles, np.exp(1j * drawn).mean(axis=0), drawn.mean(axis=0))
        return self._shown(np.where(angles, np.angle(means), means.real))

    def quantiles(self, q: Any) -> Floats:
        """The least value that each row is at or below with probability `q`, column by column.

        Returns
        -------
        array
            Its axes are the steps, those of `q`, and the columns if there are several. Angles count
            from −π. A symbol that is not a number has NaN.
        """
        levels, future = numbers("q", q), self._future
        if not levels.size or not ((levels > 0) & (levels < 1)).all():
            raise SojournError(f"`q` must be between 0 and 1, such as [0.05, 0.95], not {q!r:.40}.")
        if self.simulated:
            drawn = future.draws.outcomes
            found = np.quantile(drawn, levels.ravel(), axis=0, method="inverted_cdf").swapaxes(0, 1)
            if self._emissions.has_closed_form:
                found[:1] = self._exact_quantiles(1, levels.ravel())
        else:
            found = self._exact_quantiles(future.steps, levels.ravel())
        return self._shown(found.reshape(future.steps, *levels.shape, -1))

    def _exact_quantiles(self, steps: int, levels: Floats) -> Floats:
        each, width = np.arange(steps).repeat(len(levels)), len(self._emissions.scales)
        x, shares = self._future.rows[each], self._future.shares[each]
        wanted = np.tile(levels[:, None], (steps, width))
        found = inversion.quantiles(
            lambda y: expectation(shares, self._emissions.at_most(x, y)), wanted
        )
        return found.reshape(steps, len(levels), width)

    def _shown(self, values: Floats) -> Floats:
        values = np.where(np.equal(self._emissions.scales, LABEL), np.nan, values[self._skipped :])
        return values[..., 0] if values.shape[-1] == 1 else values

    def density(self, x: Any = None) -> Floats:
        """The density, or the probability, that each step gives to whole rows.

        Parameters
        ----------
        x : a row or a block of rows, without covariates
            A missing value is integrated out. For `Categorical` the default is every symbol.

        Returns
        -------
        (steps,) array for a row, or (steps, rows) for a block
        """
        emissions, future = self._emissions, self._future
        if x is None and (x := list(getattr(emissions, "symbols", ()))) == []:
            raise SojournError("Say at which values the density is wanted: density([0, 1, 2]).")
        expected = emissions.expected._replace(width=emissions.width)
        block = is_block(x, expected, emissions.columns, 0)
        table = arrange(x, expected).table if block else one_row(x, emissions.columns)
        table = own_columns(emissions, table)
        if emissions.memory or emissions.covariates:
            steps = range(self._skipped, future.steps)
            found = np.array([self._density(table, step) for step in steps])
        else:
            rows = future.read(table, future.covariates)
            found = future.shares @ np.exp(emissions.log_densities(rows)).T
        return found if block else found[:, 0]

    def _density(self, table: Table, step: int) -> Floats:
        emissions, future = self._emissions, self._future
        x = future.read(table, future.covariates.take(np.full(table.rows, step)))
        for part, own, _ in emissions.split(x):
            gaps = np.isnan(part.outcomes(own))
            if part.memory and (gaps.any(axis=1) != gaps.all(axis=1)).any():
                raise SojournError("An autoregression has a density only for all its columns.")
        if future.earlier is None or not step:
            x = x if future.earlier is None else future.after(x, future.earlier[None])
            return np.exp(emissions.log_densities(x)) @ future.shares[step]
        states, outcomes = (each[:_DENSITY_PATHS] for each in future.draws)
        known = np.broadcast_to(future.earlier, (len(states), *future.earlier.shape))
        lags = np.concatenate([known, outcomes[:, :step]], axis=1)[:, -emissions.memory :]
        paths, found = np.arange(len(states)), np.empty(table.rows)
        for row in range(table.rows):
            logs = emissions.log_densities(emissions.after(x[np.full(len(paths), row)], lags))
            found[row] = np.exp(logs[paths, states[:, step]]).mean()
        return found

    def __repr__(self) -> str:
        steps = len(self.probabilities)
        table = {"step": [str(step + 1) for step in range(min(steps, _SHOWN_STEPS))]}
        for state, shares in zip(self.states[:_SHOWN_STATES], self.probabilities.T, strict=False):
            table[f"P({state})"] = [f"{share:.3f}" for share in shares[:_SHOWN_STEPS]]
        with suppress(SojournError):  # Some families say nothing but which state is likely.
            table |= self._described()
        widths = [max(map(len, [name, *cells])) for name, cells in table.items()]
        rows = [list(table), *zip(*table.values(), strict=True)]
        lines = ["  ".join(map(str.rjust, row, widths, strict=True)) for row in rows]
        kind = "partly simulated" if self.simulated else "exact"
        title = f"Forecast of {steps} step{'s' * (steps > 1)} ({kind})"
        return "\n".join([title, *lines, *["..."] * (steps > _SHOWN_STEPS)])

    def _described(self) -> dict[str, list[str]]:
        """The columns of the table that are about the outcomes."""
        means = self.mean.reshape(len(self.mean), -1).T
        if len(means) == 1:
            low, high = self.quantiles([0.05, 0.95]).T
            shown = {"mean": means[0], "5%": low, "95%": high}
        else:
            names = self.columns or range(len(means))
            shown = {f"mean({name})": own for name, own in zip(names, means[:4], strict=False)}
        return {
            name: [f"{value:.4g}" for value in values[:_SHOWN_STEPS]]
            for name, values in shown.items()
            if not np.isnan(values).all()
        }
