"""The libraries under test, behind one interface and imported on first use."""

import importlib
from abc import ABC, abstractmethod

from benchmarks import answers
from benchmarks.timing import best_time
from benchmarks.workloads import Workload

PEERS = ("hmmlearn", "dynamax", "pomegranate")
VERBS = ("score", "viterbi", "smooth", "em")
EM_STEPS = 5
LARGEST_TENSOR = 2**27  # elements (1 GiB); a peer that needs a larger temporary is left out


class Library(ABC):
    """One library, set up for one workload. Only the four verbs are timed.

    `viterbi` and `smooth` return an array in row order, or a list with an array for each of the
    workload's batches.
    """

    compiles = False  # whether the first call must be left out
    textbook_em = True  # whether `em` is Baum-Welch with no prior

    def __init__(self, workload: Workload) -> None:
        self.workload = workload

    def enters(self, verb: str) -> bool:
        """Whether the library can do this job, and stands a chance of being the fastest peer."""
        return True

    @abstractmethod
    def score(self) -> float:
        """The log-likelihood."""

    @abstractmethod
    def viterbi(self) -> object:
        """The most probable path."""

    @abstractmethod
    def smooth(self) -> object:
        """The posterior of each row's state."""

    @abstractmethod
    def em(self) -> float:
        """Take `EM_STEPS` steps, and return the log-likelihood before the last of them."""

    def measure(self, verb: str) -> tuple[float, float]:
        """Nanoseconds per row (and per step of EM), and the digest of the answer."""
        seconds, result = best_time(getattr(self, verb), warm_up=self.compiles)
        rows = len(self.workload.rows) * (EM_STEPS if verb == "em" else 1)
        return seconds * 1e9 / rows, answers.digest(self.workload, verb, result)


def load(name: str, workload: Workload) -> Library:
    module = importlib.import_module(f"{__name__}.{name}")
    return getattr(module, name.capitalize())(workload)
