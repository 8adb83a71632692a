"""dynamax in float64, under `jit` and `vmap`, with its data already on the device."""

from functools import cached_property, partial

import jax
import jax.numpy as jnp
import numpy as np
from dynamax import hidden_markov_model as hmm

from benchmarks.emissions import TRIALS
from benchmarks.libraries import EM_STEPS, LARGEST_TENSOR, Library
from benchmarks.workloads import Workload

jax.config.update("jax_enable_x64", True)

MOST_LENGTHS = 4  # each distinct length is compiled anew
FLAT = 1 + 1e-9  # a Dirichlet prior that adds next to nothing, yet still has a mode


def family(workload: Workload) -> tuple[partial, dict] | None:
    """The model's class and its emission parameters, if dynamax has the family."""
    emissions, columns = workload.emissions, workload.rows.shape[1]
    match emissions.family, emissions.parameters:
        case "Gaussian", {"mean": mean, "sd": sd}:
            kind = partial(
                hmm.DiagonalGaussianHMM,
                emission_dim=columns,
                emission_prior_concentration=-1.5,  # cancels the 3/2 in the posterior's mode
                emission_prior_scale=1e-9,
            )
            return kind, {"means": mean, "scale_diags": sd}
        case "Gaussian", {"mean": mean, "cov": cov}:
            kind = partial(hmm.GaussianHMM, emission_dim=columns)
            return kind, {"means": mean, "covariances": cov}
        case "Categorical", {"probabilities": table}:
            kind = partial(
                hmm.CategoricalHMM,
                emission_dim=1,
                num_classes=table.shape[1],
                emission_prior_concentration=FLAT,
            )
            return kind, {"probs": table[:, None]}
        case "Poisson", {"rate": rate}:
            return partial(hmm.PoissonHMM, emission_dim=columns), {"rates": rate}
        case "Bernoulli", {"p": p}:
            return partial(hmm.BernoulliHMM, emission_dim=columns), {"probs": p}
        case "Multinomial", {"probabilities": table}:
            kind = partial(
                hmm.MultinomialHMM, emission_dim=1, num_classes=columns, num_trials=TRIALS
            )
            return kind, {"probs": table[:, None]}
        case "Gamma", {"mean": mean, "sd": sd}:
            mean, sd = mean[:, 0], sd[:, 0]
            return partial(hmm.GammaHMM), {
                "concentrations": (mean / sd) ** 2,
                "rates": mean / sd**2,
            }
        case "Mixture", {"weights": weights}:
            kind = partial(
                hmm.DiagonalGaussianMixtureHMM,
                num_components=len(emissions.parts),
                emission_dim=columns,
            )
            means, sds = emissions.stacked("mean"), emissions.stacked("sd")
            return kind, {"weights": weights, "means": means, "scale_diags": sds}
    return None


class Dynamax(Library):
    compiles = True
    textbook_em = False

    def __init__(self, workload: Workload) -> None:
        super().__init__(workload)
        self.able = bool(family(workload)) and not workload.has_missing
        if not self.able:
            return
        kind, values = family(workload)
        self.model = kind(
            workload.states, initial_probs_concentration=FLAT, transition_matrix_concentration=FLAT
        )
        self.parameters, self.properties = self.model.initialize(
            initial_probs=jnp.asarray(workload.initial),
            transition_matrix=jnp.asarray(workload.transitions),
            **{f"emission_{name}": jnp.asarray(value) for name, value in values.items()},
        )
        self._score = jax.jit(_batched(self.model.marginal_log_prob))
        self._viterbi = jax.jit(_batched(self.model.most_likely_states))
        self._smooth = jax.jit(_batched(lambda *given: self.model.smoother(*given).smoothed_probs))
        self._em = jax.jit(self._em_steps)

    def enters(self, verb):
        workload = self.workload
        return (
            self.able
            and not workload.has_zeros  # it floors small probabilities, and so goes wrong
            and len(workload.batches) <= MOST_LENGTHS
            # Its categorical density goes through a (rows, states, symbols) tensor.
            and len(workload.rows) * workload.states * workload.symbols <= LARGEST_TENSOR
        )

    @cached_property
    def batches(self) -> list[jax.Array]:
        rows = self.workload.plain_rows.reshape(-1, *self.model.emission_shape)
        if not self.workload.symbols:
            rows = rows.astype(float)
        return [jnp.asarray(rows[batch]) for batch in self.workload.batches]

    def _em_steps(self, parameters, batches):
        """The loop of `fit_em`, which itself takes one length and compiles at every call."""

        def step(carry, _):
            parameters, state = carry
            parts = _batched(self.model.e_step)(parameters, batches)
            statistics, scores = jax.tree.map(lambda *leaves: jnp.concatenate(leaves), *parts)
            return self.model.m_step(parameters, self.properties, statistics, state), scores.sum()

        state = self.model.initialize_m_step_state(parameters, self.properties)
        return jax.lax.scan(step, (parameters, state), length=EM_STEPS)

    def _run(self, compiled):
        return jax.block_until_ready(compiled(self.parameters, self.batches))

    def score(self):
        return sum(np.asarray(scores).sum() for scores in self._run(self._score))

    def viterbi(self):
        return self._run(self._viterbi)

    def smooth(self):
        return self._run(self._smooth)

    def em(self):
        _, history = self._run(self._em)
        return np.asarray(history)[-1]


def _batched(function):
    """Turn a function of (parameters, sequence) into one of (parameters, list of batches)."""
    mapped = jax.vmap(function, in_axes=(None, 0))
    return lambda parameters, batches: [mapped(parameters, batch) for batch in batches]
