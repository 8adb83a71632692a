"""What a formula learns from data, as a file can hold it: levels, and transforms' state."""

import json
from typing import Any

from sojourn.covariates.expressions import Category, Column, Learning, walk
from sojourn.covariates.formulas import Formula
from sojourn.errors import SojournError
from sojourn.labels import distinct, plain

#: {"levels": {factor: [level, ...]}, "transforms": {call: state}}, less whichever is empty.
Encoding = dict[str, dict[str, Any]]


def checked(given: Any, formula: Formula) -> Encoding:
    """A copy that holds only plain values, and only for parts that the formula has."""
    parts = [*walk(factor) for factor in formula.factors]
    allowed = {
        "levels": {part.text for part in formula.factors if isinstance(part, Column | Category)},
        "transforms": {part.text for part in parts if isinstance(part, Learning)},
    }
    try:
        encoding = json.loads(json.dumps(given, default=plain, allow_nan=False))
        valid = all(entries.keys() <= allowed[kind] for kind, entries in encoding.items())
    except AttributeError, KeyError, TypeError, ValueError:
        valid = False
    if not valid or not all(map(_is_numeric, encoding.get("transforms", {}).values())):
        raise SojournError(
            f"The encoding {given!r:.100} does not suit the formula. It holds `levels`, a list for "
            "each categorical column, and `transforms`, the numbers that each transform learnt. "
            "Leave it out to have a fit learn it."
        )
    for name, levels in encoding.get("levels", {}).items():
        distinct(f"levels of {name}", levels)
    return {kind: entries for kind, entries in encoding.items() if entries}


def _is_numeric(state: Any) -> bool:
    if isinstance(state, dict | list):
        return all(map(_is_numeric, state.values() if isinstance(state, dict) else state))
    return isinstance(state, int | float)
