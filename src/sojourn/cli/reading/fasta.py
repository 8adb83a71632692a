"""FASTA: a row for each letter, and a sequence for each record."""

from collections import Counter
from io import BytesIO

import numpy as np
import polars as pl

from sojourn.cli.reading.sheet import Sheet
from sojourn.cli.reading.source import Source
from sojourn.errors import SojournError


class Records(Sheet):
    """With the columns `sequence`, `position` and `symbol`."""

    def place(self, row: int) -> str:
        return f"{self.name}, position {self.lines[row]} of {self.cells.item(row, 0)!r}"

    def unknown_letters(self) -> list[str]:
        """N and the other ambiguity codes, unless it is a protein, where they are amino acids."""
        bases = self.text(2).str.to_uppercase().is_in(list("ACGTUN-"))
        return list("NRYSWKMBDHVX-" if bases.sum() >= 0.9 * len(bases) else "X-")


def read_fasta(source: Source) -> Records:
    import dnaio

    with source.read_as("FASTA", dnaio.FileFormatError, ValueError):
        records = list(dnaio.FastaReader(BytesIO(source.utf8())))
    names = [record.id for record in records]
    if repeats := [name for name, count in Counter(names).items() if count > 1]:
        raise SojournError(f"{source.name} has several records named {repeats[0]!r}. Rename them.")
    texts = ["".join(record.sequence.split()) for record in records]
    lengths = np.array(list(map(len, texts)), np.int64)
    letters = pl.Series(list(map(chr, range(128))))
    cells = pl.DataFrame(
        {
            "sequence": pl.Series(names, dtype=pl.String).gather(
                np.arange(len(names)).repeat(lengths)
            ),
            "position": np.arange(lengths.sum()) - (lengths.cumsum() - lengths - 1).repeat(lengths),
            "symbol": letters.gather(np.frombuffer("".join(texts).encode(), np.uint8)),
        }
    )
    return Records(source.name, cells.columns, cells, cells["position"], named=False, own_by=(0, 1))
