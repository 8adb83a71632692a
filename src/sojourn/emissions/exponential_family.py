"""Families whose log-density sums features of the value times functions of the parameters."""

from typing import Any

import numpy as np

from sojourn import engine
from sojourn.arrays import Floats
from sojourn.emissions.scalar import Scalar

# The terms of the sum cancel. Beyond this size, rounding would show in the log-density.
_LARGEST_TERM = 1e9


class ExponentialFamily(Scalar, abstract=True):
    """log f(x) = natural[0] + Σ natural[i] · features[i − 1]. Its statistics are their sums."""

    def features(self, x: Floats) -> tuple[Floats, ...]:
        raise NotImplementedError

    def natural(self, *values: Any, **named: Any) -> tuple[Floats, ...]:
        raise NotImplementedError

    def encode(self, x: Any) -> Floats:
        gaps = self.support.check(x, None, type(self).__name__)
        features = (1.0, *self.features(x.astype(np.float64, copy=False)))
        encoded = np.empty((*x.shape, len(features)))
        for index, feature in enumerate(features):
            encoded[..., index] = feature
        if gaps:
            encoded[np.isnan(x)] = 0.0
        return encoded.reshape(len(x), -1)

    def term(self, *values: Any, **named: Any) -> engine.Term:
        natural = np.array(self.natural(*values))
        return engine.Term("linear", natural, len(natural), len(natural))

    def objective(self, statistics: Floats, *values: Any, **named: Any) -> Any:
        pairs = zip(statistics, self.natural(*values), strict=True)
        return sum(total * coefficient for total, coefficient in pairs)

    def narrowness(self, *values: Floats) -> Any:
        cancelling = np.sqrt(abs(self.natural(*values)[0]) / _LARGEST_TERM)
        return np.maximum(super().narrowness(*values), cancelling)
