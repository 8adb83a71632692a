"""What families have in common whose parameter is a row of probabilities for each state."""

from typing import Any, Self

from sojourn.arrays import Floats
from sojourn.emissions.base import Emissions
from sojourn.parameters import Slope, distributions


class Shares(Emissions, abstract=True):
    """Its one parameter is (states, outcomes), and its statistics are the outcomes' counts."""

    def maximised(self, statistics: Floats) -> list[Floats]:
        return [distributions.most_likely(self.own[0], statistics)]

    def slopes(self, statistics: Floats) -> list[Slope]:
        return [distributions.slope(self.own[0], statistics)]

    def with_counts(self, statistics: Floats, counts: Any, states: int) -> tuple[Floats, Floats]:
        shares, shape = self.own[0], (states, statistics.shape[1])
        counts = distributions.pseudo_counts("emissions", counts, shape, len(statistics))
        return statistics + counts, distributions.log_probability(shares, counts)

    def anchored(self) -> Self:
        return self
