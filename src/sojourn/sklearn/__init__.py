"""scikit-learn estimators with hmmlearn's interface, and a classifier of whole sequences."""

try:
    import sklearn  # noqa: F401
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "sojourn.sklearn needs scikit-learn. Install it with: pip install scikit-learn",
        name="sklearn",
    ) from error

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
