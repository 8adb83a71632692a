"""Where a command's result goes."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from sojourn.errors import SojournError
from sojourn.files import replacing
lazy from sojourn.data.lazy.origins import covers

RESULT_SUFFIXES = ".csv", ".tsv", ".json", ".parquet"
TABLE_SUFFIXES = ".csv", ".tsv", ".parquet", ".bed", ".npy", ".npz", ".xls", ".xlsx"
_KNOWN_SUFFIXES = *TABLE_SUFFIXES, ".json", ".html", ".pdf", ".png", ".svg"


def suffix_of(path: Path | None) -> str:
    """What tells a file's format, whether or not it is gzipped."""
    return Path(path.name.lower().removesuffix(".gz")).suffix if path else ""


def check_suffix(output: Path | None, *allowed: str) -> None:
    """Refuse a name that promises a format which is not `allowed`."""
    if (suffix := suffix_of(output)) in _KNOWN_SUFFIXES and suffix not in allowed:
        raise SojournError(f"Cannot write this as {suffix}. Use {' or '.join(allowed)}.")


def check_destination(output: Path | None, *inputs: Path | None) -> None:
    """Refuse a bad `-o` before the work is done."""
    if output is None:
        return
    if str(output) == "-":
        raise SojournError("-o needs the name of a file. Without -o, results are printed.")
    if os.path.isdir(output):
        raise SojournError(f"Cannot write {output}: it is a folder. Give -o the name of a file.")
    if not os.path.isdir(output.parent):
        raise SojournError(f"Cannot write {output}: there is no folder {output.parent}.")
    for given in filter(None, inputs):
        if covers(Path("/dev/stdin") if str(given) == "-" else given, output):
            raise SojournError(
                f"-o {output} would overwrite the input, or become part of it. "
                "Give it another name or folder."
            )


@contextmanager
def opened(output: Path | None) -> Iterator[BinaryIO]:
    """A file that ends up whole or untouched, or else standard output."""
    if output is not None:
        with replacing(output) as stream:
            yield stream
        return
    try:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
    except BrokenPipeError:  # Typer ends quietly on this.
        raise
    except OSError as error:
        raise SojournError(f"Cannot write to standard output: {error.strerror}.") from error
