"""A small pool of threads that survives a fork and can be called from many threads at once."""

import os
from collections import deque
from collections.abc import Callable, Sequence
from contextvars import ContextVar, copy_context
from functools import cache, partial
from queue import SimpleQueue
from threading import Lock, Thread
from typing import Any

from sojourn.errors import SojournError

_chosen: int | None = None
#: Set by a caller that is one of many, which keep all the processors busy between them.
alone = ContextVar("alone", default=False)


def set_threads(count: int | None) -> None:
    """Set how many threads a call may use. Results do not depend on it.

    Parameters
    ----------
    count : int or None
        None restores the default: the variable ``SOJOURN_THREADS`` if it is set, and otherwise
        the number of processors that this process may run on.

    Examples
    --------
    >>> import sojourn as sj
    >>> sj.set_threads(1)
    >>> sj.get_threads()
    1
    >>> sj.set_threads(None)
    """
    global _chosen
    _chosen = None if count is None else _checked(count, "The number of threads")


def get_threads() -> int:
    """How many threads a call may use. See `set_threads`."""
    if _chosen is not None:
        return _chosen
    if setting := os.environ.get("SOJOURN_THREADS"):
        return _checked(setting, "SOJOURN_THREADS")
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _checked(count: object, name: str) -> int:
    if not str(count).isdecimal() or int(str(count)) < 1:
        raise SojournError(f"{name} must be a whole number of at least 1, not {count!r}.")
    return int(str(count))


class _Pool:
    """Threads that take calls from a queue. An executor's futures would cost a tenth of a call."""

    def __init__(self) -> None:
        self._calls: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self._size = 0

    def offer(self, calls: Sequence[Callable[[], None]]) -> None:
        while self._size < len(calls):
            Thread(target=self._serve, name="sojourn", daemon=True).start()
            self._size += 1
        for call in calls:
            self._calls.put(call)

    def _serve(self) -> None:
        while True:
            self._calls.get()()


_pool = cache(_Pool)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)


def in_parallel[Item, Result](
    function: Callable[[Item], Result], items: Sequence[Item]
) -> list[Result]:
    """`function` of each item, in order. The caller works too, so nothing waits on the pool."""
    helpers = min(get_threads(), len(items)) - 1 if len(items) > 1 and not alone.get() else 0
    if not helpers:
        return [function(item) for item in items]
    waiting, errors = deque(enumerate(items)), []
    results: list[Any] = [None] * len(items)

    def work(seat: Any) -> None:
        with seat:
            while True:
                try:
                    index, item = waiting.popleft()
                except IndexError:
                    return
                try:
                    results[index] = function(item)
                except BaseException as error:
                    errors.append((index, error))
                    waiting.clear()

    seats = [Lock() for _ in range(helpers)]
    try:
        _pool().offer([partial(copy_context().run, work, seat) for seat in seats])
        work(Lock())
    finally:
        waiting.clear()  # After Ctrl-C, the others stop at their next item.
        for seat in seats:
            with seat:  # A helper that comes after this finds nothing to do.
                pass
    if errors:
        raise min(errors)[1]
    return results


def merged_in_order[Item, Result](
    merge: Callable[[Result, Result], Result],
    function: Callable[[Item], Result],
    items: Sequence[Item],
) -> Result:
    """`reduce(merge, in_parallel(function, items))`, with each result merged once its turn comes.

    The threads share that work, and the results are not all held at once.
    """
    if len(items) == 1:
        return function(items[0])
    early: dict[int, Result] = {}
    lock, turn = Lock(), 0
    total: Any = None

    def work(index: int) -> None:
        nonlocal total, turn
        early[index] = function(items[index])
        with lock:
            while turn in early:
                result = early.pop(turn)
                total, turn = merge(total, result) if turn else result, turn + 1

    in_parallel(work, range(len(items)))
    return total
