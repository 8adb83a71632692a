"""From users' containers to flat tables and offsets, and from results back to their containers."""

from sojourn.data.layout import Arranged, Layout
from sojourn.data.loading import arrange
from sojourn.data.sequences import Expected, Sequences, is_lazy
from sojourn.data.table import BadValueError, Coded, Table

__all__ = [
    "Arranged",
    "BadValueError",
    "Coded",
    "Expected",
    "Layout",
    "Sequences",
    "Table",
    "arrange",
    "is_lazy",
]
