"""Exact, fast hidden Markov models with a default fit to trust."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Names are imported on first use, so that the command's help does not wait for Numba.
_HOMES = {
    "analysis": "Bootstrap Selection WalkForward select walk_forward",
    "data": "Sequences",
    "data.lazy": "Blocks",
    "emissions": (
        "AutoRegressive Bernoulli Beta Binomial Categorical Classifier Exponential Family Gamma "
        "Gaussian Likelihoods LogNormal MeanAdjustedAR Mixture Multinomial NegativeBinomial "
        "Poisson Regression StudentT VonMises Weibull ZeroInflated"
    ),
    "engine.threads": "get_threads set_threads",
    "errors": "ImpossibleSequenceError SojournError SojournWarning",
    "fitting": "Fit OnlineFit Prior fit",
    "model": (
        "HMM Belief Beliefs Decoder Forecast MarkovChain Moments Path Sample Segment Smoother "
        "Working load"
    ),
    "parameters": "fixed tied",
    "transitions": "ContinuousTime Logit SemiMarkov banded left_to_right",
}
_MODULES = {name: module for module, names in _HOMES.items() for name in names.split()}
__all__ = sorted([*_MODULES, "domains"])


def __getattr__(name: str) -> Any:
    if name in ("domains", "plot"):
        return import_module(f"sojourn.{name}")
    if name not in _MODULES:
        raise AttributeError(f"module 'sojourn' has no attribute {name!r}")
    return globals().setdefault(name, getattr(import_module(f"sojourn.{_MODULES[name]}"), name))


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
