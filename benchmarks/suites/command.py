"""The command on a large file, against a script that reads it, calls the library and writes.

Both are fresh processes. The script trusts the file, and its result is never forced to the disk.
"""

import os
import subprocess
import sys
from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import polars as pl

import sojourn as sj
from benchmarks.tables import print_table, progress
from benchmarks.timing import in_turns, time_once

ROWS, SEQUENCE_ROWS = 10_000_000, 1_000
MODEL = sj.HMM(
    initial=[0.5, 0.3, 0.2],
    transitions=0.97 * np.eye(3) + 0.01,
    emissions=sj.Gaussian(mean=[-2, 0, 3], sd=[1, 0.5, 1], columns="value"),
)
SCRIPT = """
import polars as pl, sojourn as sj
model, frame = sj.load("model.json"), pl.read_{format}("data.{format}")
data = {data}
{result}.write_csv("script.csv")
"""
RESULTS = {
    "decode": "frame.with_columns(model.viterbi(data).states)",
    "smooth": "frame.hstack(model.smooth(data))",
    "score": "pl.DataFrame([model.log_likelihood(data)])",
}


class Case(NamedTuple):
    verb: str
    format: str = "csv"
    options: str = ""
    data: str = "frame"


CASES = {
    "decode": Case("decode"),
    "smooth": Case("smooth"),
    "score": Case("score"),
    "panel": Case(
        "decode", "csv", "--by id --time step", 'sj.Sequences(frame, by="id", time="step")'
    ),
    "parquet": Case("decode", "parquet"),
}


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))


def write_inputs(folder: Path, rows: int) -> None:
    sequence, step = np.divmod(np.arange(rows), SEQUENCE_ROWS)
    values = MODEL.sample(rows, seed=0).observations.round(4)
    frame = pl.DataFrame({"id": sequence, "step": step, "value": values.ravel()})
    frame.write_csv(folder / "data.csv")
    frame.write_parquet(folder / "data.parquet")
    MODEL.save(folder / "model.json")


def last_column(path: Path, headed: bool) -> pl.Series:
    return pl.read_csv(path, has_header=headed)[:, -1]


def measure(name: str, folder: Path) -> dict:
    verb, format, options, data = CASES[name]
    line = f"-m sojourn {verb} model.json data.{format} {options} -o command.csv"
    script = SCRIPT.format(format=format, data=data, result=RESULTS[verb])

    def timed(*arguments: str) -> tuple[float, object]:
        if hasattr(os, "sync"):  # The command must not wait for the script's file to be stored.
            os.sync()
        launch = [sys.executable, *arguments]
        return time_once(lambda: subprocess.run(launch, cwd=folder, check=True))

    both = partial(timed, *line.split()), partial(timed, "-c", script)
    (command, _), (baseline, _) = in_turns(*both)
    found = last_column(folder / "command.csv", headed=verb != "score")
    agree = np.allclose(found, last_column(folder / "script.csv", headed=True), rtol=1e-9)
    times = {"command": command, "script": baseline, "ratio": command / baseline}
    return {"case": name, **times, "wrong": [] if agree else [f"{name}: the results differ"]}


def run(options: Namespace) -> list[dict]:
    rows, records = round(ROWS * options.scale), []
    with TemporaryDirectory() as folder:
        write_inputs(Path(folder), rows)
        for name in options.cases:
            progress(name)
            records.append(measure(name, Path(folder)))
    shown = [{key: value for key, value in each.items() if key != "wrong"} for each in records]
    print_table(f"Seconds on {rows:,} rows", shown)
    return records
