"""Data made from some of the rows of other data."""

from typing import Any

import numpy as np

from sojourn.arrays import Ints
from sojourn.model.evidence import Evidence


def subset(evidence: Evidence, sequences: Ints, lengths: Any = None) -> Evidence:
    """Some sequences. With `lengths`, each is cut short or begun again to have that many rows."""
    rows, offsets = rows_of(evidence, sequences, lengths)
    return evidence.taken(rows, offsets, sequences)


def rows_of(evidence: Evidence, sequences: Ints, lengths: Any = None) -> tuple[Ints, Ints]:
    """Those that `subset` takes, and its offsets."""
    own = np.diff(evidence.offsets)[sequences]
    lengths = own if lengths is None else lengths
    offsets = np.append(0, np.cumsum(lengths))
    within = np.arange(offsets[-1]) - offsets[:-1].repeat(lengths)
    return evidence.offsets[sequences].repeat(lengths) + within % own.repeat(lengths), offsets
