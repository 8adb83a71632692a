"""The model file: a model's arguments as JSON. Reading it runs no code that the file names."""

import hashlib
import json
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from sojourn.emissions import ByColumn, Emissions
from sojourn.emissions.base import FAMILIES
from sojourn.errors import SojournError
from sojourn.files import replacing
from sojourn.labels import listed
from sojourn.parameters import Marked
from sojourn.transitions.base import KINDS, Transitions
from sojourn.values import Value

VERSION = 1
MOST_BYTES, MOST_DEPTH = 2_000_000_000, 50
#: Every kind of model by the name under which it is saved.
MODELS: dict[str, Any] = {}

_MARKS: dict[str, Any] = {"values": None, "fixed": False, "tied": None, "learnt": False}
# The entry for a family's own argument `family`, since that name is taken.
_NESTED = "distribution"
_LABELS = ("states", "symbols", "missing", "columns", "exact", "shared")


def save(model: Value, path: str | os.PathLike[str]) -> None:
    write(_entries(model), "sojourn", path)


def _entries(model: Value) -> dict[str, Any]:
    return {"model": type(model).__name__} | _written(model.arguments())


def fingerprint(model: Value) -> str:
    """The same for a model and for what is loaded from its file, and otherwise different."""
    return hashlib.sha256(json.dumps(_entries(model)).encode()).hexdigest()


def write(entries: dict[str, Any], kind: str, path: str | os.PathLike[str]) -> None:
    _check_depth(entries)
    text = _laid_out({"format": kind, "version": VERSION} | entries) + "\n"
    content = text.encode("utf-8", "backslashreplace")
    _check_length(len(content))
    with replacing(path) as stream:
        stream.write(content)


def _check_length(size: int) -> None:
    if size > MOST_BYTES:
        raise SojournError(f"A file may have {MOST_BYTES:,} bytes, and this takes {size:,}.")


def _check_depth(value: Any, depth: int = 1) -> None:
    if depth > MOST_DEPTH:
        raise SojournError(f"A file may nest lists and objects at most {MOST_DEPTH} deep.")
    items = value.values() if isinstance(value, dict) else value
    if {list, dict} & set(map(type, items)):
        for item in items:
            if isinstance(item, list | dict):
                _check_depth(item, depth + 1)


def _written(value: Any) -> Any:
    """Arguments as what JSON can hold."""
    if isinstance(value, ByColumn):
        entries = [{"column": _written(key), **_written(part)} for key, part in value.items()]
        return {"family": "ByColumn", "families": entries}
    if isinstance(value, Emissions):
        arguments = {_NESTED if key == "family" else key: v for key, v in value.arguments().items()}
        return {"family": type(value).__name__, **_written(arguments)}
    if isinstance(value, Transitions):
        return {"kind": type(value).__name__, **_written(value.arguments())}
    if isinstance(value, Marked):
        marks = zip(_MARKS, (value.values, value.fixed, value.ties, value.learnt), strict=True)
        given = {key: _written(mark) for key, mark in marks if mark is not _MARKS[key]}
        return given if given.keys() - {"values"} else given.get("values")
    if isinstance(value, Mapping):
        return {key: item for key, given in value.items() if (item := _written(given)) is not None}
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, list | tuple):
        return list(map(_written, value))
    if (
        value is None
        or isinstance(value, str | int)
        or (isinstance(value, float) and abs(value) < np.inf)
    ):
        return value
    raise SojournError(
        f"The label {value!r:.60} cannot be saved. Use text, numbers or tuples of those for the "
        "names of states, symbols and columns."
    )


def _laid_out(value: Any, indent: str = "") -> str:
    """JSON with each row of numbers on a line of its own."""
    inner = indent + "  "
    if isinstance(value, dict):
        lines = [
            f"{inner}{json.dumps(str(key))}: {_laid_out(v, inner)}" for key, v in value.items()
        ]
        return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
    if isinstance(value, list) and value and isinstance(value[0], list | dict):
        return "[\n" + ",\n".join(inner + _laid_out(v, inner) for v in value) + f"\n{indent}]"
    return json.dumps(value, ensure_ascii=False)


def load(path: str | os.PathLike[str]) -> Any:
    """Read a model that `save` wrote, or that was written by hand in the same format.

    A family of your own must have been defined first.

    Examples
    --------
    >>> import pathlib, tempfile, sojourn as sj
    >>> model = sj.HMM(states=2, emissions=sj.Poisson([1, 9]))
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     model.save(pathlib.Path(folder, "model.json"))
    ...     sj.load(pathlib.Path(folder, "model.json")) == model
    True
    """
    return read(path, "sojourn", _model)


def read(path: str | os.PathLike[str], kind: str, make: Callable[[dict[str, Any]], Any]) -> Any:
    """What `make` makes of the entries of a file of this `kind`. Any fault is a SojournError."""
    what = "model" if kind == "sojourn" else "belief"
    try:
        _check_length(Path(path).stat().st_size)
        document = json.loads(Path(path).read_bytes(), object_pairs_hook=_without_repeats)
        return make(_checked(document, kind, what))
    except OSError as error:
        reason = f"{error.strerror}."
    except (json.JSONDecodeError, UnicodeDecodeError) as error:
        reason = f"It is not valid JSON ({error}). Restore it, or save the {what} again."
    except SojournError as error:
        reason = str(error)
    except (
        TypeError,
        ValueError,
        LookupError,
        AttributeError,
        OverflowError,
        RecursionError,
    ) as error:
        reason = f"An entry is missing, unknown or of the wrong kind ({error!s:.200})."
    raise SojournError(f"Cannot load a {what} from {os.fspath(path)}. {reason}")


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    entries: dict[str, Any] = {}
    for key, value in pairs:
        if key in entries:
            raise SojournError(f"The entry {key!r:.40} is given twice. Remove one.")
        entries[key] = value
    return entries


def _checked(document: Any, kind: str, what: str) -> dict[str, Any]:
    if not isinstance(document, dict) or document.pop("format", None) != kind:
        raise SojournError(f'It is not a {what} file, which has the entry "format": "{kind}".')
    if (version := document.pop("version", None)) != VERSION or version is True:
        raise SojournError(
            f'Its "version" is {version!r:.20}, and this release reads version {VERSION}. '
            "If a later release wrote it, upgrade sojourn."
        )
    _check_depth(document)
    return document


def _model(document: dict[str, Any]) -> Any:
    return _named(MODELS, "model", document.pop("model", "HMM"))(**_arguments(document))


def _named(kinds: dict[str, Any], role: str, name: Any) -> Any:
    if not isinstance(name, str) or name not in kinds:
        raise SojournError(
            f'The "{role}" is {name!r:.40}, which is not one of {listed(sorted(kinds), 30)}. '
            "If it is your own, define its class before loading."
        )
    return kinds[name]


def _arguments(entries: dict[str, Any]) -> dict[str, Any]:
    return {key: _label(v) if key in _LABELS else _read(v) for key, v in entries.items()}


def flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool):
        raise SojournError(f"`{name}` must be true or false, not {value!r:.40}.")
    return value


def _label(value: Any) -> Any:
    if isinstance(value, float) and not np.isfinite(value):
        raise SojournError(f"A label cannot be {value}. Use text or a finite number.")
    return tuple(map(_label, value)) if isinstance(value, list) else value


def _read(value: Any) -> Any:
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return list(map(_read, value))
    if not isinstance(value, dict):
        return value
    if isinstance(value.get("family"), str):
        kind = _named(FAMILIES, "family", value.pop("family"))
        if kind is ByColumn:
            return _by_column(**value)
        return kind(**_arguments({"family" if k == _NESTED else k: v for k, v in value.items()}))
    if isinstance(value.get("kind"), str):
        return _named(KINDS, "kind", value.pop("kind"))(**_arguments(value))
    if value.keys() <= _MARKS.keys() and value.keys() & {"values", "tied"}:
        flag("learnt", value.get("learnt", False))
        return Marked(*(_MARKS | value).values())
    return value


def _by_column(families: list[dict[str, Any]]) -> ByColumn:
    columns = [_label(entry.pop("column")) for entry in families]
    if len(set(columns)) < len(columns):
        raise SojournError("A column has more than one family.")
    return ByColumn(dict(zip(columns, map(_read, families), strict=True)))
