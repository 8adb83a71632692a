"""The shell examples in the command's page run, in order, in one folder."""

import re
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs" / "command.md"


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
