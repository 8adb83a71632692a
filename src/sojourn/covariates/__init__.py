"""From a formula and a table to a design matrix."""

from sojourn.covariates.design import Design

__all__ = ["Design"]
