"""Parts on the active client's workers or, if there is none, on Dask's local scheduler."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any

import dask
import numpy as np
from dask.sizeof import sizeof
lazy import dask.array as da
lazy import dask.dataframe as dd
lazy from distributed import wait

from sojourn.data import Table
from sojourn.data.lazy import Workers
from sojourn.distributed.placing import placed
from sojourn.distributed.shipping import packed, work
from sojourn.emissions.composite import Abreast
from sojourn.engine.threads import get_threads

# The scheduler goes by sizes when it decides whether a task is worth moving to another worker.
sizeof.register(Table, lambda table: 8 * table.rows * table.width)
sizeof.register(Abreast, lambda rows: sizeof(rows.parts))


def _active_client() -> Any:
    if "distributed" not in sys.modules:
        return None
    try:
        return sys.modules["distributed"].Client.current()
    except ValueError:
        return None


class DaskWorkers(Workers):
    """A cluster keeps each part once it is made, and makes it again if its worker is lost.

    The local scheduler would have to hold them all in this process, so it makes them as needed.

    Attributes
    ----------
    sizes : list of int
        The rows in each partition of the data. Each that has any is one part.
    divisions : tuple or None
        Those of a frame's index.
    """

    distributed = True

    def __init__(self) -> None:
        self.client, self.sizes, self.divisions = _active_client(), list[int](), None

    def later(self, function: Callable[..., Any], *arguments: Any) -> Any:
        return dask.delayed(function, pure=False)(*arguments)

    def kept(self, handles: Sequence[Any]) -> list[Any]:
        return list(handles) if self.client is None else self.client.compute(list(handles))

    def each_later(self, function: Callable[[Any], Any], parts: Sequence[Any]) -> list[Any]:
        return self.kept(self._tasks(packed(function), [(part,) for part in parts]))

    def _tasks(self, shipped: bytes, calls: Iterable[tuple[Any, ...]]) -> list[Any]:
        return [self.later(_alone, shipped, *call) for call in calls]

    def map(
        self, function: Callable[..., Any], calls: Iterable[tuple[Any, ...]], bulky: bool = False
    ) -> Iterator[Any]:
        shipped, remaining, at_once = packed(function), iter(calls), None
        if bulky:
            threads = get_threads() if self.client is None else sum(self.client.nthreads().values())
            at_once = min(max(threads, 1), 8)
        while batch := list(islice(remaining, at_once)):
            if self.client is None:
                yield from dask.compute(*self._tasks(shipped, batch))
            else:
                yield from self._on_cluster(shipped, batch)

    def _on_cluster(self, shipped: bytes, calls: list[tuple[Any, ...]]) -> list[Any]:
        """One task for each thread, so that the scheduler's work does not grow with the data."""
        client, parts = self.client, [call[0] for call in calls]
        if waiting := [part for part in parts if not part.done()]:
            wait(waiting)
        while not (threads := client.nthreads()):
            client.wait_for_workers(1)
        holders, sizes = client.who_has(parts), list(filter(None, self.sizes))
        evened = sizes if self.repeated and len(sizes) == len(calls) else None
        groups = placed([holders.get(part.key, ()) for part in parts], threads, evened)
        options = {"pure": False, "allow_other_workers": True}
        futures = [
            client.submit(work, shipped, [tuple(calls[i]) for i in own], workers=name, **options)
            for name, own in groups
        ]
        results: dict[int, Any] = {}
        for (_, own), found in zip(groups, client.gather(futures), strict=True):
            results.update(zip(own, found, strict=True))
        return [results[index] for index in range(len(calls))]

    def collection(self, function: Callable[..., Any], calls: Sequence[tuple[Any, ...]]) -> Any:
        empty = next(self.map(partial(_no_rows, function), calls[:1]))
        tasks = iter(self._tasks(packed(function), calls))
        blocks = [next(tasks) if size else self.later(_same, empty) for size in self.sizes]
        if not isinstance(empty, np.ndarray):
            return dd.from_delayed(blocks, empty, self.divisions, verify_meta=False)
        shapes = [(size, *empty.shape[1:]) for size in self.sizes]
        pairs = zip(blocks, shapes, strict=True)
        return da.concatenate([da.from_delayed(*pair, meta=empty) for pair in pairs])


def _alone(shipped: bytes, *call: Any) -> Any:
    return work(shipped, [call])[0]


def _no_rows(function: Callable[..., Any], *call: Any) -> Any:
    result = function(*call)
    return result[:0].copy() if isinstance(result, np.ndarray) else result.iloc[:0].copy()


def _same(value: Any) -> Any:
    return value
