"""What a method of fitting is given, and what it hands back."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from sojourn.arrays import Flags, Floats
from sojourn.errors import SojournError
from sojourn.fitting.checkpoint import NOWHERE, Checkpoint
from sojourn.fitting.objective import Objective
from sojourn.fitting.options import Options
from sojourn.fitting.space import Space
from sojourn.model.base import Model
from sojourn.model.evidence import Evidence


@dataclass(frozen=True)
class Problem:
    """A model and its data, both `prepared`."""

    model: Model
    evidence: Evidence
    options: Options
    checkpoint: Checkpoint = NOWHERE

    def __post_init__(self) -> None:
        if self.options.method in ("viterbi", "variational"):
            self.require_in_memory(f'method="{self.options.method}"', "Use the default method")

    def require_in_memory(self, what: str, remedy: str) -> None:
        if self.evidence.in_blocks:
            raise SojournError(
                f"{what} needs all the data in memory, and this data is read in blocks. "
                f"{remedy}, or give it fewer rows."
            )

    @cached_property
    def rows(self) -> float:
        """Those in which anything was observed, each counted by its sequence's weight."""
        return self.evidence.observed(self.model.parts[0])

    @property
    def row_weight(self) -> float:
        """What counts as one row: 1, or less if the weights are small."""
        return 1.0 if self.evidence.weights is None else min(self.rows / self.evidence.rows, 1.0)

    def objective(self, space: Space) -> Objective:
        prior = self.options.prior
        imagined = prior.imagined(self.model.parts[0], len(self.model.states)) if prior else None
        return Objective(space, self.evidence, prior, imagined, checkpoint=self.checkpoint)

    def begin(self, space: Space, starts: Floats) -> None:
        """Claim the checkpoint. The first step from a start tells one fit from any other."""

        def identity() -> list[Any]:
            first = self.objective(space).evaluated(starts[:1])
            return [list(self.options.method.encode()), starts, first.scores, first.maximised()]

        self.checkpoint.claim(identity)

    def model_at(self, space: Space, point: Floats) -> Model:
        learnt = [p.holding(p.values.copy(), learnt=True) for p in space.parameters(point[None])]
        emissions, dynamics = space.holding(learnt, on_trial=False)
        return self.model.assembled(self.model.states, dynamics, emissions)


class Outcome(NamedTuple):
    """`log_likelihood` is None unless the method had it to hand. The flags are for each state."""

    model: Model
    log_likelihood: float | None
    history: list[float]
    converged: bool
    interrupted: bool
    empty: Flags
    collapsed: Flags
    starts: int
    agreeing_starts: int
