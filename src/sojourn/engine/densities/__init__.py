"""Log-densities of a tile of rows, and the statistics of those rows, for each kind of term.

A *fill* writes `densities[t, state]` (or adds to it), and a *tally* adds to `sums` from
`posteriors[t, state]`. `x[t, column]` holds the rows. `parameters` and `sums` are tables with a
column for each state, padded to quads, and a tile has room for whole quads of steps. So a kernel
may work on several states or steps at a time; whatever it computes for the padding is never used.
A `term` is a row of integers that locates its data.
"""

from collections.abc import Callable
from typing import NamedTuple

from sojourn.engine.densities import (
    compound,
    features,
    gaps,
    gaussian,
    linear,
    links,
    regression,
    skewed,
    table,
)


class Kind(NamedTuple):
    """`variant` tells apart the kinds that share their kernels."""

    fill: Callable[..., int]
    tally: Callable[..., int]
    variant: int = 0


KINDS = {
    "table": Kind(table.fill_table, table.tally_table),
    "table of counts": Kind(table.fill_table, features.tally_features, features.EXPONENTIAL),
    "linear": Kind(linear.fill_linear, linear.tally_linear),
    "exponential": Kind(features.fill_features, features.tally_features, features.EXPONENTIAL),
    "gamma": Kind(features.fill_features, features.tally_features, features.GAMMA),
    "beta": Kind(features.fill_features, features.tally_features, features.BETA),
    "von Mises": Kind(features.fill_features, features.tally_features, features.VON_MISES),
    "diagonal": Kind(gaussian.fill_diagonal, gaussian.tally_diagonal),
    "correlated": Kind(gaussian.fill_correlated, gaussian.tally_correlated),
    "correlated with gaps": Kind(gaps.fill_gaps, gaps.tally_gaps),
    "regression": Kind(regression.fill_regression, regression.tally_regression),
    "poisson regression": Kind(links.fill_linked, links.tally_linked, links.POISSON),
    "logistic regression": Kind(links.fill_linked, links.tally_linked, links.LOGISTIC),
    "gamma regression": Kind(links.fill_linked, links.tally_linked, links.GAMMA),
    "student": Kind(skewed.fill_student, skewed.tally_student),
    "weibull": Kind(skewed.fill_weibull, skewed.tally_weibull),
    "sum": Kind(compound.fill_sum, compound.tally_sum),
    "mixture": Kind(compound.fill_mixture, compound.tally_mixture),
}
