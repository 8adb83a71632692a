"""Slicing and joining frames, which narwhals does alike for every library."""

from collections.abc import Sequence
from typing import Any

import narwhals as nw
import numpy as np

from sojourn.arrays import Ints
from sojourn.data import containers
from sojourn.data.frames.base import refuse_lazy, refuse_repeats
from sojourn.errors import SojournError
lazy from sojourn.data.frames import _pyarrow


def wrap(data: Any) -> Any:
    """A narwhals frame or series, or else an array."""
    if containers.library_of(data) == "pyarrow":
        data = _pyarrow.tabled(data)
    try:
        wrapped = nw.from_native(data, allow_series=True, pass_through=True)
    except nw.exceptions.DuplicateError:
        refuse_repeats(data.column_names if hasattr(type(data), "column_names") else data.columns)
    if isinstance(wrapped, nw.LazyFrame):
        refuse_lazy()
    return wrapped if isinstance(wrapped, nw.DataFrame | nw.Series) else np.asarray(data)


def unwrap(data: Any) -> Any:
    """In its own library, or in pandas if that is not one of the three."""
    if not isinstance(data := wrap(data), nw.DataFrame | nw.Series):
        raise SojournError("Data from narwhals must be a frame or a series.")
    return native if containers.is_frame(native := data.to_native()) else data.to_pandas()


def joined(sequences: Sequence[Any]) -> tuple[Any, Ints]:
    """Frames or series end to end, and their lengths."""
    parts = [wrap(sequence) for sequence in sequences]
    if isinstance(parts[0], np.ndarray):
        return containers.joined(parts)
    lengths, single = np.array([len(part) for part in parts]), isinstance(parts[0], nw.Series)
    for index, part in enumerate(parts):
        alike = type(part) is type(parts[0]) and part.implementation == parts[0].implementation
        if not alike or (not single and set(part.columns) != set(parts[0].columns)):
            raise SojournError(
                f"Sequence {index} differs from sequence 0. All need the same library and columns."
            )
    if single:
        parts = [part.alias(parts[0].name or "").to_frame() for part in parts]
    names = parts[0].columns
    # Missing values turn a column of integers into floats in just the sequences that have them.
    mixed = [name for name in names if len({str(part.schema[name]) for part in parts}) > 1]
    numeric = [name for name in mixed if all(part.schema[name].is_numeric() for part in parts)]
    if numeric:
        parts = [part.with_columns(nw.col(numeric).cast(nw.Float64)) for part in parts]
    frame = nw.concat([part if part.columns == names else part[:, names] for part in parts])
    return frame.get_column(names[0]) if single else frame, lengths
