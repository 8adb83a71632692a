import io
import json
import sys
from typing import NamedTuple

import polars as pl
import pytest

import sojourn as sj
from sojourn.cli import main


class Result(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def table(self):
        assert self.status == 0, self.err
        return pl.read_csv(self.out.encode(), infer_schema_length=None)

    @property
    def document(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def run(capsys, folder):
    """Runs a command line, with `data` as the file data.csv."""

    def run(line, data=None):
        if data is not None:
            (folder / "data.csv").write_bytes(data.encode() if isinstance(data, str) else data)
        with pytest.raises(SystemExit) as stop:
            main(line.split())
        return Result(stop.value.code, *capsys.readouterr())

    return run


class Pipe(io.RawIOBase):
    """Gives its chunks one read at a time."""

    def __init__(self, chunks):
        self.chunks = iter(chunks)

    def readable(self):
        return True

    def readinto(self, buffer):
        chunk = next(self.chunks, "").encode()
        buffer[: len(chunk)] = chunk
        return len(chunk)


@pytest.fixture
def pipe(monkeypatch):
    """Makes standard input a pipe on which these chunks of text arrive."""

    def pipe(*chunks):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(Pipe(chunks))))

    return pipe


@pytest.fixture
def save(folder):
    """Saves model.json. Its chain has no memory, so each row's state follows from that row."""

    def save(emissions, **options):
        even = {"initial": [0.5, 0.5], "transitions": [[0.5, 0.5], [0.5, 0.5]]}
        sj.HMM(emissions=emissions, **even | options).save(folder / "model.json")

    return save
