"""FASTA: a row for each letter, and a sequence for each record, which may be of any length."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from sojourn.cli.reading.book import Book, Needed
from sojourn.cli.reading.sheet import Sheet
from sojourn.cli.reading.source import Source
from sojourn.cli.scratch import spooled
from sojourn.errors import SojournError

SYMBOL = 2
LETTERS = list(map(chr, range(128)))
_SPACES = bytes(code for code in range(128) if chr(code).isspace()) + b"\x1a"
# A record's title or a comment: its mark, and its first word.
_MARKED = re.compile(rb"\n[ \t]*([>#])[ \t]*(\S*).*")


@dataclass(frozen=True)
class Records(Sheet):
    """With the columns `sequence`, `position` and `symbol`.

    Attributes
    ----------
    unknown_letters : str
        N and the other ambiguity codes, unless the file is a protein, where they are amino acids.
    """

    unknown_letters: str = ""

    def place(self, row: int) -> str:
        return f"{self.name}, position {self.lines[row]} of {self.cells.item(row, 0)!r}"

    def columns(self) -> list[tuple[str, pl.Series]]:
        *others, (name, symbols) = super().columns()
        return [*others, (name, symbols.cast(pl.String))]


class Fasta(Book):
    """The file is read once. Its letters are kept, a byte each, in a temporary file."""

    width = 3

    def __init__(self, source: Source) -> None:
        self.name, self._counts = source.name, np.zeros(len(LETTERS), np.int64)
        starts: dict[bytes, int] = {}
        with source.read_as("FASTA", ValueError):
            self._letters = spooled(self._read(source, starts), np.uint8)
        self.rows = len(self._letters)
        lengths = np.diff([*starts.values(), self.rows])
        self._names = pl.Series(list(starts), dtype=pl.Binary).cast(pl.String).filter(lengths > 0)
        self.lengths = lengths[lengths > 0]
        self._offsets = np.append(0, self.lengths.cumsum())

    def _read(self, source: Source, starts: dict[bytes, int]) -> Iterator[Any]:
        """The letters, some at a time. Each record's name and first row go into `starts`."""
        rows = 0
        for text in _with_whole_titles(source):
            parts, kept = [b"", b"", *_MARKED.split(text)], []
            for mark, name, lines in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
                if mark == b">":
                    if not name:
                        raise SojournError(
                            f"Record {len(starts) + 1} of {self.name} has no name. Put one after >."
                        )
                    if name in starts:
                        raise SojournError(
                            f"{self.name} has several records named {name.decode()!r}. Rename them."
                        )
                    starts[name] = rows
                kept.append(letters := lines.translate(None, _SPACES))
                rows += len(letters)
                if rows and not starts:
                    raise ValueError("it does not begin with a line such as >name")
                if not letters.isascii():
                    raise ValueError(f"{next(reversed(starts)).decode()!r} is not all in ASCII")
            codes = np.frombuffer(b"".join(kept), np.uint8)
            self._counts += np.bincount(codes, minlength=len(LETTERS))
            yield codes

    def reader(self, rows: range, needed: Needed) -> Callable[[], Sheet]:
        first, last = self._offsets.searchsorted([rows.start, rows.stop - 1], "right") - 1
        bases = self._counts[list(b"ACGTUNacgtun-")].sum()
        return partial(
            _records,
            self.name,
            self._letters[rows.start : rows.stop],
            self._names[int(first) : int(last) + 1],
            self._offsets[first : last + 2] - rows.start,
            "NRYSWKMBDHVX-" if bases >= 0.9 * self.rows else "X-",
            needed,
        )


def _with_whole_titles(source: Source) -> Iterator[bytes]:
    """The text, cut anywhere but in a title or a comment, each of which follows a line feed."""
    waiting = b"\n"
    for chunk in source.decoded(source.chunks()):
        text = waiting + chunk.encode().replace(b"\r", b"\n")
        above, feed, line = text.rpartition(b"\n")
        marked = feed and line.lstrip()[:1] in b">#"
        text, waiting = (above, feed + line) if marked else (text, b"")
        yield text
    yield waiting


def _records(
    name: str, letters: Any, names: pl.Series, offsets: Any, unknown: str, needed: Needed
) -> Records:
    """The `offsets` of the first and the last record may lie beyond these `letters`."""
    rows, lengths = len(letters), np.diff(offsets.clip(0, len(letters)))
    sequence = position = pl.repeat(None, rows, eager=True)
    if needed is None or {*needed} - {SYMBOL}:
        sequence = names.gather(np.arange(len(names), dtype=np.uint32).repeat(lengths))
        position = pl.Series(np.arange(1, rows + 1) - offsets[:-1].repeat(lengths))
    codes = pl.Series(letters).cast(pl.UInt32)  # Other types of index are much slower.
    symbol = pl.Series(LETTERS, dtype=pl.Enum(LETTERS)).gather(codes)
    cells = pl.DataFrame({"sequence": sequence, "position": position, "symbol": symbol})
    return Records(
        name, cells.columns, cells, position, named=False, own_by=(0, 1), unknown_letters=unknown
    )
