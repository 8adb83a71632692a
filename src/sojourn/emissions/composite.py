"""What families that are made of other families have in common."""

from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np

from sojourn.arrays import Bundle, Floats
from sojourn.emissions.base import Emissions
from sojourn.parameters import Slope
from sojourn.parameters.parsing import check_implied


class Abreast:
    """Several forms of the same rows, which are sliced together."""

    def __init__(self, parts: Iterable[Any]) -> None:
        self.parts = list(parts)

    def __getitem__(self, rows: Any) -> Abreast:
        return Abreast([part[rows] for part in self.parts])

    def __len__(self) -> int:
        return len(self.parts[0])


class Composite(Emissions, abstract=True):
    """Its statistics are a `Bundle`: one for each of its own parameters, then each part's."""

    def _each(self, statistics: Bundle) -> Iterable[tuple[Emissions, Any]]:
        return zip(self.parts, statistics[len(self.own) :], strict=True)

    def with_parts(self, parts: Iterable[Emissions]) -> Self:
        parts = tuple(parts)
        notes = tuple(dict.fromkeys(note for part in parts for note in part.notes))
        return self.but(parts=parts, notes=notes)

    @property
    def states(self) -> int | None:
        own = (len(p.values) for p in self.own if np.ndim(p.values))
        return next(filter(None, (*own, *(part.states for part in self.parts))), None)

    @property
    def state_labels(self) -> Sequence[Any] | None:
        return next(filter(None, (part.state_labels for part in self.parts)), None)

    def for_states(self, labels: Sequence[Any]) -> Self:
        """A mixture may hold one family many times, which is then settled only once."""
        settled: dict[int, tuple[Emissions, int]] = {}
        implied = 0
        for part in self.parts:
            if id(part) not in settled:
                family = part.for_states(labels)
                settled[id(part)] = family, _size(family) - _size(part)
            implied += settled[id(part)][1]
            check_implied("emissions", (implied,))
        whole = self.with_parts(settled[id(part)][0] for part in self.parts)
        whole._check_widths()
        return whole

    def _check_widths(self) -> None:
        """A part given by single numbers shows its width only once it has states."""

    def maximised(self, statistics: Bundle) -> list[Floats]:
        return [values for part, own in self._each(statistics) for values in part.maximised(own)]

    def slopes(self, statistics: Bundle) -> list[Slope]:
        return [slope for part, own in self._each(statistics) for slope in part.slopes(own)]

    def with_counts(self, statistics: Bundle, counts: Any, states: int) -> tuple[Bundle, Any]:
        pairs = enumerate(self._each(statistics))
        added = [
            part.with_counts(own, self._counts_for(i, counts), states) for i, (part, own) in pairs
        ]
        parts, priors = zip(*added, strict=True)
        return Bundle((*statistics[: len(self.own)], *parts)), sum(priors)

    def _counts_for(self, part: int, counts: Any) -> Any:
        return counts

    def recentred(self, statistics: Bundle) -> Self | None:
        better = [part.recentred(own) for part, own in self._each(statistics)]
        if all(part is None for part in better):
            return None
        pairs = zip(better, self.parts, strict=True)
        return self.with_parts(old if new is None else new for new, old in pairs)

    def anchored(self) -> Self:
        return self.with_parts(part.anchored() for part in self.parts)

    def admissible(self) -> Any:
        return np.all(np.broadcast_arrays(*(part.admissible() for part in self.parts)), axis=0)

    def collapsed(self) -> Any:
        return np.any(np.broadcast_arrays(*(part.collapsed() for part in self.parts)), axis=0)

    def starved(self, statistics: Bundle) -> Any:
        flags = (part.starved(own) for part, own in self._each(statistics))
        return np.any(np.broadcast_arrays(*flags), axis=0)


def _size(family: Emissions) -> int:
    return sum(each.values.size for each in family.parameters if each.values is not None)
