"""Every line of the forward and backward passes, to check a worked example against."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sojourn import engine
from sojourn.arrays import Floats, log
from sojourn.emissions import Emissions
from sojourn.engine.columns import exponentials, running_totals
from sojourn.model.evidence import Evidence
from sojourn.transitions import STEADY, Dynamics, Matrix

_SHOWN_ROWS = 40


@dataclass(frozen=True, eq=False, repr=False)
class Working:
    """The result of `HMM.explain`. It prints as a table.

    Attributes
    ----------
    predicted : (rows, states) array
        P(state | earlier rows). With `end`, the rest is the chance of having ended.
    likelihood : (rows, states) array
        P(row | state)
    normaliser : (rows,) array
        P(row | earlier rows)
    filtered : (rows, states) array
        P(state | rows so far)
    log_alpha : (rows, states) array
        log P(rows so far, state)
    log_beta : (rows, states) array
        log P(later rows | state), with the end if the model has one
    smoothed : (rows, states) array
        P(state | all rows)
    """

    states: Sequence[Any]
    predicted: Floats
    likelihood: Floats
    normaliser: Floats
    filtered: Floats
    log_alpha: Floats
    log_beta: Floats
    smoothed: Floats

    def __repr__(self) -> str:
        columns = {
            "predicted": self.predicted,
            "likelihood": self.likelihood,
            "filtered": self.filtered,
            "log α": self.log_alpha,
            "log β": self.log_beta,
            "smoothed": self.smoothed,
        }
        count, half = len(self.predicted), _SHOWN_ROWS // 2
        rows = range(count) if count <= _SHOWN_ROWS else [*range(half), *range(count - half, count)]
        lines = [["row", "state", *columns]]
        for row in rows:
            if count > _SHOWN_ROWS and row == count - half:
                lines.append(["..."] * len(lines[0]))
            for k, state in enumerate(self.states):
                numbers = (f"{values[row, k] + 0.0:.5g}" for values in columns.values())
                lines.append(["" if k else str(row), str(state), *numbers])
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        return "\n".join("  ".join(map(str.rjust, line, widths, strict=True)) for line in lines)


def work_out(
    evidence: Evidence,
    emissions: Emissions,
    dynamics: Dynamics,
    states: Sequence[Any],
    smoothed: Floats,
) -> Working:
    emissions.require_present_state(evidence.x)
    offsets, rows = evidence.offsets, len(smoothed)
    source = evidence.source(emissions, dynamics, ended=False)
    scores, log_alpha, following = engine.log_beliefs(dynamics.chain, source, offsets)
    predicted = predicted_logs(following, evidence, dynamics)
    if dynamics.chain.cells > len(states):
        log_alpha, predicted = (
            np.logaddexp.reduce(each.reshape(rows, len(states), -1), axis=2)
            for each in (log_alpha, predicted)
        )
    # Fresh memory is slow to touch, so the work is done in place.
    predicted, filtered = exponentials(predicted, spoil=True), exponentials(log_alpha)
    log_alpha += running_totals(scores, offsets)[:, None]
    emitted = evidence._replace(drivers=STEADY).source(emissions, dynamics, ended=False)
    likelihood = exponentials(engine.log_densities(emitted, rows, len(states)), spoil=True)
    if isinstance(dynamics.transitions, Matrix):
        log_beta = _log_beta(emitted, dynamics.transitions, offsets)
    else:  # From γ = α β / P(data), which says nothing of a state that cannot be reached.
        totals = np.add.reduceat(scores, offsets[:-1]).repeat(np.diff(offsets))[:, None]
        log_beta = log(smoothed) + totals - np.where(log_alpha > -np.inf, log_alpha, np.nan)
    columns = predicted, likelihood, exponentials(scores, spoil=True), filtered, log_alpha, log_beta
    return Working(states, *map(evidence.layout.restored, (*columns, smoothed)))


def predicted_logs(following: Floats, evidence: Evidence, dynamics: Dynamics) -> Floats:
    """Turn the logarithms of each row's next prior into those of its own, in place."""
    firsts, ages = evidence.offsets[:-1], following.shape[1] // dynamics.states
    for part in following.T if following.flags.f_contiguous else [following]:
        part[1:] = part[:-1]  # Along one axis, this needs no copy.
    following[firsts] = -np.inf
    following[firsts, ::ages] = dynamics.first_logs(evidence.drivers)
    return following


def _log_beta(source: engine.Source, matrix: Matrix, offsets: Any) -> Floats:
    """The forward pass over the rows in reverse, with every move turned round."""
    rows, last = offsets[-1], matrix.end if matrix.ends else np.ones(matrix.states)
    turned, backwards = engine.MatrixChain(last, matrix.given().T), rows - offsets[::-1]
    later, _, log_earlier = engine.log_beliefs(
        turned, lambda r: source(rows - 1 - np.r_[r]), backwards
    )
    log_beta, totals = np.empty_like(log_earlier), running_totals(later, backwards)[:, None]
    np.add(log_earlier[:-1], totals[:-1], out=log_beta[-2::-1])
    log_beta[offsets[1:] - 1] = log(last)
    return log_beta
