"""How the command behaves towards the shell."""

import json
import subprocess
import sys
import threading
from subprocess import PIPE

import pytest

import sojourn as sj

COMMAND = [sys.executable, "-m", "sojourn"]


def test_help_imports_nothing_heavy():
    timed = [sys.executable, "-X", "importtime", "-m", "sojourn", "fit", "--help"]
    result = subprocess.run(timed, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"numba", "numpy", "polars", "scipy"}


def test_help_gives_flags_no_value(run):
    for line in ("--help", "decode --help"):
        assert "--help" in (text := run(line).out)
        assert "bool" not in text.lower()


def test_between_pipes_and_quiet_when_one_closes(save):
    save(sj.Poisson([1, 20]))
    line = [*COMMAND, "decode", "model.json", "-"]
    with subprocess.Popen(line, stdin=PIPE, stdout=PIPE, stderr=PIPE) as process:
        process.stdin.write(b"n\n" + b"1\n" * 300_000)
        process.stdin.close()
        assert process.stdout.readline() == b"n,state\n"
        process.stdout.close()
        assert process.stderr.read() == b""


def test_filter_answers_before_the_next_row_is_sent(save):
    save(sj.Poisson([1, 20]))
    line = [*COMMAND, "filter", "model.json", "-", "--json"]
    with subprocess.Popen(line, stdin=PIPE, stdout=PIPE, bufsize=0) as process:
        watchdog = threading.Timer(60, process.kill)
        watchdog.start()
        for row, state in [(b"n\n1\n", "p_0"), (b"20\n", "p_1")]:
            process.stdin.write(row)
            assert json.loads(process.stdout.readline())[state] > 0.99
        watchdog.cancel()
    assert process.returncode == 0


def test_exit_statuses(run):
    assert run("--version") == (0, f"sojourn {sj.__version__}\n", "")
    assert run("fit absent.csv -f poisson -k 2")[:2] == (1, "")
    assert run("decode absent.json absent.csv")[:2] == (1, "")
    assert run("fit absent.csv -f poisson -k 0")[:2] == (2, "")


def test_the_example_replaces_only_itself(run, folder):
    assert [run("example -o calls.csv").status for _ in range(2)] == [0, 0]
    assert run("example -o data.csv", "mine").status == 1
    assert (folder / "data.csv").read_text() == "mine"


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("fit a.csv -f foo", ": 'foo' is not one of"),
        ("fit a.csv -k 0", ": give 1 or more, not 0."),
        ("fit a.csv -k 2.5", ": give a whole number, not '2.5'."),
        ("forecast m.json a.csv --quantile most", ": give a number, not 'most'."),
    ],
)
def test_a_bad_value_is_refused_in_plain_words(run, line, words):
    assert words in " ".join(run(line).err.replace("│", " ").split())
