"""The one stopwatch."""

import time
from collections.abc import Callable

REPEATS, TURNS = 5, 4
AT_LEAST, AT_MOST = 0.3, 2.0  # seconds spent on repeats of one call


def wait_for_idle_threads() -> None:
    """Wait until this process uses no CPU.

    BLAS, OpenMP and XLA workers spin for a while after their last job, and would take cores
    from whichever library is timed next.
    """
    pause = 0.02
    for _ in range(100):
        before = time.process_time()
        time.sleep(pause)
        if time.process_time() - before < pause / 10:
            return
    raise RuntimeError("a background thread stays busy, so timings would be unfair")


def time_once(call: Callable[[], object]) -> tuple[float, object]:
    begin = time.perf_counter()
    result = call()
    return time.perf_counter() - begin, result


def in_turns(*measures: Callable[[], tuple[float, object]]) -> list[tuple[float, object]]:
    """Each one's best. They take turns, as the machine's speed drifts from second to second."""
    turns = [[measure() for measure in measures] for _ in range(TURNS)]
    return [min(own, key=lambda found: found[0]) for own in zip(*turns, strict=True)]


def best_time(call: Callable[[], object], warm_up: bool = True) -> tuple[float, object]:
    """The shortest of several runs in seconds, and what the call returns.

    Quick calls are repeated more than `REPEATS` times, and slow ones fewer.
    """
    if warm_up:
        call()
    wait_for_idle_threads()
    best, spent, runs = float("inf"), 0.0, 0
    while spent < (AT_MOST if runs < REPEATS else AT_LEAST):
        seconds, result = time_once(call)
        best, spent, runs = min(best, seconds), spent + seconds, runs + 1
    return best, result
