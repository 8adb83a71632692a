"""The canonical order of states that were learnt from scratch."""

import numpy as np

from sojourn.arrays import Ints
from sojourn.model.base import Model
from sojourn.parameters.parsing import as_marked
from sojourn.values import same


def canonical_order(given: Model, fitted: Model) -> Ints:
    """By position, among each set of states that nothing in the `given` model tells apart."""
    emissions, states = fitted.parts[0], len(fitted.states)
    keys = [p.values.reshape(states, -1)[:, 0] for p in reversed(emissions.parameters)]
    wanted, order = np.lexsort([*keys, emissions.positions()]), np.arange(states)
    if _is_symmetric(given, wanted):
        return wanted
    # States that can be swapped in pairs can be put in any order.
    waiting = list(wanted) if states <= 64 else []
    while waiting:
        alike = [k for k in waiting if _is_symmetric(given, _swap(states, waiting[0], k))]
        order[sorted(alike)] = alike
        waiting = [k for k in waiting if k not in alike]
    return order


def _swap(states: int, a: int, b: int) -> Ints:
    order = np.arange(states)
    order[[a, b]] = b, a
    return order


def _is_symmetric(model: Model, order: Ints) -> bool:
    emissions, dynamics = model.parts
    turned = dynamics.reordered(order)
    chain_alike = same(turned.arguments(), dynamics.arguments())
    return chain_alike and all(
        same(as_marked(p.reordered(order)), as_marked(p)) for p in emissions.parameters
    )
