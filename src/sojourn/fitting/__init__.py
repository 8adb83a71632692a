"""The methods that learn a model's values from data."""

from sojourn.fitting.online import OnlineFit
from sojourn.fitting.prior import Prior

__all__ = ["OnlineFit", "Prior"]
