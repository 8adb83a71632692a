"""Terms made of other terms: sums and mixtures."""

import numpy as np

from sojourn.engine.compiler import inlined
from sojourn.engine.densities.fields import (
    DESCENDANTS,
    FIELDS,
    FILL,
    PARAMETER,
    PARAMETERS,
    SUM,
    TALLY,
    put,
)
from sojourn.engine.simd.elementary import exp, log
from sojourn.engine.simd.memory import (
    Integers,
    Lanes,
    Parameters,
    accumulate,
    address,
    call,
    integers,
    lanes,
    quad,
)
from sojourn.engine.simd.rings import LOWEST, positive_exp
from sojourn.engine.simd.tables import padded
from sojourn.engine.simd.vectors import LANES, QUAD, larger, quadruple, smaller, splat


@inlined
def _next(term: Integers) -> Integers:
    """The term that follows this one and all beneath it."""
    return integers(address(term) + 8 * FIELDS * (1 + term[DESCENDANTS]))


@inlined
def _first_child(term: Integers) -> Integers:
    return integers(address(term) + 8 * FIELDS)


def fill_sum(
    term: Integers, x: Lanes, columns: int, steps: int, states: int,
    parameters: Parameters, densities: Lanes, add: int,
) -> int:  # fmt: skip
    """Independent evidence: the sum of the terms beneath."""
    child = _first_child(term)
    while address(child) < address(_next(term)):
        call(child[FILL], child, x, columns, steps, states, parameters, densities, add)
        child, add = _next(child), 1
    return 1


def tally_sum(
    term: Integers, x: Lanes, columns: int, steps: int, states: int,
    parameters: Parameters, posteriors: Lanes, sums: Parameters,
) -> int:  # fmt: skip
    child = _first_child(term)
    while address(child) < address(_next(term)):
        call(child[TALLY], child, x, columns, steps, states, parameters, posteriors, sums)
        child = _next(child)
    return 1


@inlined
def _components(
    term: Integers, x: Lanes, columns: int, steps: int, states: int,
    parameters: Parameters, tiles: Lanes,
) -> None:  # fmt: skip
    """Fill a tile with the log-densities of each component."""
    tile, child = padded(steps) * padded(states + 1), _first_child(term)
    for m in range(term[PARAMETERS]):
        call(child[FILL], child, x, columns, steps, states, parameters, tiles + m * tile, 0)
        child = _next(child)


def fill_mixture(
    term: Integers, x: Lanes, columns: int, steps: int, states: int,
    parameters: Parameters, densities: Lanes, add: int,
) -> int:  # fmt: skip
    """The terms beneath are components, and the parameters are their log-weights.

    If `add` < 0 it gives scaled densities, which saves a logarithm that the driver would undo.
    """
    components, width, stride = term[PARAMETERS], padded(states), padded(states + 1)
    tile, log_weights = padded(steps) * stride, parameters + term[PARAMETER] * width
    scratch = np.empty((components * tile + 1) * LANES)
    tiles = lanes(address(scratch) + 63 & -64)
    _components(term, x, columns, steps, states, parameters, tiles)
    for row in range(0, steps * stride, stride):
        if add < 0:
            _scaled_mix(tiles + row, tile, components, states, log_weights, densities + row)
            continue
        for k in range(0, states, QUAD):
            part = tiles + (row + k)
            # The largest is taken out, since its share is known to be e⁰.
            top, total = quad(part, 0) + quad(log_weights, k), quadruple(1.0)
            for m in range(1, components):
                value = quad(part, m * tile) + quad(log_weights, m * width + k)
                part[m * tile], top = smaller(value, top), larger(value, top)
            for m in range(1, components):
                total += exp(quad(part, m * tile) - top)
            put(densities, row + k, log(total) + top, add)
    return len(scratch)


@inlined
def _scaled_mix(
    parts: Lanes, tile: int, components: int, states: int, log_weights: Parameters, densities: Lanes
) -> None:
    """One row's densities relative to its largest part, whose logarithm follows them."""
    width, top = padded(states), splat(LOWEST)
    for m in range(components):
        for k in range(states):
            top = larger(parts[m * tile + k] + log_weights[m * width + k], top)
    for k in range(0, states, QUAD):
        total = quadruple(0.0)
        for m in range(components):
            value = quad(parts, m * tile + k) + quad(log_weights, m * width + k)
            total += positive_exp(value - top)
        densities[k] = total
    densities[states] = top


def tally_mixture(
    term: Integers, x: Lanes, columns: int, steps: int, states: int,
    parameters: Parameters, posteriors: Lanes, sums: Parameters,
) -> int:  # fmt: skip
    """Each component's weight. Its share of the posteriors is passed on to it."""
    components, width, stride = term[PARAMETERS], padded(states), padded(states + 1)
    tile, log_weights = padded(steps) * stride, parameters + term[PARAMETER] * width
    scratch = np.empty((components * tile + 1) * LANES)
    tiles, child = lanes(address(scratch) + 63 & -64), _first_child(term)
    _components(term, x, columns, steps, states, parameters, tiles)
    for t in range(steps):
        for k in range(0, states, QUAD):
            part, top, total = tiles + (t * stride + k), quadruple(LOWEST), quadruple(0.0)
            for m in range(components):
                top = larger(quad(part, m * tile) + quad(log_weights, m * width + k), top)
            for m in range(components):
                share = exp(quad(part, m * tile) + quad(log_weights, m * width + k) - top)
                part[m * tile], total = share, total + share
            weight = quad(posteriors, t * states + k) / larger(total, 1.0)
            for m in range(components):  # Posteriors lie closer, so this overwrites nothing unread.
                tiles[m * tile + t * states + k] = quad(part, m * tile) * weight
    for m in range(components):
        passed = tiles + m * tile
        for k in range(0, states, QUAD):
            count = quadruple(0.0)
            for t in range(steps):
                count += quad(passed, t * states + k)
            accumulate(sums, (term[SUM] + m) * width + k, count)
        call(child[TALLY], child, x, columns, steps, states, parameters, passed, sums)
        child = _next(child)
    return len(scratch)
