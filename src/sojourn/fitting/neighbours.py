"""Starts near a good fit, across the valleys that EM cannot cross.

The usual poor optimum has two states where one would do, and one where two are needed. So most of
these merge two states and split a third. The rest keep the emissions and change the chain.
"""

from typing import NamedTuple

import numpy as np

from sojourn import engine
from sojourn.arrays import Flags, Floats, Ints
from sojourn.fitting.landscape import clusters, slices
from sojourn.fitting.objective import Objective
from sojourn.fitting.starts import Starter

_ROWS_PER_STATE = 250
# A state is suspected of being two if its stays differ by this many standard errors.
_UNEVEN, _LASTING = 1.0, 100
_SPLITS = ("values", "values", "level", "pairs", "values", "volatility", "column", "spreads")


class _Survey(NamedTuple):
    """How a fit shares out the data.

    Attributes
    ----------
    rows, owners : arrays
        Rows drawn for each state by their posterior, so that on average they imply its values.
    sizes : (states,) array
    moves : (states, states) array
    losses : (states, states) array
        The log-likelihood that is lost if a state's rows are given to another.
    path : array
        The most probable state of every row.
    """

    rows: Ints
    owners: Ints
    sizes: Floats
    moves: Floats
    losses: Floats
    path: Ints


def neighbours(
    objective: Objective, starter: Starter, point: Floats, count: int, turn: int
) -> Floats:
    """`count` points. Each `turn` tries other moves."""
    survey, loosened = _survey(objective, point, starter.rng), max(2, count // 8)
    if starter.has_emissions:
        return _loosened(objective, survey, point, count, starter.rng)
    rewired = count // (2 if turn == 1 else 4) if starter.states > 3 and not starter.ordered else 0
    points = [
        _loosened(objective, survey, point, loosened, starter.rng),
        _merged_and_split(objective, starter, survey, count - loosened - rewired, turn),
    ]
    if rewired:
        points.append(_rewired(objective, survey, point, rewired, starter.rng))
    return np.concatenate(points)


def _survey(objective: Objective, point: Floats, rng: np.random.Generator) -> _Survey:
    evidence, (emissions, dynamics) = objective.evidence, objective.space.parts(point[None])
    weights, states = (
        evidence.ask(engine.smoothed, emissions, dynamics)[1].T + 1e-12,
        dynamics.states,
    )
    counts = objective.evaluated(point[None]).expectations[0].counts
    moves = dynamics.transitions.pair_counts(counts.moves)[0] + 1e-3 / states
    sizes = weights.sum(axis=1)
    quantiles = (np.arange(_ROWS_PER_STATE) + rng.random()) / _ROWS_PER_STATE
    rows = np.concatenate([w.cumsum().searchsorted(quantiles * w.sum()) for w in weights])
    rows, owners = np.minimum(rows, len(evidence.x) - 1), np.arange(states).repeat(_ROWS_PER_STATE)
    densities = np.maximum(emissions.log_densities(evidence.x[rows]), -1e4)
    fits = densities.reshape(states, -1, states).mean(axis=1)
    losses = sizes[:, None] * (fits.diagonal()[:, None] - fits) + np.diag(np.full(states, np.inf))
    return _Survey(rows, owners, sizes, moves, losses, weights.argmax(axis=0))


def _rewired(
    objective: Objective, survey: _Survey, point: Floats, count: int, rng: np.random.Generator
) -> Floats:
    """States that emit alike can have each other's moves. Deal those out afresh."""
    states, matrices = len(survey.sizes), []
    distances = survey.losses / survey.sizes[:, None]
    pairs = np.transpose(np.triu_indices(states, 1))
    pairs = pairs[np.argsort((distances + distances.T)[*pairs.T], kind="stable")]
    for _ in range(count):
        moves = survey.moves.copy()
        for rank in rng.geometric(min(0.5, 4 / states), 1 + states // 8) - 1:
            pair, evenness = pairs[rank % len(pairs)], rng.choice([0.3, 1.0, 30.0])
            others = np.delete(np.arange(states), pair)
            for view in (moves, moves.T):
                shares = rng.dirichlet([evenness] * 2, len(others)).T * survey.sizes[pair, None]
                cells = np.ix_(pair, others)
                view[cells] = view[cells].sum(axis=0) * shares / shares.sum(axis=0)
            moves[pair, pair[::-1]] += rng.random(2) * moves[np.ix_(pair, others)].mean()
        matrices.append(moves + 0.1)
    return _with_chains(objective, point, np.ones((count, states)), np.concatenate(matrices))


def _loosened(
    objective: Objective, survey: _Survey, point: Floats, count: int, rng: np.random.Generator
) -> Floats:
    """Give weight to moves that have none, and start from each state in turn."""
    states, leaving = len(survey.sizes), survey.moves.sum(axis=1, keepdims=True)
    first = 1e-3 + np.eye(states)[np.resize(rng.permutation(states), count)]
    first[0] = 1.0
    blur = np.geomspace(0.01, 0.5, count)[:, None, None] * rng.dirichlet(
        np.ones(states), (count, states)
    )
    return _with_chains(
        objective, point, first, (survey.moves + blur * leaving).reshape(-1, states)
    )


def _with_chains(objective: Objective, point: Floats, first: Floats, moves: Floats) -> Floats:
    """Points with the same emissions, and chains that resemble some counts."""
    space = objective.space
    emissions, dynamics = space.parts(point[None])
    repeated = emissions.holding(
        parameter.repeated(len(first)) for parameter in emissions.parameters
    )
    return space.points(repeated, dynamics.resembling(first, moves))


def _merged_and_split(
    objective: Objective, starter: Starter, survey: _Survey, count: int, turn: int
) -> Floats:
    (rows, owners, sizes, moves, losses, path), states, rng = survey, starter.states, starter.rng
    spare = np.argsort(losses.min(axis=1), kind="stable")

    suspects = np.zeros(0, np.int64)
    if states > 2:
        stays, unevenness = starter.land.by_stay(path, states)
        uneven = np.argsort(-unevenness, kind="stable")[: np.sum(unevenness > _UNEVEN)]
        suspects = np.tile(uneven[: count // 6], 2)

    guesses, targets = [], np.resize(rng.permutation(states), count)
    targets[count - len(suspects) :] = suspects
    for index, split in enumerate(targets.tolist()):
        rank = int(rng.geometric(0.6 / (1 + turn / 2))) - 1 if turn or index >= states else 0
        freed = int(spare[spare != split][rank % (states - 1)])
        taker = int(losses[freed].argmin())
        absorbed = rng.random(len(rows)) < sizes[freed] / sizes[taker]
        labels = np.where(owners == freed, np.where(absorbed, taker, -1), owners)
        kind = (
            _SPLITS[(index // states + turn) % len(_SPLITS)] if states > 4 else rng.choice(_SPLITS)
        )
        kind = "position" if starter.ordered and rng.random() < 0.6 else kind
        own = np.flatnonzero(labels == split)
        if index < count - len(suspects):
            points, window = starter.land.view(kind, rows[own], states)
        else:
            points, window = stays[rows[own]], _LASTING
        half = _halved(points, rng)
        labels[own[half]] = freed
        guess = _moves_after(moves, freed, taker, split, half.mean(), window)
        guesses.append(
            (starter.numbered(labels, rows, "position" if kind == "position" else None), guess)
        )
    labels, matrices = map(np.array, zip(*guesses, strict=True))
    return objective.space.points(*starter.from_guesses(rows, labels, matrices))


def _halved(points: Floats, rng: np.random.Generator) -> Flags:
    if rng.random() < 0.5:
        return clusters(points, 2, rng, rounds=3) == 1
    return slices(points, rng.dirichlet([2.0, 2.0])) == 1


def _moves_after(
    moves: Floats, freed: int, taker: int, split: int, share: float, window: int
) -> Floats:
    """Expected moves once `taker` has the rows of `freed`, and `freed` a share of `split`."""
    states, share = len(moves), min(max(share, 0.02), 0.98)
    becomes = np.eye(states)
    becomes[split, [split, freed]] = 1 - share, share
    becomes[freed] = becomes[taker]
    after = becomes.T @ moves @ becomes
    lasting = after[split, freed] * (1 - 1 / window)
    after[np.ix_([split, freed], [split, freed])] += lasting * (2 * np.eye(2) - 1)
    leaving = after.sum(axis=1) - after.diagonal()
    return after + 0.05 * leaving[:, None] / states
