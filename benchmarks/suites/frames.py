"""What a frame with `by` and `time`, already in order, costs beyond arrays.

Some cost is unavoidable, since those two columns must be read. So the baseline is the call on
arrays plus one pass in which the frame's own library confirms their order.
"""

from argparse import Namespace
from dataclasses import dataclass
from functools import partial
from types import ModuleType

import numpy as np
import pandas as pd
import polars as pl

import sojourn as sj
from benchmarks import answers, emissions, selection
from benchmarks.libraries import EM_STEPS
from benchmarks.libraries.sojourn import Sojourn
from benchmarks.tables import print_ratios, progress
from benchmarks.timing import best_time, in_turns
from benchmarks.workloads import Recipe, Workload

add_options = selection.add_options

PANEL = Recipe("panel", 4, emissions.gaussian, [200] * 5_000)


@dataclass(frozen=True)
class Kind:
    name: str
    library: ModuleType
    id_type: type


KINDS = [
    Kind("pandas, integer ids", pd, int),
    Kind("pandas, string ids", pd, str),
    Kind("Polars, integer ids", pl, int),
    Kind("Polars, string ids", pl, str),
]


class SojournOnFrame(Sojourn):
    def __init__(self, workload: Workload, kind: Kind) -> None:
        super().__init__(workload)
        lengths = workload.lengths
        ids = np.repeat(100_000 + np.arange(len(lengths)), lengths).astype(kind.id_type)
        days = np.arange(len(ids)) - np.repeat(workload.starts, lengths)
        self.frame = kind.library.DataFrame({"id": ids, "day": days, "value": self.rows})

    def data(self):
        return sj.Sequences(self.frame, by="id", time="day")


def is_in_order(frame: pd.DataFrame | pl.DataFrame) -> bool:
    ids, days = frame["id"], frame["day"]
    return ((ids != ids.shift(1)) | (days.diff() > 0)).all()


def run(options: Namespace) -> list[dict]:
    workload, records = PANEL.simulate(options.scale), []
    for kind in selection.chosen(KINDS, options.workloads):
        progress(kind.name)
        on_frame = SojournOnFrame(workload, kind)
        passing = partial(best_time, partial(is_in_order, on_frame.frame))
        for verb in options.verbs:
            both = (partial(each.measure, verb) for each in (Sojourn(workload), on_frame))
            (arrays, expected), (frame, found), (seconds, _) = in_turns(*both, passing)
            one_pass = seconds * 1e9 / len(workload.rows)
            message = f"{kind.name}, {verb}: {found!r}, where arrays give {expected!r}"
            records.append(
                {
                    "workload": kind.name,
                    "verb": verb,
                    "nanoseconds": {"frame": frame, "arrays": arrays, "one pass": one_pass},
                    "ratio": frame / (arrays + one_pass / (EM_STEPS if verb == "em" else 1)),
                    "wrong": [] if answers.agree(found, expected) else [message],
                }
            )
    ratios = {(record["workload"], record["verb"]): record["ratio"] for record in records}
    print_ratios("Time on a frame, as a multiple of arrays plus one pass", ratios, worst=max)
    return records
