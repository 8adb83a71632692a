"""Correlated rows of which some columns are missing.

Each is scored by the columns that it has. In the statistics, the others count through their
mean and covariance given those.
"""

import numpy as np

from sojourn import engine
from sojourn.arrays import Flags, Floats, Ints


def with_gaps(block: engine.Block, mean: Floats, cov: Floats, centre: Floats) -> engine.Block:
    """Take the rows that are partly missing out of a compiled block, and score them in a table."""
    x = block.values
    missing = np.isnan(x)
    gaps = np.einsum("ij->i", missing, dtype=np.int32)
    partial = np.flatnonzero((gaps > 0) & (gaps < x.shape[1]))
    if not len(partial):
        return block
    partial, patterns = _by_pattern(partial, missing[partial])
    marginals = [_Marginal(x[partial[rows]], seen, mean, cov) for rows, seen in patterns]
    densities = np.concatenate([marginal.log_densities() for marginal in marginals])

    def statistics(sums: Floats) -> Floats:
        pairs = zip(marginals, patterns, strict=True)
        return np.sum([marginal.moments(sums[rows], centre) for marginal, (rows, _) in pairs], 0)

    whole, codes = x.copy(), np.full((len(x), 1), np.nan)
    whole[partial, 0], codes[partial, 0] = np.nan, np.arange(len(partial))
    table = engine.Block(engine.table(densities), codes, statistics)
    return engine.together([block._replace(values=whole), table], sum)


def _by_pattern(rows: Ints, missing: Flags) -> tuple[Ints, list[tuple[slice, Flags]]]:
    """The rows in order of what they lack, and each run of them with the columns that it has."""
    keys = np.packbits(missing, axis=1)
    order = np.lexsort(keys.T)
    cuts = np.flatnonzero((keys[order[1:]] != keys[order[:-1]]).any(axis=1)) + 1
    bounds = zip([0, *cuts], [*cuts, len(rows)], strict=True)
    return rows[order], [(slice(low, high), ~missing[order[low]]) for low, high in bounds]


class _Marginal:
    """Rows that have the same columns, whitened for each state: z is (states, seen, rows)."""

    def __init__(self, x: Floats, seen: Flags, mean: Floats, cov: Floats) -> None:
        self.mean, self.cov, self.seen = mean, cov, seen
        self.root = np.linalg.cholesky(cov[:, seen][:, :, seen])
        self.whitener = np.linalg.inv(self.root)
        with np.errstate(invalid="ignore"):
            self.z = self.whitener @ (x.T[seen] - mean[:, seen, None])

    def log_densities(self) -> Floats:
        log_norm = np.log(self.root.diagonal(0, 1, 2) * (2 * np.pi) ** 0.5).sum(axis=1)
        return np.fmax(-0.5 * np.einsum("ksn,ksn->nk", self.z, self.z) - log_norm, -np.inf)

    def moments(self, weights: Floats, centre: Floats) -> Floats:
        """(1, x − centre) is a linear map of (1, z), plus noise in the columns not seen."""
        states, width = self.mean.shape
        known = np.concatenate([np.ones((states, 1, self.z.shape[2])), self.z], axis=1)
        loadings = self.cov[:, :, self.seen] @ self.whitener.mT
        linear = np.zeros((states, width + 1, known.shape[1]))
        linear[:, 0, 0], linear[:, 1:, 0], linear[:, 1:, 1:] = 1.0, self.mean - centre, loadings
        moments = linear @ ((known * weights.T[:, None]) @ known.mT) @ linear.mT
        noise = (self.cov - loadings @ loadings.mT) * np.outer(~self.seen, ~self.seen)
        moments[:, 1:, 1:] += moments[:, :1, :1] * noise
        return (moments + moments.mT) / 2
