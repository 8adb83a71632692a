"""How narrow a state can be before it describes tied values and not a distribution.

A state that shrinks onto one value has unbounded likelihood. Once it is far narrower than the
least gap between values it holds nothing else, so a floor there biases no other state.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from sojourn.arrays import Flags, Floats
from sojourn.labels import listed

_SAMPLE = 2048


class Resolution(NamedTuple):
    """For each column, the least standard deviation, and whether it holds just one value.

    `dependent` columns follow exactly from one another, which takes `lost` dimensions away.
    """

    floor: Floats
    constant: Flags
    dependent: Any = False
    lost: int = 0

    def notes(self, names: Sequence[Any] | None) -> tuple[str, ...]:
        findings = (
            (self.constant, "Column {} is constant", "Leave it out"),
            (self.dependent, "Columns {} are identical or linearly dependent", "Leave one out"),
        )
        return tuple(
            f"{finding.format(_names(chosen, names))}. The spread that is lacking was held at a "
            f"small floor, which inflates the likelihood. {remedy}."
            for chosen, finding, remedy in findings
            if np.count_nonzero(chosen)
        )


def too_few(rows: Floats, dimensions: int) -> Flags:
    """Whether a state has some rows, but barely more than it takes to fix a spread."""
    return (rows > 0.5) & (rows < dimensions + 1.5)


def _names(chosen: Flags, names: Sequence[Any] | None) -> str:
    return listed([names[index] if names else index for index in np.flatnonzero(chosen).tolist()])


def sample_of(x: Any) -> Floats:
    return x[:: -(-len(x) // _SAMPLE)].astype(np.float64)


def resolution(x: Any, positive: bool = False) -> Resolution:
    """`positive` data may span many powers of ten, so its largest value sets no limit."""
    floors, constants = zip(*(_of_column(column, positive) for column in x.T), strict=True)
    return Resolution(np.array(floors), np.array(constants))


def _of_column(column: Any, positive: bool) -> tuple[float, bool]:
    for part in (sample_of(column), column):
        values = np.sort(part).astype(np.float64, copy=False)
        values = values[: values.searchsorted(np.inf)]
        least, most = (values.item(0), values.item(-1)) if len(values) else (0.0, 0.0)
        if least < most:
            gaps = values[1:] - values[:-1]
            # Among n values the least gap shrinks as 1 / n².
            gap = gaps[gaps > 0].min() * (len(part) / len(column)) ** 2
            rounding = 2e-15 * max(-least, most) + 1e-13 * (most - least)
            return max(gap / 100, 1e-15 * least if positive else rounding), False
    return 1e-3 * abs(least) or 1e-3, True
