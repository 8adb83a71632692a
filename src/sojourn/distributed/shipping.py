"""Sending a function to a worker, with the models in it exactly as a fit holds them.

A model's own pickle is its arguments, which leave out what a fit has learnt about the data.
"""

import io
import pickle
from functools import cache
from typing import Any

import cloudpickle
import numpy as np

from sojourn import engine
from sojourn.emissions import support
from sojourn.engine.threads import alone
from sojourn.parameters import domains
from sojourn.transitions import Dynamics
from sojourn.values import Part


@cache
def _constants() -> list[Any]:
    """Those that are compared by identity."""
    values = (*vars(domains).values(), *vars(support).values())
    return [value for value in values if isinstance(value, domains.Domain | support.Support)]


def _constant(number: int) -> Any:
    return _constants()[number]


def _restored(kind: type, state: dict[str, Any]) -> Any:
    made: Any = object.__new__(kind)
    vars(made).update(state)
    return made


class _Pickler(cloudpickle.Pickler):
    """It leaves out what is cached, which holds the addresses of this process's kernels."""

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, Part):
            return _restored, (type(value), vars(value.but()))
        if isinstance(value, engine.Term):
            return _restored, (type(value), vars(value) | {"_packed": {}})
        if isinstance(value, Dynamics):
            return Dynamics, (value.start, value.transitions)
        if isinstance(value, domains.Domain | support.Support):
            for number, constant in enumerate(_constants()):
                if value is constant:
                    return _constant, (number,)
        return super().reducer_override(value)


def packed(function: Any) -> bytes:
    """With the caller's way of treating floating-point errors."""
    stream = io.BytesIO()
    _Pickler(stream).dump((function, np.geterr()))
    return stream.getvalue()


def work(shipped: bytes, calls: list[tuple[Any, ...]]) -> list[Any]:
    """Call a `packed` function on one thread: Dask already runs a task on each that it has."""
    function, errors = pickle.loads(shipped)
    before = alone.set(True)
    try:
        with np.errstate(**errors):
            return [function(*arguments) for arguments in calls]
    finally:
        alone.reset(before)
