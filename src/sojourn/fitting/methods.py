"""Taking one run to its end. Each method says whether it converged within `most_steps`."""

from collections.abc import Callable

from sojourn.fitting.quasi_newton import QuasiNewton
from sojourn.fitting.runs import Runs

# After this many halvings of a step that keeps falling, there is nothing to gain.
_HALVINGS = 20
# Accelerated EM hands over once a cycle gains less than this, or after this many cycles.
_HANDOVER_GAIN, _HANDOVER_CYCLES = 1e-2, 12


def has_settled(before: float, after: float, tolerance: float) -> bool:
    """A tolerance of zero is never met. Others are met by gains that are only rounding."""
    return tolerance > 0 and after - before < max(tolerance, 1e-14 * abs(after))


def em(runs: Runs, most_steps: int, tolerance: float) -> bool:
    falls = 0
    while runs.steps < most_steps:
        before = runs.scores[0]
        runs.em_step()
        falls = falls + 1 if runs.fell[0] else 0
        if not 0 < falls < _HALVINGS and has_settled(before, runs.scores[0], tolerance):
            return True
    return False


def direct(runs: Runs, most_steps: int, tolerance: float) -> bool:
    """One small gain may be a poor direction, so it takes three in a row, the last by EM."""
    optimiser, small, best = QuasiNewton(runs), 0, runs.scores[0]
    while runs.steps < most_steps:
        best = max(best, runs.scores[0])  # To win back what rounding has lost is no gain.
        if small == 2:
            optimiser.em_step()
        else:
            optimiser.step()
        small = small + 1 if has_settled(best, runs.scores[0], tolerance) else 0
        if small == 3:
            if runs.steps == most_steps or not optimiser.revive():
                return True
            small = 0
    return False


def default(runs: Runs, most_steps: int, tolerance: float) -> bool:
    """Accelerated EM, which is safe from afar, and then quasi-Newton, which is quick close by."""
    for _ in range(_HANDOVER_CYCLES):
        before = runs.scores[0]
        runs.cycle(most_steps)
        if runs.scores[0] - before < _HANDOVER_GAIN:
            break
    return direct(runs, most_steps, tolerance)


METHODS: dict[str, Callable[[Runs, int, float], bool]] = {
    "auto": default,
    "em": em,
    "direct": direct,
    "viterbi": em,
}
