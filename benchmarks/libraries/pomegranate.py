"""pomegranate in float64, with its checks off and its data already in batches of tensors."""

import warnings
from functools import cached_property

import numpy as np
import torch
from pomegranate import distributions
from pomegranate.distributions.lognormal import LogNormal
from pomegranate.gmm import GeneralMixtureModel
from pomegranate.hmm import DenseHMM

from benchmarks.emissions import Emissions
from benchmarks.libraries import EM_STEPS, LARGEST_TENSOR, Library
from benchmarks.workloads import Workload

torch.set_default_dtype(torch.float64)
warnings.filterwarnings("ignore", "The PyTorch API of MaskedTensors")

LEAST_WORK = 10_000  # products in a step, below which the cost of its Python loop decides
MOST_SYMBOLS = 100  # its M-step makes a pass over the rows for each symbol


def distribution(emissions: Emissions, state: int) -> object | None:
    parts = [distribution(part, state) for part in emissions.parts]
    values = {name: torch.tensor(table[state]) for name, table in emissions.parameters.items()}
    unchecked = {"check_data": False}
    match emissions.family, values:
        case "Gaussian", {"mean": mean, "sd": sd}:
            return distributions.Normal(mean, sd**2, "diag", **unchecked)
        case "Gaussian", {"mean": mean, "cov": cov}:
            return distributions.Normal(mean, cov, "full", **unchecked)
        case "Categorical", {"probabilities": table}:
            return distributions.Categorical(table[None], **unchecked)
        case "Poisson", {"rate": rate}:
            return distributions.Poisson(rate, **unchecked)
        case "Bernoulli", {"p": p}:
            return distributions.Bernoulli(p, **unchecked)
        case "StudentT", {"location": location, "scale": scale, "df": df}:
            return distributions.StudentT(int(df), location, scale**2, **unchecked)
        case "LogNormal", {"mean_log": mean, "sd_log": sd}:
            return LogNormal(mean, sd**2, "diag", **unchecked)
        case "Gamma", {"mean": mean, "sd": sd}:
            return distributions.Gamma((mean / sd) ** 2, mean / sd**2, **unchecked)
        case "Exponential", {"rate": rate}:
            return distributions.Exponential(1 / rate, **unchecked)
        case "Mixture", {"weights": weights}:
            return GeneralMixtureModel(parts, weights, **unchecked)
        case "Columns", _:
            return distributions.IndependentComponents(parts, **unchecked)
    return None


class Pomegranate(Library):
    def __init__(self, workload: Workload) -> None:
        super().__init__(workload)
        self.model = self._build() if distribution(workload.emissions, 0) is not None else None
        # Its log-normal density lacks the Jacobian, which is the same in every state.
        log_normal = workload.emissions.family == "LogNormal"
        self.log_jacobian = -np.log(workload.rows).sum() if log_normal else 0.0

    def _build(self) -> DenseHMM:
        workload = self.workload
        return DenseHMM(
            [distribution(workload.emissions, state) for state in range(workload.states)],
            edges=torch.tensor(workload.transitions),
            starts=torch.tensor(workload.initial),
            ends=torch.ones(workload.states),
            check_data=False,
        )

    def enters(self, verb):
        workload = self.workload
        pairs = workload.states**2 * np.array([batch.size for batch in workload.batches])
        steps = sum(batch.shape[1] for batch in workload.batches)
        scores = (
            self.model is not None
            and not workload.has_zeros  # it scales, which is not exact there
            and pairs.sum() / steps >= LEAST_WORK
        )
        # It smooths through a (rows, states, states) tensor, which a lone row leaves empty.
        smooths = scores and pairs.max() <= LARGEST_TENSOR and workload.lengths.min() > 1
        learns = (
            smooths
            and workload.symbols <= MOST_SYMBOLS
            and workload.emissions.family != "StudentT"  # its M-step is the Gaussian one
        )
        return {"score": scores, "viterbi": scores, "smooth": smooths, "em": learns}[verb]

    @cached_property
    def batches(self) -> list[torch.Tensor]:
        rows = self.workload.plain_rows
        tensors = [torch.tensor(rows[batch]) for batch in self.workload.batches]
        if self.workload.has_missing:
            return [torch.masked.MaskedTensor(each, ~each.isnan()) for each in tensors]
        return tensors

    def score(self):
        total = sum(self.model.log_probability(batch).sum() for batch in self.batches)
        return total + self.log_jacobian

    def viterbi(self):
        return [self.model.viterbi(batch) for batch in self.batches]

    def smooth(self):
        return [self.model.predict_proba(batch) for batch in self.batches]

    def em(self):
        model = self._build()
        for _ in range(EM_STEPS):
            total = sum(model.summarize(batch).sum() for batch in self.batches)
            model.from_summaries()
            # It always learns end probabilities, which the other libraries' model does not have.
            model.ends.zero_()
            model.edges -= model.edges.logsumexp(dim=1, keepdim=True)
        return total + self.log_jacobian
