"""Results for formats that have types: a column of text that is plainly numbers becomes those."""

from collections.abc import Iterable, Iterator
from io import BytesIO
from itertools import chain
from typing import Any

import polars as pl

from sojourn.cli.scratch import scratch

#: A name and its cells. A file's names may repeat or be empty, which a frame's may not.
Column = tuple[str, pl.Series]

_JSON_NUMBER = r"^-?(0|[1-9]\d{0,17})(\.\d+)?([eE][+-]?\d+)?$"


def typed(batches: Iterable[list[Column]]) -> Iterator[pl.DataFrame]:
    """With distinct names, and the same types in every batch.

    Chromosome 1 may be followed by X. So while any text may yet prove to be numbers, the batches
    wait in a temporary file.
    """
    frames = map(_distinct, batches)
    latest = next(frames)
    kinds = _narrowed(
        {n: pl.Int64 for n, kind in latest.schema.items() if kind == pl.String}, latest
    )
    with scratch() as file:
        sizes = []
        while kinds and (following := next(frames, None)) is not None:
            latest.write_ipc(buffer := BytesIO(), compression="zstd")
            sizes.append(file.write(buffer.getbuffer()))
            latest, kinds = following, _narrowed(kinds, following)
        file.seek(0)
        waited = (pl.read_ipc(file.read(size)) for size in sizes)
        yield from (frame.cast(kinds) for frame in chain(waited, [latest], frames))


def _narrowed(kinds: dict[Any, Any], frame: pl.DataFrame) -> dict[Any, Any]:
    """Those of the columns that are numbers in this frame too, with a type that holds them."""
    numeric = [frame[name] for name in kinds if frame[name].str.contains(_JSON_NUMBER).all()]
    return {
        cells.name: kinds[cells.name]
        if cells.cast(pl.Int64, strict=False).count() == cells.count()
        else pl.Float64
        for cells in numeric
    }


def _distinct(columns: list[Column]) -> pl.DataFrame:
    named: dict[str, pl.Series] = {}
    for place, (name, cells) in enumerate(columns, 1):
        named[f"{name}_{place}" if name in named else name] = cells
    return pl.DataFrame(named)
