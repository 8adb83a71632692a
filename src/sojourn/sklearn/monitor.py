"""The record of a fit's progress."""

import sys
from collections import deque
from dataclasses import dataclass, field


@dataclass
class ConvergenceMonitor:
    """An estimator's `monitor_`. For your own stopping rule, override `converged`.

    Parameters
    ----------
    tol : float
        A step that changes the objective by less than this ends the fit.
    n_iter : int
        The most steps.
    verbose : bool
        Whether to print each step to standard error.

    Attributes
    ----------
    history : deque
        The objective before each step.
    iter : int
        The number of steps taken.

    Examples
    --------
    >>> monitor = ConvergenceMonitor(tol=0.01, n_iter=10, verbose=False)
    >>> for objective in (-9.0, -5.0, -4.999):
    ...     monitor.report(objective)
    >>> monitor.iter, monitor.converged
    (3, True)
    """

    tol: float
    n_iter: int
    verbose: bool
    history: deque[float] = field(default_factory=deque, init=False)
    iter: int = field(default=0, init=False)
    #: The core's word on convergence, where it ran the whole fit.
    verdict: bool | None = field(default=None, init=False, repr=False)

    def report(self, log_prob: float) -> None:
        """Record a step."""
        self.history.append(float(log_prob))
        self.iter += 1
        if self.verbose:
            print(f"step {self.iter}: {log_prob:.8f} ({self._gain:+.3g})", file=sys.stderr)

    @property
    def _gain(self) -> float:
        return self.history[-1] - self.history[-2] if len(self.history) > 1 else float("inf")

    @property
    def converged(self) -> bool:
        """Whether the objective stopped changing. Reaching `n_iter` does not count."""
        return abs(self._gain) < self.tol if self.verdict is None else self.verdict
