"""Random Markov chains, as (initial, transitions), and paths through them."""

from bisect import bisect

import numpy as np
from numpy.random import Generator

Chain = tuple[np.ndarray, np.ndarray]


def dense(rng: Generator, states: int, stay: float = 0.9) -> Chain:
    """The identity with weight `stay`, plus Dirichlet(1) rows with the rest."""
    jumps = rng.dirichlet(np.ones(states), states)
    return np.full(states, 1 / states), stay * np.eye(states) + (1 - stay) * jumps


def left_to_right(rng: Generator, states: int) -> Chain:
    """Start in the first state; then stay or move one state on, until the last."""
    stay = np.append(rng.uniform(0.8, 0.9, states - 1), 1.0)
    return np.eye(states)[0], np.diag(stay) + np.diag(1 - stay[:-1], k=1)


def walk(rng: Generator, chain: Chain, lengths: np.ndarray) -> np.ndarray:
    """The states of sequences with these lengths, concatenated."""
    first, following = (np.cumsum(part, axis=-1)[..., :-1].tolist() for part in chain)
    path = []
    for length in lengths:
        thresholds = first
        for uniform in rng.random(length).tolist():
            path.append(bisect(thresholds, uniform))
            thresholds = following[path[-1]]
    return np.array(path)
