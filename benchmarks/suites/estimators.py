"""What the scikit-learn estimators cost beyond the native calls, on large input."""

from argparse import Namespace
from functools import partial

import numpy as np

import sojourn.sklearn as estimators
from benchmarks import answers, emissions, selection
from benchmarks.grids import BY_NAME
from benchmarks.libraries import EM_STEPS
from benchmarks.libraries.sojourn import Sojourn
from benchmarks.tables import print_ratios, progress
from benchmarks.timing import in_turns
from benchmarks.workloads import Recipe, Workload

add_options = selection.add_options

RECIPES = [
    *(BY_NAME[name] for name in ("symbols", "signal", "sensors", "counts", "tagging")),
    Recipe("multinomial", 4, partial(emissions.multinomial, columns=6), [300_000]),
    Recipe("mixture", 4, partial(emissions.gaussian_mixture, components=3), [300_000]),
]


def translated(family: emissions.Emissions) -> tuple[type, dict, dict]:
    """The estimator for a family, its options and its attributes."""
    match family.family, family.parameters:
        case "Gaussian", {"mean": mean, "sd": sd}:
            return estimators.GaussianHMM, {}, {"means_": mean, "covars_": sd**2}
        case "Gaussian", {"mean": mean, "cov": cov}:
            options = {"covariance_type": "full"}
            return estimators.GaussianHMM, options, {"means_": mean, "covars_": cov}
        case "Mixture", {"weights": weights}:
            parts = {"means_": family.stacked("mean"), "covars_": family.stacked("sd") ** 2}
            return estimators.GMMHMM, {"n_mix": len(family.parts)}, {"weights_": weights, **parts}
        case "Poisson", {"rate": rate}:
            return estimators.PoissonHMM, {}, {"lambdas_": rate}
        case name, {"probabilities": table}:
            return getattr(estimators, f"{name}HMM"), {}, {"emissionprob_": table}
    raise ValueError(f"No estimator has the family {family.family}.")


class Estimator(Sojourn):
    def __init__(self, workload: Workload) -> None:
        super().__init__(workload)
        self.estimator, self.input = self.at_start(), (workload.rows, workload.lengths)

    def at_start(self):
        workload = self.workload
        kind, options, values = translated(workload.emissions)
        estimator = kind(workload.states, init_params="", n_iter=EM_STEPS, tol=-np.inf, **options)
        estimator.startprob_, estimator.transmat_ = workload.initial, workload.transitions
        for name, value in values.items():
            setattr(estimator, name, value)
        return estimator

    def score(self):
        return self.estimator.score(*self.input)

    def viterbi(self):
        return self.estimator.predict(*self.input)

    def smooth(self):
        return self.estimator.predict_proba(*self.input)

    def em(self):
        return self.at_start().fit(*self.input).monitor_.history[-1]


def run(options: Namespace) -> list[dict]:
    records = []
    for recipe in selection.chosen(RECIPES, options.workloads):
        progress(recipe.name)
        workload = recipe.simulate(options.scale)
        for verb in options.verbs:
            both = (partial(kind(workload).measure, verb) for kind in (Sojourn, Estimator))
            (native, expected), (adapted, found) = in_turns(*both)
            message = f"{recipe.name}, {verb}: {found!r}, where the native call gives {expected!r}"
            records.append(
                {
                    "workload": recipe.name,
                    "verb": verb,
                    "nanoseconds": {"estimator": adapted, "native": native},
                    "ratio": adapted / native,
                    "wrong": [] if answers.agree(found, expected) else [message],
                }
            )
    ratios = {(record["workload"], record["verb"]): record["ratio"] for record in records}
    print_ratios("An estimator's time, as a multiple of the native call's", ratios, worst=max)
    return records
