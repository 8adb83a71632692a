"""What is reported about a model, as a row of numbers with labels."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from sojourn.analysis.cells import is_by_state, logarithmic
from sojourn.arrays import Floats
from sojourn.emissions import Emissions
from sojourn.errors import SojournError
from sojourn.model import MarkovChain
from sojourn.model.base import Model
from sojourn.parameters import ANGLE, COVARIANCE, DISTRIBUTION, Parameter
from sojourn.transitions import ContinuousTime, Logit
from sojourn.transitions.sparse import Sparse


class Parameters(NamedTuple):
    """A model's own values. `places` says where each is among all the numbers of its `point`."""

    labels: list[str]
    places: Any
    low: Floats
    high: Floats
    angles: Any
    fitted: Floats

    def at(self, point: Floats) -> Floats:
        """An angle is given within half a turn of the fitted one."""
        values = point[self.places]
        return values - 2 * np.pi * self.angles * np.rint((values - self.fitted) / (2 * np.pi))


def point_of(model: Model) -> Floats:
    return np.concatenate([parameter.values.ravel() for parameter in model.parameters])


def parameters_of(model: Model) -> Parameters:
    (emissions, dynamics), states = model.parts, model.states
    described = [(p, "", [states, (*states, "end")]) for p in dynamics.parameters]
    if not isinstance(model, MarkovChain):
        described += _described(emissions, "")
    labels, columns = [], []
    for index, (parameter, prefix, guesses) in enumerate(described):
        domain, shape = parameter.domain, parameter.values.shape
        axes = _axes(parameter, states, guesses)
        shown: Any = np.tri(shape[-1]).T if domain is COVARIANCE else 1
        if index < len(dynamics.parameters):
            part = dynamics.start if index < len(dynamics.start.own) else dynamics.transitions
            shown = _meaningful(getattr(part, "logit", part), parameter)
            if isinstance(part, Sparse):
                axes = [[f"{states[i]}, {states[j]}" for i, j in zip(*part.edges, strict=True)]]
        labels += _labels(prefix + parameter.name, axes)
        low = np.where(logarithmic(parameter), 0.0, -np.inf)
        high = 1.0 if domain is DISTRIBUTION or 1.0 in domain.edges else np.inf
        angle = domain.from_coordinates is ANGLE.from_coordinates
        columns.append(np.reshape(np.broadcast_arrays(shown, low, high, angle), (4, -1)))
    shown, *others = np.hstack(columns)
    places = np.flatnonzero(shown)
    low, high, angles = (column[places] for column in others)
    fitted = point_of(model)[places]
    return Parameters([labels[place] for place in places], places, low, high, angles, fitted)


def _meaningful(part: Any, parameter: Parameter) -> Any:
    """Which of a chain's values are more than padding, such as a jump from a state to itself."""
    if isinstance(part, Logit):
        return part.free_moves[..., None]
    if isinstance(part, ContinuousTime) and parameter.name == "effects":
        return part.moving[..., None]
    return 1 - np.eye(part.states) if parameter.name in ("rates", "jumps") else 1


def _described(family: Emissions, prefix: str) -> Iterator[tuple[Parameter, str, list[Any]]]:
    """Each parameter, with the way to its family and the labels that its axes may have."""
    for parameter in family.own:
        guesses = [getattr(family, "symbols", None), family.columns]
        of_components = parameter.domain is DISTRIBUTION and family.parts
        yield parameter, prefix, [] if of_components else guesses
    if isinstance(family, Mapping):
        names = [f"{'+'.join(map(str, k)) if isinstance(k, tuple) else k}." for k in family]
    else:
        several = len(family.parts) > 1
        names = [f"components[{index}]." * several for index in range(len(family.parts))]
    for name, part in zip(names, family.parts, strict=True):
        yield from _described(part, prefix + name)


def _axes(parameter: Parameter, states: Sequence[Any], guesses: list[Any]) -> list[Any]:
    first, *others = parameter.values.shape
    leading = [states] if is_by_state(parameter, len(states)) else [range(first)] * (first > 1)
    if parameter.axes is not None:
        named = zip(parameter.axes, others, strict=True)
        return leading + [states if axis == "states" else axis or range(n) for axis, n in named]
    return leading + [
        next((guess for guess in guesses if len(guess or ()) == size), range(size))
        for size in others
    ]


def _labels(name: str, axes: Iterable[Any]) -> list[str]:
    places = (", ".join(map(str, place)) for place in product(*axes))
    return [f"{name}[{place}]" if name and place else name or place or "value" for place in places]


def _pieces(result: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    if isinstance(result, Mapping):
        for key, item in result.items():
            yield from _pieces(item, f"{name}.{key}" if name else str(key))
    else:
        yield name, result


class Derived:
    """The values of a user's function of a model."""

    def __init__(self, function: Callable[[Any], Any], model: Model) -> None:
        if not callable(function):
            raise SojournError(
                f"Give a function of the model, such as lambda m: m.stationary(), "
                f"not {function!r:.60}."
            )
        self._function, result = function, function(model)
        self.fitted = _flat(result)
        self.labels = [
            label
            for name, piece in _pieces(result)
            for label in _labels(name, getattr(piece, "axes", map(range, np.shape(piece))))
        ]

    def __call__(self, model: Model) -> Floats:
        values = _flat(self._function(model))
        if values.shape != self.fitted.shape:
            raise SojournError(
                f"The function gave {len(self.fitted)} values for the fitted model and "
                f"{len(values)} for another. It must give as many for each."
            )
        return values


def _flat(result: Any) -> Floats:
    try:
        arrays = [np.asarray(piece) for _, piece in _pieces(result)]
    except ValueError:
        arrays = []
    if not arrays or any(array.dtype.kind not in "biuf" for array in arrays):
        raise SojournError(
            f"The function must give a number, an array, or a dict of those, not {result!r:.60}."
        )
    return np.concatenate([array.ravel() for array in arrays], dtype=np.float64)
