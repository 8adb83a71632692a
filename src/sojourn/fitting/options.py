"""What a user asked of a fit, checked."""

from numbers import Real
from typing import Any, NamedTuple

from sojourn.errors import SojournError, whole_number
from sojourn.fitting.methods import METHODS
from sojourn.fitting.prior import Prior, as_prior

_MOST_STEPS, _MOST_RESTARTS = 5000, 100_000
_NAMES = (*METHODS, "variational")


class Options(NamedTuple):
    """`must_converge` is False where the user chose when to stop."""

    method: str
    restarts: int | None
    most_steps: int
    tolerance: float
    prior: Prior | None
    must_converge: bool


def checked_options(
    method: Any = None,
    restarts: Any = None,
    max_iter: Any = None,
    tol: Any = None,
    prior: Any = None,
) -> Options:
    method = "auto" if method is None else method
    if not isinstance(method, str) or method not in _NAMES:
        raise SojournError(f"`method` must be one of {_NAMES}, not {method!r:.40}.")
    tol = 1e-8 if tol is None else tol
    if not isinstance(tol, Real) or not float(tol) >= 0:
        raise SojournError(f"`tol` must be a number that is not negative, not {tol!r:.40}.")
    return Options(
        method,
        None if restarts is None else whole_number("restarts", restarts, 0, _MOST_RESTARTS),
        _MOST_STEPS if max_iter is None else whole_number("max_iter", max_iter),
        float(tol),
        as_prior(prior),
        must_converge=max_iter is None and float(tol) > 0,
    )
