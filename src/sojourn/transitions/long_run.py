"""Where a chain is after many steps."""

from collections.abc import Callable, Sequence
from functools import reduce
from itertools import compress
from typing import Any

import numpy as np
lazy from scipy.sparse import diags_array
lazy from scipy.sparse.csgraph import connected_components
lazy from scipy.sparse.linalg import spsolve

from sojourn.arrays import Flags, Floats, log
from sojourn.errors import SojournError
from sojourn.labels import listed

# Up to this many states, a sparse chain's limit is found as a dense one's.
_FEW_STATES = 300


def check_one_limit(matrix: Any, labels: Sequence[Any]) -> Flags:
    """Mark the one set of states that the chain never leaves, or refuse it if there are more."""
    if matrix.min() > 0:
        return np.ones(matrix.shape[0], bool)
    count, classes = connected_components(matrix > 0, connection="strong")
    origins, destinations = matrix.nonzero()
    closed = np.setdiff1d(
        np.arange(count), classes[origins[classes[origins] != classes[destinations]]]
    )
    if len(closed) > 1:
        a, b = (list(compress(labels, classes == each)) for each in closed[:2])
        raise SojournError(
            f"The stationary distribution is not unique: the chain never leaves states "
            f"[{listed(a)}], and never leaves states [{listed(b)}]. "
            "Give an initial distribution, and use state_distribution(t)."
        )
    return classes == closed[0]


def stationary(matrices: Floats) -> Floats:
    """For a stack of matrices. States are removed one by one (Grassmann, Taksar and Heyman), which
    needs no subtraction, so the smallest probabilities are exact too."""
    reduced, states = matrices.copy(), matrices.shape[-1]
    exits = np.empty(matrices.shape[:-1])
    for k in range(states - 1, 0, -1):
        exits[:, k] = reduced[:, k, :k].sum(axis=1)
        onward = reduced[:, k, :k] / np.maximum(exits[:, k, None], np.finfo(float).tiny)
        reduced[:, :k, :k] += reduced[:, :k, k, None] * onward[:, None]
    shares = np.zeros(exits.shape)
    shares[:, 0] = 1.0
    for k in range(1, states):
        inflow = (shares[:, :k] * reduced[:, :k, k]).sum(axis=1)
        shares[:, :k] *= exits[:, k, None]
        shares[:, k] = np.where(exits[:, k] > 0, inflow, 1.0)
        shares /= shares.sum(axis=1, keepdims=True)
    return shares


def limit(matrices: Floats, labels: Sequence[Any]) -> Floats:
    """The stationary distribution of a matrix, or of each in a stack. The diagonal is not read."""
    stack = matrices.reshape(-1, *matrices.shape[-2:])
    check_one_limit(stack.min(axis=0), labels)
    return stationary(stack).reshape(matrices.shape[:-1])


def sparse_limit(matrix: Any, labels: Sequence[Any]) -> Floats:
    """As `limit`, for a SciPy sparse matrix."""
    closed, shares = np.flatnonzero(check_one_limit(matrix, labels)), np.zeros(len(labels))
    within = matrix[closed][:, closed]
    if len(closed) <= _FEW_STATES:
        shares[closed] = stationary(within.toarray()[None])[0]
        return shares
    # Long stays would pass for a settled chain, so only the jumps between states are followed.
    jumps = within - diags_array(within.diagonal())
    leaving = jumps.sum(axis=1)
    shares[closed] = _visits(diags_array(1 / leaving) @ jumps) * (leaving.min() / leaving)
    return shares / shares.sum()


def _visits(jumps: Any) -> Floats:
    """In proportion to the limit: by repeated steps where those settle soon, or else by solving."""
    states = jumps.shape[0]
    shares, onward = np.full(states, 1 / states), jumps.T.tocsr()
    for _ in range(2000):
        before, shares = shares, (shares + onward @ shares) / 2
        if abs(shares - before).sum() < 1e-15:
            return shares
    # The balance of one state follows from the others', so it can be replaced by fixing its share.
    anchor = np.arange(states) == shares.argmax()
    balance = diags_array(np.ones(states)) - diags_array(1.0 - anchor) @ onward
    return np.maximum(spsolve(balance.tocsc(), anchor * 1.0), 0.0)


def reciprocal(leaving: Any) -> Floats:
    """Mean stays, which are infinite where a state is never left."""
    with np.errstate(divide="ignore"):
        return 1 / leaving


def first_as_moves(matrices: Floats, shares: Floats, first: Floats) -> Floats:
    """Counts of moves that pull on each matrix as `first` does through its stationary `shares`.

    A change dA moves the shares by π dA Z, where Z inverts I − A + 1π.
    """
    pull = first / np.maximum(shares, np.finfo(float).tiny)
    system = np.eye(shares.shape[1]) * (1 + 1e-14) - matrices + shares[:, None]
    worth = np.linalg.solve(system, pull[..., None])[..., 0]
    return matrices * shares[..., None] * (worth - worth.min(axis=1, keepdims=True))[:, None]


def log_sum(logarithms: Floats) -> Floats:
    """log Σ exp over the first axis."""
    top = logarithms.max(axis=0, initial=-1e300)
    return log(np.exp(logarithms - top).sum(axis=0)) + top


def log_product(left: Floats, right: Floats) -> Floats:
    """The logarithms of a product of matrices, from theirs. Any leading axes are a batch."""
    columns = np.moveaxis(right, -2, 0)[..., None, :]
    rows = np.moveaxis(left, -1, 0)[..., None]
    return reduce(np.logaddexp, map(np.add, rows, columns, strict=True))


def arriving(edges: Any, cells: int) -> Callable[[Floats], Floats]:
    """The function that takes logarithms (..., edges) to log Σ exp over those into each cell."""
    order = np.argsort(edges.destinations, kind="stable")
    reached, firsts = np.unique(edges.destinations[order], return_index=True)

    def totals(logs: Floats) -> Floats:
        by_cell = np.full((*logs.shape[:-1], cells), -np.inf)
        by_cell[..., reached] = np.logaddexp.reduceat(logs[..., order], firsts, axis=-1)
        return by_cell

    return totals


def stepped(log_weights: Floats, edges: Any, log_moves: Floats, steps: int) -> Floats:
    """As `elapsed`, along a list of edges."""
    totals = arriving(edges, len(log_weights))
    for _ in range(steps):
        log_weights = totals(log_weights[edges.origins] + log_moves)
    return log_weights


def elapsed(log_weights: Floats, log_matrix: Floats, steps: int) -> Floats:
    """log(weights · matrixˢ), exact however small: step by step, or by squaring if that is less."""
    while steps > len(log_matrix):
        if steps % 2:
            log_weights = log_sum(log_weights[:, None] + log_matrix)
        log_matrix, steps = _squared(log_matrix), steps // 2
    for _ in range(steps):
        log_weights = log_sum(log_weights[:, None] + log_matrix)
    return log_weights


def _squared(log_matrix: Floats) -> Floats:
    if log_matrix.min(where=log_matrix > -np.inf, initial=0.0) > -300:
        matrix = np.exp(log_matrix)
        squared = log(matrix @ matrix)
    else:
        squared = log_product(log_matrix, log_matrix)
    # Each squaring would double the rounding in a row's sum of 1.
    totals = log_sum(squared.T)[:, None]
    return squared - np.where(abs(totals) < 1e-13, totals, 0.0)
