"""A Dask array, frame or series as rows. Each partition that has any is one window."""

from itertools import accumulate
from typing import Any

import numpy as np

from sojourn.data.lazy.rows import Rows, Wanted, joined, overlaps, sliceable
from sojourn.distributed.workers import DaskWorkers
from sojourn.errors import SojournError


class Partitions(Rows):
    def __init__(self, data: Any, wanted: Wanted) -> None:
        self._workers = workers = DaskWorkers()
        if hasattr(data, "chunks"):
            blocks, sizes = self._of_array(data)
        elif hasattr(data, "divisions"):
            if data.ndim == 2:
                data = data[wanted.among(list(data.columns))]
            data = data.optimize()  # This may change the number of partitions.
            blocks, sizes = data.to_delayed(optimize_graph=False), None
            workers.divisions = data.divisions if data.known_divisions else None
        else:
            raise SojournError(f"Give a Dask array, frame or series, not {type(data).__name__}.")
        self._blocks = workers.kept(blocks)
        workers.sizes = sizes or list(workers.map(len, [(block,) for block in self._blocks]))
        self._bounds = [0, *accumulate(workers.sizes)]
        self.count, self.cuts = self._bounds[-1], sorted(set(self._bounds))

    def _of_array(self, data: Any) -> tuple[list[Any], list[int] | None]:
        if not 0 < data.ndim <= 3:
            raise SojournError(f"The data has {data.ndim} dimensions, but needs 1, 2 or 3.")
        if data.numblocks[1:] != (1,) * (data.ndim - 1):
            data = data.rechunk(dict.fromkeys(range(1, data.ndim), -1))
        if data.ndim == 3:
            data = data.compute_chunk_sizes() if np.isnan(data.shape).any() else data
            self.lengths = np.broadcast_to(data.shape[1], len(data))
            data = data.reshape(-1, data.shape[2])
        sizes = None if np.isnan(data.shape[0]) else list(map(int, data.chunks[0]))
        return list(data.to_delayed().ravel()), sizes

    def workers(self) -> DaskWorkers:
        return self._workers

    def window(self, start: int, stop: int) -> Any:
        later, sizes = self._workers.later, self._workers.sizes
        blocks = [
            self._blocks[i] if high - low == sizes[i] else later(_rows, self._blocks[i], low, high)
            for i, low, high in overlaps(self._bounds, start, stop)
        ]
        return later(joined, *blocks)


def _rows(block: Any, start: int, stop: int) -> Any:
    """Native, so that the scheduler knows its size."""
    rows = sliceable(block)[start:stop]
    return rows if isinstance(rows, np.ndarray) else rows.to_native()
