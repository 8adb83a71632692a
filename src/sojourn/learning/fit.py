"""`sj.fit`"""

from typing import Any

from sojourn.fitting.checkpoint import opened
from sojourn.fitting.options import checked_options
from sojourn.fitting.preparation import prepared
from sojourn.fitting.problem import Problem
from sojourn.fitting.solving import solved
from sojourn.learning.report import Fit
from sojourn.learning.reporting import reported, warn_about


def fit(
    model: Any,
    data: Any,
    method: str | None = None,
    restarts: int | None = None,
    max_iter: int | None = None,
    tol: float | None = None,
    seed: Any = 0,
    *,
    prior: Any = None,
    progress: bool | None = None,
    checkpoint: Any = None,
) -> Fit:
    """Learn a model's values from data, and return a report that holds the new model.

    Values that are left out are learnt from scratch, from many starts. Those that are given are
    where the fit starts, and those in `sj.fixed` stay. Ctrl-C returns the best model so far.

    Parameters
    ----------
    model : HMM or MarkovChain
    data : array, list, string, frame or Sequences
    method : {"auto", "em", "direct", "viterbi", "variational"}, optional
        By default, accelerated EM and then quasi-Newton steps. "em" is plain Baum-Welch, "direct"
        is quasi-Newton, and "viterbi" fits the best path instead of the likelihood.
        "variational" is variational Bayes, which empties the states that it does not need.
    restarts : int, optional
        The number of starts. By default it is 16 to 96, and the best is then improved by merging
        and splitting states. A model with all its values given has just that one start.
    max_iter : int, optional
        The most steps that a run may take; by default 5000.
    tol : float, optional
        Stop when a step gains less than this in log-likelihood; by default 1e-8. 0 never stops.
    seed : int or numpy.random.Generator
    prior : float or Prior, optional
        A number is a pseudo-count for every probability. By default there is no prior.
    progress : bool, optional
        By default, a fit that takes over two seconds shows a bar in a terminal or notebook.
    checkpoint : path, optional
        A file in which to keep the work. After a crash, the same call resumes from it.

    Examples
    --------
    >>> import sojourn as sj
    >>> fit = sj.fit(sj.HMM(states=2, emissions=sj.Gaussian()), [-1, 0, 1, 9, 10, 11])
    >>> fit.converged, round(fit.log_likelihood, 4)
    (True, -9.2068)
    >>> fit.model.viterbi([-1, 0, 1, 9, 10, 11]).states
    array([0, 0, 0, 1, 1, 1])
    """
    options = checked_options(method, restarts, max_iter, tol, prior)
    with opened(checkpoint) as kept:
        problem = Problem(*prepared(model, data), options, kept)
        outcome = solved(problem, seed, progress)
    result = reported(problem, outcome, data)
    warn_about(result, options.must_converge or outcome.interrupted)
    return result
