"""Families whose mean is linear in covariates, or in earlier rows.

They read data alike: each row becomes its predictors followed by its responses, and its first
number is NaN if the row is not to be scored.
"""

from sojourn.emissions.linear.autoregressive import AutoRegressive
from sojourn.emissions.linear.mean_adjusted import MeanAdjustedAR
from sojourn.emissions.linear.regression import Regression

__all__ = ["AutoRegressive", "MeanAdjustedAR", "Regression"]
