"""Whether a general optimiser, on the reference density, can improve on a fit."""

import numpy as np
from scipy import optimize

import sojourn as sj
from tests.emissions import reference
from tests.emissions.catalogue import hmm, marks, rebuilt


def directions(name, mark):
    """A basis for the changes to a parameter that keep its constraints."""
    values, basis = mark.values, []
    free = ~np.broadcast_to(mark.fixed, values.shape)
    groups = np.arange(len(values)) if mark.ties is None else mark.ties
    for state, *cell in np.argwhere(free):
        change = np.zeros(values.shape)
        change[groups == state, *cell] = 1
        if name in ("probabilities", "weights"):
            change[groups == state, np.argmax(values[state] * free[state])] -= 1
        if values.ndim == 3:
            change = np.tril(change) + np.tril(change, -1).mT
        if change.any():
            basis.append(change * max(abs(values[state, *cell]), 0.1))
    return np.reshape(basis, (-1, *values.shape))


def gain(fitted, sequences):
    """What BFGS adds to the log-likelihood from these emissions, and in how many directions."""
    given = marks(fitted)
    bases = [directions(name, mark) for name, mark in given]
    cuts = np.cumsum([len(basis) for basis in bases])

    def loss(steps):
        moves = zip(np.split(steps, cuts), bases, strict=False)
        try:
            family = rebuilt(fitted, lambda _, m: m.values + np.tensordot(*next(moves), axes=1))
        except sj.SojournError:
            return start + 1
        with np.errstate(all="ignore"):
            return -reference.forward_backward(hmm(family), sequences)[0]

    start = -reference.forward_backward(hmm(fitted), sequences)[0]
    if not cuts[-1]:
        return 0.0, 0
    best = optimize.minimize(loss, np.zeros(cuts[-1]), options={"gtol": 0.01, "maxiter": 5})
    return start - best.fun, cuts[-1]
