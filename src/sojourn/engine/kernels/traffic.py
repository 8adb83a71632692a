"""What goes into the workspace and comes out of it: rows, densities, results and seams."""

import math

from sojourn.engine.compiler import inlined, subroutine
from sojourn.engine.densities.fields import FILL
from sojourn.engine.kernels.sweeps import SAFE
from sojourn.engine.kernels.task import SEAMS, Inputs, Work
from sojourn.engine.kernels.tiles import deinterleave, interleave
from sojourn.engine.simd.across import lane_numbers, lane_sum
from sojourn.engine.simd.elementary import log
from sojourn.engine.simd.memory import (
    Lanes,
    address,
    call,
    floats,
    shared,
)
from sojourn.engine.simd.rings import LOWEST, positive_exp
from sojourn.engine.simd.tables import padded
from sojourn.engine.simd.vectors import (
    LANES,
    any_lane,
    first_lane,
    from_integers,
    in_lane,
    larger,
    mask_of,
    splat,
    where,
)


@subroutine
def read(given: Inputs, work: Work, t: int, steps: int) -> None:
    """Load `work.x` with the phase's rows from step `t` on."""
    size = given.columns
    first, count = (work.place[0] + t) * size, (work.count[0] - t) * size
    interleave(given.values, first, count, steps * size, work.x)
    for i in range(steps * size if given.integral else 0):
        work.x[i] = from_integers(work.x[i])


@inlined
def fill_densities(given: Inputs, work: Work, steps: int) -> None:
    """Every age of a state has that state's density."""
    terms, vectors, span, states = given.terms, given.task.vectors, given.task.span, given.emitters
    call(
        terms[FILL], terms, work.x, given.columns, steps, states, given.parameters,
        work.densities, -given.scaled,
    )  # fmt: skip
    if given.task.real and not given.scaled:
        call(given.task.scale, work.densities, steps, states, given.task.across)
    for t in range(steps - 1 if span else -1, -1, -1):
        own, spread = (
            work.densities + t * padded(states + 1),
            work.densities + t * padded(vectors + 1),
        )
        spread[vectors] = own[states]
        for k in range(states - 1, -1, -1):
            density = own[k]
            for at in range(k * span, (k + 1) * span):
                spread[at] = density


@inlined
def moves_from(given: Inputs, work: Work, step: int, steady: int) -> int:
    """The address of the moves: if they vary, of those that are kept from this step on."""
    return address(work.moves + step * work.kept_moves) if given.task.edges else steady


@inlined
def fill_moves(given: Inputs, work: Work, steps: int, moves: int) -> None:
    """If they vary, they are made from the table in `forward_moves`."""
    term, edges, table = given.move_term, given.task.edges, given.forward_moves
    if edges:
        call(term[FILL], term, work.x, given.columns, steps, edges, table, moves, 0)


@subroutine
def fold_ages(given: Inputs, work: Work, steps: int) -> None:
    """Leave one vector in `work.beliefs` for each state, whose lanes add up to its belief."""
    span = given.task.span
    for k in range(steps * given.emitters):
        total = splat(0.0)
        for at in range(k * span, (k + 1) * span):
            total += work.beliefs[at]
        work.beliefs[k] = total


@inlined
def normalise(given: Inputs, work: Work, t: int, steps: int) -> bool:
    """Leave a record as logarithms, divided by each step's total, whose place the row's score
    takes. False if a weight is so small that the REAL ring may not have it exactly."""
    task, size, doubtful = given.task, 2 * given.task.vectors, mask_of(0)
    for step in range(steps):
        record = work.record + step * (size + 1)
        total, record[size] = larger(record[size], LOWEST), work.row_scores[step]
        for i in range(size):
            if task.real:
                cell = lane_numbers() + LANES * (i if i < task.vectors else i - task.vectors)
                used = (cell * task.across < task.cells) & (work.count[0] > t + step)
                doubtful = doubtful | (record[i] < SAFE) & used
                record[i] = log(record[i] / total)
            else:
                record[i] = record[i] - total
    return not any_lane(doubtful)


@inlined
def write(given: Inputs, work: Work, t: int, steps: int, tile: Lanes, vectors: int) -> None:
    """Write a tile that has `vectors` for each step, or 0 for one number, to the output."""
    size, stride = given.output_size, given.output_stride
    together = size if stride == 1 else 1  # The numbers of a row that lie side by side.
    if given.task.across and vectors:
        rows = floats(given.output + (in_lane(work.first[0], 0) + t) * together)
        by_age = given.task.span and size == given.emitters
        for i in range(steps):
            for k in range(size):
                if by_age:
                    rows[i * together + k * stride] = first_lane(lane_sum(tile[i * size + k]))
                else:
                    rows[i * together + k * stride] = floats(tile + i * vectors)[k]
        return
    first, count = (work.first[0] + t) * together, (work.count[0] - t) * together
    onward = work.tile * together * (-1 if given.task.backward else 1)
    part = tile if together == size else work.row_scores
    for k in range(0, size, together):
        for i in range(steps if together < size else 0):
            part[i] = tile[i * size + k]
        deinterleave(part, first, count, steps * together, given.output + k * stride, onward)


@subroutine
def carry_in(given: Inputs, work: Work, seam: int, carried: Lanes) -> None:
    """With no seams, every state has the same weight."""
    vectors, cells = given.task.vectors, given.task.cells
    first = (larger(work.piece[0], 0.0) * SEAMS + seam) * cells
    if given.task.across:
        known = floats(shared(given.seams) + in_lane(first, 0))
        for k in range(vectors * LANES):
            floats(carried)[k] = -math.inf if k >= cells else known[k] if given.seams else 0.0
    else:
        interleave(shared(given.seams), first, splat(cells if given.seams else 0), cells, carried)
    for k in range(vectors if given.task.real else 0):
        carried[k] = positive_exp(carried[k])


@subroutine
def carry_out(given: Inputs, work: Work, seam: int, carried: Lanes) -> None:
    """Record a seam for the lanes that had rows in the present phase."""
    if not given.seams:
        return
    cells, logarithms = given.task.cells, work.scratch
    for k in range(given.task.vectors):
        logarithms[k] = log(carried[k]) if given.task.real else carried[k]
    first, count = (work.piece[0] * SEAMS + seam) * cells, where(work.count[0] > 0.0, cells, 0.0)
    if given.task.across:
        for k in range(in_lane(count, 0)):
            floats(shared(given.seams) + in_lane(first, 0))[k] = floats(logarithms)[k]
    else:
        deinterleave(logarithms, first, count, cells, shared(given.seams), 0)
