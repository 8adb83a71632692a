"""Models and fits, for a person or a script to read."""

from contextlib import suppress
from typing import Any

import numpy as np

from sojourn import display
from sojourn.analysis.quantities import parameters_of
from sojourn.cli.terminal import printable
from sojourn.display.forms import table_text
from sojourn.display.tables import by_state, number
from sojourn.emissions import ByColumn
from sojourn.errors import SojournError
from sojourn.learning import Fit
from sojourn.model import HMM

_FIGURES = "log_likelihood", "aic", "bic", "n_parameters", "n_rows"
_SEARCH = "converged", "reason", "starts", "agreeing_starts", "notes"


def fit_document(fit: Fit) -> dict[str, Any]:
    found = {name: np.asarray(getattr(fit, name)).tolist() for name in (*_FIGURES, *_SEARCH)}
    return found | model_document(fit.model)


def model_document(model: HMM) -> dict[str, Any]:
    emissions = model.emissions
    parts = emissions.parts if isinstance(emissions, ByColumn) else [emissions]
    document = {
        "states": model.states,
        "families": [type(part).__name__ for part in parts],
        "columns": emissions.columns,
        "covariates": model.covariates,
        "lacking": model.lacking,
    }
    if model.lacking:
        return document
    found = parameters_of(model)
    values = dict(zip(found.labels, found.fitted.tolist(), strict=True))
    return document | {"parameters": values} | _long_run(model)


def fit_text(fit: Fit) -> str:
    return f"{lines(repr(fit))}\n{model_text(fit.model)}"


def intervals_text(table: Any) -> str:
    return lines("\n" + table.to_string(float_format=number, na_rep=""))


def model_text(model: HMM) -> str:
    parts = [display.model_text(model)]
    if model.lacking:
        parts.append(f"It has no values yet for {', '.join(model.lacking)}.")
    elif long_run := _long_run(model):
        parts.append(table_text(by_state("In the long run", model.states, long_run.items())))
    return lines("\n\n".join(parts))


def lines(text: str) -> str:
    return "".join(f"{printable(line)}\n" for line in text.split("\n"))


def _long_run(model: HMM) -> dict[str, Any]:
    """Whichever of these the model settles."""
    found = {}
    for name, method in {"share": model.stationary, "mean_stay": model.mean_stays}.items():
        with suppress(SojournError):
            found[name] = method().tolist()
    return found
