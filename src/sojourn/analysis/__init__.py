"""How far to trust a fit, and which of several to choose."""

from sojourn.analysis.bootstrap import Bootstrap
from sojourn.analysis.selection import Selection, select
from sojourn.analysis.uncertainty import Uncertainty
from sojourn.analysis.walking import WalkForward, walk_forward

__all__ = ["Bootstrap", "Selection", "Uncertainty", "WalkForward", "select", "walk_forward"]
