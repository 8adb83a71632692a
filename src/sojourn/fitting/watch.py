"""Keeps the best run so far for Ctrl-C, and shows a person how a long fit is going."""

import sys
import time
from typing import Any

import numpy as np
lazy from rich.console import Console
lazy from rich.progress import BarColumn, Progress, TimeElapsedColumn

from sojourn.fitting.runs import Run, Runs

_QUIET_SECONDS = 2.0


class Watch:
    """`shown` is None to show progress only in a terminal or a notebook."""

    def __init__(self, shown: bool | None) -> None:
        self.stage = ""
        #: The best of the runs that have ended.
        self.best: Run | None = None
        self._runs: Runs | None = None
        self._shown, self._due = shown, time.monotonic() + (0 if shown else _QUIET_SECONDS)
        self._bar: Any = None

    def __call__(self, runs: Runs) -> None:
        self._runs = runs
        self.tell(runs.steps, runs.scores)

    def tell(self, steps: int, scores: Any) -> None:
        """Show the best of the scores, if it is time to."""
        if self._shown is not False and time.monotonic() >= self._due:
            self._due = time.monotonic() + 0.1
            self._show(f"{self.stage}: step {steps}, objective {np.max(scores):.3f}")

    def so_far(self) -> Run | None:
        """Among rivals, one that has not ended may owe its lead to a state that is collapsing."""
        runs = self._runs
        if runs is None or self.best is not None:
            return self.best
        flaws = runs.flaws()
        return min((runs.run(i, int(f)) for i, f in enumerate(flaws)), key=lambda run: run.rank)

    def _show(self, text: str) -> None:
        if self._bar is None:
            at_terminal = sys.stderr is not None and sys.stderr.isatty()
            if not (self._shown or at_terminal or "ipykernel" in sys.modules):
                self._shown = False
                return
            columns = BarColumn(), TimeElapsedColumn(), "{task.description}"
            self._bar = Progress(*columns, console=Console(stderr=True), transient=not self._shown)
            self._bar.add_task("", total=None)
            self._bar.start()
        self._bar.update(0, description=text, refresh=True)

    def close(self) -> None:
        self._runs = None  # They refer back to it, which would keep the data until a collection.
        if self._bar is not None:
            self._bar.stop()
