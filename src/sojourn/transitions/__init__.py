"""How the hidden state starts and moves: one protocol, and a file for each kind."""

from sojourn.transitions.base import Graph, Transitions
from sojourn.transitions.continuous import ContinuousTime
from sojourn.transitions.dynamics import STEADY, Counts, Drivers, Dynamics
from sojourn.transitions.logit import Logit
from sojourn.transitions.matrix import Matrix
from sojourn.transitions.patterns import banded, left_to_right
from sojourn.transitions.semi_markov import SemiMarkov
from sojourn.transitions.starts import Given

__all__ = [
    "STEADY",
    "ContinuousTime",
    "Counts",
    "Drivers",
    "Dynamics",
    "Given",
    "Graph",
    "Logit",
    "Matrix",
    "SemiMarkov",
    "Transitions",
    "banded",
    "left_to_right",
]
