"""Which models have a variational fit, and the conjugate prior of each of their families."""

from typing import Any, NoReturn

import numpy as np

from sojourn.emissions import ByColumn, Categorical, Emissions, Gaussian, Poisson
from sojourn.errors import SojournError
from sojourn.fitting.problem import Problem
from sojourn.fitting.variational import conjugates
from sojourn.fitting.variational.conjugates import Conjugate
from sojourn.model.evidence import Evidence
from sojourn.parameters import COVARIANCE, DISTRIBUTION, Parameter
from sojourn.transitions.matrix import Matrix


def _refuse(what: str, remedy: str = "Leave `method` out, and use sj.select") -> NoReturn:
    raise SojournError(f'method="variational" cannot fit {what}. {remedy}.')


def check_chain(problem: Problem, parameters: tuple[Parameter, ...]) -> None:
    """`parameters` are the chain's, with values."""
    if problem.options.prior is not None:
        _refuse("with `prior`: it has priors of its own", "Leave `prior` out")
    if getattr(problem.model, "end", None) is not None:
        _refuse("a model with `end`")
    dynamics = problem.model.parts[1]
    if not isinstance(dynamics.transitions, Matrix):
        _refuse(f"{type(dynamics.transitions).__name__} transitions: only a plain matrix")
    if not dynamics.start.own or dynamics.start.varies:
        start = "a Logit as `initial`" if dynamics.start.varies else 'initial="stationary"'
        _refuse(start, "Leave `initial` out")
    if parameters[1].ties is not None:
        _refuse("tied `transitions`")


def conjugates_of(emissions: Emissions, evidence: Evidence) -> list[Conjugate]:
    """One for each family, in the order of the parameters."""
    if isinstance(emissions, ByColumn):
        pairs = zip(emissions.parts, evidence.x.parts, strict=True)
        return [c for part, x in pairs for c in conjugates_of(part, evidence._replace(x=x))]
    name = type(emissions).__name__
    if type(emissions) not in (Categorical, Gaussian, Poisson):
        _refuse(f"{name}: only Categorical, Gaussian and Poisson")
    first, *others = own = emissions.parameters
    for parameter in own:
        if parameter.fixed is not None and parameter.domain is not DISTRIBUTION:
            _refuse(f"a {name} with a fixed `{parameter.name}`")
    if first.ties is not None:
        _refuse(f"a {name} with a tied `{first.name}`")
    if isinstance(emissions, Categorical):
        return [conjugates.Symbols(first, emissions.encode(evidence.x))]
    x, weights = evidence.x.astype(np.float64), _row_weights(evidence)
    if isinstance(emissions, Poisson):
        return [conjugates.Counts(first, x, weights)]
    if others[0].domain is not COVARIANCE:
        return [conjugates.IndependentNormal(first, others[0], x, weights)]
    missing = np.isnan(x)
    if len(partial := np.flatnonzero(missing.any(axis=1) & ~missing.all(axis=1))):
        place = evidence.layout.describe(int(partial[0]))
        _refuse(f"correlated columns where {place} is partly missing", 'Use covariance="diagonal"')
    return [conjugates.CorrelatedNormal(first, others[0], x, weights)]


def _row_weights(evidence: Evidence) -> Any:
    lengths = np.diff(evidence.offsets)
    return (np.ones(len(lengths)) if evidence.weights is None else evidence.weights).repeat(lengths)
