"""Learning a model's values from data."""

from sojourn.fitting.fit import fit
from sojourn.fitting.online import OnlineFit
from sojourn.fitting.prior import Prior
from sojourn.fitting.report import Fit

__all__ = ["Fit", "OnlineFit", "Prior", "fit"]
