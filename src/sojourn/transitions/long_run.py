"""Where a chain is after many steps."""

from collections.abc import Sequence
from itertools import compress
from typing import Any

import numpy as np

from sojourn.arrays import Floats, log
from sojourn.errors import SojournError
from sojourn.labels import listed


def check_one_limit(matrix: Floats, labels: Sequence[Any]) -> None:
    """Refuse a chain with more than one set of states that it never leaves."""
    if matrix.min() > 0:
        return
    from scipy.sparse.csgraph import connected_components

    count, classes = connected_components(matrix > 0, connection="strong")
    origins, destinations = np.nonzero(matrix)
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
        squared = np.array([log_sum(row[:, None] + log_matrix) for row in log_matrix])
    # Each squaring would double the rounding in a row's sum of 1.
    totals = log_sum(squared.T)[:, None]
    return squared - np.where(abs(totals) < 1e-13, totals, 0.0)
