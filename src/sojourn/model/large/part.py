"""One window of the data as a model has read it, and the questions that are put to it."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from sojourn import engine
from sojourn.data.lazy import Window
from sojourn.emissions import Emissions
from sojourn.engine.simd.vectors import MAX, REAL
from sojourn.errors import SojournError
from sojourn.model import evidence
from sojourn.model.evidence import Evidence
from sojourn.transitions import Drivers, Dynamics

_WEIGHTED = (engine.score, engine.best_path, engine.expect)
_LOOKING_BACK = (engine.smoothed, engine.best_path, engine.expect)
_NEXT_TO_NOTHING = 1e-280


class Part(NamedTuple):
    """Its first sequence `continues` the part before, and its last `goes_on` in the next."""

    evidence: Evidence
    continues: bool = False
    goes_on: bool = False


def read(
    states: Sequence[Any], emissions: Emissions, dynamics: Dynamics, encoded: bool, window: Window
) -> Part:
    """A window's own rows. If they are to be read many times, they may be kept `encoded`."""
    arranged, begun = evidence.without_start(window.arranged, emissions, dynamics)
    wider, rows = (
        evidence.read(arranged, emissions, states, begun),
        slice(window.start, window.stop),
    )
    if emissions.memory:
        _refuse_gaps(wider, emissions)
    given = wider.part(rows)
    given = given._replace(
        layout=window.layout,
        weights=None if wider.weights is None else wider.weights[window.sequences],
        drivers=Drivers(_first_drivers(window, dynamics), given.drivers.moves),
    )
    if dynamics.ends or dynamics.start.varies:
        opened = engine.Ends(window.continues, window.goes_on).opened(given.offsets)
        given = given._replace(opened=opened)
    if encoded:
        given.check(emissions)
        given = given._replace(encoded=emissions.encode(given.x))
    return Part(given, window.continues, window.goes_on)


def _refuse_gaps(given: Evidence, emissions: Emissions) -> None:
    """Integrating one out needs rows and states from further back than a window knows."""
    for family, x, _ in emissions.split(given.x):
        bridges = family.memory and getattr(family, "longest_gap", 0) != 0
        if bridges and (missing := np.isnan(family.outcomes(x)).any(axis=1)).any():
            raise SojournError(
                f"A value is missing in {given.layout.describe(int(missing.argmax()))}, and "
                f"{type(family).__name__} can integrate gaps out only with the data in memory. To "
                "read it in blocks, start afresh after every gap with longest_gap=0."
            )


def _first_drivers(window: Window, dynamics: Dynamics) -> Any:
    """Only true first rows need have the start's covariates. A continued sequence gets zeros."""
    if not dynamics.start.varies:
        return None
    layout, own = window.arranged.layout, window.sequences
    begun = slice(own.start + window.continues, own.stop)
    offsets = np.append(layout.offsets[begun], layout.offsets[-1])
    layout = layout._replace(offsets=offsets, names=None)
    drivers = dynamics.start.drivers(window.arranged._replace(layout=layout))
    return np.pad(drivers, [(int(window.continues), 0), (0, 0)])


class Question(NamedTuple):
    """One of the engine's, about a model.

    With `every`, no weight of 0 hides an impossible row. `into` is an array for all the rows of
    the data, in which the answers may be put directly.
    """

    function: Callable[..., Any]
    emissions: Emissions
    dynamics: Dynamics
    ended: bool = True
    every: bool = False
    into: Any = None

    @property
    def looks_back(self) -> bool:
        return self.function in _LOOKING_BACK

    @property
    def ring(self) -> str:
        return MAX if self.function is engine.best_path else REAL

    def examined(
        self, how: Callable[..., Any], part: Part, entering: Any = None, later: Any = None
    ) -> Any:
        """What one of the functions of `engine.beyond` makes of a part."""
        ends = engine.Ends(part.continues, part.goes_on, entering, later)
        return self._put(engine.examine, part, how, self.ring, ends)

    def answered(
        self, digest: Callable[[Part, Any], Any], part: Part, entering: Any, later: Any
    ) -> tuple[Any, Any]:
        """What `digest` makes of the answer, and the prior that the part leaves."""
        ends, layout = (
            engine.Ends(part.continues, part.goes_on, entering, later),
            part.evidence.layout,
        )
        weights: Any = part.evidence.weights
        options: list[Any] = []
        if self.function in _WEIGHTED:
            raised = self.every and weights is not None
            options.append(np.maximum(weights, _NEXT_TO_NOTHING) if raised else weights)
        options.append(ends if part.continues or part.goes_on else None)
        if self.into is not None and layout.places is layout.origin is None:
            options.append(self.into[layout.numbers.start : layout.numbers.stop])
        found = self._put(self.function, part, *options)
        return digest(part, found), ends.leaving if part.goes_on else None

    def _put(self, function: Callable[..., Any], part: Part, *options: Any) -> Any:
        return part.evidence.ask(
            function, self.emissions, self.dynamics, *options, ended=self.ended
        )
