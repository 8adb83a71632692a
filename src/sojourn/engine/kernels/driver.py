"""Take pieces of the data through the sweeps, one in each lane and tile by tile.

Sweeps and terms are called by address, so this compiles once for every ring, chain and family.
"""

from typing import Any

from sojourn.engine.compiler import inlined, merged, subroutine
from sojourn.engine.densities.fields import TALLY
from sojourn.engine.kernels import traffic
from sojourn.engine.kernels.sweeps import FIRST, LAST
from sojourn.engine.kernels.task import (
    BEGIN,
    BOUNDS,
    DONE,
    EARLIER,
    ENTERING,
    FILTERED,
    LATER,
    LEAVING,
    NOTHING,
    OUT_OF_RANGE,
    PATH,
    PLACE,
    RECORDS,
    SCORES,
    SMOOTHED,
    START,
    STOP,
    Inputs,
    Task,
    Work,
    lay_out,
)
from sojourn.engine.kernels.tiles import mark
from sojourn.engine.simd.memory import (
    Integers,
    Lanes,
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
from sojourn.engine.simd.tables import padded
from sojourn.engine.simd.vectors import LANES, QUAD, mask_of, splat, where

# A phase is named by the bound at which it begins.
RUN_UP, OWN, RUN_ON = BEGIN, START, STOP


def run(
    words: Any,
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
    """Run all `pieces` as the `words` of a `Task` say. `seams` may be empty for whole sequences.

    `values` holds the bits of integers if `integral`, and a last column of weights if the task is
    weighted. `counts` gets the expected first states (padded to quads) and then the expected moves.
    If moves vary, the last of `terms` gives them.
    """
    w = integers(words)
    task = Task(
        w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8], w[9], w[10], w[11], w[12], w[13]
    )
    given = Inputs(
        task, task.vectors // max(task.span, 1), address(moves), address(links),
        address(moves) + 8 * (moves.size - moves.shape[1]), address(links) + 8 * links.shape[1],
        lanes(initial), least_move,
        integers(terms), integers(address(terms) + 8 * (terms.size - terms.shape[1])),
        address(parameters), scaled, shared(values), values.shape[1], integral,
        integers(offsets), len(offsets) - 1, integers(pieces), address(seams) if len(seams) else 0,
        shared(output), output.shape[1], output.strides[1] // 8, address(counts), address(sums),
    )  # fmt: skip
    work, end = lay_out(given, len(pieces), address(workspace))
    needed = (end - address(workspace)) // 8
    if needed > len(workspace):
        return needed + 8

    work.one[0] = 1.0
    were_flushed, in_range = flush_denormals(1), True
    group, spread = 0, 0 if task.stacked or task.across else 1
    while in_range and group < len(pieces):
        for lane in range(LANES):
            piece = group + lane * spread
            floats(work.piece)[lane] = piece if piece < len(pieces) else -1
        in_range = _run_group(given, work)
        first = group * LANES if task.stacked else group
        for lane in range(1 if task.across else LANES):
            if floats(work.piece)[lane] >= 0:
                floats(scores)[first + lane] = floats(work.score)[lane]
        group += LANES if spread else 1
    flush_denormals(were_flushed)
    return DONE if in_range else OUT_OF_RANGE


@merged
def _run_group(given: Inputs, work: Work) -> bool:
    """Run the pieces in `work.piece`. False if a weight fell out of the REAL ring's range."""
    work.score[0] = 0.0
    traffic.carry_in(given, work, ENTERING, work.prior)
    own_steps = 0
    for phase in range(RUN_ON + 1 if given.task.backward else RUN_ON):
        steps = _enter(given, work, phase)
        if steps and not _forward(given, work, phase, own_steps, steps):
            return False
        if phase != RUN_ON:
            traffic.carry_out(given, work, LEAVING if phase == OWN else ENTERING, work.prior)
        if phase == OWN:
            own_steps = steps
    if given.task.backward:
        traffic.carry_in(given, work, LATER, work.later)
        for phase in range(RUN_ON, RUN_UP, -1):
            steps = _enter(given, work, phase)
            _backward(given, work, phase, 0 if phase == OWN else own_steps, steps)
            traffic.carry_out(given, work, EARLIER if phase == OWN else LATER, work.later)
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


@merged
def _forward(given: Inputs, work: Work, phase: int, base: int, steps: int) -> bool:
    """Sweep forward over a phase, whose marks and record are kept from step `base` on."""
    task, vectors = given.task, given.task.vectors
    marks = integers(address(work.marks) + 8 * base)
    mark(given.offsets, given.sequences, work.first, work.count, steps, marks)
    for lane in range(LANES if phase == RUN_ON else 0):
        if floats(work.count)[lane]:  # The guess: that the sequence ends where the run-on does.
            marks[int(floats(work.count)[lane]) - 1] |= 1 << (LAST + lane)
    for k in range(vectors):
        work.prior[k] = where(mask_of(marks[0] >> FIRST), given.initial[k], work.prior[k])

    kind = task.output if phase == OWN else NOTHING
    pooled = kind != SCORES and kind != RECORDS and not task.weighted
    weights, weight_stride = _weights(given, work)
    for t in range(0, steps, work.tile):
        n = min(work.tile, steps - t)
        step = base + t if task.backward and phase != RUN_UP else 0
        record = work.record + step * work.kept
        traffic.read(given, work, t, n)
        traffic.fill_densities(given, work, n)
        moves = traffic.moves_from(given, work, step, given.forward_moves)
        traffic.fill_moves(given, work, n, moves)
        if not call(
            task.forward, moves, given.forward_links, vectors, n, address(marks) + 8 * t, record,
            work.prior, work.scratch, address(work.beliefs) if kind == FILTERED else 0,
            given.initial, work.densities, work.kept, given.least_move, work.row_scores,
            int(pooled),
        ):  # fmt: skip
            return False
        if phase == OWN:
            score = splat(0.0)
            for i in range(n):
                weight = weights[i * weight_stride]
                score += where(weight > 0.0, weight * work.row_scores[i], 0.0)
            work.score[0] += score
        if kind == FILTERED and task.span:
            traffic.fold_ages(given, work, n)
        if kind == RECORDS and not traffic.normalise(given, work, t, n):
            return False
        if NOTHING < kind < SMOOTHED:
            tile, size = work.beliefs, vectors
            if kind != FILTERED:
                tile, size = (record, work.kept) if kind == RECORDS else (work.row_scores, 0)
            traffic.write(given, work, t, n, tile, size)
    return True


@merged
def _backward(given: Inputs, work: Work, phase: int, base: int, steps: int) -> None:
    """Sweep backward over what `_forward` kept."""
    task, vectors = given.task, given.task.vectors
    tallying = phase == OWN and task.tallied > 0
    weights, weight_stride = _weights(given, work) if tallying else (work.one, 0)
    moves = given.counts + 8 * padded(given.emitters) * (LANES if _sums_by_lane(task) else 1)
    pairs = address(work.pairs) if task.edges else moves
    for t in range((steps - 1) // work.tile * work.tile, -1, -work.tile):
        n = min(work.tile, steps - t)
        marks = integers(address(work.marks) + 8 * (base + t))
        made = traffic.moves_from(given, work, base + t, given.backward_moves)
        forgotten = task.edges > 0 and not work.kept_moves
        if tallying or forgotten:
            traffic.read(given, work, t, n)
        if forgotten:
            traffic.fill_moves(given, work, n, made)
        call(
            task.backward, made, given.backward_links, vectors, n, marks,
            work.record + (base + t) * work.kept, work.later, work.scratch, work.beliefs, weights,
            weight_stride, pairs if tallying else 0,
        )  # fmt: skip
        if task.span and task.output != PATH:
            traffic.fold_ages(given, work, n)
        if tallying:
            call(
                given.terms[TALLY], given.terms, work.x, given.columns, n, given.emitters,
                given.parameters, work.beliefs, given.sums,
            )  # fmt: skip
            _count_first_states(given, work, marks, n)
            if task.edges:
                call(
                    given.move_term[TALLY], given.move_term, work.x, given.columns, n, task.edges,
                    made, work.pairs, moves,
                )  # fmt: skip
        if phase == OWN and task.output >= SMOOTHED:
            traffic.write(given, work, t, n, work.beliefs, 0 if task.output == PATH else vectors)


@inlined
def _sums_by_lane(task: Task) -> int:
    """Whether lanes differ in their model or their state, so that each needs its own sums."""
    return task.stacked or (task.across and int(task.span == 0))


@inlined
def _weights(given: Inputs, work: Work) -> tuple[Lanes, int]:
    """The weight of the tile's first row, and the distance to the next row's."""
    return (work.x + (given.columns - 1), given.columns) if given.task.weighted else (work.one, 0)


@inlined
def _count_first_states(given: Inputs, work: Work, marks: Integers, steps: int) -> None:
    states = given.emitters
    for t in range(steps):
        for k in range(0, states if marks[t] >> FIRST else 0, QUAD):
            weight = where(mask_of(marks[t] >> FIRST), quad(work.beliefs, t * states + k), 0.0)
            if _sums_by_lane(given.task):
                accumulate(lanes(given.counts), k, weight)
            else:
                accumulate(shared(given.counts), k, weight)
