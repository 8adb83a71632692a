"""The shell examples in the command's page and in the README run, in order."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGE = ROOT / "docs" / "command.md"


def test_examples(run, pipe):
    page = PAGE.read_text(encoding="utf-8")
    for name, content in re.findall(r"`([\w.]+)`:\n\n```\w+\n(.*?)```", page, re.S):
        Path(name).write_text(content)
    for line in "".join(re.findall(r"```sh\n(.*?)```", page, re.S)).splitlines():
        source, _, command = line.rpartition(" | ")
        if source:
            pipe(Path(source.removeprefix("cat ")).read_text())
        result = run(command.removeprefix("sojourn "))
        assert result.status == 0, f"{line}\n{result.err}"
    assert "<h1>calls.csv</h1>" in Path("report.html").read_text()


def test_the_readme_begins_with_commands_that_work(run):
    example = re.search(r"```sh\n(.*?)```", (ROOT / "README.md").read_text(encoding="utf-8"), re.S)
    commands = re.findall(r"(?:^|&& )sojourn ([^&\n]+)", example[1], re.M)
    results = list(map(run, commands))
    assert [result.status for result in results] == [0] * 3, results
    stays = results[-1].table
    assert set(stays["state"]) == {0, 1}
    assert stays["rows"].sum() == 365
