"""The calls that learn from data, and the reports that they return."""

from sojourn.learning.fit import fit
from sojourn.learning.report import Fit
from sojourn.learning.selection import Selection, select
from sojourn.learning.walking import WalkForward, walk_forward

__all__ = ["Fit", "Selection", "WalkForward", "fit", "select", "walk_forward"]
