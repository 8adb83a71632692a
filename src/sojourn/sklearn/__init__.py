"""scikit-learn estimators with hmmlearn's interface, and a classifier of whole sequences."""

from importlib.util import find_spec

from sojourn.errors import not_installed

if find_spec("sklearn") is None:
    raise not_installed("scikit-learn", __name__)

from sojourn.sklearn.classifier import SequenceClassifier
from sojourn.sklearn.discrete import CategoricalHMM, MultinomialHMM, PoissonHMM
from sojourn.sklearn.gaussian import GMMHMM, GaussianHMM
from sojourn.sklearn.monitor import ConvergenceMonitor

__all__ = [
    "GMMHMM",
    "CategoricalHMM",
    "ConvergenceMonitor",
    "GaussianHMM",
    "MultinomialHMM",
    "PoissonHMM",
    "SequenceClassifier",
]
