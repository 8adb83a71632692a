"""Data and options in scikit-learn's conventions, checked and put in the core's."""

from collections.abc import Collection
from typing import Any

import numpy as np

import sojourn as sj
from sojourn.data.containers import as_array
from sojourn.errors import whole_number
from sojourn.labels import is_missing, listed

Shape = tuple[int, ...]


def sequences(X: Any, lengths: Any = None) -> sj.Sequences:
    """Rows with the lengths of their sequences, or a list of 2-D sequences, or a 3-D array."""
    several = isinstance(X, list | tuple) or (isinstance(X, np.ndarray) and X.ndim in (1, 3))
    if not (several and len(X) and numbers("X[0]", X[0]).ndim == 2):
        return sj.Sequences(_rows("X", X), lengths=lengths)
    if lengths is not None:
        raise sj.SojournError("`X` is already several sequences. Leave `lengths` out.")
    return joined(X)


def joined(X: Any) -> sj.Sequences:
    """Each item is a sequence. The result's `data` is rows × columns."""
    if isinstance(X, np.ndarray) and X.ndim == 3:
        return sj.Sequences(_rows("X", X.reshape(-1, X.shape[2])), [X.shape[1]] * len(X))
    parts = [_rows(f"X[{index}]", part) for index, part in enumerate(X)]
    refuse_reordered(X, column_names(X), "`X[0]` has")
    for index, part in enumerate(parts):
        if part.shape[1] != parts[0].shape[1]:
            raise sj.SojournError(
                f"`X[{index}]` has {part.shape[1]} columns, but `X[0]` has {parts[0].shape[1]}. "
                "Give every sequence the same columns."
            )
    return sj.Sequences(np.concatenate(parts), lengths=[len(part) for part in parts])


def _rows(name: str, given: Any) -> np.ndarray:
    if isinstance(given, np.ma.MaskedArray | np.matrix):
        given = np.asarray(as_array(given))
    numeric = isinstance(given, np.ndarray) and given.dtype.kind in "iuf"
    rows = given if numeric else numbers(name, given)
    if rows.ndim not in (1, 2) or not rows.size:
        raise sj.SojournError(
            f"`{name}` has shape {rows.shape}. Give (n_samples, n_features), with a row at least."
        )
    return rows.reshape(len(rows), -1)


def column_names(X: Any) -> list[Any] | None:
    """Those of a frame, or of the first in a list of frames."""
    first = X[0] if isinstance(X, list | tuple) and X else X
    return list(first.columns) if hasattr(first, "columns") else None


def refuse_reordered(X: Any, known: list[Any] | None, source: str = "the fit had") -> None:
    """Columns go by position, so other names are welcome, but not the same in another order."""
    if not known:
        return
    for names in map(column_names, X if isinstance(X, list | tuple) else [X]):
        if names and names != known and set(names) == set(known):
            raise sj.SojournError(
                f"`X` has the columns {listed(names)}, but {source} them as {listed(known)}. "
                "Put them in that order."
            )


def observed(data: sj.Sequences) -> np.ndarray:
    """Whether each row holds anything."""
    return ~np.isnan(data.data).all(axis=1)


def refuse_partial(data: sj.Sequences) -> None:
    """A prior is weighed against a state's rows, but an independent column skips its own gaps."""
    if (missing := np.isnan(data.data)).any():
        partial = missing.any(axis=1) & ~missing.all(axis=1)
        if partial.any():
            raise sj.SojournError(
                f"Row {partial.argmax()} of `X` is partly missing, which a prior on the emissions "
                'allows only with covariance_type "full" or "tied". Leave the prior out, or make '
                "all of the row NaN."
            )


def numbers(name: str, given: Any) -> np.ndarray:
    try:
        return _floats(given)
    except (TypeError, ValueError) as error:
        raise sj.SojournError(
            f"`{name}` is not an array of numbers ({error}). Give numbers, in rows of one length."
        ) from None


def _floats(given: Any) -> np.ndarray:
    try:
        return np.asarray(given, dtype=float)
    except TypeError:  # NumPy takes None as missing, but not pandas.NA.
        cells = np.asarray(given, dtype=object)
        return np.where(np.vectorize(is_missing, [bool])(cells), np.nan, cells).astype(float)


def shaped(name: str, given: Any, shape: Shape) -> np.ndarray:
    values = numbers(name, given)
    if values.shape != shape:
        raise sj.SojournError(
            f"`{name}` has shape {values.shape}, but this model needs {shape}. "
            "Set it again, or change the model's size."
        )
    return values


def hyperparameter(name: str, given: Any, shape: Shape, least: float = -np.inf) -> np.ndarray:
    """A prior's setting, broadcast to `shape`."""
    values = numbers(name, given)
    if not (np.isfinite(values) & (values >= least)).all():
        limit = f" of at least {least:g}" if np.isfinite(least) else ""
        raise sj.SojournError(f"`{name}` is {given!r:.60}. Give finite numbers{limit}.")
    try:
        return np.broadcast_to(values, shape)
    except ValueError:
        raise sj.SojournError(
            f"`{name}` has shape {values.shape}. Give one number, or shape {shape}."
        ) from None


def pseudo_counts(name: str, concentration: Any, shape: Shape) -> Any:
    """What a Dirichlet prior adds to the counts. Below 1, its posterior may have no mode."""
    counts = hyperparameter(name, concentration, shape, least=1) - 1
    # One number tells the core that the prior treats all states alike.
    return counts if np.ptp(counts) else float(counts.flat[0])


def choice(name: str, given: Any, options: Collection[str]) -> str:
    if not isinstance(given, str) or given not in options:
        raise sj.SojournError(f"`{name}` must be one of {tuple(options)}, not {given!r:.40}.")
    return given


def seed(random_state: Any) -> Any:
    if isinstance(random_state, np.random.RandomState):
        return random_state.randint(2**31 - 1)
    if random_state is None or isinstance(random_state, np.random.Generator):
        return random_state
    return whole_number("random_state", random_state)
