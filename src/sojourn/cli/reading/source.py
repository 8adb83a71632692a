"""A file's bytes, and its text."""

import gzip
import os
import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import webencodings

from sojourn.cli.reading.choices import Choices
from sojourn.data.lazy import windows
from sojourn.errors import SojournError
from sojourn.memory import available, fits

#: As much as is searched at once, so that the temporaries stay in the cache.
SCANNED_BYTES = 1 << 18


class Source(NamedTuple):
    """A file to read. `wanted` are names that its header should have, which a title would not."""

    path: Path
    choices: Choices
    wanted: list[str]

    @property
    def piped(self) -> bool:
        return str(self.path) == "-"

    @property
    def name(self) -> str:
        return "standard input" if self.piped else str(self.path)

    @property
    def is_folder(self) -> bool:
        return not self.piped and os.path.isdir(self.path)

    @property
    def in_place(self) -> bool:
        """Whether any part of the content can be read straight from the file."""
        return not (self.piped or self._zipped) and os.path.isfile(self.path)

    @property
    def _zipped(self) -> bool:
        return self.path.suffix.lower() == ".gz"

    @contextmanager
    def _opened(self) -> Iterator[Any]:
        try:
            with (
                nullcontext(sys.stdin.buffer) if self.piped else self.path.open("rb") as file,
                self.read_as("gzip", gzip.BadGzipFile, EOFError, zlib.error),
            ):
                yield gzip.GzipFile(fileobj=file) if self._zipped else file
        except OSError as error:
            raise SojournError(f"Cannot read {self.name}: {error.strerror}.") from error

    def chunks(self) -> Iterator[bytes]:
        with self._opened() as file:
            yield from iter(partial(file.read, windows.NUMBERS // 4 + 1), b"")

    def content(self) -> bytes:
        with self._opened() as file:
            # Its bytes are held, and then at least as much again for its cells.
            if not self.piped and not fits(2 * (size := self.path.stat().st_size) // 8):
                raise SojournError(
                    f"{self.name} has {size / 1e9:,.1f} GB, which is too much to read into the "
                    f"{available() / 1e9:,.1f} GB of memory that is available. Save it as Parquet, "
                    "which is read in blocks."
                )
            return file.read()

    def utf8(self) -> bytes:
        """The text, with every line ended by a line feed."""
        content = self.content()
        # A large file is slow to copy, and is usually in ASCII, which is UTF-8 already.
        if self.choices.encoding != "utf-8" or not content.isascii() or b"\0" in content:
            content = "".join(self.decoded([content])).encode()
        # The old end-of-file mark still follows the last line in files from some instruments.
        return with_line_feeds(content.removesuffix(b"\x1a"))

    def text(self) -> str:
        return self.utf8().decode()

    def decoded(self, chunks: Iterable[bytes]) -> Iterator[str]:
        """By the byte-order mark, or else by `--encoding`."""
        encoding = self.choices.encoding
        remedy = (
            "Name its encoding, such as --encoding windows-1252, or save it as UTF-8. "
            "If it is not text, unpack it or give its --format."
        )
        try:
            for text in webencodings.iter_decode(chunks, encoding, errors="strict")[0]:
                if "\0" in text:
                    raise SojournError(
                        f"{self.name} has NUL bytes, so is not text in {encoding}. {remedy}"
                    )
                yield text
        except LookupError:
            raise SojournError(
                f"--encoding {encoding} is not known. Use a name such as windows-1252 or shift_jis."
            ) from None
        except UnicodeDecodeError as error:
            near = error.object[max(error.start - 12, 0) : error.end + 12]
            raise SojournError(
                f"{self.name} is not text in {error.encoding}, near {repr(near)[1:]}. {remedy}"
            ) from None

    @contextmanager
    def read_as(self, kind: str, *faults: type[BaseException]) -> Iterator[None]:
        """Restate the `faults` with which a library refuses the file."""
        try:
            yield
        except SojournError:
            raise
        except faults as error:
            reason = str(error).partition("\n")[0].rstrip(".")
            raise SojournError(
                f"{self.name} cannot be read as {kind}: {reason:.200}. Save it again, or if it is "
                "something else, correct its name or give its --format."
            ) from error


def with_line_feeds(text: bytes) -> bytes:
    if b"\r" not in text:
        return text
    if not _has_lone_return(text):
        return text.translate(None, b"\r")  # Twice as quick as replacing a pair of bytes.
    # Windows may have put in its \r twice.
    return text.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")


def _has_lone_return(text: bytes) -> bool:
    codes = np.frombuffer(text, np.uint8)
    parts = (codes[at : at + SCANNED_BYTES + 1] for at in range(0, len(codes), SCANNED_BYTES))
    lone = ((part[:-1] == ord("\r")) & (part[1:] != ord("\n")) for part in parts)
    return text.endswith(b"\r") or any(map(np.any, lone))
