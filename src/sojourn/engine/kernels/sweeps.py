"""The recursions, each written once, over one tile of steps in all the lanes.

The forward sweep leaves a *record* of 2K + 1 vectors for each step t:

    filtered(i)  = priorₜ(i) · densityₜ(i)         not normalised
    predicted(j) = Σᵢ filtered(i) · A(i, j)        not normalised
    total        = Σᵢ filtered(i)                  so that priorₜ₊₁ = predicted / total

In the MAX ring this is Viterbi's recursion. The backward sweeps need only the record, and a
path only its first K vectors.

Each step has a word of `marks`, which holds three masks: the lanes that are IDLE (past their
rows; they keep what they carry), and those at the LAST or the FIRST row of a sequence.
"""

from sojourn.engine.compiler import inlined
from sojourn.engine.moves import best_origin, count_pairs, edges, product, product_back, replenished
from sojourn.engine.moves.forms import first_equal, whole_any, whole_total
from sojourn.engine.simd.elementary import TINY, log
from sojourn.engine.simd.memory import (
    Integers,
    Lanes,
    Parameters,
    address,
    lanes,
    pointers_are_disjoint,
    prefetch_pair,
    reread,
)
from sojourn.engine.simd.rings import (
    LOWEST,
    from_real,
    multiplied,
    one,
    reciprocal,
    to_real,
    total,
    zero,
)
from sojourn.engine.simd.tables import padded
from sojourn.engine.simd.vectors import (
    LANES,
    Mask,
    Vector,
    any_lane,
    bits_of,
    is_real,
    mask_of,
    plain,
    smaller,
    splat,
    to_integers,
    where,
)

IDLE, LAST, FIRST = 0, 16, 32

#: Underflow loses less than 1e-307 of any sum, which is below the rounding of one this large.
SAFE = 1e-280
_POOL = TINY / SAFE
# A log-density beyond this would round away the priors and moves that are added to it.
_FAR = 1000.0


def forward(
    moves: Parameters,
    links: Integers,
    states: int,
    steps: int,
    marks: Integers,
    record: Lanes,
    prior: Lanes,
    scratch: Lanes,
    beliefs: Lanes,
    initial: Lanes,
    densities: Lanes,
    kept: int,
    least_move: float,
    scores: Lanes,
    pooled: int,
) -> int:
    """Advance `prior`. Returns 0 if the REAL ring lost a weight that matters, and otherwise 1.

    Writes each row's log-likelihood to `scores` and, unless it is null, P(state | rows so far) to
    `beliefs`. In the REAL ring, a step's `densities` are relative to a scale, whose logarithm
    follows them. If `pooled`, only the sum of the scores has a meaning. Each step overwrites all
    but the first `kept` vectors of the record before it.
    """
    pointers_are_disjoint()
    stride, ahead = padded(states + 1), record + _ahead(states)
    for t in range(steps):
        idle, last = _lanes(marks[t], IDLE), _lanes(marks[t], LAST)
        density, filtered = densities + t * stride, record + t * kept
        predicted = filtered + states

        likelihood = whole_total(multiplied(prior, density, states, filtered), links)
        scores[t] = score = plain(_in(idle, one(prior), likelihood))
        far = score * score > _FAR * _FAR
        if not is_real(prior) and any_lane(far) and any_lane(far := far & (score > LOWEST)):
            density = reread(density)
            for i in range(states):
                density[i] = plain(density[i]) - where(far, score, 0.0)
            likelihood = whole_total(multiplied(reread(prior), density, states, filtered), links)
        normaliser = reciprocal(likelihood)
        step = moves + t * edges.stride(links, states)
        product(step, links, states, filtered, predicted, scratch)
        predicted[states] = likelihood

        least = likelihood
        for j in range(states):
            least = smaller(least, predicted[j])
        doubtful = bits_of(least < SAFE) & ~idle
        if is_real(prior) and doubtful and not replenished(moves, links, states, predicted, SAFE):
            slightest = edges.least_of_step(step, links, states, least_move)
            lost = _underflowed(lanes(reread(prior)), lanes(reread(density)), states, slightest)
            if doubtful & bits_of(whole_any(lost, links) | (likelihood < SAFE)):
                return 0
        if idle | last:
            before = reread(prior)
            for j in range(states):
                following = where(mask_of(last), initial[j], predicted[j] * normaliser)
                prior[j] = where(mask_of(idle), before[j], following)
        else:
            for j in range(states):
                prior[j] = predicted[j] * normaliser
        if address(beliefs):
            filtered = reread(filtered)
            for i in range(states):
                beliefs[t * states + i] = to_real(filtered[i] * normaliser)
        for j in range(kept // 2):
            prefetch_pair(ahead + t * kept, j)

    if is_real(prior):
        _take_logarithms(scores, lanes(densities) + states, stride, marks, steps, pooled)
    return 1


@inlined
def _lanes(marks: int, which: int) -> int:
    return (marks >> which) & ((1 << LANES) - 1)


@inlined
def _in(marked: int, chosen: Vector, otherwise: Vector) -> Vector:
    """Most steps have no marks, so a branch around their masks pays."""
    return where(mask_of(marked), chosen, otherwise) if marked else otherwise


@inlined
def _ahead(states: int) -> int:
    """How far from a step's record to prefetch. A long record outgrows the cache."""
    return (2 + 32 // states) * (2 * states + 1)


@inlined
def _take_logarithms(
    scores: Lanes, scales: Lanes, stride: int, marks: Integers, steps: int, pooled: int
) -> None:
    """From scaled likelihoods. If `pooled`, one logarithm serves as many as can be multiplied."""
    pending = splat(1.0)
    for t in range(steps):
        pending *= scores[t]
        scores[t] = _in(_lanes(marks[t], IDLE), 0.0, scales[t * stride])
        if not pooled or t == steps - 1 or any_lane((pending < _POOL) | (pending > 1 / _POOL)):
            scores[t] += log(pending)
            pending = splat(1.0)


@inlined
def _underflowed(prior: Lanes, density: Lanes, states: int, least_move: Vector) -> Mask:
    """The lanes in which some positive weight may have left the safe range in this step.

    In the others, a small or zero prediction is exact.
    """
    lost, least = mask_of(0), SAFE / least_move
    for i in range(states):
        lost = lost | (prior[i] > 0.0) & (density[i] > 0.0) & (prior[i] * density[i] < least)
    return lost


def backward(
    moves: Parameters,
    links: Integers,
    states: int,
    steps: int,
    marks: Integers,
    record: Lanes,
    later: Lanes,
    scratch: Lanes,
    posteriors: Lanes,
    weights: Lanes,
    weight_stride: int,
    counts: Parameters,
) -> int:
    """Take `later`, the posterior of the row after the tile, back to the tile's first row:

        γₜ(i) = filteredₜ(i) · Σⱼ A(i, j) · ratioₜ(j),   ratioₜ(j) = γₜ₊₁(j) / predictedₜ(j)

    This only shares out weight that sums to 1, so underflow does it no harm. `posteriors` gets γ
    times each row's weight and `counts`, unless it is null, the expected moves.
    """
    pointers_are_disjoint()
    onward, behind, waiting = scratch + padded(states), -_ahead(states), 1
    for t in range(steps - 1, -1, -1):
        idle, last = _lanes(marks[t], IDLE), _lanes(marks[t], LAST)
        filtered, posterior = record + t * (2 * states + 1), posteriors + t * states
        ratio = filtered + states
        for j in range(states):
            prefetch_pair(filtered + behind, j)
            ratio[j] = later[j] * reciprocal(ratio[j])
        product_back(moves + t * edges.stride(links, states), links, states, ratio, scratch, onward)
        whole = multiplied(filtered, scratch, states, scratch)
        if waiting | idle | last or not is_real(later):
            shares, before, ending = reread(scratch), reread(later), mask_of(last)
            for i in range(states if last else 0):
                shares[i] = where(ending, reread(filtered)[i], shares[i])
            if last:
                whole = total(shares, states)
            normaliser = reciprocal(whole_total(whole, links))
            for i in range(states):
                gamma = shares[i] * normaliser
                later[i] = where(mask_of(idle), before[i], gamma)
                posterior[i] = where(mask_of(idle), 0.0, to_real(gamma))
            for j in range(states if idle | last else 0):
                ratio[j] = where(mask_of(idle | last), zero(later), reread(ratio)[j])
        else:  # Rounding cannot build up within a tile, so the next step need not wait for this.
            normaliser = reciprocal(whole_total(whole, links))
            for i in range(states):
                later[i], posterior[i] = scratch[i], to_real(scratch[i] * normaliser)
        waiting = idle
        if weight_stride:
            weight = weights[t * weight_stride]
            factor = from_real(weight, later)
            for i in range(states):
                posterior[i], ratio[i] = reread(posterior)[i] * weight, reread(ratio)[i] * factor
    if address(counts):
        count_pairs(moves, links, states, steps, record, counts, scratch)
    return 1


def traceback(
    moves: Parameters,
    links: Integers,
    states: int,
    steps: int,
    marks: Integers,
    record: Lanes,
    later: Lanes,
    scratch: Lanes,
    path: Lanes,
    weights: Lanes,
    weight_stride: int,
    counts: Parameters,
) -> int:
    """Take `later[0]`, the state of the row after the tile, back along the best path.

    The forward sweep kept no choices: the one on the path is cheap to make again.
    """
    pointers_are_disjoint()
    state, origin, behind = lanes(later), lanes(scratch), -_ahead(states)
    for t in range(steps - 1, -1, -1):
        idle, last = _lanes(marks[t], IDLE), _lanes(marks[t], LAST)
        scores = record + t * states
        for j in range(states // 2 + 1):
            prefetch_pair(scores + behind, j)
        origin[0] = state[0]
        step = moves + t * edges.stride(links, states)
        best_origin(step, links, states, scores, origin, scratch + 1)
        chosen = origin[0]
        if last:
            best = whole_total(total(scores, states), links)
            chosen = _in(last, first_equal(scores, states, best, links), chosen)
        state[0] = _in(idle, state[0], chosen)
        path[t] = to_integers(chosen)
    return 1
