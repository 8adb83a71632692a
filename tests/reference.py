"""Slow, plain answers to compare with. Nothing here comes from sojourn.

Each function takes one sequence as `densities`: log P(row | state), of shape (rows, states).
"""

from itertools import product
from typing import NamedTuple

import numpy as np

log_sum = np.logaddexp.reduce


def log(values):
    with np.errstate(divide="ignore"):
        return np.log(np.asarray(values, float))


class Answers(NamedTuple):
    """For impossible data, only `log_likelihood` and `steps` are given."""

    log_likelihood: float
    steps: np.ndarray  # log P(row | earlier rows), and in the last row the end too
    filtered: np.ndarray = None
    smoothed: np.ndarray = None
    moves: np.ndarray = None  # the expected number from each state to each
    best: float = None  # the log-probability of the best path with the data
    log_alpha: np.ndarray = None
    log_beta: np.ndarray = None


def _log_end(end, states):
    return np.zeros(states) if end is None else log(end)


def log_joint(initial, transitions, densities, path, end=None):
    """Of one path, or of each in a table of them."""
    path = np.asarray(path)
    return (
        log(initial)[path[..., 0]]
        + log(transitions)[path[..., :-1], path[..., 1:]].sum(axis=-1)
        + densities[np.arange(len(densities)), path].sum(axis=-1)
        + _log_end(end, len(initial))[path[..., -1]]
    )


def by_enumeration(initial, transitions, densities, end=None):
    """By summing over every path."""
    rows, states = densities.shape

    def every_path(length, end):
        paths = np.array(list(product(range(states), repeat=length)))
        return paths, log_joint(initial, transitions, densities[:length], paths, end)

    def shares(visited, scores):
        return np.bincount(visited, np.exp(scores - log_sum(scores)), states)

    beginnings = [every_path(length, None) for length in range(1, rows + 1)]
    paths, scores = every_path(rows, end)
    totals = np.array([0.0, *(log_sum(each) for _, each in beginnings[:-1]), log_sum(scores)])
    steps = totals[1:] - np.where(totals[:-1] > -np.inf, totals[:-1], 0.0)
    if totals[-1] == -np.inf:
        return Answers(-np.inf, steps)
    moves = np.zeros((states, states))
    np.add.at(moves, (paths[:, :-1], paths[:, 1:]), np.exp(scores - totals[-1])[:, None])
    filtered = np.array([shares(some[:, -1], each) for some, each in beginnings])
    smoothed = np.array([shares(visited, scores) for visited in paths.T])
    return Answers(totals[-1], steps, filtered, smoothed, moves, scores.max())


def in_log_space(initial, transitions, densities, end=None):
    """By the textbook recursions, normalised in each row so that rounding does not build up."""
    rows, states = densities.shape
    moving, ending = log(transitions), _log_end(end, states)
    alpha, scale, predicted = np.empty((rows, states)), np.full(rows, -np.inf), log(initial)
    for t in range(rows):
        joint = predicted + densities[t]
        scale[t] = log_sum(joint)
        if scale[t] == -np.inf:
            return Answers(-np.inf, scale)
        alpha[t] = joint - scale[t]
        predicted = log_sum(alpha[t][:, None] + moving)
    steps, last = scale.copy(), log_sum(alpha[-1] + ending)
    steps[-1] += last
    if last == -np.inf:
        return Answers(-np.inf, steps)

    beta, moves = np.empty((rows, states)), np.zeros((states, states))
    beta[-1] = ending - last
    for t in range(rows - 1, 0, -1):
        onward = moving + (densities[t] - scale[t] + beta[t])
        beta[t - 1] = log_sum(onward, axis=1)
        pairs = np.exp(alpha[t - 1][:, None] + onward)
        moves += pairs / pairs.sum()
    smoothed = np.exp(alpha + beta)
    smoothed /= smoothed.sum(axis=1, keepdims=True)

    delta = log(initial) + densities[0]
    for t in range(1, rows):
        delta = (delta[:, None] + moving).max(axis=0) + densities[t]
    best, total, so_far = (delta + ending).max(), steps.sum(), scale.cumsum()[:, None]
    return Answers(
        total, steps, np.exp(alpha), smoothed, moves, best, alpha + so_far, beta + total - so_far
    )


def expected_counts(answers, weights, ends):
    """For Baum-Welch: first states, moves (then ends, in a last column), and each row's states."""
    pairs = list(zip(answers, weights, strict=True))
    first = sum(weight * each.smoothed[0] for each, weight in pairs)
    moves = sum(weight * each.moves for each, weight in pairs)
    if ends:
        moves = np.column_stack([moves, sum(weight * each.smoothed[-1] for each, weight in pairs)])
    return first, moves, np.concatenate([weight * each.smoothed for each, weight in pairs])
