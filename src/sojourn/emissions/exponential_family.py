"""Families whose log-density sums features of the value times functions of the parameters."""

from typing import Any, ClassVar

import numpy as np

from sojourn import engine
from sojourn.arrays import Floats
from sojourn.emissions.scalar import Scalar

# The terms of the sum cancel. Beyond this size, rounding would show in the log-density.
_LARGEST_TERM = 1e9


class ExponentialFamily(Scalar, abstract=True):
    """log f(x) = natural[0] + Σ natural[i] · features[i − 1]. Its statistics are their sums."""

    #: The term that makes a value's features.
    kind: ClassVar[str]

    def natural(self, *values: Any, **named: Any) -> tuple[Floats, ...]:
        raise NotImplementedError

    def term(self, *values: Any, **named: Any) -> engine.Term:
        natural = np.array(self.natural(*values))
        return engine.Term(self.kind, natural, 1, len(natural))

    def objective(self, statistics: Floats, *values: Any, **named: Any) -> Any:
        pairs = zip(statistics, self.natural(*values), strict=True)
        return sum(total * coefficient for total, coefficient in pairs)

    def narrowness(self, *values: Floats) -> Any:
        cancelling = np.sqrt(abs(self.natural(*values)[0]) / _LARGEST_TERM)
        return np.maximum(super().narrowness(*values), cancelling)
