"""Variational Bayes: a posterior over the parameters, whose bound charges for each state in use."""

from sojourn.fitting.variational.search import variational

__all__ = ["variational"]
