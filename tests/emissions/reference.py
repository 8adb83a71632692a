"""Densities and distribution functions from SciPy, for the values that a family reads back."""

import numpy as np
from scipy import special, stats

import sojourn as sj

#: SciPy's distribution and its arguments, from a function that gives a parameter's values.
LAWS = {
    "Poisson": lambda at: (stats.poisson, at("rate")),
    "Bernoulli": lambda at: (stats.bernoulli, at("p")),
    "Binomial": lambda at: (stats.binom, at("trials"), at("p")),
    "NegativeBinomial": lambda at: (stats.nbinom, at("size"), 1 / (1 + at("mean") / at("size"))),
    "StudentT": lambda at: (stats.t, at("df"), at("location"), at("scale")),
    "LogNormal": lambda at: (stats.lognorm, at("sd_log"), 0, np.exp(at("mean_log"))),
    "Gamma": lambda at: (stats.gamma, (at("mean") / at("sd")) ** 2, 0, at("sd") ** 2 / at("mean")),
    "Exponential": lambda at: (stats.expon, 0, 1 / at("rate")),
    "Weibull": lambda at: (stats.weibull_min, at("shape"), 0, at("scale")),
    "Beta": lambda at: (stats.beta, at("a"), at("b")),
    "VonMises": lambda at: (stats.vonmises, at("concentration"), at("mean")),
    "Gaussian": lambda at: (stats.norm, at("mean"), at("sd")),
    "Gumbel": lambda at: (stats.gumbel_r, at("mode"), at("scale")),
}


class Law:
    """Like a frozen distribution, which would cost more to make than all else in these tests."""

    def __init__(self, family):
        law = LAWS[type(family).__name__]
        self.law, *self.arguments = law(lambda name: _by_state(getattr(family, name)))

    def __getattr__(self, method):
        function = getattr(self.law, method)
        return lambda x: function(x, *self.arguments)


def _by_state(values):
    return np.reshape(values, (len(values), -1)) if np.ndim(values) else values


def _columns(key):
    return list(key) if isinstance(key, tuple) else [key]


def _symbols(family):
    """Words are given by their places."""
    symbols = np.asarray(family.symbols)
    return symbols if symbols.dtype.kind in "if" else np.arange(len(symbols))


def log_density(family, x):
    """(rows, states) for `x` of (rows, columns), in which NaN is missing."""
    if isinstance(family, sj.Mixture):
        each = np.stack([log_density(part, x) for part in family.components], axis=2)
        return special.logsumexp(each, axis=2, b=family.weights)
    if hasattr(family, "items"):
        return sum(log_density(part, x[:, _columns(key)]) for key, part in family.items())
    if isinstance(family, sj.Likelihoods):
        prior = family.prior if isinstance(family, sj.Classifier) else 1
        return np.nan_to_num((x if family.log else np.log(x)) - np.log(prior))
    if isinstance(family, sj.Categorical):
        return np.log(np.where(x == x, (x == _symbols(family)) @ family.probabilities.T, 1))
    if isinstance(family, sj.Multinomial):
        return _by_pattern(_multinomial, family, x, len(family.probabilities))
    if isinstance(family, sj.Gaussian):
        return _by_pattern(_gaussian, family, x, len(family.mean))
    if isinstance(family, sj.ZeroInflated):
        zero, cells, law = _by_state(family.zero), x[:, None], Law(family.base)
        at_zero = zero + (1 - zero) * (law.pmf(0) if hasattr(law, "pmf") else 0)
        own = np.log(np.where(cells == 0, at_zero, np.where(cells == cells, 1 - zero, 1)))
        return own.sum(axis=2) + log_density(family.base, np.where(x == 0, np.nan, x))
    law = Law(family)
    cells = law.logpmf(x[:, None]) if hasattr(law, "pmf") else law.logpdf(x[:, None])
    return np.where(np.isnan(x[:, None]), 0, cells).sum(axis=2)


def _by_pattern(marginal, family, x, states):
    result, present = np.zeros((len(x), states)), ~np.isnan(x)
    patterns = present @ 2 ** np.arange(x.shape[1])
    for pattern in set(patterns.tolist()) - {0}:
        rows = patterns == pattern
        seen = present[rows][0]
        for state in range(states):
            result[rows, state] = marginal(family, state, x[rows][:, seen], seen)
    return result


def _gaussian(family, state, x, seen):
    cov, gaps = family.cov[state][np.ix_(seen, seen)], x - _by_state(family.mean)[state, seen]
    distances = (gaps * np.linalg.solve(cov, gaps.T).T).sum(axis=1)
    return -(distances + np.linalg.slogdet(2 * np.pi * cov)[1]) / 2


def _multinomial(family, state, x, seen):
    shares = family.probabilities[state]
    totals = family.trials or x.sum(axis=1)
    counts = np.column_stack([x, totals - x.sum(axis=1)])
    terms = special.xlogy(counts, [*shares[seen], shares[~seen].sum()])
    return special.gammaln(totals + 1) + (terms - special.gammaln(counts + 1)).sum(axis=1)


def cumulative(family, x):
    """(rows, states, columns)"""
    cells = x[:, None]
    if isinstance(family, sj.Mixture):
        pairs = zip(family.weights.T, family.components, strict=True)
        return sum(weight[:, None] * cumulative(part, x) for weight, part in pairs)
    if hasattr(family, "items"):
        parts = [cumulative(part, x[:, _columns(key)]) for key, part in family.items()]
        return np.concatenate(parts, axis=2)
    if isinstance(family, sj.Categorical):
        return np.where(x == x, (x >= _symbols(family)) @ family.probabilities.T, np.nan)[..., None]
    if isinstance(family, sj.Multinomial):
        return stats.binom.cdf(cells, family.trials, family.probabilities)
    if isinstance(family, sj.ZeroInflated):
        zero = _by_state(family.zero)
        return zero * (cells >= 0) + (1 - zero) * cumulative(family.base, x)
    law = Law(family)
    return law.cdf(cells) - (law.cdf(-np.pi) if isinstance(family, sj.VonMises) else 0)


def forward_backward(model, sequences):
    """The log-likelihood and posteriors of short (sequences, steps, columns)."""
    logs = log_density(model.emissions, sequences.reshape(-1, sequences.shape[2]))
    top = logs.max(axis=1, keepdims=True)
    steps = np.exp(logs - top).reshape(*sequences.shape[:2], -1).swapaxes(0, 1)
    alpha, beta = [model.initial * steps[0]], [np.ones(steps[0].shape)]
    for ahead, behind in zip(steps[1:], steps[:0:-1], strict=True):
        alpha.append(alpha[-1] @ model.transitions * ahead)
        beta.insert(0, (beta[0] * behind) @ model.transitions.T)
    totals = alpha[-1].sum(axis=1, keepdims=True)
    posteriors = (np.array(alpha) * beta / totals).swapaxes(0, 1).reshape(logs.shape)
    return np.log(totals).sum() + top.sum(), posteriors
