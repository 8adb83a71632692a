"""CSV from a pipe, in batches of whatever lines have arrived."""

import sys
from collections.abc import Iterator
from typing import Any

from sojourn.cli.reading.delimited import parse_rows
from sojourn.cli.reading.header import Header, find_header
from sojourn.cli.reading.sheet import Sheet
from sojourn.cli.reading.source import Source, with_line_feeds
from sojourn.cli.reading.strays import without_strays
from sojourn.errors import SojournError


def arrivals(source: Source) -> Iterator[tuple[Header, list[str]]]:
    """Each batch of lines, with a header whose `last_line` is the one before them."""
    header, seen = None, 0
    for lines in _lines(source):
        first, seen = seen, seen + len(lines)
        if header is None:
            filled = (i for i, line in enumerate(lines) if line.strip() and line[0] != "#")
            if (top := next(filled, None)) is None:
                continue
            header = find_header(source.name, lines[top], source.wanted)
            first, lines = first + top + header.last_line, lines[top + header.last_line :]
        if lines:
            yield header._replace(last_line=first), lines
    if header is None:
        raise SojournError(f"{source.name} is empty. It needs a row for each step.")


def parse_lines(source: Source, header: Header, lines: list[str]) -> Sheet:
    sheet = parse_rows(source.name, header, "\n".join(lines) + "\n")
    return without_strays(sheet, source.choices.empty_lines, whole=False)


def _lines(source: Source) -> Iterator[list[str]]:
    """Empty lines wait for a row to follow them, since those at the very end mean nothing."""
    pipe: Any = sys.stdin.buffer
    waiting = ""
    for text in source.decoded(iter(pipe.read1, b"")):
        waiting += text
        complete = waiting[: waiting.rfind("\n") + 1]
        if filled := len(complete.rstrip()):
            end = complete.index("\n", filled) + 1
            yield with_line_feeds(waiting[:end]).split("\n")[:-1]
            waiting = waiting[end:]
    if waiting.strip():
        yield with_line_feeds(waiting).rstrip("\n").split("\n")
