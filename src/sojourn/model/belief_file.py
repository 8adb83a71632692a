"""The belief file: where a stream had got to, and a fingerprint of its model."""

import os
from typing import Any

import numpy as np

from sojourn.errors import SojournError, whole_number
from sojourn.model import file
from sojourn.parameters.parsing import numbers

FORMAT = "sojourn belief"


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
        saved, cells = kind(model, **entries), model.first_order.parts[1].chain.cells
        surprise, earlier = saved.surprise, _earlier(saved.earlier, model.parts[0])
        complete = () if earlier is None else np.flatnonzero(~np.isnan(earlier).any(axis=0))
        under_way = entries.get("under_way", complete)
        return saved._replace(
            weights=_weights(saved.weights, cells),
            following=None if saved.following is None else _weights(saved.following, cells),
            total=_number(saved.total),
            log_likelihood=_number(saved.log_likelihood),
            surprise=numbers("surprise", surprise)[()] if surprise is not None else None,
            step=whole_number("step", saved.step),
            observed=bool(saved.observed),
            unseen=bool(saved.unseen),
            dated=None if saved.dated is None else bool(saved.dated),
            under_way=tuple(whole_number("under_way", part) for part in under_way),
            time=None if saved.time is None else _number(saved.time),
            earlier=earlier,
        )

    return file.read(path, FORMAT, belief)


def _number(value: Any) -> float:
    if not np.isfinite(number := float(value)):
        raise SojournError(f"It holds {value!r:.40} where a finite number belongs.")
    return number


def _weights(values: Any, cells: int) -> Any:
    weights = np.array([-np.inf if value is None else _number(value) for value in values])
    if weights.shape != (cells,):
        raise SojournError(f"It has {len(weights)} weights, but the model needs {cells}.")
    return weights


def _earlier(values: Any, emissions: Any) -> Any:
    rows = np.array([np.nan if value is None else _number(value) for value in values or ()])
    if len(rows) != (needed := emissions.memory * (emissions.width or 1)):
        raise SojournError(f"It has {len(rows)} earlier values, but the model needs {needed}.")
    return rows.reshape(emissions.memory, -1) if needed else None
