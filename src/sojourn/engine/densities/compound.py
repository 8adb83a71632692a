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
from sojourn.engine.simd.rings import LOWEST
from sojourn.engine.simd.tables import padded
from sojourn.engine.simd.vectors import LANES, QUAD, larger, quadruple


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
def _mix(
    term: Integers, x: Lanes, columns: int, steps: int, states: int,
    parameters: Parameters, shares: Lanes, normalised: bool,
) -> None:  # fmt: skip
    """Fill a tile for each component with its share of the density, then one with the log-total.

    Only one of the two is made right: the shares if `normalised`, and otherwise the total.
    """
    components, width, stride = term[PARAMETERS], padded(states), padded(states + 1)
    tile, child = steps * stride, _first_child(term)
    for m in range(components):
        call(child[FILL], child, x, columns, steps, states, parameters, shares + m * tile, 0)
        child = _next(child)
    for t in range(steps):
        for k in range(0, states, QUAD):
            share = shares + (t * stride + k)
            log_weight = parameters + (term[PARAMETER] * width + k)
            top, total = quadruple(LOWEST), quadruple(0.0)
            for m in range(components):
                top = larger(quad(share, m * tile) + quad(log_weight, m * width), top)
            for m in range(components):
                share[m * tile] = part = exp(
                    quad(share, m * tile) + quad(log_weight, m * width) - top
                )
                total += part
            if normalised:
                normaliser = 1.0 / larger(total, 1.0)
                for m in range(components):
                    share[m * tile] = quad(share, m * tile) * normaliser
            else:
                share[components * tile] = log(total) + top


def fill_mixture(
    term: Integers, x: Lanes, columns: int, steps: int, states: int,
    parameters: Parameters, densities: Lanes, add: int,
) -> int:  # fmt: skip
    """The terms beneath are components, and the parameters are their log-weights."""
    tile = steps * padded(states + 1)
    scratch = np.empty(((term[PARAMETERS] + 1) * tile + 1) * LANES)
    shares = lanes(address(scratch) + 63 & -64)
    _mix(term, x, columns, steps, states, parameters, shares, False)
    for at in range(0, tile, QUAD):
        put(densities, at, quad(shares, term[PARAMETERS] * tile + at), add)
    return len(scratch)


def tally_mixture(
    term: Integers, x: Lanes, columns: int, steps: int, states: int,
    parameters: Parameters, posteriors: Lanes, sums: Parameters,
) -> int:  # fmt: skip
    """Each component's weight. Its share of the posteriors is passed on to it."""
    stride, child = padded(states + 1), _first_child(term)
    tile = steps * stride
    scratch = np.empty(((term[PARAMETERS] + 1) * tile + 1) * LANES)
    shares = lanes(address(scratch) + 63 & -64)
    _mix(term, x, columns, steps, states, parameters, shares, True)
    passed = shares + term[PARAMETERS] * tile
    for m in range(term[PARAMETERS]):
        for t in range(steps):
            for k in range(states):
                at = t * states + k
                passed[at] = posteriors[at] * shares[m * tile + t * stride + k]
        for k in range(0, states, QUAD):
            count = quadruple(0.0)
            for t in range(steps):
                count += quad(passed, t * states + k)
            accumulate(sums, (term[SUM] + m) * padded(states) + k, count)
        call(child[TALLY], child, x, columns, steps, states, parameters, passed, sums)
        child = _next(child)
    return len(scratch)
