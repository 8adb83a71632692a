"""How the hidden state begins, moves and ends."""

from sojourn.transitions.dynamics import Counts, Dynamics
from sojourn.transitions.patterns import banded, left_to_right

__all__ = ["Counts", "Dynamics", "banded", "left_to_right"]
