"""Evidence as the engine sees it: numbers for each row, and a formula that scores them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import accumulate, pairwise
from typing import Any, NamedTuple, Protocol

import numpy as np
from numba import types

from sojourn.arrays import Floats, Ints
from sojourn.engine.compiler import routine
from sojourn.engine.densities import KINDS
from sojourn.engine.densities.fields import DESCENDANTS
from sojourn.engine.layout import BY_MODEL, BY_STATE, SHARED, assign, in_banks, pad, stretches
from sojourn.engine.simd.elementary import TINY
from sojourn.engine.simd.memory import INTEGER_POINTER, PointerType
from sojourn.engine.simd.rings import LOWEST
from sojourn.engine.simd.vectors import LANES, QUAD
from sojourn.records import Record

_TABLES = {name for name, kind in KINDS.items() if kind.fill is KINDS["table"].fill}


@dataclass(frozen=True, eq=False)
class Term:
    """A compiled log-density with its parameters. `densities` has the formulas.

    Attributes
    ----------
    kind : str
        One of `densities.KINDS`.
    parameters : (rows, states) array
        For a stack of S models, the states are all those of the first, then of the second, ...
    columns, sums : int
        How many columns of values it reads, and how many rows of sums it adds to, without those
        of its children. The children of a sum read one after another; a mixture's read the same.
    """

    kind: str
    parameters: Floats
    columns: int
    sums: int
    children: Sequence[Term] = ()
    _packed: dict[Any, tuple[Ints, Floats]] = field(default_factory=dict, repr=False)

    @cached_property
    def all_columns(self) -> int:
        widths = [child.all_columns for child in self.children]
        return self.columns + (max(widths) if self.kind == "mixture" else sum(widths))

    @cached_property
    def all_sums(self) -> int:
        return self.sums + sum(child.all_sums for child in self.children)

    def split(self, sums: Floats) -> list[Floats]:
        """The term's own rows of `sums`, followed by each child's."""
        return np.split(sums, np.cumsum([self.sums, *(c.all_sums for c in self.children)])[:-1])

    def scales(self, rows: int) -> bool:
        """Whether it is quicker for the term to scale the densities of `rows` than for the driver.

        For a table, that is once its rows are used more than once.
        """
        return self.kind == "mixture" or (self.kind in _TABLES and len(self.parameters) < rows)

    def packed(self, states: int, layout: int, tallied: bool, scaled: bool) -> tuple[Ints, Floats]:
        """The table of terms and, for each bank of models, the parameters."""
        key = layout, tallied, scaled
        if key not in self._packed:
            rows: list[list[int]] = []
            blocks: list[Floats] = []
            self._list(rows, blocks, 0, 0, layout != SHARED, tallied)
            table = blocks[0] if len(blocks) == 1 else np.concatenate(blocks)
            table = table.reshape(len(table), -1, states)
            if layout == BY_STATE:  # Spare lanes repeat a state, so their densities do no harm.
                table = pad(table, table[..., -1:], QUAD * LANES)
            else:
                table = pad(_scaled(table) if scaled and self.kind in _TABLES else table)
            banks = in_banks(table.swapaxes(0, 1)) if layout == BY_MODEL else table.reshape(1, -1)
            self._packed[key] = np.array(rows), banks
        return self._packed[key]

    def _list(
        self, rows: list, blocks: list, column: int, first_sum: int, by_lane: bool, tallied: bool
    ) -> None:
        """Append this term's row and parameters, and then those of all beneath it."""
        fill = _address("fill", self.kind, by_lane)
        tally = _address("tally", self.kind, by_lane) if tallied else 0
        parameters = sum(map(len, blocks)), len(self.parameters)
        row = [
            fill,
            tally,
            KINDS[self.kind].variant,
            column,
            self.columns,
            *parameters,
            first_sum,
            0,
        ]
        rows.append(row)
        blocks.append(self.parameters)
        listed, first_sum = len(rows), first_sum + self.sums
        for child in self.children:
            child._list(rows, blocks, column, first_sum, by_lane, tallied)
            first_sum += child.all_sums
            column += child.all_columns if self.kind == "sum" else 0
        row[DESCENDANTS] = len(rows) - listed


def _scaled(logarithms: Floats) -> Floats:
    """Do once for a table what the driver would do for every row of data."""
    top = logarithms.max(axis=-1, keepdims=True, initial=LOWEST)
    relative = np.where(logarithms > -np.inf, np.maximum(np.exp(logarithms - top), TINY), 0.0)
    return np.concatenate([relative, top], axis=-1)


@cache
def _address(action: str, kind: str, by_lane: bool) -> int:
    own = PointerType(shared=not by_lane)
    return address_of(getattr(KINDS[kind], action), own, own if action == "tally" else types.int64)


def address_of(kernel: Any, parameters: PointerType, last: Any = types.int64) -> int:
    """That of a fill or a tally, compiled for these types of the arguments that differ."""
    lanes, integer = PointerType(), types.int64
    arguments = INTEGER_POINTER, lanes, integer, integer, integer, parameters, lanes, last
    return routine(kernel, *arguments, small=True).address


def table(log_densities: Floats) -> Term:
    """The term that looks up codes 0, 1, ... in a (codes, states) table.

    A code that is not in the table is impossible, and NaN is missing. Its sums are the weight of
    each code, and then two rows that mean nothing.
    """
    codes, states = log_densities.shape
    rows = np.empty_like(log_densities, np.float64, shape=(codes + 2, states))
    rows[:-2], rows[-2], rows[-1] = log_densities, -np.inf, 0.0
    return Term("table", rows, 1, len(rows))


def totalled(term: Term) -> Term:
    """A `table` whose sums are only the weight of the rows, and the weighted sum of their codes."""
    return Term("table of counts", term.parameters, 1, 2)


def summed(terms: Sequence[Term]) -> Term:
    """The term that adds up `terms`, which read one column after another."""
    return terms[0] if len(terms) == 1 else Term("sum", terms[0].parameters[:0], 0, 0, terms)


class PackedMoves(NamedTuple):
    """A bank's `table`, and the `term` that reads it. The rest is as in a chain's `Packed`."""

    table: Floats
    term: Ints
    counts: int
    unpack: Callable[[Floats, Any], Any]


class Moves(Protocol):
    """The moves out of some rows, in a `VaryingChain`. `by_row` has the kinds."""

    @property
    def values(self) -> Any:
        """(rows, columns): what decides each row's."""

    @property
    def statistics(self) -> Callable[[Floats], Any]:
        """Makes what the kernels counted into anything that can be added up."""

    def packed(self, ring: str, tallied: bool, bank: slice | None, column: int) -> PackedMoves:
        """For one model or a `bank` of them, where the `values` are read from `column` on."""

    def by_code(self) -> tuple[Floats, Ints, Floats | None]:
        """The probabilities (models, codes, edges), each row's code, and their logarithms too if
        some are too small for a float."""


@dataclass(slots=True, eq=False)
class Block(Record):
    """The evidence of some rows.

    `values` is (rows, columns), of 64-bit floats or integers. `statistics` turns the term's sums
    into anything that can be added to what other blocks give.
    """

    term: Term
    values: Any
    statistics: Callable[[Floats], Any]
    moves: Moves | None = None


def together(
    blocks: Sequence[Block], combine: Callable[[list[Any]], Any], cache: dict | None = None
) -> Block:
    """Independent evidence about the same rows. `combine` is given each block's statistics.

    `cache` keeps the joint term, and so its packing, while the blocks' terms stay the same.
    """
    if len(blocks) == 1:
        return blocks[0]._replace(statistics=lambda sums: combine([blocks[0].statistics(sums)]))
    cache, terms = {} if cache is None else cache, [block.term for block in blocks]
    if (term := cache.get("together")) is None or term.children != terms:
        term = cache["together"] = summed(terms)

    def statistics(sums: Floats) -> Any:
        shares = zip(blocks, term.split(sums)[1:], strict=True)
        return combine([block.statistics(share) for block, share in shares])

    return Block(term, side_by_side([block.values for block in blocks]), statistics)


def side_by_side(tables: Sequence[Any]) -> Floats:
    """Join tables into one of floats. For narrow ones this is far quicker than `np.hstack`."""
    bounds = [0, *accumulate(part.shape[1] for part in tables)]
    joined = np.empty((len(tables[0]), bounds[-1]))
    for rows in stretches(len(joined)):
        for part, (start, stop) in zip(tables, pairwise(bounds), strict=True):
            assign(joined[rows, start:stop], part[rows])
    return joined
