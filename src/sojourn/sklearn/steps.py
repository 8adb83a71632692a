"""Baum-Welch one step at a time, for fits whose values are corrected or judged between steps."""

import numpy as np

import sojourn as sj
from sojourn.fitting.options import checked_options
from sojourn.fitting.preparation import prepared
from sojourn.fitting.problem import Problem
from sojourn.fitting.space import Space
from sojourn.sklearn import inputs

#: Added to counts of rows, so that what no row uses keeps its values.
NO_ROWS = 1e-100


class Steps:
    """The data is checked once, for models that differ from `first` only in their free values."""

    def __init__(self, first: sj.HMM, data: sj.Sequences, prior: sj.Prior | None) -> None:
        self._data, self._observed = data, inputs.observed(data)
        if not self._observed.any():
            raise sj.SojournError("Every value in `X` is missing, so there is nothing to fit.")
        self._problem = Problem(*prepared(first, data), checked_options("em", None, 1, 0, prior))
        self._space = Space(*self._problem.model.parts, 1)
        self._objective = self._problem.objective(self._space)
        # The E-step's own count of rows includes those that are missing, and a prior's.
        self._counted = self._observed.all() and not (prior and np.any(prior.transitions))

    def after(self, model: sj.HMM) -> tuple[float, sj.HMM, np.ndarray]:
        """The objective at `model`, the next model, and each state's expected observed rows."""
        point = self._space.points(*model.parts)
        found = self._objective(point)
        if found.scores[0] == -np.inf:
            self._problem.evidence.refuse(*self._space.parts(point))
        if self._counted:
            rows = found.rows()
        else:
            rows = np.einsum("n,nk->k", self._observed, model.smooth(self._data))
        following = self._problem.model_at(self._space, found.maximised()[0])
        assert isinstance(following, sj.HMM)
        return float(found.scores[0]), following, rows + NO_ROWS
