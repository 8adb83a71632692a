"""Normal distributions, of one column or several."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
lazy from scipy import special

from sojourn import engine
from sojourn.arrays import Floats, Ints
from sojourn.data import Table
from sojourn.emissions.base import Emissions, column_names
from sojourn.emissions.extremes import finite_draws
from sojourn.emissions.gaussian import forms
from sojourn.emissions.gaussian.correlated import Correlated, with_dependence
from sojourn.emissions.gaussian.independent import Independent
from sojourn.emissions.groups import Groups
from sojourn.emissions.resolution import Resolution, resolution
from sojourn.emissions.support import REALS
from sojourn.parameters import REAL, Slope
from sojourn.parameters.parsing import parse


class Gaussian(Emissions):
    """Real numbers, in one column or several.

    Parameters
    ----------
    mean : (states,) or (states, columns) array_like, optional
    sd : array_like, optional
        Standard deviations, in the shape of `mean`. Give this or `cov`; both read back.
    cov : (states, columns, columns) array_like, optional
        Covariance matrices. Also taken: variances in the shape of `mean` (one column, or
        "diagonal"), one variance for each state ("spherical"), or one matrix ("tied").
    covariance : {"full", "diagonal", "spherical", "tied"}, optional
        "full" unless `sd` is given, and then "diagonal". "spherical" has one variance for all of
        a state's columns, and "tied" has one full matrix for all states.

    Examples
    --------
    >>> import sojourn as sj
    >>> fit = sj.fit(sj.HMM(states=2, emissions=sj.Gaussian()), [-1, 0, 1, 9, 10, 11])
    >>> fit.model.emissions
    Gaussian(mean=[..., 10], sd=[0.8165, 0.8165], covariance='full')
    """

    settings = ("covariance",)
    _states: int | None = None
    _resolution: Resolution | None = None
    _centre: Floats | None = None

    def __init__(
        self,
        mean: Any = None,
        sd: Any = None,
        cov: Any = None,
        covariance: str | None = None,
        *,
        columns: Any = None,
    ) -> None:
        self.columns = column_names(columns)
        self.covariance, spread = forms.parse_spread(sd, cov, covariance)
        own = parse("mean", REAL, mean, (0, 1, 2)), spread
        states, self._width = forms.implied_size(*own, self.covariance, self.columns)
        self.own = forms.settled(*own, self.covariance, states, self._width)

    @property
    def _form(self) -> Independent | Correlated:
        if (form := self.cache.get("form")) is None:
            mean, spread = self.own
            kind = Correlated if spread.values.ndim == 3 else Independent
            form = self.cache["form"] = kind(mean, spread, self._centre, self._resolution)
        return form

    @property
    def _complete(self) -> bool:
        return all(np.ndim(parameter.values) for parameter in self.own)

    @property
    def sd(self) -> Any:
        """In the shape of `mean`."""
        if not self._complete:
            return self.own[1].values if self.own[1].name == "sd" else None
        return self._form.sd.reshape(self.mean.shape)

    @property
    def cov(self) -> Any:
        """(states, columns, columns)"""
        if not self._complete:
            return self.own[1].values if self.own[1].name == "cov" else None
        return self._form.cov

    @property
    def states(self) -> int | None:
        return forms.implied_size(self.own[0], self.own[1], self.covariance, None)[0]

    @property
    def width(self) -> int | None:
        return self._width

    def for_states(self, labels: Sequence[Any]) -> Self:
        given = all(parameter.values is not None for parameter in self.own)
        return self._settled(len(labels), self._width or (1 if given else None))

    def for_table(self, table: Table) -> Self:
        named = self._named(table)
        return named if table.width == self._width else named._settled(self._states, table.width)

    def _settled(self, states: int | None, width: int | None) -> Self:
        own = forms.settled(self.own[0], self.own[1], self.covariance, states, width)
        return self.but(own=own, _states=states, _width=width)

    def for_rows(self, x: Any) -> Self:
        found = resolution(x)
        if forms.is_correlated(self.covariance, x.shape[1]):
            found = with_dependence(found, x)
        shared = self.covariance == "spherical" and not found.constant.all()
        return self.but(_resolution=found, notes=() if shared else found.notes(self.columns))

    def check(self, x: Any, table: Table) -> None:
        REALS.check(x, table, "Gaussian")

    def block(self, encoded: Any) -> engine.Block:
        return self._form.block(encoded)

    @property
    def is_continuous(self) -> bool:
        return True

    def at_most(self, x: Any, y: Floats) -> Floats:
        # NumPy is slow along a short last axis.
        return special.ndtr(np.subtract(y[:, None], self._form.mean, order="F") / self._form.sd)

    def mean_and_variance(self, x: Any) -> tuple[Floats, Floats]:
        mean, sd = np.broadcast_arrays(self._form.mean[None], self._form.sd)
        return mean, sd**2

    @finite_draws
    def sample(self, states: Ints, rng: np.random.Generator) -> Floats:
        form = self._form
        noise = form.coloured(rng.standard_normal((len(states), form.mean.shape[1])), states)
        return (noise + form.mean.take(states, axis=0)).reshape(-1, *self.mean.shape[1:])

    def started(self, x: Any, groups: Groups, rng: np.random.Generator) -> Self:
        assert self._resolution is not None
        (mean, spread), x = self.own, x.astype(np.float64)
        centres, variances = groups.moments(x)
        variances = np.maximum(variances, (10 * self._resolution.floor) ** 2)
        mean = mean.started(centres.reshape(-1, *forms.mean_shape(mean, spread, x.shape[1])))
        if forms.is_correlated(self.covariance, x.shape[1]):
            guess = Correlated.guess(x, groups, variances)
        elif self.covariance == "spherical":
            guess = variances.mean(axis=1)
        else:
            guess = variances.reshape(mean.values.shape)
        return self.holding(
            [mean, spread.started(np.sqrt(guess) if spread.name == "sd" else guess)]
        )

    def maximised(self, statistics: Floats) -> list[Floats]:
        return self._form.maximised(statistics)

    def slopes(self, statistics: Floats) -> list[Slope]:
        return self._form.slopes(statistics)

    def recentred(self, statistics: Floats) -> Self | None:
        """Moments about a far centre lose the digits of a variance."""
        if self._centre is not None:
            return None
        shift, square = self._form.about_centre(statistics)
        spoilt = square < shift * shift * (1 + 1e-5)
        return self.but(_centre=self._form.mean + shift) if spoilt.any() else None

    def anchored(self) -> Self:
        return self.but(_centre=self._form.mean)

    def admissible(self) -> Any:
        return self._form.floored(1 - 1e-7) == 0

    def collapsed(self) -> Any:
        return self._resolution is not None and self._form.collapsed()

    def starved(self, statistics: Floats) -> Any:
        return not self.own[1].constrained and self._form.starved(statistics)

    def positions(self) -> Floats:
        return self._form.mean[:, 0]
