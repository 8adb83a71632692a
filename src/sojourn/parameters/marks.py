"""`fixed` and `tied`: what a user says about a parameter besides its values."""

from dataclasses import dataclass, replace
from typing import Any


@dataclass(frozen=True, eq=False)
class Marked:
    """A parameter's values as the user gave them, not yet checked, with their marks.

    `ties` is a group for each state, True for one group, or None. `learnt` says that the values
    came from a fit, so that their zeros are not the user's.
    """

    values: Any = None
    fixed: Any = False
    ties: Any = None
    learnt: bool = False


def marked(given: Any) -> Marked:
    return given if isinstance(given, Marked) else Marked(given)


def fixed(values: Any, where: Any = None) -> Marked:
    """Mark a parameter's values, or some of them, as not to be learnt.

    Parameters
    ----------
    values : array_like
    where : array_like of bool, optional
        True for the values to hold: in the shape of `values`, or one for each state. The others
        are starting values. By default all are held.

    Examples
    --------
    >>> import sojourn as sj
    >>> family = sj.Poisson(rate=sj.fixed([1.0, 5.0], where=[True, False]))
    >>> fit = sj.fit(sj.HMM(emissions=family), [0, 0, 0, 0, 20, 20, 20, 20])
    >>> fit.model.emissions.rate.round(3)
    array([ 1., 20.])
    """
    return replace(marked(values), fixed=True if where is None else where)


def tied(values: Any = None, groups: Any = None) -> Marked:
    """Mark a parameter as shared between states.

    Parameters
    ----------
    values : array_like, optional
        Starting values, equal within each group. By default they are learnt from scratch.
    groups : sequence, optional
        A label for each state; states with the same label share. By default all do.

    Examples
    --------
    >>> import sojourn as sj
    >>> model = sj.HMM(states=2, emissions=sj.Gaussian(sd=sj.tied()))
    >>> sj.fit(model, [-1, 0, 1, 98, 100, 102]).model.emissions.sd.round(3)
    array([1.291, 1.291])
    """
    return replace(marked(values), ties=True if groups is None else groups)
