"""One call of an estimator's `fit`."""

import warnings
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

import sojourn as sj
from sojourn.sklearn import inputs
from sojourn.sklearn.adapter import Adapter, Values
from sojourn.sklearn.monitor import ConvergenceMonitor
from sojourn.sklearn.steps import Steps

#: Corrects an M-step. It takes the emissions' most likely values, the values that are held, and
#: the expected number of rows in each state. It returns the values that it changes.
Revision = Callable[[Values, Values, np.ndarray], Values]


@dataclass(frozen=True)
class Training:
    """`held` are the letters that are not learnt. `n_iter` is None for the core's default."""

    adapter: Adapter
    data: sj.Sequences
    width: int
    held: Collection[str]
    n_iter: int | None
    seed: Any
    monitor: Any

    def run(self, given: Values, own_rule: bool) -> Values:
        """With `own_rule`, the monitor is the user's, and says when to stop."""
        if unset := set(self.held) - set(given):
            start = self._values(self._quiet_fit(given, self.held, max_iter=0))
            given = given | {letter: start[letter] for letter in unset}
        revision = self.adapter._revision(self.width)
        if revision is not None and not self.adapter._correlated:
            inputs.refuse_partial(self.data)
        if own_rule or revision is not None:
            return self._step_by_step(given, revision)
        return self._at_once(given, self.monitor)

    def _at_once(self, given: Values, monitor: ConvergenceMonitor) -> Values:
        textbook = self._is_complete(given) and self.n_iter is not None
        fit = self._fit(given, self.held, method="em" if textbook else None, **self._limits)
        before_steps, monitor.verdict = list(fit.history[:-1]), fit.converged
        if textbook and len(before_steps) < monitor.n_iter and fit.converged:
            # hmmlearn sees a step's gain only in the course of the next, which it completes.
            before_steps.append(fit.history[-1])
            fit = self._quiet_fit(self._values(fit), self.held, method="em", max_iter=1, tol=0)
        for objective in before_steps:
            monitor.report(objective)
        return self._values(fit)

    def _step_by_step(self, values: Values, revision: Revision | None) -> Values:
        held = {letter: values[letter] for letter in self.held}
        if not self._is_complete(values):
            values = self._values(self._quiet_fit(values, held, **self._limits))
        # A revision starts from the emissions' unconstrained best.
        fixed = held if revision is None else held.keys() & {"s", "t"}
        steps = Steps(self.adapter._build(values, self.width, fixed), self.data, self._prior)
        for _ in range(self.monitor.n_iter):
            objective, model, rows = steps.after(self.adapter._build(values, self.width, fixed))
            stepped = self.adapter._read(model, self.width)
            if revision is not None:
                stepped |= revision(stepped, held, rows)
            values = stepped | held
            self.monitor.report(objective)
            if self.monitor.converged:
                return values
        if self.n_iter is None and self.monitor.tol > 0:
            message = f"Not converged in {self.monitor.n_iter} steps. Raise `n_iter` or `tol`."
            warnings.warn(message, sj.SojournWarning, stacklevel=4)
        return values

    @property
    def _limits(self) -> dict[str, Any]:
        return {"max_iter": self.n_iter, "tol": max(self.monitor.tol, 0)}

    def _is_complete(self, values: Values) -> bool:
        return values.keys() == self.adapter._attributes.keys()

    def _values(self, fit: sj.Fit) -> Values:
        return self.adapter._read(fit.model, self.width)

    def _quiet_fit(self, values: Values, held: Collection[str], **options: Any) -> sj.Fit:
        """For a model on the way, whose flaws need not be those of the result."""
        with warnings.catch_warnings(action="ignore", category=sj.SojournWarning):
            fit = self._fit(values, held, **options)
        if fit.reason.startswith("Interrupted"):
            raise KeyboardInterrupt
        return fit

    @property
    def _prior(self) -> sj.Prior | None:
        counts = self.adapter._pseudo_counts(self.width)
        return sj.Prior(**counts) if any(map(np.any, counts.values())) else None

    def _fit(self, values: Values, held: Collection[str], **options: Any) -> sj.Fit:
        model = self.adapter._build(values, self.width, held)
        options["progress"] = None if self.monitor.verbose else False
        return sj.fit(model, self.data, seed=self.seed, prior=self._prior, **options)
