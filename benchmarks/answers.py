"""Each result reduced to one number, so that it can be compared and saved."""

import math

import numpy as np

from benchmarks.workloads import Workload


def digest(workload: Workload, verb: str, result: object) -> float:
    if verb == "viterbi":  # tied paths differ, but their probabilities do not
        return _log_joint(workload, _in_row_order(workload, result))
    if verb == "smooth":  # a fixed random projection, which an error in any entry moves
        rng, posteriors = np.random.default_rng(0), _in_row_order(workload, result)
        return float(
            rng.normal(size=len(posteriors)) @ posteriors @ rng.normal(size=workload.states)
        )
    return float(result)


def agree(found: float, expected: float, exact: bool = True) -> bool:
    """Equal to rounding, or to 0.1% between algorithms that differ in detail."""
    return math.isclose(found, expected, rel_tol=1e-9 if exact else 1e-3, abs_tol=1e-6)


def _in_row_order(workload: Workload, result: object) -> np.ndarray:
    """A result with one entry for each row; a list is taken to hold an array for each batch."""
    if not isinstance(result, list):
        return np.asarray(result)
    row_numbers = np.concatenate([batch.ravel() for batch in workload.batches])
    entries = np.concatenate([np.concatenate(np.asarray(part)) for part in result])
    return entries[np.argsort(row_numbers)]


def _log_joint(workload: Workload, path: np.ndarray) -> float:
    moves = workload.transitions[np.roll(path, 1), path]
    moves[workload.starts] = workload.initial[path[workload.starts]]
    emitted = sum(
        np.sum(workload.emissions.log_density(state, workload.plain_rows[path == state]))
        for state in np.unique(path)
    )
    return float(np.log(moves).sum() + emitted)
