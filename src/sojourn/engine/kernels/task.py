"""What the driver is asked to do, and the memory in which it does it.

A piece owns the rows from START to STOP. It may run up to them from BEGIN, and on past them to
END, so that a guess at what lies beyond is forgotten. Where it does not, its `seams` say what lies
beyond. Either way its seams end up holding, as logarithms:

    ENTERING, LEAVING   the priors of rows START and STOP
    EARLIER, LATER      the posteriors of the same two rows (for a path: the state, first)
"""

from typing import NamedTuple

from sojourn.engine.compiler import inlined
from sojourn.engine.simd.memory import Integers, Lanes, Parameters, address, integers, lanes
from sojourn.engine.simd.tables import padded
from sojourn.engine.simd.vectors import LANES, QUAD

# A piece's rows, and the place of row BEGIN in `values`.
BEGIN, START, STOP, END, PLACE, BOUNDS = range(6)
ENTERING, LEAVING, EARLIER, LATER, SEAMS = range(5)
# What is written for each row.
NOTHING, SCORES, FILTERED, RECORDS, SMOOTHED, PATH = range(6)
# What the driver returns, unless it is the size of workspace that it needs.
DONE, OUT_OF_RANGE = 0, -1
#: Up to this many varying moves are worth their memory, to spare the backward pass making them.
FEW_MOVES = 36


class Task(NamedTuple):
    """It is handed to the driver as an array of integers."""

    forward: int  # the sweeps' addresses
    backward: int
    scale: int  # that of `scaling.scale`, if the ring needs it
    output: int
    real: int  # whether the ring is REAL
    stacked: int  # whether each lane has a model of its own
    across: int
    tallied: int
    weighted: int
    vectors: int  # in a belief
    cells: int  # the numbers in a seam
    span: int  # if states have ages, how many vectors share one density; otherwise 0
    edges: int  # if moves vary, how many there are; otherwise 0
    terms: int  # the most weights that a product adds up


class Inputs(NamedTuple):
    """The driver's arguments, as bare pointers."""

    task: Task
    emitters: int  # the vectors of densities that a term fills
    forward_moves: int
    forward_links: int
    backward_moves: int
    backward_links: int
    initial: Lanes
    least_move: float
    terms: Integers
    move_term: Integers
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
    output_stride: int  # from one column to the next
    counts: int
    sums: int


class Work(NamedTuple):
    """The workspace. `piece` and the five fields after it hold a number for each lane."""

    tile: int  # steps in a tile
    kept: int  # vectors of each step's record that are needed again
    kept_moves: int  # and of its varying moves, or 0 if they must be made again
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
    moves: Lanes
    pairs: Lanes
    marks: Integers
    record: Lanes


@inlined
def lay_out(given: Inputs, pieces: int, start: int) -> tuple[Work, int]:
    """Share out the workspace, and say where it ends."""
    task, columns = given.task, given.columns
    vectors, width, stride = task.vectors, padded(task.vectors), padded(task.vectors + 1)
    edges = padded(task.edges + 1) if task.edges else 0
    in_cache = max(16, 256 // (stride + columns + edges) & -QUAD)
    tile = max(QUAD, min(in_cache, 16384 // (vectors + edges) & -QUAD))
    longest = margin = 0
    for piece in range(pieces):
        at, bounds = piece * BOUNDS, given.pieces
        longest = max(longest, bounds[at + STOP] - bounds[at + START])
        margin = max(margin, bounds[at + START] - bounds[at + BEGIN])
        margin = max(margin, bounds[at + END] - bounds[at + STOP])
    numbers = lanes(start + 63 & -64)
    prior = numbers + 6
    x = prior + (4 * width + task.terms + QUAD)
    densities = x + (tile * columns + QUAD)
    beliefs = densities + tile * (stride + 1)
    moves = beliefs + (tile * vectors + QUAD)
    steps, kept = longest + margin, vectors if task.output == PATH else 2 * vectors + 1
    if not task.backward:
        steps, kept = tile, kept if task.output == RECORDS else 0
    kept_moves = edges if task.edges <= FEW_MOVES and not task.stacked else 0
    pairs = moves + (steps * kept_moves + tile * edges)
    marks = pairs + tile * edges
    record = marks + ((longest + margin) // LANES + 1)
    work = Work(
        tile, kept, kept_moves,
        numbers, numbers + 1, numbers + 2, numbers + 3, numbers + 4, numbers + 5,
        prior, prior + width, prior + 2 * width, x, densities, densities + tile * stride,
        beliefs, moves, pairs, integers(marks), record,
    )  # fmt: skip
    return work, address(record + (steps * kept + 2 * vectors + 1 + QUAD))
