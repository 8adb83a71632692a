"""The files that data lies in, as far as it says. `Blocks` and Dask collections do not."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from sojourn.data import containers, sequences


def is_read_from(data: Any, path: str) -> bool:
    """Whether a file at `path` is, or would be, among those of the data or of its options."""
    target = Path(path).resolve()
    return any(
        _covers(source, target)
        for option in filter(containers.is_lazy, vars(sequences.wrapped(data)).values())
        for source in (option if isinstance(option, list | tuple) else [option])
    )


def _covers(source: Any, target: Path) -> bool:
    name = source.filename if isinstance(source, np.memmap) else source
    if not isinstance(name, str | os.PathLike):
        return False
    place = Path(name).resolve()
    if place.is_file():
        return target.exists() and target.samefile(place)
    if place.is_dir():
        return target.suffix == ".parquet" and target.parent == place
    return target.match(str(place))
