"""Finding the best optimum: many starts side by side, and then the neighbours of the winner."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sojourn.arrays import Floats
from sojourn.fitting.neighbours import neighbours
from sojourn.fitting.objective import Objective, step_work
from sojourn.fitting.runs import Run, Runs
from sojourn.fitting.starts import Starter
from sojourn.fitting.watch import Watch

#: Scores this close are taken to be of the same optimum.
SAME = 0.01
_BANK = 16
# A run is done when a cycle gains less than this, and hopeless when it would not catch up with
# the leader in this many cycles like its last.
_DONE, _HOPE = 5e-4, 60
_MOST_CYCLES = 60


def effort(rows: int, states: int, emission_cost: float) -> int:
    """How many starts to run at once. While a step is quick, more of them cost next to nothing."""
    work = rows * step_work(states, emission_cost)
    return 96 if work < 2.5e5 else 64 if work < 1.5e6 else 32 if work < 6e7 else 16


@dataclass
class Search:
    objective: Objective
    most_steps: int
    accelerated: bool
    watch: Watch

    def contest(self, points: Floats, to_beat: Run | None = None) -> list[Run]:
        """Every start's run, best first."""

        def ended() -> list[Any]:
            return [*run for run in self._raced(points, to_beat)]

        parts = self.objective.recalled([points, self.most_steps], ended)
        results = [
            Run(point, list(history), int(flaws))
            for point, history, flaws in zip(parts[::3], parts[1::3], parts[2::3], strict=True)
        ]
        self.watch.best = min(filter(None, [results[0], to_beat]), key=lambda run: run.rank)
        return results

    def _raced(self, points: Floats, to_beat: Run | None) -> list[Run]:
        """The weak are dropped early."""
        runs, numbers = Runs(self.objective, points, self.watch), np.arange(len(points))
        ended: dict[int, Run] = {}
        for cycle in range(1, _MOST_CYCLES + 1):
            before = runs.scores
            runs.cycle(self.most_steps, self.accelerated)
            scores, flaws = runs.scores, runs.evaluation.flaws()
            gains = np.nan_to_num(scores - before, posinf=1e300)
            ranks = [run.rank for run in (*ended.values(), *filter(None, [to_beat]))]
            fewest, lowest = min([*ranks, *zip(flaws, -scores, strict=True)])
            hope = scores + lowest + _HOPE * gains
            unfinished = (gains > _DONE) | runs.fell & np.isfinite(scores)
            alive = unfinished & (flaws <= fewest) & ((hope > 0) | (flaws < fewest) | (cycle < 3))
            if cycle >= 5:  # Runs that are about to join the leader have nothing to add.
                alive &= ~(abs(scores + lowest) + _HOPE * gains < SAME * 5)
            room = max(_BANK, len(points) >> cycle // 4)
            order = np.lexsort([-(scores + 5 * gains), ~alive, flaws > fewest])
            left = int(alive.sum())
            spare = 0 if left <= 4 or self.objective.one_by_one(left) else -left % _BANK
            room = min(room, left + spare)
            if cycle == _MOST_CYCLES or runs.steps >= self.most_steps:
                room = 0
            for index in order[room:]:
                ended[numbers[index]] = runs.run(index, int(flaws[index]))
            if not room:
                break
            if room < len(order):
                kept = np.sort(order[:room])
                runs.keep(kept)
                numbers = numbers[kept]
        return sorted((ended[number] for number in sorted(ended)), key=lambda run: run.rank)

    def improved(self, runs: list[Run], starter: Starter, count: int, patience: int) -> list[Run]:
        """Try the neighbours of the best run until that has failed `patience` times in a row."""
        failures = 0
        for _ in range(15 + 2 * starter.states):
            best = runs[0]
            if failures == patience or best.score == -np.inf:
                break
            found = self.contest(
                neighbours(self.objective, starter, best.point, count, failures), best
            )
            if found[0].rank < (best.flaws, -best.score - SAME / 10):
                runs = [found[0], *runs]
            failures = 0 if runs[0].rank < (best.flaws, -best.score - 3 * SAME) else failures + 1
        return runs


def distinct(runs: list[Run], most: int) -> list[Run]:
    """The best few that are of different optima."""
    chosen: list[Run] = []
    for run in runs:
        if len(chosen) < most and all(abs(run.score - other.score) > 10 * SAME for other in chosen):
            chosen.append(run)
    return chosen or runs[:1]
