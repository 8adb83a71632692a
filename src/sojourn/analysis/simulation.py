"""Simulated data that is arranged as the real data is, and has the same gaps."""

from typing import Any

import numpy as np

from sojourn.analysis.subsets import subset
from sojourn.arrays import Ints
from sojourn.data import arrange
from sojourn.data.table import coded
from sojourn.emissions.composite import Abreast
from sojourn.errors import SojournError
from sojourn.model.base import Model
from sojourn.model.evidence import Evidence
from sojourn.model.results import Sample

# Under a model with `end`, a sequence may run to this many times the longest that was seen.
_LONGEST = 50


def simulated(model: Model, real: Evidence, rng: np.random.Generator) -> Evidence:
    sequences, emissions = _repeats(real), model.parts[0]
    samples = [_sample(model, real, sequence, rng) for sequence in sequences]
    like = subset(real, sequences, [len(sample.states) for sample in samples])
    states, observations = map(np.concatenate, zip(*samples, strict=True))
    table = emissions.select(arrange(observations, emissions.expected).table)
    x, labels = _with_gaps(emissions.read(table), like.x), like.labels
    if labels is not None:
        labels = _with_gaps(coded(states).mapped(model.states.index), labels)
    return like._replace(x=x, encoded=emissions.encode(x), table=table, labels=labels, weights=None)


def _sample(model: Model, real: Evidence, sequence: int, rng: np.random.Generator) -> Sample:
    """A counterpart of one real sequence. Whatever else a sample depends on belongs here."""
    if getattr(model, "end", None) is not None:
        return model.sample(_LONGEST * int(np.diff(real.offsets).max()), rng)
    start, stop = real.offsets[sequence : sequence + 2]
    return model.sample(int(stop - start), rng)


def _repeats(real: Evidence) -> Ints:
    """Each sequence, as many times as it counts."""
    sequences, weights = np.arange(len(real.offsets) - 1), real.weights
    if weights is None:
        return sequences
    if len(broken := np.flatnonzero(weights % 1)):
        raise SojournError(
            f"The weight of sequence {real.layout.name(int(broken[0]))!r} is {weights[broken[0]]}, "
            "but a bootstrap simulates a sequence for each repeat. Give whole numbers, or use "
            "fit.summary()."
        )
    return sequences.repeat(weights.astype(int))


def _with_gaps(new: Any, real: Any) -> Any:
    if isinstance(new, Abreast):
        return Abreast(map(_with_gaps, new.parts, real.parts))
    missing = real != real
    return np.where(missing, np.nan, new) if missing.any() else new
