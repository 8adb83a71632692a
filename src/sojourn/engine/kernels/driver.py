"""Take pieces of the data through the sweeps, sixteen at a time and tile by tile.

A piece owns the rows from START to STOP. It may run up to them from BEGIN, and on past them to
END, so that a guess at what lies beyond is forgotten. Where it does not, its `seams` say what lies
beyond. Either way its seams end up holding, as logarithms:

    ENTERING, LEAVING   the priors of rows START and STOP
    EARLIER, LATER      the posteriors of the same two rows (for a path: the state, first)

Sweeps and terms are called by address, so this compiles once for every ring, chain and family.
"""

from typing import Any, NamedTuple

from sojourn.engine.compiler import inlined, subroutine
from sojourn.engine.densities.fields import FILL, TALLY
from sojourn.engine.kernels.moves import padded
from sojourn.engine.kernels.sweeps import FIRST, LAST
from sojourn.engine.kernels.tiles import deinterleave, interleave, mark
from sojourn.engine.simd.elementary import log
from sojourn.engine.simd.memory import (
    Integers,
    Lanes,
    Parameters,
    accumulate,
    address,
    call,
    floats,
    flush_denormals,
    integers,
    lanes,
    quad,
    shared,
)
from sojourn.engine.simd.rings import positive_exp
from sojourn.engine.simd.vectors import (
    LANES,
    QUAD,
    from_integers,
    larger,
    mask_of,
    splat,
    where,
)

# A piece's rows, and the place of row BEGIN in `values`.
BEGIN, START, STOP, END, PLACE, BOUNDS = range(6)
# A phase is named by the bound at which it begins.
RUN_UP, OWN, RUN_ON = BEGIN, START, STOP
ENTERING, LEAVING, EARLIER, LATER, SEAMS = range(5)
# What is written for each row.
NOTHING, SCORES, FILTERED, RECORDS, SMOOTHED, PATH = range(6)
# The integers in `task`.
FORWARD, BACKWARD, STATES, OUTPUT, REAL_RING, STACKED, TALLIED, WEIGHTED = range(8)
# What `run` returns, unless it is the size of workspace that it needs.
DONE, OUT_OF_RANGE = 0, -1


class Inputs(NamedTuple):
    """The arguments of `run` that the phases need, as bare pointers."""

    task: Integers
    forward_moves: int
    forward_links: int
    backward_moves: int
    backward_links: int
    initial: Lanes
    least_move: float
    terms: Integers
    parameters: int
    scaled: int
    values: Parameters
    columns: int
    integral: int
    offsets: Integers
    sequences: int
    pieces: Integers
    seams: int
    output: Parameters
    output_size: int
    counts: int
    sums: int


class Work(NamedTuple):
    """The workspace. The first six fields hold a number for each lane."""

    tile: int  # steps in a tile
    piece: Lanes  # −1 in a lane that has none
    first: Lanes  # the present phase's first row,
    count: Lanes  # its number of rows,
    place: Lanes  # and the first row's place in `values`
    score: Lanes
    one: Lanes
    prior: Lanes
    later: Lanes
    scratch: Lanes
    x: Lanes
    densities: Lanes
    row_scores: Lanes
    beliefs: Lanes
    marks: Integers
    record: Lanes


def run(
    task: Any,
    moves: Any,
    links: Any,
    initial: Any,
    least_move: float,
    terms: Any,
    parameters: Any,
    scaled: int,
    values: Any,
    integral: int,
    offsets: Any,
    pieces: Any,
    seams: Any,
    scores: Any,
    output: Any,
    counts: Any,
    sums: Any,
    workspace: Any,
) -> int:
    """Run all `pieces`. `seams` may be empty if they are whole sequences.

    `moves` and `links` have a row for each direction. `values` holds the bits of integers if
    `integral`, and a last column of weights if WEIGHTED. `counts` gets the expected first states
    (padded to quads) and then the expected moves. A STACKED task has a model in each lane, and
    takes one piece at a time in all of them.
    """
    given = Inputs(
        integers(task), address(moves), address(links),
        address(moves) + 8 * moves.shape[1], address(links) + 8 * links.shape[1],
        lanes(initial), least_move, integers(terms), address(parameters), scaled,
        shared(values), values.shape[1], integral, integers(offsets), len(offsets) - 1,
        integers(pieces), address(seams) if len(seams) else 0,
        shared(output), output.shape[1], address(counts), address(sums),
    )  # fmt: skip
    work, end = _lay_out(given, len(pieces), address(workspace))
    needed = (end - address(workspace)) // 8
    if needed > len(workspace):
        return needed + 8

    work.one[0] = 1.0
    were_flushed, in_range = flush_denormals(1), True
    group, spread = 0, 0 if given.task[STACKED] else 1
    while in_range and group < len(pieces):
        for lane in range(LANES):
            piece = group + lane * spread
            floats(work.piece)[lane] = piece if piece < len(pieces) else -1
        in_range = _run_group(given, work)
        for lane in range(LANES):
            if floats(work.piece)[lane] >= 0:
                floats(scores)[(group if spread else group * LANES) + lane] = floats(work.score)[
                    lane
                ]
        group += LANES if spread else 1
    flush_denormals(were_flushed)
    return DONE if in_range else OUT_OF_RANGE


@inlined
def _lay_out(given: Inputs, pieces: int, start: int) -> tuple[Work, int]:
    """Share out the workspace, and say where it ends."""
    states, columns = given.task[STATES], given.columns
    width, stride = padded(states), padded(states + 1)
    tile = max(1, min(max(16, 256 // (stride + columns)), 16384 // states))
    longest = margin = 0
    for piece in range(pieces):
        at, bounds = piece * BOUNDS, given.pieces
        longest = max(longest, bounds[at + STOP] - bounds[at + START])
        margin = max(margin, bounds[at + START] - bounds[at + BEGIN])
        margin = max(margin, bounds[at + END] - bounds[at + STOP])
    numbers = lanes(start + 63 & -64)
    prior = numbers + 6
    x = prior + 4 * width
    densities = x + (tile * columns + QUAD)
    beliefs = densities + tile * (stride + 1)
    marks = beliefs + (tile * states + QUAD)
    record = marks + ((longest + margin) // LANES + 1)
    kept = longest + margin if given.task[BACKWARD] else tile
    work = Work(
        tile, numbers, numbers + 1, numbers + 2, numbers + 3, numbers + 4, numbers + 5,
        prior, prior + width, prior + 2 * width, x, densities, densities + tile * stride,
        beliefs, integers(marks), record,
    )  # fmt: skip
    return work, address(record + (kept * (2 * states + 1) + QUAD))


@inlined
def _run_group(given: Inputs, work: Work) -> bool:
    """Run the pieces in `work.piece`. False if a weight fell out of the REAL ring's range."""
    work.score[0] = 0.0
    _carry_in(given, work, ENTERING, work.prior)
    own_steps = 0
    for phase in range(RUN_ON + 1 if given.task[BACKWARD] else RUN_ON):
        steps = _enter(given, work, phase)
        if steps and not _forward(given, work, phase, own_steps, steps):
            return False
        if phase != RUN_ON:
            _carry_out(given, work, LEAVING if phase == OWN else ENTERING, work.prior)
        if phase == OWN:
            own_steps = steps
    if given.task[BACKWARD]:
        _carry_in(given, work, LATER, work.later)
        for phase in range(RUN_ON, RUN_UP, -1):
            steps = _enter(given, work, phase)
            _backward(given, work, phase, 0 if phase == OWN else own_steps, steps)
            _carry_out(given, work, EARLIER if phase == OWN else LATER, work.later)
    return True


@subroutine
def _enter(given: Inputs, work: Work, phase: int) -> int:
    """Give each lane its rows for a phase, and return the most that any has."""
    steps = 0
    for lane in range(LANES):
        piece = int(floats(work.piece)[lane])
        at, bounds = max(piece, 0) * BOUNDS, given.pieces
        first = bounds[at + phase]
        count = bounds[at + phase + 1] - first if piece >= 0 else 0
        floats(work.first)[lane], floats(work.count)[lane] = first, count
        floats(work.place)[lane] = bounds[at + PLACE] + first - bounds[at + BEGIN]
        steps = max(steps, count)
    return steps


@inlined
def _forward(given: Inputs, work: Work, phase: int, base: int, steps: int) -> bool:
    """Sweep forward over a phase, whose marks and record are kept from step `base` on."""
    task, states = given.task, given.task[STATES]
    marks = integers(address(work.marks) + 8 * base)
    mark(given.offsets, given.sequences, work.first, work.count, steps, marks)
    for lane in range(LANES if phase == RUN_ON else 0):
        if floats(work.count)[lane]:  # The guess: that the sequence ends where the run-on does.
            marks[int(floats(work.count)[lane]) - 1] |= 1 << (LAST + lane)
    for k in range(states):
        work.prior[k] = where(mask_of(marks[0] >> FIRST), given.initial[k], work.prior[k])

    kind = task[OUTPUT] if phase == OWN else NOTHING
    pooled = kind != SCORES and not task[WEIGHTED]
    weights, weight_stride = _weights(given, work)
    for t in range(0, steps, work.tile):
        n = min(work.tile, steps - t)
        kept = base + t if task[BACKWARD] and phase != RUN_UP else 0
        record = work.record + kept * (2 * states + 1)
        _read(given, work, t, n)
        call(
            given.terms[FILL], given.terms, work.x, given.columns, n, states,
            given.parameters, work.densities, -given.scaled,
        )  # fmt: skip
        if not call(
            task[FORWARD], given.forward_moves, given.forward_links, states, n,
            address(marks) + 8 * t, record, work.prior, work.scratch,
            address(work.beliefs) if kind == FILTERED else 0, given.initial, work.densities,
            given.scaled, given.least_move, work.row_scores, int(pooled),
        ):  # fmt: skip
            return False
        if phase == OWN:
            score = splat(0.0)
            for i in range(n):
                weight = weights[i * weight_stride]
                score += where(weight > 0.0, weight * work.row_scores[i], 0.0)
            work.score[0] += score
        if NOTHING < kind < SMOOTHED:
            tile = work.row_scores if kind == SCORES else work.beliefs
            _write(given, work, t, n, record if kind == RECORDS else tile)
    return True


@inlined
def _backward(given: Inputs, work: Work, phase: int, base: int, steps: int) -> None:
    """Sweep backward over what `_forward` kept."""
    task, states = given.task, given.task[STATES]
    tallying = phase == OWN and task[TALLIED] > 0
    weights, weight_stride = _weights(given, work) if tallying else (work.one, 0)
    pair_counts = given.counts + 8 * padded(states) * (LANES if task[STACKED] else 1)
    for t in range((steps - 1) // work.tile * work.tile, -1, -work.tile):
        n = min(work.tile, steps - t)
        marks = integers(address(work.marks) + 8 * (base + t))
        if tallying:
            _read(given, work, t, n)
        call(
            task[BACKWARD], given.backward_moves, given.backward_links, states, n, marks,
            work.record + (base + t) * (2 * states + 1), work.later, work.scratch, work.beliefs,
            weights, weight_stride, pair_counts if tallying else 0,
        )  # fmt: skip
        if tallying:
            call(
                given.terms[TALLY], given.terms, work.x, given.columns, n, states,
                given.parameters, work.beliefs, given.sums,
            )  # fmt: skip
            _count_first_states(given, work, marks, n)
        if phase == OWN and task[OUTPUT] >= SMOOTHED:
            _write(given, work, t, n, work.beliefs)


@inlined
def _weights(given: Inputs, work: Work) -> tuple[Lanes, int]:
    """The weight of the tile's first row, and the distance to the next row's."""
    return (work.x + (given.columns - 1), given.columns) if given.task[WEIGHTED] else (work.one, 0)


@inlined
def _count_first_states(given: Inputs, work: Work, marks: Integers, steps: int) -> None:
    states = given.task[STATES]
    for t in range(steps):
        for k in range(0, states if marks[t] >> FIRST else 0, QUAD):
            weight = where(mask_of(marks[t] >> FIRST), quad(work.beliefs, t * states + k), 0.0)
            if given.task[STACKED]:
                accumulate(lanes(given.counts), k, weight)
            else:
                accumulate(shared(given.counts), k, weight)


@subroutine
def _read(given: Inputs, work: Work, t: int, steps: int) -> None:
    """Load `work.x` with the phase's rows from step `t` on."""
    size = given.columns
    first, count = (work.place[0] + t) * size, (work.count[0] - t) * size
    interleave(given.values, first, count, steps * size, work.x)
    for i in range(steps * size if given.integral else 0):
        work.x[i] = from_integers(work.x[i])


@inlined
def _write(given: Inputs, work: Work, t: int, steps: int, tile: Lanes) -> None:
    size = given.output_size
    first, count = (work.first[0] + t) * size, (work.count[0] - t) * size
    onward = work.tile * size * (-1 if given.task[BACKWARD] else 1)
    deinterleave(tile, first, count, steps * size, given.output, onward)


@subroutine
def _carry_in(given: Inputs, work: Work, seam: int, carried: Lanes) -> None:
    states = given.task[STATES]
    first = (larger(work.piece[0], 0.0) * SEAMS + seam) * states
    count = splat(states if given.seams else 0)
    interleave(shared(given.seams), first, count, states, carried)
    for k in range(states if given.task[REAL_RING] else 0):
        carried[k] = positive_exp(carried[k])


@subroutine
def _carry_out(given: Inputs, work: Work, seam: int, carried: Lanes) -> None:
    """Record a seam for the lanes that had rows in the present phase."""
    if given.seams:
        states, logarithms = given.task[STATES], work.scratch
        for k in range(states):
            logarithms[k] = log(carried[k]) if given.task[REAL_RING] else carried[k]
        first = (work.piece[0] * SEAMS + seam) * states
        count = where(work.count[0] > 0.0, states, 0.0)
        deinterleave(logarithms, first, count, states, shared(given.seams), 0)
