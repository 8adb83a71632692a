"""Moves over each row's own gap, at rates that all rows share. They are worked out tile by tile."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from sojourn.arrays import Floats, Ints
from sojourn.engine.by_row.batches import add_up, room, take_logarithms
from sojourn.engine.by_row.exponentials import Exponentials, Uniformised
from sojourn.engine.by_row.series import (
    TERMS,
    mix,
    most_halvings,
    poisson,
    square,
    square_back,
    terms_for,
)
from sojourn.engine.compiler import chosen_by_type, inlined
from sojourn.engine.densities.fields import COLUMN, FIELDS
from sojourn.engine.layout import in_banks
from sojourn.engine.simd.elementary import exp
from sojourn.engine.simd.memory import (
    Integers,
    Lanes,
    Parameters,
    PointerType,
    integers,
    lanes,
    shared,
)
from sojourn.engine.simd.tables import cross, padded
from sojourn.engine.simd.vectors import REAL, Vector, larger
from sojourn.engine.terms import PackedMoves, address_of

# After a term's first fields: the number of states; the address of each edge's place in a matrix;
# whether moves are held as logarithms; the most times that a gap is halved; and the address of the
# powers, after which comes a row with the rate of events.
STATES, PLACES, IN_LOGS, HALVINGS, POWERS = range(COLUMN + 1, FIELDS)


class GapMoves(NamedTuple):
    """From `values` (rows, 1), none of which is above `longest`, and a generator for each model.

    Edge e is entry `places[e]` of a matrix. `finish` makes the statistics from the expected moves
    (models, edges), and from the gradient in each generator (models, 1, states, states).
    """

    values: Floats
    longest: float
    chains: Uniformised
    places: Ints
    finish: Callable[[Floats, Floats], Any]

    def packed(self, ring: str, tallied: bool, bank: slice | None, column: int) -> PackedMoves:
        chains, by_lane = self.chains, bank is not None
        rates = chains.rates.repeat(chains.table.shape[-1], axis=-1)
        table = np.concatenate([chains.table, rates], axis=2)
        size, table = table[0].size, in_banks(table[bank]) if by_lane else table[0]
        routines = _address("fill", by_lane), tallied and _address("tally", by_lane)
        halvings = most_halvings(rates.max() * self.longest)
        own = chains.states, self.places.ctypes.data, ring != REAL, halvings, table.ctypes.data
        term = np.array([*routines, 0, column, *own])
        return PackedMoves(table, term, size, lambda sums, _: sums)

    def statistics(self, sums: Floats) -> Any:
        sums = sums.reshape(len(self.chains.table), 1, -1, self.chains.table.shape[-1])
        gradient = self.chains.gradient(sums[:, :, :-1].copy())
        return self.finish(sums[:, 0, -1, : len(self.places)], gradient)

    def by_code(self) -> tuple[Floats, Ints, None]:
        rows = len(self.values)
        found = Exponentials(self.chains.generators, np.array([0, rows]), self.values[:, 0])
        matrices = found.matrices.reshape(len(found.matrices), rows, -1)
        return matrices.take(self.places, axis=2), np.arange(rows), None


def fill(
    term: Integers, x: Lanes, columns: int, steps: int, edges: int,
    powers: Parameters, moves: Lanes, _: int,
) -> int:  # fmt: skip
    states, places = term[STATES], integers(term[PLACES])
    terms, width = TERMS + states, padded(states * states)
    memory, chances = room(terms + (term[HALVINGS] + 1) * width)
    halves, rate = chances + terms, powers[terms * width]
    gaps = x + term[COLUMN]
    used = terms_for(rate * _longest(gaps, columns, steps), states)
    for t in range(steps):
        halvings, most = poisson(rate * gaps[t * columns], used, chances)
        mix(chances, powers, used, width, halves)
        square(halves, states, halvings, most)
        own, matrix = moves + t * padded(edges + 1), halves + most * width
        for e in range(edges):
            own[e] = matrix[places[e]]
    if term[IN_LOGS]:
        take_logarithms(moves, steps, edges)
    return len(memory)


def tally(
    term: Integers, x: Lanes, columns: int, steps: int, edges: int,
    moves: Lanes, pairs: Lanes, sums: Parameters,
) -> int:  # fmt: skip
    """The worth of each power, and then the expected moves."""
    states, places, powers = term[STATES], integers(term[PLACES]), _like(sums, term[POWERS])
    terms, width, edge_stride = TERMS + states, padded(states * states), padded(edges + 1)
    rate, gaps = powers[terms * width], x + term[COLUMN]
    used = terms_for(rate * _longest(gaps, columns, steps), states)
    stride = used + width
    memory, tile = room(steps * stride + (term[HALVINGS] + 2) * width)
    spare = tile + steps * stride
    halves = spare + width
    for t in range(steps):
        chances, worth = tile + t * stride, tile + (t * stride + used)
        halvings, most = poisson(rate * gaps[t * columns], used, chances)
        for e in range(width):
            worth[e] = 0.0
        for e in range(edges):
            move = moves[t * edge_stride + e]
            move = larger(exp(move) if term[IN_LOGS] else move, 1e-300)
            worth[places[e]] = pairs[t * edge_stride + e] / move
        if most:
            mix(chances, powers, used, width, halves)
            square(halves, states, halvings, most)
            square_back(halves, states, halvings, most, worth, spare)
    cross(tile, used, stride, tile + used, states * states, stride, steps, sums)
    add_up(pairs, steps, edges, sums + terms * width)
    return len(memory)


@inlined
def _longest(gaps: Lanes, columns: int, steps: int) -> Vector:
    longest = gaps[0]
    for t in range(1, steps):
        longest = larger(longest, gaps[t * columns])
    return longest


@chosen_by_type
def _like(pointer: Any, address: Any) -> Any:
    """A pointer of the same kind, to another address."""
    view = shared if pointer.shared else lanes
    return lambda pointer, address: view(address)


@cache
def _address(action: str, by_lane: bool) -> int:
    own = PointerType(shared=not by_lane)
    return address_of(fill, own) if action == "fill" else address_of(tally, PointerType(), own)
