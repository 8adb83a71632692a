"""What families have in common that build on others over the same columns."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from sojourn.arrays import Flags, Floats
from sojourn.data import Expected, Table
from sojourn.emissions.composite import Composite


class Wrapper(Composite, abstract=True):
    """Its parts read data alike, so the first reads for all."""

    @property
    def columns(self) -> Any:  # type: ignore[override]
        return self.parts[0].columns

    def with_columns(self, names: Sequence[Any] | None) -> Self:
        return self.with_parts(part.with_columns(names) for part in self.parts)

    @property
    def width(self) -> int | None:
        return next(filter(None, (part.width for part in self.parts)), None)

    @property
    def expected(self) -> Expected:
        return self.parts[0].expected._replace(width=self.width)

    def for_table(self, table: Table) -> Self:
        return self.with_parts(part.for_table(table) for part in self.parts)

    def select(self, table: Table) -> Table:
        return self.parts[0].select(table).matched(None, self.width)

    def read(self, table: Table) -> Any:
        return self.parts[0].read(table)

    def observed(self, x: Any) -> Flags:
        return self.parts[0].observed(x)

    @property
    def scales(self) -> tuple[str, ...]:
        return self.parts[0].scales

    def outcomes(self, x: Any) -> Floats:
        return self.parts[0].outcomes(x)

    def unseen(self, covariates: Table) -> Any:
        return self.parts[0].unseen(covariates)

    def embed(self, x: Any, rng: np.random.Generator) -> Floats:
        return self.parts[0].embed(x, rng)


def mixed(weights: Any, means: Any, variances: Any) -> tuple[Any, Floats]:
    """The mean and variance of a mixture, whose components lie on the first axis."""
    absent = weights == 0
    mean = (weights * np.where(absent, 0.0, means)).sum(axis=0)
    return mean, (weights * np.where(absent, 0.0, variances + abs(means - mean) ** 2)).sum(axis=0)
