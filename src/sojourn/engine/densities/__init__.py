"""Log-densities of a tile of rows, and the statistics of those rows, for each kind of term.

A *fill* writes `densities[t, state]` (or adds to it), and a *tally* adds to `sums` from
`posteriors[t, state]`. `x[t, column]` holds the rows. `parameters` and `sums` are tables with a
column for each state, padded to quads, and kernels work on a quad of states at a time; whatever
they compute for the padding is never used. A `term` is a row of integers that locates its data.
"""

from sojourn.engine.densities import compound, gaussian, linear, regression, skewed, table

#: The fill and the tally of each kind.
KINDS = {
    "table": (table.fill_table, table.tally_table),
    "linear": (linear.fill_linear, linear.tally_linear),
    "diagonal": (gaussian.fill_diagonal, gaussian.tally_diagonal),
    "correlated": (gaussian.fill_correlated, gaussian.tally_correlated),
    "regression": (regression.fill_regression, regression.tally_regression),
    "student": (skewed.fill_student, skewed.tally_student),
    "weibull": (skewed.fill_weibull, skewed.tally_weibull),
    "sum": (compound.fill_sum, compound.tally_sum),
    "mixture": (compound.fill_mixture, compound.tally_mixture),
}
