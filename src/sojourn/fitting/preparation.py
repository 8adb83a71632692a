"""Settling all that a fit takes from the data's form, before any value is learnt."""

from typing import Any

import numpy as np

from sojourn.data import Arranged, Coded, arrange, is_lazy, lazy
from sojourn.data.lazy import excerpts
from sojourn.data.table import coded
from sojourn.errors import SojournError
from sojourn.fitting import witnesses
from sojourn.fitting.excerpts import WINDOWS
from sojourn.fitting.large import Surveyed
from sojourn.labels import in_order, is_missing
from sojourn.model import MarkovChain, evidence
from sojourn.model.base import Model
from sojourn.model.evidence import Evidence
from sojourn.model.large.spread import windows_for
from sojourn.parameters import DISTRIBUTION, Parameter, distributions

# The most rows from which the scale of data that is read in blocks is taken.
_SAMPLED = 100_000


def prepared(model: Any, data: Any) -> tuple[Model, Evidence]:
    """The model with its states, columns and symbols, and the checked data."""
    if isinstance(model, Model) and is_lazy(data):
        if (whole := lazy.small(data)) is None:
            return _prepared_in_blocks(model, data)
        data = whole
    return prepared_from(model, arranged_for(model, data))


def arranged_for(model: Any, data: Any) -> Arranged:
    if not isinstance(model, Model):
        kind = type(model).__name__
        remedy = "Use its `.model`." if hasattr(model, "model") else "Call sj.fit(model, data)."
        raise SojournError(f"`model` must be an HMM or a MarkovChain, not {kind}. {remedy}")
    return arrange(data, model.expected)


def prepared_from(model: Model, arranged: Arranged) -> tuple[Model, Evidence]:
    model = _with_states(model, arranged)
    (emissions, dynamics), layout = model.parts, arranged.layout
    observed = evidence.observations(arranged, emissions, dynamics)
    dynamics = dynamics.for_data(arranged)
    emissions = layout.locating(emissions.for_table, observed)
    given = evidence.read(arranged, emissions, model.states, dynamics)
    given.check(emissions)
    emissions = emissions.for_rows(given.x)
    model = model.assembled(model.states, dynamics, emissions)
    return model, given._replace(encoded=emissions.encode(given.x))


def _prepared_in_blocks(model: Model, data: Any) -> tuple[Model, Any]:
    """Symbols and levels come from rows that show them all, and scales from a sample with those."""
    lazy.check_together(found := windows_for(model, data, 0))
    rows = found.cuts[-1]
    size = _SAMPLED if found.workers.distributed else min(_SAMPLED, found.cuts[1])
    length = -(-size // WINDOWS) + 4 * model._emissions.memory
    stretches = excerpts.stretches(found, np.arange(WINDOWS) * rows // WINDOWS, length)
    shown = sample = excerpts.joined(stretches)
    if (wanted := witnesses.wanted(model, sample)) and size < rows:
        shown = witnesses.witnesses(found, wanted)
        sample = excerpts.joined([sample, shown])
    model = _with_states(model, shown)
    emissions, dynamics = model.parts
    observed = evidence.observations(shown, emissions, dynamics)
    dynamics = dynamics.for_data(sample).for_any_data()
    emissions = shown.layout.locating(emissions.for_table, observed)
    table = evidence.observations(sample, emissions, dynamics)
    given = evidence.read(sample._replace(table=table), emissions, model.states)
    given.check(emissions)
    model = model.assembled(model.states, dynamics, emissions.for_rows(given.x))
    return model, Surveyed(found, model, witnesses.labelled(shown))


def _with_states(model: Model, arranged: Arranged) -> Model:
    """Known states name a model's, if it has none or only as many numbers."""
    numbered = model.states == tuple(range(len(model.states or ())))
    if model.states is not None and not numbered:
        return model
    labels: Coded | None = arranged.labels
    if isinstance(model, MarkovChain):
        labels = coded(arranged.table.without(model.covariates).matched(None, 1).column(0))
    found = () if labels is None else in_order(v for v in labels.values if not is_missing(v))
    if model.states is None:
        if not found:
            raise SojournError("The model has no states. Give `states`: a count, or names.")
        return model.with_states(found)
    if len(found) != len(model.states) or found == model.states:
        return model
    own = model.parts[1].parameters if isinstance(model, MarkovChain) else model.parameters
    from_scratch = all(parameter.values is None for parameter in own)
    return model.with_states(found) if from_scratch else model


def reopened(parameter: Parameter, least: float, only_zeros: bool = False) -> Parameter:
    """With learnt probabilities moved off zero and one, from where EM could never move them."""
    values, domain = parameter.values, parameter.domain
    if not parameter.learnt or not domain.edges:
        return parameter
    if domain is DISTRIBUTION:
        least /= parameter.totals(np.ones(values.shape))
    opened = np.clip(values, least, 1 - least if len(domain.edges) > 1 else None)
    opened = parameter.updated(
        np.where(domain.at_edge(values), opened, values) if only_zeros else opened
    )
    if domain is DISTRIBUTION and (opened != values).any():
        opened = distributions.shared_out(parameter, opened)
    return parameter.holding(opened)
