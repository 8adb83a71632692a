"""CSV from a pipe, in batches of whatever lines have arrived."""

import re
import sys
from collections.abc import Iterator
from typing import Any

from sojourn.cli.reading.delimited import parse_rows
from sojourn.cli.reading.header import SEPARATORS, Header, find_header
from sojourn.cli.reading.sheet import Sheet
from sojourn.cli.reading.source import Source, with_line_feeds
from sojourn.cli.reading.strays import without_strays
from sojourn.cli.terminal import tell
from sojourn.errors import SojournError
from sojourn.labels import listed

_MOST_TITLES = 10
_NO_CELLS = re.compile(rf'[\s"{SEPARATORS}]*|sep=.*')


def arrivals(source: Source) -> Iterator[tuple[Header, list[str]]]:
    """Each batch of lines, with a header whose `last_line` is the one before them."""
    header, seen, titles = None, 0, list[Header]()
    for lines in _lines(source):
        first, seen = seen, seen + len(lines)
        while header is None and lines:
            header = _as_header(source, lines[0], titles)
            if header is None or header.named:
                first, lines = first + 1, lines[1:]
        if header and lines:
            yield header._replace(last_line=first), lines
    if header is None:
        raise _headless(source, titles)


def _as_header(source: Source, line: str, titles: list[Header]) -> Header | None:
    """None for a line that lies above the header. One that is not a comment joins `titles`."""
    if _NO_CELLS.fullmatch(line):
        return None
    found, commented = find_header(source.name, line.encode(), source.wanted), line.startswith("#")
    if found.named and found.has(source.wanted) and (source.wanted or not commented):
        return found
    if commented:
        return None
    if not found.named and not titles:
        return found
    if not found.named or len(titles) == _MOST_TITLES:
        raise _headless(source, titles)
    if not titles:
        tell(f"Waiting for a header with {listed(source.wanted)}, which {line!r:.60} is not.")
    titles.append(found)
    return None


def _headless(source: Source, titles: list[Header]) -> SojournError:
    if not titles:
        return SojournError(f"{source.name} is empty. It needs a row for each step.")
    return SojournError(
        f"{source.name} has no header with {listed(source.wanted)}. It begins with "
        f"{listed(titles[0].names, 50)}. Check the names, and if it is not CSV, give its --format."
    )


def parse_lines(source: Source, header: Header, lines: list[str]) -> Sheet:
    sheet = parse_rows(source.name, header, "\n".join([*lines, ""]).encode())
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
            yield _split(waiting[:end])[:-1]
            waiting = waiting[end:]
    if waiting.strip():
        yield _split(waiting.rstrip("\r\n"))


def _split(text: str) -> list[str]:
    return with_line_feeds(text.encode()).decode().split("\n")
