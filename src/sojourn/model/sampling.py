"""Simulating the states of a chain."""

import numpy as np

from sojourn import engine
from sojourn.arrays import Ints
from sojourn.transitions import Drivers, Dynamics

# Moves that vary are made for this many numbers at a time.
_BLOCK = 1_000_000


def sample_states(
    dynamics: Dynamics, drivers: Drivers, rows: int, rng: np.random.Generator
) -> Ints:
    """A path, which is shorter than `rows` if the chain ends."""
    transitions, path = dynamics.transitions, np.empty(rows, np.int64)
    first = engine.draw(dynamics.first_probabilities(drivers), rng.random(1), np.zeros(1, np.int64))
    ages = 1 if transitions.varies else transitions.graph().ages
    path[0] = first[0] * ages
    step = _BLOCK // dynamics.states**2 + 1 if transitions.varies else _BLOCK
    for start in range(0, rows - 1, step):
        stop = min(start + step, rows - 1)
        graph = transitions.graph(drivers.moves[start:stop] if transitions.varies else None)
        uniforms, cells = rng.random(stop - start), dynamics.states * ages
        made = engine.walk(graph.edges, cells, graph.weights, graph.codes, path[start:], uniforms)
        if start + made < stop:
            path = path[: start + made + 1]
            break
    return path // ages if ages > 1 else path
