"""How far to trust a fitted model."""

from sojourn.analysis.bootstrap import Bootstrap
from sojourn.analysis.uncertainty import Uncertainty

__all__ = ["Bootstrap", "Uncertainty"]
