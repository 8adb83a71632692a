"""A workload is a model with data simulated from it. A recipe says how to make one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.random import Generator

from benchmarks import chains
from benchmarks.emissions import Emissions


@dataclass(frozen=True)
class Workload:
    name: str
    initial: np.ndarray
    transitions: np.ndarray
    emissions: Emissions
    rows: np.ndarray  # (rows, columns), in the type and layout that sojourn receives
    lengths: np.ndarray

    @property
    def states(self) -> int:
        return len(self.initial)

    @property
    def symbols(self) -> int:
        """The size of a categorical family's alphabet, and 0 for other families."""
        return self.emissions.parameters_per_state if self.emissions.family == "Categorical" else 0

    @property
    def has_zeros(self) -> bool:
        return not self.transitions.all()

    @cached_property
    def has_missing(self) -> bool:
        return bool(np.isnan(self.rows).any())

    @cached_property
    def plain_rows(self) -> np.ndarray:
        """The rows as peers receive them: contiguous, and float64 unless they are integers."""
        return np.ascontiguousarray(self.rows, float if self.rows.dtype.kind == "f" else None)

    @cached_property
    def starts(self) -> np.ndarray:
        return np.cumsum(self.lengths) - self.lengths

    @cached_property
    def batches(self) -> list[np.ndarray]:
        """For each distinct length, the row numbers of its sequences as (sequences, length)."""
        return [
            self.starts[self.lengths == length, None] + np.arange(length)
            for length in np.unique(self.lengths)
        ]

    def log_densities(self, rows: np.ndarray) -> np.ndarray:
        """The emissions' log-densities as (rows, states)."""
        return np.column_stack([self.emissions.log_density(k, rows) for k in range(self.states)])


@dataclass(frozen=True)
class Recipe:
    name: str
    states: int
    emissions: Callable[[Generator, int], Emissions]
    lengths: Sequence[int]
    chain: Callable[[Generator, int], chains.Chain] = chains.dense
    alter: Callable[[np.ndarray], np.ndarray] = np.asarray  # applied to the simulated rows
    seed: int = 0

    def simulate(self, scale: float = 1.0) -> Workload:
        """The same workload at every call, with about `scale` times the recipe's rows."""
        rng = np.random.default_rng(self.seed)
        chain, emissions = self.chain(rng, self.states), self.emissions(rng, self.states)
        lengths = _scaled(np.asarray(self.lengths), scale)
        path = chains.walk(rng, chain, lengths)
        by_state = np.concatenate([emissions.draw(*pair) for pair in enumerate(np.bincount(path))])
        rows = np.empty_like(by_state)
        rows[np.argsort(path, kind="stable")] = by_state
        return Workload(self.name, *chain, emissions, self.alter(rows), lengths)


def _scaled(lengths: np.ndarray, scale: float) -> np.ndarray:
    """Scale the number of sequences where there are many, and otherwise their lengths."""
    if len(lengths) >= 100:
        return np.resize(lengths, int(np.ceil(scale * len(lengths))))
    return np.ceil(scale * lengths).astype(int)
