"""Problems to fit from scratch, each with the best log-likelihood known for it."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from hmmlearn import base, hmm

import sojourn as sj
from benchmarks import emissions
from benchmarks.libraries.sojourn import Sojourn
from benchmarks.workloads import Recipe
from examples.rounded import RoundedNormal


@dataclass(frozen=True)
class Family:
    """One family with no values, in sojourn and, where it has it, in hmmlearn."""

    ours: Callable[[], object]
    theirs: Callable[..., base.BaseHMM] | None = None


POISSON = Family(sj.Poisson, hmm.PoissonHMM)
CATEGORICAL = Family(sj.Categorical, hmm.CategoricalHMM)
GAUSSIAN = Family(partial(sj.Gaussian, covariance="diagonal"), hmm.GaussianHMM)
FULL_GAUSSIAN = Family(sj.Gaussian, partial(hmm.GaussianHMM, covariance_type="full"))
BERNOULLI = Family(sj.Bernoulli)
TIME_AND_ACCURACY = Family(lambda: {"rt": sj.Gaussian(), "corr": sj.Bernoulli()})


@dataclass(frozen=True)
class Problem:
    name: str
    states: int
    family: Family
    rows: np.ndarray
    best: Callable[[], float]  # a call, because for simulated data it takes a fit
    lengths: np.ndarray | None = None
    stationary: bool = False

    @property
    def suits_hmmlearn(self) -> bool:
        return self.family.theirs is not None and not self.stationary

    def fit(self, seed: int) -> float:
        """The log-likelihood that sojourn's default fit reaches."""
        initial = {"initial": "stationary"} if self.stationary else {}
        model = sj.HMM(states=self.states, emissions=self.family.ours(), **initial)
        data = self.rows if self.lengths is None else sj.Sequences(self.rows, lengths=self.lengths)
        return sj.fit(model, data, seed=seed).log_likelihood

    def fit_hmmlearn(self, seed: int) -> float:
        """The log-likelihood at the end of one hmmlearn run from its default start."""
        model = self.family.theirs(
            self.states, implementation="scaling", tol=1e-6, n_iter=1_000, random_state=seed
        )
        return model.fit(self.rows.reshape(len(self.rows), -1), self.lengths).monitor_.history[-1]


# File, model in references.json, states, family, observed columns.
REFERENCES = [
    ("earthquakes", "poisson2_free", 2, POISSON, "count"),
    ("earthquakes", "poisson2_stationary", 2, POISSON, "count"),
    ("earthquakes", "poisson3_free", 3, POISSON, "count"),
    ("earthquakes", "poisson3_stationary", 3, POISSON, "count"),
    ("fetal_lamb", "poisson2_free", 2, POISSON, "count"),
    ("fetal_lamb", "poisson2_stationary", 2, POISSON, "count"),
    ("old_faithful", "waiting_interval2_stationary", 2, Family(RoundedNormal), "waiting"),
    ("old_faithful", "waiting_interval3_stationary", 3, Family(RoundedNormal), "waiting"),
    ("old_faithful", "waiting_gaussian2_free", 2, GAUSSIAN, "waiting"),
    ("old_faithful", "waiting_gaussian3_free", 3, GAUSSIAN, "waiting"),
    ("old_faithful", "duration_gaussian3_free", 3, GAUSSIAN, "duration"),
    ("old_faithful", "bivariate_full2_free", 2, FULL_GAUSSIAN, ["waiting", "duration"]),
    ("old_faithful", "long_bernoulli2_stationary", 2, BERNOULLI, "long"),
    ("speed", "rt_one_sequence", 2, GAUSSIAN, "rt"),
    ("speed", "rt_corr_three_series", 2, TIME_AND_ACCURACY, ["rt", "corr"]),
    ("sp500_daily", "gaussian2_free", 2, GAUSSIAN, "return_pct"),
    ("lambda_phage", "categorical2_free", 2, CATEGORICAL, "base"),
]
# The best fit in which no state has collapsed onto tied values; references.json lacks it.
TIED_DURATIONS = {"duration_gaussian3_free": {"loglik": -195.1713}}


def from_files(folder: Path) -> list[Problem]:
    known = json.loads((folder / "references.json").read_text())
    known["old_faithful"] |= TIED_DURATIONS
    problems = []
    for file, model, states, family, columns in REFERENCES:
        frame = pd.read_csv(folder / f"{file}.csv")
        rows = frame[columns].to_numpy()
        if family is CATEGORICAL:
            _, rows = np.unique(rows, return_inverse=True)
        problems.append(
            Problem(
                f"{file}, {model}",
                states,
                family,
                rows,
                best=partial(float, known[file][model]["loglik"]),
                lengths=frame.groupby("series").size().to_numpy() if "series" in model else None,
                stationary=model.endswith("stationary"),
            )
        )
    return problems


def simulated(recipe: Recipe, family: Family, scale: float) -> Problem:
    """A problem whose reference is the fit that starts from the true values."""
    truth = Sojourn(recipe.simulate(scale))
    return Problem(
        recipe.name,
        recipe.states,
        family,
        truth.rows,
        best=lambda: sj.fit(truth.model, truth.rows).log_likelihood,
    )


def small_simulations(scale: float) -> list[Problem]:
    kinds = [
        ("Gaussian", GAUSSIAN, partial(emissions.gaussian, columns=3), (2, 3, 5, 8, 12, 20)),
        ("Poisson", POISSON, partial(emissions.poisson, columns=2), (3, 6)),
        ("categorical", CATEGORICAL, partial(emissions.categorical, symbols=12), (2, 4)),
    ]
    return [
        simulated(
            Recipe(f"simulated {name}, {k} states", k, make, [1_000 * k], seed=k), family, scale
        )
        for name, family, make, counts in kinds
        for k in counts
    ]


def million_rows(scale: float) -> Problem:
    return simulated(Recipe("million rows", 4, emissions.gaussian, [1_000_000]), GAUSSIAN, scale)
