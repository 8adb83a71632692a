"""Objects that are wholly described by the arguments that make them."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, Self

import numpy as np

from sojourn.parameters import Marked


class Value:
    """Its `arguments` give it equality, a representation, pickling and a form in the file."""

    __slots__ = ()

    def arguments(self) -> dict[str, Any]:
        """Keyword arguments from which the constructor makes an equal object."""
        raise NotImplementedError

    def __reduce__(self) -> Any:
        return _made, (type(self), self.arguments())

    def __eq__(self, other: Any) -> bool:
        return type(other) is type(self) and same(self.arguments(), other.arguments())

    def __hash__(self) -> int:
        return hash(type(self))

    def __repr__(self) -> str:
        shown = {name: _shown(value) for name, value in self.arguments().items()}
        given = ", ".join(f"{name}={text}" for name, text in shown.items() if text != "None")
        return f"{type(self).__name__}({given})"


class Part(Value):
    """A part of a model, of which a fit makes many changed copies."""

    def but(self, **changes: Any) -> Self:
        """A copy with other attributes, and with nothing cached."""
        copy = object.__new__(type(self))
        copy.__dict__.update(self.__dict__, **changes, cache={})
        return copy

    @cached_property
    def cache(self) -> dict[Any, Any]:
        """For what follows from the parameters' values."""
        return {}


def _made(kind: type, arguments: dict[str, Any]) -> Any:
    return kind(**arguments)


def same(a: Any, b: Any) -> bool:
    """Whether two arguments are equal."""
    if isinstance(a, Marked) and isinstance(b, Marked):
        return same(vars(a), vars(b))
    if isinstance(a, dict) and isinstance(b, dict):
        return list(a) == list(b) and all(same(a[key], b[key]) for key in a)
    if isinstance(a, np.ndarray) or isinstance(b, np.ndarray):
        floats = np.asarray(a).dtype.kind == np.asarray(b).dtype.kind == "f"
        return np.array_equal(a, b, equal_nan=floats)
    return bool(a == b)


def _shown(value: Any) -> str:
    if isinstance(value, Marked):
        text = _shown(value.values)
        if value.ties is not None:
            text = f"tied({text}, groups={_shown(value.ties)})"
        if value.fixed is not False:
            where = "" if value.fixed is True else f", where={_shown(value.fixed)}"
            text = f"fixed({text}{where})"
        return text
    if isinstance(value, np.ndarray):
        text = np.array2string(
            value, separator=", ", threshold=100, formatter={"float_kind": "{:.4g}".format}
        )
        return " ".join(text.split())
    if isinstance(value, tuple | list):
        more = ["..."] * (len(value) > 30)
        return f"[{', '.join([*map(_shown, value[:30]), *more])}]"
    if isinstance(value, Mapping) and not isinstance(value, Value):
        return "{" + ", ".join(f"{key!r}: {_shown(item)}" for key, item in value.items()) + "}"
    return repr(value)
