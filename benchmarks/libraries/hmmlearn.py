"""hmmlearn: a peer, and the reference for every answer.

It runs in its faster scaling mode, except where transitions hold zeros: scaling is not exact
there, so it runs in log mode.
"""

import logging

import numpy as np
from hmmlearn import base, hmm

from benchmarks import answers
from benchmarks.emissions import TRIALS
from benchmarks.libraries import EM_STEPS, Library
from benchmarks.workloads import Workload

logging.getLogger("hmmlearn").setLevel(logging.ERROR)


class GivenDensities(base.BaseHMM):
    """hmmlearn's recursions over SciPy's densities, to check families that it lacks."""

    def _compute_log_likelihood(self, row_numbers):
        return self.log_densities[row_numbers[:, 0]]


class Mixture(hmm.GMMHMM):
    """A GMMHMM that does not run k-means, only to discard it, when it is given its values."""

    def _init(self, rows, lengths=None):
        self._check_and_set_n_features(rows)
        self._init_covar_priors()
        self._fix_priors_shape()


class Hmmlearn(Library):
    def __init__(self, workload: Workload) -> None:
        super().__init__(workload)
        self.model = self._build()
        self.native = not isinstance(self.model, GivenDensities)
        # Its mixtures take variances about the previous step's means.
        self.textbook_em = not isinstance(self.model, hmm.GMMHMM)
        self.rows = workload.plain_rows if self.native else np.arange(len(workload.rows))[:, None]

    def _build(self) -> base.BaseHMM:
        workload = self.workload
        model = GivenDensities() if workload.has_missing else self._family()
        if isinstance(model, GivenDensities):
            model.log_densities = workload.log_densities(workload.plain_rows)
        model.n_components, model.init_params = workload.states, ""
        model.implementation = "log" if workload.has_zeros else "scaling"
        model.n_iter, model.monitor_ = EM_STEPS, base.ConvergenceMonitor(-np.inf, EM_STEPS, False)
        model.startprob_, model.transmat_ = workload.initial, workload.transitions
        return model

    def _family(self) -> base.BaseHMM:
        emissions, states = self.workload.emissions, self.workload.states
        match emissions.family, emissions.parameters:
            case "Gaussian", {"mean": mean, "sd": sd}:
                model = hmm.GaussianHMM(states, "diag", covars_prior=0)
                model.means_, model.covars_ = mean, sd**2
            case "Gaussian", {"mean": mean, "cov": cov}:
                model = hmm.GaussianHMM(states, "full", covars_prior=0)
                model.means_, model.covars_ = mean, cov
            case "Categorical", {"probabilities": table}:
                model = hmm.CategoricalHMM(n_features=table.shape[1])
                model.emissionprob_ = table
            case "Multinomial", {"probabilities": table}:
                model = hmm.MultinomialHMM(n_trials=TRIALS)
                model.emissionprob_ = table
            case "Poisson", {"rate": rate}:
                model = hmm.PoissonHMM()
                model.lambdas_ = rate
            case "Mixture", {"weights": weights}:
                model = Mixture(n_mix=len(emissions.parts), covariance_type="diag")
                model.weights_, model.means_ = weights, emissions.stacked("mean")
                model.covars_ = emissions.stacked("sd") ** 2
            case _:
                model = GivenDensities()
        return model

    def enters(self, verb):
        return self.native

    def expected(self, verb: str) -> float | None:
        """The right answer's digest. There is none for EM on a family that hmmlearn lacks."""
        if verb == "em" and not self.native:
            return None
        return answers.digest(self.workload, verb, getattr(self, verb)())

    def score(self):
        return self.model.score(self.rows, self.workload.lengths)

    def viterbi(self):
        return self.model.predict(self.rows, self.workload.lengths)

    def smooth(self):
        return self.model.predict_proba(self.rows, self.workload.lengths)

    def em(self):
        return self._build().fit(self.rows, self.workload.lengths).monitor_.history[-1]
