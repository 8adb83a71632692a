"""The verbs of an `HMM` that say what it expects of data."""

from typing import Any

import numpy as np

from sojourn.data import Arranged, arrange
from sojourn.data.layout import one_sequence
from sojourn.errors import whole_number
from sojourn.model import evidence
from sojourn.model.belief import Belief
from sojourn.model.decoding import Decoding
from sojourn.model.forecast import Forecast
from sojourn.model.future import Future
from sojourn.model.moments import Moments, moments
from sojourn.model.residuals import residuals
from sojourn.randomness import generator


class Prediction(Decoding, saved=False):
    __slots__ = ()

    def forecast(
        self, data: Any, steps: int, covariates: Any = None, times: Any = None, *, seed: Any = 0
    ) -> Forecast:
        """The distribution of each of the `steps` rows that follow one sequence.

        Parameters
        ----------
        data : array, list, string, frame or Sequences
        steps : int
        covariates : frame with `steps` rows, or dict, optional
            Those of the future rows. A single value in a dict holds throughout.
        times : (steps,) array_like, optional
            In continuous time, when the rows will be seen. By default they are one unit apart.
        seed : int or numpy.random.Generator
            For what has no closed form.

        Examples
        --------
        >>> import sojourn as sj
        >>> model = sj.HMM(initial=[1, 0], transitions=[[0.5, 0.5], [0, 1]],
        ...                emissions=sj.Poisson([1, 9]))
        >>> model.forecast([2], steps=2).quantiles([0.1, 0.9])
        array([[ 0., 11.],
               [ 1., 12.]])
        """
        self._require()
        arranged, skipped = _without_blank_end(self, arrange(data, self.expected))
        steps = whole_number("steps", steps, 1) + skipped
        return Forecast(
            Future(Belief.last(self, arranged), steps, covariates, times, seed), skipped
        )

    def residuals(self, data: Any, seed: Any = 0) -> Any:
        """Normal pseudo-residuals: Φ⁻¹ of each value's rank in its forecast from the rows before.

        If the model is right, each column's are independent and standard normal.

        Parameters
        ----------
        data : array, list, string, frame or Sequences
        seed : int or numpy.random.Generator
            A discrete value covers a range of ranks, within which one is drawn.

        Returns
        -------
        (rows,) or (rows, columns) array, or a series or frame for a frame
            NaN where a value is missing, or an autoregression does not score it.

        Examples
        --------
        >>> import sojourn as sj
        >>> model = sj.HMM(initial=[1], transitions=[[1]], emissions=sj.Gaussian([10], [2]))
        >>> model.residuals([12, None, 7]).round(2)
        array([ 1. ,  nan, -1.5])
        """
        self._require()
        # A stream of its own: data that was simulated with this seed must not share the draws.
        return residuals(self, data, generator(seed).spawn(1)[0])

    def moments(self, lags: int = 10, covariates: Any = None) -> Moments:
        """Each column's exact long-run mean, variance and autocorrelation at lags 1 to `lags`.

        Any `covariates`, a dict of values, hold throughout. In continuous time, rows are one unit
        apart. What does not exist is NaN, such as the variance of an angle or the mean of a word.

        Examples
        --------
        >>> import sojourn as sj
        >>> model = sj.HMM(initial="stationary", transitions=[[0.9, 0.1], [0.1, 0.9]],
        ...                emissions=sj.Gaussian([-1, 1], 1))
        >>> model.moments(3).autocorrelation.round(3)
        array([0.4  , 0.32 , 0.256])
        """
        self._require()
        return moments(self, whole_number("lags", lags, 0, 1_000_000), covariates)


def _without_blank_end(model: Any, arranged: Arranged) -> tuple[Arranged, int]:
    """An autoregression goes on from complete rows, so any after them are forecast too."""
    emissions, dynamics = model.parts
    plain = dynamics.steady and not model.covariates and arranged.labels is None
    if not emissions.memory or not plain or len(arranged.layout.offsets) > 2:
        return arranged, 0
    x = arranged.layout.locating(emissions.read, evidence.observations(arranged, emissions, None))
    blank = int(np.isnan(emissions.outcomes(x)).all(axis=1)[::-1].argmin())
    if not blank:
        return arranged, 0
    rows = len(x) - blank
    return Arranged(arranged.table.take(np.arange(rows)), one_sequence(rows)), blank
