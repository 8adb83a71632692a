from typing import NamedTuple

import pytest

import sojourn as sj
from sojourn.cli import main


class Result(NamedTuple):
    status: int
    out: str
    err: str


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


@pytest.fixture
def save(folder):
    """Saves model.json. Its chain has no memory, so each row's state follows from that row."""

    def save(emissions, **options):
        even = {"initial": [0.5, 0.5], "transitions": [[0.5, 0.5], [0.5, 0.5]]}
        sj.HMM(emissions=emissions, **even | options).save(folder / "model.json")

    return save
