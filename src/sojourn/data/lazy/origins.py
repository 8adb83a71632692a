"""The files that data lies in, as far as it says. `Blocks` and Dask collections do not."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from sojourn.data import containers, sequences


def is_read_from(data: Any, path: str) -> bool:
    """Whether a file at `path` is, or would be, among those of the data or of its options."""
    names = [
        source.filename if isinstance(source, np.memmap) else source
        for option in filter(containers.is_lazy, vars(sequences.wrapped(data)).values())
        for source in (option if isinstance(option, list | tuple) else [option])
    ]
    places = [Path(name).resolve() for name in names if isinstance(name, str | os.PathLike)]
    return any(
        covers(place, Path(path)) if place.exists() else Path(path).resolve().match(str(place))
        for place in places
    )


def covers(place: Path, target: Path) -> bool:
    """Whether writing `target` would change a file, or the table that a folder's files make up."""
    if not os.path.isdir(place):
        return os.path.isfile(target) and os.path.exists(place) and target.samefile(place)
    joins = any(
        each.suffix == ".parquet" and each.parent.resolve() == place.resolve()
        for each in (target, Path(os.path.realpath(target)))
    )
    return joins or any(covers(file, target) for file in place.glob("*.parquet"))
