"""Every other kind of emission and of input, on one shape that suits all the peers.

A cell that no peer enters is compared with sojourn's own diagonal Gaussian instead.
"""

import math
from argparse import Namespace
from dataclasses import replace
from functools import cache, partial

import numpy as np

from benchmarks import comparison, emissions, libraries
from benchmarks.tables import print_ratios
from benchmarks.timing import in_turns
from benchmarks.workloads import Recipe

add_options = comparison.add_options


def with_gaps(rows: np.ndarray) -> np.ndarray:
    return np.where(np.random.default_rng(0).random(rows.shape) < 0.1, np.nan, rows)


def strided(rows: np.ndarray) -> np.ndarray:
    return np.repeat(rows, 2, axis=1)[:, ::2]


recipe = partial(Recipe, states=4, lengths=[200] * 1_000)
GAUSSIAN = recipe("Gaussian", emissions=partial(emissions.gaussian, columns=3))
RECIPES = [
    recipe("Bernoulli", emissions=partial(emissions.bernoulli, columns=4)),
    recipe("Binomial", emissions=emissions.binomial),
    recipe("Multinomial", emissions=partial(emissions.multinomial, columns=6)),
    recipe("NegativeBinomial", emissions=emissions.negative_binomial),
    recipe("StudentT", emissions=emissions.student_t),
    recipe("LogNormal", emissions=emissions.log_normal),
    recipe("Gamma", emissions=emissions.gamma),
    recipe("Exponential", emissions=emissions.exponential),
    recipe("Weibull", emissions=emissions.weibull),
    recipe("Beta", emissions=emissions.beta),
    recipe("VonMises", emissions=emissions.von_mises),
    recipe("ZeroInflated", emissions=emissions.zero_inflated_poisson),
    recipe("Mixture", emissions=partial(emissions.gaussian_mixture, components=3)),
    recipe("mixed columns", emissions=emissions.mixed_columns),
    replace(GAUSSIAN, name="10% missing", alter=with_gaps),
    replace(GAUSSIAN, name="float32", alter=np.float32),
    replace(GAUSSIAN, name="strided", alter=strided),
]


@cache
def beside_a_gaussian(name: str, scale: float) -> list[libraries.Library]:
    """A workload, and one with a diagonal Gaussian that has as many parameters."""
    own = next(each for each in RECIPES if each.name == name).simulate(scale)
    columns = math.ceil(own.emissions.parameters_per_state / 2)
    gaussian = replace(GAUSSIAN, emissions=partial(emissions.gaussian, columns=columns))
    return [libraries.load("sojourn", each) for each in (own, gaussian.simulate(scale))]


def run(options: Namespace) -> list[dict]:
    cells = comparison.run(RECIPES, options)
    slowdowns = {}
    for cell in cells:
        name, verb, nanoseconds = cell["workload"], cell["verb"], cell["nanoseconds"]
        if list(nanoseconds) == ["sojourn"]:
            both = beside_a_gaussian(name, options.scale)
            (own, _), (plain, _) = in_turns(*(partial(each.measure, verb) for each in both))
            nanoseconds["sojourn"], nanoseconds["Gaussian"] = own, plain
            slowdowns[name, verb] = own / plain
    title = "With no peer: time, as a multiple of a diagonal Gaussian's with as many parameters"
    print_ratios(title, slowdowns, worst=max)
    return cells
