"""The belief file: where a stream had got to, and a fingerprint of its model."""

import os
from typing import Any

import numpy as np

from sojourn.errors import SojournError, whole_number
from sojourn.model import file
from sojourn.parameters.parsing import numbers

FORMAT = "sojourn belief"
# The other entries may be left out.
_REQUIRED = {"weights", "total", "log_likelihood", "step", "observed", "time"}


def save(belief: Any, path: str | os.PathLike[str]) -> None:
    entries = {name: _written(value) for name, value in belief._asdict().items() if name != "model"}
    file.write({"model": file.fingerprint(belief.model), **entries}, FORMAT, path)


def _written(value: Any) -> Any:
    """JSON has no −∞, so a weight of zero is null. So is a missing value."""
    if not isinstance(value, np.ndarray):
        return value
    return [number if number > -np.inf else None for number in value.ravel().tolist()]


def load(kind: Any, model: Any, path: str | os.PathLike[str]) -> Any:
    def belief(entries: dict[str, Any]) -> Any:
        if entries.pop("model") != file.fingerprint(model):
            raise SojournError(
                "It was made with another model. Load the model that was in use then, or start "
                "afresh with model.belief()."
            )
        if absent := _REQUIRED - entries.keys():
            raise SojournError(f"It has no `{min(absent)}`. Restore it, or save the belief again.")
        saved, cells = kind(model, **entries), model.first_order.parts[1].chain.cells
        total, surprise, following = _number("total", saved.total), None, None
        if saved.surprise is not None:
            surprise = _number("surprise", saved.surprise, (0, 1))
        weights = _with_nulls("weights", saved.weights, -np.inf, cells)
        _check_sum("weights", weights, total)
        if saved.following is not None:
            following = _with_nulls("following", saved.following, -np.inf, cells)
            _check_sum("following", following, 0.0, model.parts[1].ends)
        earlier = _earlier(saved.earlier, model.parts[0])
        complete = () if earlier is None else np.flatnonzero(~np.isnan(earlier).any(axis=0))
        under_way = entries.get("under_way", complete)
        return saved._replace(
            weights=weights,
            following=following,
            total=total,
            log_likelihood=_number("log_likelihood", saved.log_likelihood),
            surprise=surprise,
            step=whole_number("step", saved.step),
            observed=file.flag("observed", saved.observed),
            unseen=file.flag("unseen", saved.unseen),
            time=None if saved.time is None else _number("time", saved.time),
            earlier=earlier,
            dated=None if saved.dated is None else file.flag("dated", saved.dated),
            under_way=tuple(whole_number("under_way", part) for part in under_way),
        )

    return file.read(path, FORMAT, belief)


def _number(name: str, value: Any, dimensions: tuple[int, ...] = (0,)) -> Any:
    found = numbers(name, value)
    if found.ndim not in dimensions or not np.isfinite(found).all():
        raise SojournError(f"`{name}` holds {value!r:.40} where a finite number belongs.")
    return found if found.ndim else float(found)


def _with_nulls(name: str, values: Any, null: float, needed: int) -> Any:
    if not isinstance(values, list) or len(values) != needed:
        raise SojournError(f"The model needs {needed} values for `{name}`, not {values!r:.60}.")
    found = _number(name, [0.0 if value is None else value for value in values], (1,))
    return np.where([value is None for value in values], null, found)


def _check_sum(name: str, logs: Any, total: float, may_end: bool = False) -> None:
    """They add up to `total`, or to less if the chain may have ended."""
    with np.errstate(over="ignore"):
        excess = np.logaddexp.reduce(logs - total)
    if excess > 1e-8 or (excess < -1e-8 and not may_end):
        raise SojournError(
            f"The probabilities in `{name}` do not sum to 1. Restore the file, or start afresh "
            "with model.belief()."
        )


def _earlier(values: Any, emissions: Any) -> Any:
    if not emissions.memory and values is None:
        return None
    shape = emissions.memory, emissions.width or 1
    return _with_nulls("earlier", values, np.nan, shape[0] * shape[1]).reshape(shape)
