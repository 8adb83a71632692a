"""Run a job in lanes and threads, by the quickest plan that is exact.

Sequences that are short enough go into the lanes whole. A long one is cut, and each piece must
then learn what the rows beyond its ends imply. There are four ways:

*guess*     Run each piece with margins, long enough to forget a guess, and check that neighbours
            agree at every seam. If they do, all are exact, by induction from the first.
*transfer*  Run each piece from every state, which needs no forgetting but costs K passes.
*relay*     Run the pieces of each sequence in turn.
*across*    A relay of one piece at a time, with states in the lanes: for a few long sequences.
            A guess may be run across too, where many margins would cost more than that does.
"""

import math
from collections.abc import Callable
from copy import copy
from functools import cache, reduce
from typing import Any, NamedTuple

import numpy as np
from numba import types

from sojourn.arrays import Floats, Ints
from sojourn.engine import forgetting
from sojourn.engine.chains.base import NARROW
from sojourn.engine.compiler import entry_point
from sojourn.engine.job import Ends, Job, evidence, read
from sojourn.engine.kernels import seams as kernels
from sojourn.engine.kernels.task import (
    BEGIN,
    EARLIER,
    END,
    ENTERING,
    LATER,
    LEAVING,
    PATH,
    RECORDS,
    SEAMS,
    START,
    STOP,
)
from sojourn.engine.launch import NO_SEAMS, run
from sojourn.engine.pieces import (
    Sizes,
    cut,
    cut_sparingly,
    even_pieces,
    joints,
    step_cost,
    suits_lanes,
    tasks,
)
from sojourn.engine.simd.rings import LOWEST
from sojourn.engine.simd.vectors import LANES, MAX
from sojourn.engine.threads import in_parallel, merged_in_order

# Nanoseconds: what making a plan costs, and the work below which a probe costs more than it saves.
_PLAN_COST, _PROBE_COST = 15_000, 1_000_000
# Best paths mostly meet within this many rows, if they meet at all.
_UNPROBED_MARGIN, _PATH_MARGIN = 128, 300
# A guess may have to be mended, so it must promise to be this many times as quick.
_RISK = 1.2
# Below this share of a step of all lanes, a step across is not much worse than one lane's.
_NEAR_LANES = 0.17 * NARROW


#: The score, and a tally if one was asked for.
type Outcome = tuple[float, Any]
#: Likewise for some pieces, with the score of each.
type _Result = tuple[list[float], Any]


def solve(job: Job) -> Outcome:
    """Do the job for all its rows."""
    offsets, chain = job.offsets, job.chain
    rows, cost = offsets.item(-1), step_cost(job)
    if rows * cost < _PLAN_COST:
        if job.ends is not None:
            return _relay(job)
        scores, tally = run(job, evidence(job, slice(0, rows)), even_pieces(rows, 1, 0), NO_SEAMS)
        return scores[0], tally
    if job.across or not suits_lanes(job):
        return _across(job)

    sizes, share = Sizes(job), _step_across(job)
    count, sequences = sizes.count(), len(offsets) - 1
    longest = rows if sequences == 1 else int((offsets[1:] - offsets[:-1]).max())
    if longest <= rows / count / 2:
        return _across(job) if share < 1 / LANES else _whole(job, cut(offsets, count, 0, rows))

    # Costs are in steps of all lanes, supposing that two threads run at once.
    even, setting_up = rows / (2 * LANES), 8 * _PLAN_COST / cost
    in_turn = longest + (sequences - 1) // (2 * LANES) * rows / sequences
    across = max(longest, rows / 2) * share
    if job.looks_back and longest > sizes.longest:  # What is cut needs a further forward pass.
        in_turn *= 1.4
        across *= 1.4 if longest > Sizes(job._replace(across=True)).longest else 1
    exact_cost, _, exact = min(
        (even * (1 + chain.cells * chain.cost / cost) + setting_up, 0, _transfer),
        (in_turn, 1, _relay),
        (across + setting_up, 2, _across),
    )
    least = min(even, rows / 2 * share)
    best = _best_guess(job, sizes, exact_cost) if least * _RISK < exact_cost else None
    if best is None or best.cost * _RISK >= exact_cost:
        return exact(job)
    return _guess(best.job, best.pieces, best.margin, exact_cost / even) or exact(job)


class _Guess(NamedTuple):
    job: Job
    pieces: int
    margin: int
    cost: float


def _best_guess(job: Job, sizes: Sizes, exact_cost: float) -> _Guess | None:
    """In the lanes or across, unless the chain is too slow to forget."""
    rows, even, share = sizes.rows, sizes.rows / (2 * LANES), _step_across(job)
    # Two long pieces that are run across can have ample margins, and need no probe.
    in_halves = 1.15 * rows / 2 * share if share < _NEAR_LANES else math.inf
    margin: int | None = _UNPROBED_MARGIN
    if max(exact_cost, 5 * even) * sizes.step_cost > _PROBE_COST:
        budget = min(exact_cost / 8, sizes.longest, max(in_halves - even, 0) / 2)
        margin = forgetting.margin(job, int(budget))
    if margin is not None and margin < 2 * sizes.longest:
        # Some seams take far longer than the probes did. Where pieces are long, allow for that.
        count = sizes.count(margin := min(margin, sizes.longest))
        ample = margin * (4 if job.tallied else 2)  # A tally costs the most to mend.
        margin = max(margin, min(ample, rows // count // (10 if job.looks_back else 16)))
        in_lanes = even + (1.5 if job.looks_back else 1) * margin * max(1, count / (2 * LANES))
        if in_lanes < in_halves:
            return _Guess(job, count, margin, in_lanes)
    if in_halves == math.inf:
        return None
    across = Sizes(job := job._replace(across=True))
    margin = min(rows // 20, across.longest // 10, _PATH_MARGIN if job.ring == MAX else rows)
    return _Guess(job, across.count(margin), margin, in_halves)


def _whole(job: Job, pieces: Ints) -> Outcome:
    """For pieces that cut no sequence. A group runs as long as its longest, so like meets like."""
    every = tasks(job, pieces)
    if len(pieces) > LANES * len(every):
        shortness = pieces[:, START] - pieces[:, STOP]
        order = [shortness[task].argsort(kind="stable") + task.start for task in every]
        pieces = pieces.take(np.concatenate(order), axis=0)
    return _outcome(_run_all(job, pieces, NO_SEAMS, every))


def _step_across(job: Job) -> float:
    """Its cost in steps of all lanes. Records cannot change their layout now."""
    return math.inf if job.kind == RECORDS else job.chain.share_across(job.ring)


def _across(job: Job) -> Outcome:
    return _relay(job._replace(across=True))


def _run_all(
    job: Job, pieces: Ints, seams: Floats, chosen: list[slice] | None = None, apart: bool = False
) -> list[_Result]:
    """The results of all tasks, or of those chosen. Unless kept `apart`, they are merged."""
    chosen = chosen or tasks(job, pieces)
    if job.ends is not None:
        return _run_open(job, job.ends, pieces, seams, chosen, apart)

    def run_task(task: slice) -> _Result:
        return run(job, *read(job, pieces[task]), seams[task])

    return in_parallel(run_task, chosen) if apart else [merged_in_order(_merged, run_task, chosen)]


def _run_open(
    job: Job, ends: Ends, pieces: Ints, seams: Floats, chosen: list[slice], apart: bool
) -> list[_Result]:
    """Pieces at the job's ends take their seams from it. A plan's last run of them is exact."""
    seams = _new_seams(job, len(pieces)) if seams is NO_SEAMS else seams
    first, last = pieces[:, START] == 0, pieces[:, STOP] == job.offsets[-1]
    if ends.entering is not None:
        seams[first, ENTERING] = ends.entering
    if ends.later is not None:
        seams[last, LATER] = ends.later
    opened = job._replace(offsets=ends.opened(job.offsets), ends=None)
    results = _run_all(opened, pieces, seams, chosen, apart)
    if first.any():
        ends.earlier = seams[first.argmax(), EARLIER].copy()
    if last.any():
        ends.leaving = seams[last.argmax(), LEAVING].copy()
    return results


def _merged(earlier: _Result, later: _Result) -> _Result:
    """It extends the earlier scores."""
    scores, tally = earlier
    scores += later[0]
    return scores, tally and tally.merged(later[1])


def _scores(results: list[_Result]) -> Floats:
    return np.array(reduce(_merged, results)[0])


def _outcome(results: list[_Result]) -> Outcome:
    scores, tally = reduce(_merged, results)
    return sum(scores), tally


def _new_seams(job: Job, count: int) -> Floats:
    """Seams that give every state the same weight."""
    return np.zeros((count, SEAMS, job.chain.cells))


def _guess(job: Job, count: int, margin: int, passes: float) -> Outcome | None:
    """Mend the seams that disagree, but give up once that has cost as much as `passes` passes."""
    pieces = cut(job.offsets, count, margin, job.offsets.item(-1) // count // 16)
    seams, every = _new_seams(job, len(pieces)), tasks(job, pieces)
    results = _run_all(job, pieces, seams, every, apart=job.tallied)
    before, wrong = joints(job.offsets, pieces), np.zeros((len(pieces), SEAMS), bool)
    compared = 1 if job.kind == PATH else job.chain.cells * job.looks_back
    while _check()(seams, before, compared, wrong):
        # No piece needs its margins again: it takes a wrong seam from its neighbour.
        pieces = pieces.copy()
        pieces[:, BEGIN], pieces[:, END] = pieces[:, START], pieces[:, STOP]
        wrong[:-1, LATER] &= ~wrong[1:, ENTERING]  # The neighbour is no guide until it is mended.
        priors, posteriors = np.flatnonzero(wrong[:, ENTERING]), np.flatnonzero(wrong[:, LATER])
        seams[priors, ENTERING] = seams[priors - 1, LEAVING]
        seams[posteriors, LATER] = seams[posteriors + 1, EARLIER]

        again: Any = wrong.any(axis=1)
        wrong[:] = False
        if job.tallied:  # A tally cannot be taken apart, so its whole task is run again.
            chosen = [index for index, task in enumerate(every) if again[task].any()]
            share = max(len(chosen), min(2, len(every))) / len(every)
        else:
            in_lanes, in_turn = max(1, again.sum() / (2 * LANES)), again.sum() * _step_across(job)
            # Pieces that were cut to be run across are too long for a record in every lane.
            across = job.across or bool(in_turn < in_lanes)
            share = (in_turn if across else in_lanes) * 2 * LANES / len(pieces)
        if (passes := passes - min(share, 1)) < 0:
            return None
        if job.tallied:
            mended = _run_all(job, pieces, seams, [every[index] for index in chosen], apart=True)
            for index, result in zip(chosen, mended, strict=True):
                results[index] = result
        else:
            scores, own = _scores(results), seams[again]
            scores[again] = _scores(_run_all(job._replace(across=across), pieces[again], own))
            results, seams[again] = [(scores.tolist(), None)], own
    return _outcome(results)


@cache
def _check() -> Callable[..., int]:
    arguments = types.float64[:, :, ::1], types.int64[::1], types.int64, types.boolean[:, ::1]
    return entry_point(kernels.check, *arguments)


def _transfer(job: Job) -> Outcome:
    cells, scoring = job.chain.cells, job.scoring()
    pieces = cut(job.offsets, Sizes(job).count(), 0, 0)
    from_each = _new_seams(job, len(pieces) * cells)
    certain = np.where(np.eye(cells, dtype=bool), 0.0, -np.inf)
    from_each[:, ENTERING] = np.tile(certain, (len(pieces), 1))
    results = _run_all(scoring, pieces.repeat(cells, axis=0), from_each)
    scores = _scores(results).reshape(-1, cells)
    scores -= scores.max(axis=1, keepdims=True, initial=LOWEST)
    leaving = from_each[:, LEAVING].reshape(-1, cells, cells).copy()
    seams = _new_seams(job, len(pieces) + 1)
    if goes_on := job.ends is not None and job.ends.later is not None:
        seams[-2, LATER] = job.ends.later
    _join()(scores, leaving, job.ring == MAX, goes_on, seams)
    # After an impossible row no weight is left, which would spoil the sequences that follow.
    if (seams[1:-1, ENTERING].max(axis=1) == -np.inf).any():
        return _relay(job)
    outcome = _outcome(_run_all(job, pieces, seams[:-1]))
    if job.kind == PATH:
        _settle_ties(job, pieces, seams)
    return outcome


def _settle_ties(job: Job, pieces: Ints, seams: Floats) -> None:
    """Where best paths tie, a piece may begin in another cell than the one before it leads into.

    It is traced again from that cell alone. Only the path is kept of that run.
    """
    before = joints(job.offsets, pieces)
    if len(before := before[seams[before, LATER, 0] != seams[before + 1, EARLIER, 0]]):
        own = seams[before + 1]
        own[:, ENTERING] = pinned(seams[before, LATER])
        _run_all(job._replace(ends=copy(job.ends)), pieces[before + 1], own)


def pinned(later: Floats) -> Floats:
    """The ENTERING seam that keeps a path to the cell which its earlier rows were traced from."""
    return np.where(np.arange(later.shape[-1]) == later[..., :1], 0.0, -np.inf)


@cache
def _join() -> Callable[..., int]:
    cube = types.float64[:, :, ::1]
    return entry_point(kernels.join, types.float64[:, ::1], cube, types.int64, types.int64, cube)


def _relay(job: Job) -> Outcome:
    """Each leg takes the next piece of every sequence that was cut."""
    sizes = Sizes(job)
    pieces = cut_sparingly(job.offsets, sizes.count(), sizes.longest)
    if not len(joints(job.offsets, pieces)):
        return _whole(job, pieces)
    seams, index = _new_seams(job, len(pieces) + 1), np.arange(len(pieces))
    continues = np.zeros(len(pieces) + 1, bool)
    continues[joints(job.offsets, pieces) + 1] = True
    depth = index - np.maximum.accumulate(np.where(continues[:-1], 0, index))
    order = np.argsort(depth, kind="stable")
    legs = np.split(order, np.flatnonzero(np.diff(depth[order])) + 1)

    def run_leg(job: Job, leg: Ints) -> list[_Result]:
        own = seams[leg]
        results = _run_all(job, pieces[leg], own)
        seams[leg + 1, ENTERING] = np.where(
            continues[leg + 1, None], own[:, LEAVING], seams[leg + 1, ENTERING]
        )
        seams[leg[continues[leg]] - 1, LATER] = own[continues[leg], EARLIER]
        return results

    if job.looks_back:
        for leg in legs[1:]:
            run_leg(job.scoring(), leg - 1)
        legs.reverse()
    return _outcome([*run_leg(job, leg) for leg in legs])
