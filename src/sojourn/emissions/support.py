"""The values that a family can emit."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from sojourn.arrays import Flags
from sojourn.data import BadValueError, Table


class Support(NamedTuple):
    """`description` completes "must be ...". `counts` says that all values are 0, 1, 2, ..."""

    description: str
    allows: Callable[[Any], Flags]
    counts: bool = False

    def check(self, x: Any, table: Table | None, family: str) -> bool:
        """Refuse a value outside the support, and say whether any is missing."""
        allowed = self.allows(x)
        if allowed.all():
            return False
        outside = ~allowed & (x == x)
        if outside.any():
            row, column = map(int, np.argwhere(outside)[0])
            value = x[row, column]
            remedy = "Correct it, use NaN if it is missing, or choose another family"
            if value == 0:
                remedy = f"For data with zeros, use sj.ZeroInflated(sj.{family}())"
            reason = f"must be {self.description} for {family}. {remedy}"
            raise BadValueError(row, value, reason, table and table.name(column))
        return True


def counts_up_to(most: float) -> Support:
    def allows(x: Any) -> Flags:
        if x.dtype == np.int64:  # Without its sign, a negative number is too large: one pass.
            return x.view(np.uint64) <= most
        inside = (x >= 0) & (x <= most)
        return inside & (x == np.floor(x)) if x.dtype.kind == "f" else inside

    limit = "that is not negative" if most >= 2**53 else f"from 0 to {most}"
    return Support(f"a whole number {limit}", allows, counts=True)


REALS = Support("finite", np.isfinite)
POSITIVES = Support("positive and finite", lambda x: (x > 0) & (x < np.inf))
NOT_NEGATIVE = Support("finite and not negative", lambda x: (x >= 0) & (x < np.inf))
FRACTIONS = Support("strictly between 0 and 1", lambda x: (x > 0) & (x < 1))
COUNTS = counts_up_to(2**53)
