"""Quotes as Polars needs them. It takes the one in `5" pipe` to open a cell."""

import re

import numpy as np

from sojourn.cli.reading.header import Header
from sojourn.cli.reading.source import SCANNED_BYTES
from sojourn.errors import SojournError


def is_regular(body: memoryview, separator: str) -> bool:
    """Whether quotes open and close cells by turns. A doubled one closes and opens again."""
    codes, count = np.frombuffer(body, np.uint8), 0
    allowed = np.isin(np.arange(256), list(f'{separator}\n"'.encode()))
    for start in range(0, len(codes), SCANNED_BYTES):
        quotes = start + np.flatnonzero(codes[start : start + SCANNED_BYTES] == ord('"'))
        opening, closing = quotes[count % 2 :: 2], quotes[1 - count % 2 :: 2]
        if not allowed.take(codes.take(np.append(opening - 1, closing + 1), mode="clip")).all():
            return False
        count += len(quotes)
    return count % 2 == 0


def requoted(name: str, body: str, header: Header) -> str:
    """With regular quotes."""
    edge = f"{re.escape(header.separator)}\\n"
    quoted = r'"(?:[^"]++|"")*+"'

    def mended(cell: re.Match[str]) -> str:
        if cell[1]:
            return cell[1]
        if cell[0].lstrip().startswith('"'):
            line = header.last_line + body.count("\n", 0, cell.start()) + 1
            raise SojournError(
                f"{name}, line {line}: the quote that opens {cell[0]!r:.60} does not close at the "
                "end of the cell. Close it, and double any quote inside."
            )
        return '"{}"'.format(cell[0].replace('"', '""'))

    return re.sub(
        rf'(?<![^{edge}])(?: *+({quoted}) *+(?![^{edge}])|[^{edge}"]*+"[^{edge}]*+)', mended, body
    )
