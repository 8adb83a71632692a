"""Exact, fast hidden Markov models with a default fit to trust."""

from importlib import import_module
from typing import TYPE_CHECKING

# Names are imported on first use, so that the command's help does not wait for Numba.
lazy from sojourn import domains
lazy from sojourn._version import __version__ as __version__
lazy from sojourn.analysis import Bootstrap
lazy from sojourn.data import Sequences
lazy from sojourn.data.lazy import Blocks
lazy from sojourn.emissions import (
    AutoRegressive,
    Bernoulli,
    Beta,
    Binomial,
    Categorical,
    Classifier,
    Exponential,
    Family,
    Gamma,
    Gaussian,
    Likelihoods,
    LogNormal,
    MeanAdjustedAR,
    Mixture,
    Multinomial,
    NegativeBinomial,
    Poisson,
    Regression,
    StudentT,
    VonMises,
    Weibull,
    ZeroInflated,
)
lazy from sojourn.engine.threads import get_threads, set_threads
lazy from sojourn.errors import ImpossibleSequenceError, SojournError, SojournWarning
lazy from sojourn.fitting import OnlineFit, Prior
lazy from sojourn.learning import Fit, Selection, WalkForward, fit, select, walk_forward
lazy from sojourn.model import (
    HMM,
    Belief,
    Beliefs,
    Decoder,
    Forecast,
    MarkovChain,
    Moments,
    Path,
    Sample,
    Segment,
    Smoother,
    Working,
    load,
)
lazy from sojourn.parameters import fixed, tied
lazy from sojourn.transitions import ContinuousTime, Logit, SemiMarkov, banded, left_to_right

__all__ = [
    "HMM",
    "AutoRegressive",
    "Belief",
    "Beliefs",
    "Bernoulli",
    "Beta",
    "Binomial",
    "Blocks",
    "Bootstrap",
    "Categorical",
    "Classifier",
    "ContinuousTime",
    "Decoder",
    "Exponential",
    "Family",
    "Fit",
    "Forecast",
    "Gamma",
    "Gaussian",
    "ImpossibleSequenceError",
    "Likelihoods",
    "LogNormal",
    "Logit",
    "MarkovChain",
    "MeanAdjustedAR",
    "Mixture",
    "Moments",
    "Multinomial",
    "NegativeBinomial",
    "OnlineFit",
    "Path",
    "Poisson",
    "Prior",
    "Regression",
    "Sample",
    "Segment",
    "Selection",
    "SemiMarkov",
    "Sequences",
    "Smoother",
    "SojournError",
    "SojournWarning",
    "StudentT",
    "VonMises",
    "WalkForward",
    "Weibull",
    "Working",
    "ZeroInflated",
    "banded",
    "domains",
    "fit",
    "fixed",
    "get_threads",
    "left_to_right",
    "load",
    "select",
    "set_threads",
    "tied",
    "walk_forward",
]

if TYPE_CHECKING:
    from sojourn import plot as plot
else:

    def __getattr__(name: str) -> object:
        """The packages that need an extra. If `dir` listed them, `help` would import them."""
        if name not in ("plot", "sklearn"):
            raise AttributeError(f"module 'sojourn' has no attribute {name!r}")
        try:
            return import_module(f"sojourn.{name}")
        except ModuleNotFoundError as error:
            raise AttributeError(str(error)) from error
